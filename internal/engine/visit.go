package engine

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/perdure-dev/perdure/internal/kernel"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A Visit is an official worker's poll, which takes one task.
type Visit struct {
	// Terms.Holder.Poll, if set, gives a repeat of the poll the same task while its
	// lease lasts.
	kernel.Terms
	Kind  protocol.TaskKind
	Queue string
	Build string
	Names []string
	// Sessions says that it may hold some.
	Sessions bool
	// Others ends the poll when a task of the other kind with one of these names
	// may be waiting. It is for a worker that polls for each kind in turn.
	Others []string
	// Until is closed when the poll should end empty.
	Until <-chan struct{}
}

// Take leases a task to an official worker, or returns nil if the visit ends first.
func (n *Namespace) Take(ctx context.Context, v Visit) (*protocol.Task, error) {
	e := n.engine
	ctx, this := e.visits.begin(ctx, visitKey{appetite{workerKey{n.name, v.Holder.Worker}, v.Kind}, v.Holder.Poll})
	defer e.visits.end(this)
	if this.mayRepeat {
		if task, err := n.earlierAnswer(ctx, v); ctx.Err() != nil {
			return nil, interruption(ctx)
		} else if task != nil || err != nil {
			return task, err
		}
	}
	p := e.dispatcher.Visit(n.name, v.Terms, protocol.PollRequest{
		Kind: v.Kind, Queue: v.Queue, Build: v.Build, Names: v.Names, Slots: 1, Registration: v.Holder.Worker, Sessions: v.Sessions,
	}, v.Others)
	tasks, err := n.awaitTasks(ctx, p, v.Until)
	tasks = append(tasks, p.Leave()...)
	switch {
	case ctx.Err() != nil:
		return nil, cmp.Or(interruption(ctx), e.handBack(context.WithoutCancel(ctx), n.name, tasks))
	case len(tasks) == 0:
		this.empty = err == nil
		return nil, err
	}
	return &tasks[0], nil
}

// interruption returns the error of a poll whose ctx has ended, which is none if
// the engine ended it.
func interruption(ctx context.Context) error {
	if errors.Is(context.Cause(ctx), errVisitEnded) {
		return nil
	}
	return ctx.Err()
}

// earlierAnswer returns the task that any engine gave this poll, or nil.
func (n *Namespace) earlierAnswer(ctx context.Context, v Visit) (task *protocol.Task, err error) {
	lease, err := n.engine.store.PollLease(ctx, n.name, v.Kind, v.Holder)
	if lease == nil {
		return nil, n.engine.storeError(ctx, err)
	}
	err = n.update(ctx, lease.WorkflowID, func(t *turn) error {
		if task = nil; t.state.Holds(lease.Lease) {
			task = new(t.state.Assignment(lease.Step))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return task, nil
}

// A poll that follows an empty one this closely is taken to be new, so that an idle
// worker costs no query. If it is a repeat after all, its task waits out the lease.
const idleWithin = time.Second

// visits holds the polls that are under way, and which workers are idle.
type visits struct {
	mu       sync.Mutex
	underWay map[workerKey]map[*visit]struct{}
	emptyAt  *simplelru.LRU[appetite, time.Time] // when the last poll ended, if it was empty
}

type appetite struct {
	workerKey
	kind protocol.TaskKind
}

type visitKey struct {
	appetite
	id string
}

type visit struct {
	visitKey
	cancel           context.CancelCauseFunc
	done             chan struct{}
	mayRepeat, empty bool
}

var errVisitEnded = errors.New("the poll was repeated, or its worker has gone")

func newVisits() *visits {
	emptyAt, _ := simplelru.NewLRU[appetite, time.Time](2*maxCachedWorkers, nil) // fails only for no size
	return &visits{underWay: map[workerKey]map[*visit]struct{}{}, emptyAt: emptyAt}
}

// begin first ends the poll that this one repeats, whose caller has given up.
func (vs *visits) begin(ctx context.Context, key visitKey) (context.Context, *visit) {
	v := &visit{visitKey: key, done: make(chan struct{})}
	ctx, v.cancel = context.WithCancelCause(ctx)
	vs.mu.Lock()
	defer vs.mu.Unlock()
	vs.interrupt(key.workerKey, func(other *visit) bool { return key.id != "" && other.visitKey == key })
	if vs.underWay[key.workerKey] == nil {
		vs.underWay[key.workerKey] = map[*visit]struct{}{}
	}
	vs.underWay[key.workerKey][v] = struct{}{}
	emptyAt, _ := vs.emptyAt.Peek(key.appetite)
	v.mayRepeat = key.id != "" && time.Since(emptyAt) > idleWithin
	return ctx, v
}

func (vs *visits) end(v *visit) {
	vs.mu.Lock()
	defer vs.mu.Unlock()
	if v.empty {
		vs.emptyAt.Add(v.appetite, time.Now())
	} else {
		vs.emptyAt.Remove(v.appetite)
	}
	if delete(vs.underWay[v.workerKey], v); len(vs.underWay[v.workerKey]) == 0 {
		delete(vs.underWay, v.workerKey)
	}
	v.cancel(nil)
	close(v.done)
}

// endAll ends a worker's polls.
func (vs *visits) endAll(namespace, worker string) {
	vs.mu.Lock()
	defer vs.mu.Unlock()
	vs.interrupt(workerKey{namespace, worker}, func(*visit) bool { return true })
}

// interrupt lets go of the lock while it waits, and returns when none matches.
func (vs *visits) interrupt(worker workerKey, matches func(*visit) bool) {
	for again := true; again; {
		again = false
		for v := range vs.underWay[worker] {
			if again = matches(v); again {
				v.cancel(errVisitEnded)
				vs.mu.Unlock()
				<-v.done
				vs.mu.Lock()
				break
			}
		}
	}
}
