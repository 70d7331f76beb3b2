package engine

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/perdure-dev/perdure/internal/engine/watch"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/kernel"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/store"
	"github.com/perdure-dev/perdure/internal/visibility"
)

const (
	// pageBytes is about how much history one reply holds.
	pageBytes = 4 << 20
	// trustCacheFor is how long Await relies on a cached run being open before it
	// asks the database. A short run closes sooner, and so costs no query.
	trustCacheFor = 100 * time.Millisecond
)

// Describe implements [protocol.Engine].
func (n *Namespace) Describe(ctx context.Context, ref protocol.RunRef) (description protocol.Description, err error) {
	var lines []store.Line
	err = n.inspect(ctx, ref, func(s *kernel.State) {
		description, lines = s.Describe(), nil
		for _, task := range s.WaitingTasks() {
			if line := store.LineOf(&s.Run, task); s.Run.Reason.YieldsToUnserved() && !slices.Contains(lines, line) {
				lines = append(lines, line)
			}
		}
	})
	if err == nil {
		lines, err = n.unserved(ctx, lines)
	}
	if err == nil && len(lines) > 0 {
		description.Reason, description.Detail = protocol.Unserved, describeUnserved(lines[0])
	}
	return description, err
}

// inspect shows look the state of a run, which need not be the current one.
func (n *Namespace) inspect(ctx context.Context, ref protocol.RunRef, look func(*kernel.State)) error {
	err := n.update(ctx, ref.WorkflowID, func(t *turn) error {
		err := t.state.Run.Is(ref.RunID)
		if err == nil {
			look(t.state)
		}
		return err
	})
	if !errors.Is(err, protocol.NotFound) || ref.RunID.IsZero() {
		return err
	}
	earlier, err := n.run(ctx, ref)
	if err != nil {
		return err
	}
	state, err := n.engine.store.Fold(ctx, kernel.Stored{Run: earlier}, new(kernel.Checkpoint))
	if err == nil {
		look(state)
	}
	return n.engine.storeError(ctx, err)
}

// List implements [protocol.Engine].
func (n *Namespace) List(ctx context.Context, request protocol.ListRequest) (protocol.ListReply, error) {
	filters, err := n.filtersOf(ctx, request)
	if err != nil {
		return protocol.ListReply{}, err
	}
	return n.list(ctx, request, filters)
}

func (n *Namespace) filtersOf(ctx context.Context, request protocol.ListRequest) (filters []visibility.Filter, err error) {
	if err := request.Check(); err != nil {
		return nil, err
	}
	err = n.withSettings(ctx, func(s *protocol.Settings) (err error) {
		filters, err = visibility.Compile(request, s.Attributes)
		return err
	})
	return filters, err
}

func (n *Namespace) list(ctx context.Context, request protocol.ListRequest, filters []visibility.Filter) (reply protocol.ListReply, err error) {
	limit := request.Limit
	unserved, err := n.unservedLines(ctx)
	if err != nil {
		return reply, err
	}
	// One more says whether there is another page.
	runs, err := n.engine.store.List(ctx, store.Search{Namespace: n.name, Filters: filters, Before: request.Before, Limit: limit + 1, Unserved: unserved})
	if len(runs) > limit {
		runs, reply.Next = runs[:limit], runs[limit-1].ID
	}
	for _, run := range runs {
		summary := run.Summary()
		if summary.Attributes = run.Attributes; run.Unserved > 0 {
			summary.Reason, summary.Detail = protocol.Unserved, describeUnserved(unserved[run.Unserved-1])
		}
		reply.Runs = append(reply.Runs, summary)
	}
	return reply, n.engine.storeError(ctx, err)
}

// History implements [protocol.Engine].
func (n *Namespace) History(ctx context.Context, request protocol.HistoryRequest) (protocol.Page, error) {
	e := n.engine
	budget := pageBytes
	if request.Limit > 0 {
		budget = min(request.Limit, pageBytes/history.MinSize) * history.MinSize
	}
	var watcher *watch.Watcher
	for {
		run, err := n.run(ctx, request.RunRef)
		switch {
		case err != nil:
			return protocol.Page{}, err
		case run.Last > request.After:
			events, err := e.store.Events(ctx, run, max(request.After, 0), budget)
			return pageOf(run, events), e.storeError(ctx, err)
		case !request.Wait || run.Status != protocol.Running:
			return pageOf(run, nil), nil
		case watcher == nil:
			watcher, request.RunID = e.watchers.Add(run.ID.Key(), request.After), run.ID
			defer e.watchers.Remove(watcher)
		default:
			if err := e.wait(ctx, watcher.Woken, nil); err != nil {
				return protocol.Page{}, err
			}
		}
	}
}

func (n *Namespace) run(ctx context.Context, ref protocol.RunRef) (kernel.Run, error) {
	key, err := n.key(ref.WorkflowID)
	if err != nil {
		return kernel.Run{}, err
	}
	run, err := n.engine.store.Run(ctx, key, ref.RunID)
	if err != nil {
		return run, n.engine.storeError(ctx, err)
	}
	return run, run.Is(ref.RunID)
}

// Await implements [protocol.Engine].
func (n *Namespace) Await(ctx context.Context, ref protocol.RunRef) (protocol.Outcome, error) {
	e := n.engine
	if ref.RunID.IsZero() {
		run, err := n.run(ctx, ref)
		if err != nil {
			return protocol.Outcome{}, err
		}
		ref.RunID = run.ID
	}
	watcher := e.watchers.Add(ref.RunID.Key(), math.MaxInt64)
	defer e.watchers.Remove(watcher)
	if e.cachedAsOpen(kernel.Key{Namespace: n.name, WorkflowID: ref.WorkflowID}, ref.RunID) {
		if err := e.wait(ctx, watcher.Woken, time.After(trustCacheFor)); err != nil {
			return protocol.Outcome{}, err
		}
	}
	for watcher.Outcome() == nil || watcher.Outcome().RunID != ref.RunID { // a made-up id can share a key
		run, err := n.run(ctx, ref)
		if err == nil && run.Status != protocol.Running {
			outcome, err := e.store.Outcome(ctx, run)
			return outcome, e.storeError(ctx, err)
		}
		if err == nil {
			err = e.wait(ctx, watcher.Woken, nil)
		}
		if err != nil {
			return protocol.Outcome{}, err
		}
	}
	return *watcher.Outcome(), nil
}

func (e *Engine) cachedAsOpen(key kernel.Key, id history.RunID) bool {
	run, _ := e.cachedRun(key)
	return run.ID == id && run.Status == protocol.Running
}

// wait returns nil once either channel fires.
func (e *Engine) wait(ctx context.Context, woken <-chan struct{}, timeout <-chan time.Time) error {
	select {
	case <-woken:
	case <-timeout:
	case <-ctx.Done():
		return ctx.Err()
	case <-e.running.Done():
		return protocol.Shutdown
	}
	return nil
}
