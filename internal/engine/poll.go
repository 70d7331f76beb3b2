package engine

import (
	"context"
	"slices"

	"github.com/perdure-dev/perdure/internal/engine/admission"
	"github.com/perdure-dev/perdure/internal/engine/dispatch"
	"github.com/perdure-dev/perdure/internal/kernel"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/store"
)

// Poll implements [protocol.Engine].
func (n *Namespace) Poll(ctx context.Context, request protocol.PollRequest) (reply protocol.PollReply, err error) {
	e := n.engine
	if err := request.Check(); err != nil {
		return reply, err
	}
	terms := kernel.Terms{Holder: kernel.Holder{Worker: request.Worker, Node: n.node}, Term: protocol.LeaseTerm}
	p, isNew, wasPresent := e.dispatcher.Begin(n.name, terms, request)
	defer func() { p.End(err == nil) }()
	if !wasPresent {
		n.touchLazily(request.Registration) // it may have missed a roll call
	}
	if isNew && request.Kind == protocol.WorkflowTask {
		n.welcome(request.Worker, request.Queue, request.Names)
	}
	if reply.Tasks, err = n.awaitTasks(ctx, p, nil); len(reply.Tasks) > 0 {
		n.touchLazily(request.Registration)
	}
	return reply, err
}

// awaitTasks returns none if the poller is done or giveUp is closed. It looks in
// the database first even then.
func (n *Namespace) awaitTasks(ctx context.Context, p *dispatch.Poller, giveUp <-chan struct{}) ([]protocol.Task, error) {
	e := n.engine
	for e.running.Err() == nil {
		err := e.Admit(admission.New)
		if err == nil {
			err = n.claim(ctx, p)
		}
		if tasks, done := p.Take(); len(tasks) > 0 || done {
			return tasks, nil
		}
		if err != nil {
			return nil, err
		}
		select {
		case <-p.Woken:
		case <-e.running.Done():
		case <-giveUp:
			return nil, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return nil, protocol.Shutdown
}

// welcome offers a new worker, which may have corrected code, the parked runs of
// the workflows that it handles.
func (n *Namespace) welcome(worker, queue string, workflows []string) {
	n.engine.spawn(func(ctx context.Context) {
		n.engine.persist(ctx, "resuming parked runs", func(ctx context.Context) error { return n.resumeParked(ctx, worker, queue, workflows) })
	})
}

func (n *Namespace) resumeParked(ctx context.Context, worker, queue string, workflows []string) error {
	var after store.ParkedRun
	for {
		runs, err := n.engine.store.Parked(ctx, n.name, queue, after, maxBatch)
		if err != nil || len(runs) == 0 {
			return err
		}
		after = runs[len(runs)-1]
		runs = slices.DeleteFunc(runs, func(run store.ParkedRun) bool { return !slices.Contains(workflows, run.Workflow) })
		// A run that fails here is still tried again when its own delay ends.
		_ = together(runs, func(run store.ParkedRun) error {
			return n.update(ctx, run.WorkflowID, func(t *turn) error {
				t.lastWorker = worker
				return t.apply(kernel.Resume{})
			})
		})
	}
}
