package worker

import (
	"context"
	"crypto/rand"

	"github.com/perdure-dev/perdure/internal/protocol"
)

// poll keeps asking for as many tasks as there are free slots.
func (w *worker) poll(ctx context.Context, kind protocol.TaskKind, names []string, limit int, start func(protocol.Task, *lease)) {
	if len(names) == 0 {
		return
	}
	p := poller{w: w, id: rand.Text()}
	defer p.stop()
	for busy := make(chan struct{}, limit); awaitSlot(ctx, busy); {
		reply, err := persist(ctx, w, nil, p.poll, protocol.PollRequest{
			Kind: kind, Queue: w.Queue, Names: names, Slots: limit - len(busy), Registration: w.id, Build: w.Build, Sessions: w.MaxSessions > 0,
		})
		if err != nil {
			if ctx.Err() == nil {
				w.fatal(err)
			}
			return
		}
		for _, task := range reply.Tasks {
			free := func() {}
			select {
			case busy <- struct{}{}:
				free = func() { <-busy }
			default: // more than was asked for; running it beats letting its lease lapse
			}
			start(task, w.leases.add(task.Lease, free))
		}
	}
}

// awaitSlot reports false if ctx ends before one is free.
func awaitSlot(ctx context.Context, busy chan struct{}) bool {
	select {
	case busy <- struct{}{}:
		<-busy
		return true
	case <-ctx.Done():
		return false
	}
}

// A poller is the identity that tasks are leased to.
type poller struct {
	w      *worker
	id     string
	unsure bool // whether a reply that held tasks may have been lost
}

func (p *poller) poll(ctx context.Context, request protocol.PollRequest) (protocol.PollReply, error) {
	if p.unsure {
		if err := p.leave(ctx); err != nil {
			return protocol.PollReply{}, err
		}
		p.id = rand.Text() // so that a stray copy of either request can do no harm
	}
	request.Worker = p.id
	reply, err := p.w.Engine.Poll(ctx, request)
	p.unsure = err != nil
	return reply, err
}

func (p *poller) leave(ctx context.Context) error {
	_, err := p.w.Engine.Leave(ctx, protocol.LeaveRequest{Worker: p.id, Keep: p.w.leases.all()})
	return err
}

func (p *poller) stop() {
	ctx, cancel := context.WithTimeout(p.w.calling, handBackTimeout)
	defer cancel()
	p.w.warnOfLapse(p.leave(ctx))
}
