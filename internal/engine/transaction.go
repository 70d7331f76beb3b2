package engine

import (
	"cmp"
	"context"
	"errors"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/kernel"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/store"
)

var _ protocol.Embedded = (*Namespace)(nil)

// In implements [protocol.Embedded].
func (n *Namespace) In(tx protocol.Tx) protocol.Sender { return transaction{n, store.Tx{Querier: tx}} }

// A transaction sends requests past the cache and the writer. An error of the
// database is returned as it is, since the transaction is the application's.
type transaction struct {
	namespace *Namespace
	store.Tx
}

func (tx transaction) Start(ctx context.Context, request protocol.StartRequest) (protocol.StartReply, error) {
	return tx.start(ctx, request, 0)
}

func (tx transaction) start(ctx context.Context, request protocol.StartRequest, signals int) (reply protocol.StartReply, err error) {
	e := tx.namespace.engine
	key, err := tx.namespace.key(request.WorkflowID)
	if err != nil {
		return reply, err
	}
	started, err := tx.namespace.admitStart(ctx, &request)
	if err == nil {
		defer started()
		err = tx.takeIn(ctx, request.Values())
	}
	for state := kernel.New(key); err == nil; state, err = tx.Beginning(ctx, key) {
		now := e.now()
		start := kernel.Start{StartRequest: request, RunID: e.ids.next(now), Signals: signals}
		change, err := state.Apply(start, now, &e.env)
		if err != nil || state.Run.ID != start.RunID {
			return start.Reply(state), err
		}
		if previous := change.Previous; previous != nil {
			requests, err := e.requestsOf(ctx, previous.Run)
			if err != nil {
				return reply, err
			}
			if superseded, err := tx.Supersede(ctx, previous.Run, requests); err != nil {
				return reply, err
			} else if !superseded {
				continue
			}
			ctx, change.Previous = context.WithoutCancel(ctx), nil
		}
		c := e.firstCommit(state, change)
		if created, err := tx.Create(ctx, &c.write); created || err != nil {
			e.report(c.observed)
			e.expect()
			return start.Reply(state), err
		}
	}
	return reply, err
}

// firstCommit is for a run that is created in a transaction, past the cache and the writer.
func (e *Engine) firstCommit(state *kernel.State, change kernel.Change) *commit {
	c := newCommit(&instance{state: state}, kernel.Run{})
	c.add(change)
	e.observe(c, state, change)
	c.seal()
	return c
}

// requestsOf reads those that a closed run had.
func (e *Engine) requestsOf(ctx context.Context, closed kernel.Run) (map[kernel.Request]kernel.Receipt, error) {
	state, err := e.store.Fold(ctx, kernel.Stored{Run: closed}, new(kernel.Checkpoint))
	if err != nil {
		return nil, e.storeError(ctx, err)
	}
	return state.Receipts(), nil
}

func (tx transaction) Signal(ctx context.Context, request protocol.SignalRequest) (reply protocol.SignalReply, err error) {
	e, k := tx.namespace.engine, signalKnock(request)
	key, err := tx.namespace.key(request.WorkflowID)
	if err := cmp.Or(err, request.Check()); err != nil {
		return reply, err
	}
	if err := tx.takeIn(ctx, request.Values()); err != nil {
		return reply, err
	}
	run, err := tx.lock(ctx, key)
	if err != nil {
		return reply, err
	}
	reply.RunID = run.ID
	if repeated, err := tx.hadSignal(ctx, run, kernel.SignalRequest(request.RequestID)); repeated || err != nil {
		return reply, err
	}
	refusal, _, err := e.judge(ctx, run, k)
	message := kernel.Signal{SignalRequest: request}.Message()
	switch start := request.Start; {
	case err != nil:
		return reply, e.storeError(ctx, err)
	case start != nil && refusal == nil && (run.ID.IsZero() || run.Status != protocol.Running && start.AgainIfClosed):
		started, err := tx.start(ctx, *start, 1)
		if errors.Is(err, protocol.StartMismatch) || err == nil && started.Existed { // another has just started it
			return tx.Signal(ctx, request)
		} else if err != nil {
			return reply, err
		}
		message.Restart, ctx = nil, context.WithoutCancel(ctx)
	case refusal != nil:
		return reply, refusal
	case run.ID.IsZero():
		return reply, run.Is(history.RunID{})
	case run.Status != protocol.Running:
		return reply, protocol.RunClosed.Errorf("the status of workflow %q is %s", run.WorkflowID, run.Status)
	case start != nil:
		state, err := tx.Beginning(ctx, key)
		if err != nil {
			return reply, err
		} else if err := state.CheckWorkflow(start.Workflow); err != nil {
			return reply, err
		}
	}
	defer e.expect()
	reply.RunID, err = tx.Hold(ctx, key, history.Event{Time: e.now(), Body: message})
	return reply, err
}

// lock returns the current run, or only its key if there is none. A statement that waits
// for a run which is being superseded finds neither it nor the next, so it is made again.
func (tx transaction) lock(ctx context.Context, key kernel.Key) (kernel.Run, error) {
	const tries = 100
	for range tries {
		if run, err := tx.Lock(ctx, key); err != nil {
			return kernel.Run{}, err
		} else if run != nil {
			return *run, nil
		}
		if run, err := tx.namespace.engine.store.Run(ctx, key, history.RunID{}); err != nil || run.ID.IsZero() {
			return run, tx.namespace.engine.storeError(ctx, err)
		}
	}
	return kernel.Run{}, protocol.NotFound.Errorf("workflow %q started too late for this transaction to see", key.WorkflowID)
}

// hadSignal does not look in an open run, which drops a repeat when it reads its inbox.
func (tx transaction) hadSignal(ctx context.Context, run kernel.Run, request kernel.Request) (bool, error) {
	if request != "" && run.Number > 1 {
		if earlier, err := tx.Request(ctx, run.Key, request); earlier != nil || err != nil {
			return earlier != nil, err
		}
	}
	if request == "" || run.ID.IsZero() || run.Status == protocol.Running {
		return false, nil
	}
	requests, err := tx.namespace.engine.requestsOf(ctx, run)
	_, repeated := requests[request]
	return repeated, err
}
