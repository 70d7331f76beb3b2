package engine

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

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
	p, isNew := e.dispatcher.Begin(n.name, terms, request)
	defer func() { p.End(err == nil) }()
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

// claim leases to the poller the oldest tasks that wait for it in the database.
func (n *Namespace) claim(ctx context.Context, p *dispatch.Poller) error {
	c := p.Claim()
	if c == nil {
		return nil
	}
	type candidate struct {
		store.WaitingTask
		line int
	}
	var candidates []candidate
	limit := min(c.Slots, maxBatch)
	left := make([]atomic.Bool, len(c.Lines))
	defer c.End(func(line int) bool { return left[line].Load() })

	var failed error
	for i, line := range c.Lines {
		tasks, more, err := n.waiting(ctx, line, limit)
		failed = cmp.Or(failed, err)
		left[i].Store(more)
		for _, task := range tasks {
			candidates = append(candidates, candidate{task, i})
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(a.ReadyAt, b.ReadyAt) })
	taken := min(limit, len(candidates))
	for _, passedOver := range candidates[taken:] {
		left[passedOver.line].Store(true)
	}
	return cmp.Or(failed, together(candidates[:taken], func(task candidate) error {
		room := false
		err := n.engine.tryUpdate(ctx, kernel.Key{Namespace: n.name, WorkflowID: task.WorkflowID}, func(t *turn) error {
			if room = p.Reserve(); room {
				t.grant(task.Step, p)
			}
			return nil
		})
		if err != nil || !room {
			left[task.line].Store(true)
		}
		return unlessBusy(err)
	}))
}

// waiting returns the tasks at the front of a line, passing over those of paused
// instances. more says whether the line is worth reading again at once.
func (n *Namespace) waiting(ctx context.Context, line store.Line, limit int) (_ []store.WaitingTask, more bool, _ error) {
	e := n.engine
	if e.pauses.Load() > 0 {
		limit += maxBatch
	}
	tasks, err := e.store.Waiting(ctx, line, limit)
	full := len(tasks) == limit
	tasks = slices.DeleteFunc(tasks, func(task store.WaitingTask) bool {
		return e.isPaused(kernel.Key{Namespace: n.name, WorkflowID: task.WorkflowID})
	})
	return tasks, err != nil || full && len(tasks) > 0, e.storeError(ctx, err)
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
