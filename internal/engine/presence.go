package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/kernel"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/session"
	"github.com/perdure-dev/perdure/internal/store"
)

// This file is about which workers are alive. An idle Go worker writes nothing, so whoever
// needs to know calls the roll, and each engine answers for the workers that poll it.

const (
	// rollCallFor is how long the other engines get to answer.
	rollCallFor = 300 * time.Millisecond
	// maxWorkers bounds the registrations that are read at once, and maxLines the lines.
	maxWorkers = 10_000
	maxLines   = 1000
	// maxUnserved bounds the lines that one list can tell have no worker.
	maxUnserved = 100
)

// Workers returns those of a queue, or of all, the latest to be heard from first.
func (n *Namespace) Workers(ctx context.Context, queue string) ([]store.Worker, error) {
	e := n.engine
	if queue != "" {
		if err := protocol.CheckName("queue", queue); err != nil {
			return nil, err
		}
	}
	workers, err := n.workersAsHeard(ctx, queue)
	now := e.now()
	mayYetAnswer := func(w store.Worker) bool {
		return w.Interval == 0 && !w.Live(now) && (w.CalledAt == 0 || now.Sub(w.CalledAt) < rollCallFor)
	}
	if err != nil || !slices.ContainsFunc(workers, mayYetAnswer) {
		return workers, err
	}
	if err := e.store.CallWorkers(ctx, n.name, now.Add(-store.ReportEvery), now); err != nil {
		return nil, e.storeError(ctx, err)
	}
	if err := cmp.Or(e.storeError(ctx, e.answerRollCall(ctx)), e.wait(ctx, nil, time.After(rollCallFor))); err != nil {
		return nil, err
	}
	return n.workersAsHeard(ctx, queue)
}

// workersAsHeard counts a worker's polls of this engine as hearing from it.
func (n *Namespace) workersAsHeard(ctx context.Context, queue string) ([]store.Worker, error) {
	e := n.engine
	workers, err := e.store.Workers(ctx, n.name, queue, maxWorkers)
	now, present := e.now(), e.dispatcher.Present()
	for i, w := range workers {
		if present[store.WorkerKey{Namespace: n.name, ID: w.ID}] {
			workers[i].HeardAt = now
		}
	}
	return workers, e.storeError(ctx, err)
}

func (e *Engine) answerRollCall(ctx context.Context) error {
	present := e.dispatcher.Present()
	if len(present) == 0 {
		return nil
	}
	called, err := e.store.CalledWorkers(ctx, maxWorkers)
	for _, w := range called {
		if present[w] && err == nil {
			_, err = e.store.TouchWorker(ctx, w.Namespace, w.ID, e.now(), nil)
		}
	}
	return err
}

// A roll is a queue's workers, and when they were asked for.
type roll struct {
	workers []store.Worker
	at      history.Time
}

// rollCalls holds the roll of each namespace and queue, for one pass.
type rollCalls map[[2]string]roll

func (r rollCalls) of(ctx context.Context, n *Namespace, queue string) (roll, error) {
	key := [2]string{n.name, queue}
	if _, called := r[key]; !called {
		at := n.engine.now()
		workers, err := n.Workers(ctx, queue)
		if err != nil {
			return roll{}, err
		}
		r[key] = roll{workers, at}
	}
	return r[key], nil
}

// isAlive judges as of the roll, which says nothing of a worker that has registered or fallen silent since.
// A lost session is lost for good, so a worker gets its full time after an outage, and after a call:
// the engine that it polled may have gone, with all that it knew.
func (e *Engine) isAlive(holder session.Holder, r roll) bool {
	return holder.RegisteredAt > r.at || slices.ContainsFunc(r.workers, func(w store.Worker) bool {
		w.HeardAt = max(w.HeardAt, w.CalledAt, history.Time(e.graceEnds.Load()))
		return w.Holder() == holder && w.Live(r.at)
	})
}

func (n *Namespace) unservedLines(ctx context.Context) ([]store.Line, error) {
	lines, err := n.engine.store.Lines(ctx, n.name, maxLines)
	if err != nil {
		return nil, n.engine.storeError(ctx, err)
	}
	lines, err = n.unserved(ctx, lines)
	return lines[:min(len(lines), maxUnserved)], err
}

// unserved returns the lines that no live worker takes from. It needs no roll call, since a worker
// that could take a waiting task and has not done so is busy, and so is heard from.
func (n *Namespace) unserved(ctx context.Context, lines []store.Line) ([]store.Line, error) {
	e, now, byQueue := n.engine, n.engine.now(), map[string][]store.Worker{}
	var failed error
	lines = slices.DeleteFunc(lines, func(line store.Line) bool {
		if failed != nil || e.dispatcher.Polled(line) {
			return true
		}
		if _, read := byQueue[line.Queue]; !read {
			byQueue[line.Queue], failed = e.store.Workers(ctx, n.name, line.Queue, maxContracts)
		}
		return slices.ContainsFunc(byQueue[line.Queue], func(w store.Worker) bool { return w.Live(now) && e.serves(&w, line) })
	})
	return lines, e.storeError(ctx, failed)
}

func (e *Engine) serves(w *store.Worker, line store.Line) bool {
	names := w.Workflows
	if line.Kind == protocol.ActivityTask {
		names = w.Activities
	}
	if holder, pinned := kernel.PinnedWorker(line.Build); pinned {
		return w.ID == holder && slices.Contains(names, line.Name)
	} else if line.Build == kernel.Unplaced {
		return w.Sessions > 0 && (slices.Contains(names, line.Name) || line.Name == protocol.OpenSession || line.Name == protocol.CloseSession)
	} else if line.Build != "" {
		return w.BuildID == line.Build && slices.Contains(names, line.Name)
	}
	return slices.Contains(names, line.Name) && !e.rollouts.Draining(line.Namespace, line.Queue, w.BuildID)
}

func describeUnserved(line store.Line) string {
	kind, who := "workflow", "no live worker"
	if line.Kind == protocol.ActivityTask {
		kind = "activity"
	}
	if kernel.IsPin(line.Build) {
		who += " for its session"
	} else if line.Build != "" {
		who += fmt.Sprintf(" of build %q", line.Build)
	}
	return fmt.Sprintf("%s takes %s %q on queue %q", who, kind, line.Name, line.Queue)
}
