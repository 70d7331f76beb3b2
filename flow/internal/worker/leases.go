package worker

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/perdure-dev/perdure/internal/protocol"
)

// renewEvery leaves room for two renewals to fail before a lease lapses.
const renewEvery = protocol.LeaseTerm / 5

// A lease is a task that the worker is running.
type lease struct {
	protocol.Lease
	// ctx is for the user's code. It ends when the lease is lost, may have been
	// lost, or the worker can wait no longer to stop.
	ctx    context.Context
	cancel context.CancelFunc
	// wanted also ends when the workflow cancels the work.
	wanted context.Context
	unwant context.CancelFunc
	lost   chan struct{} // closed once nothing more can be recorded under the lease
	roused chan struct{} // fires when a watcher of its run is awake
	free   func()

	// Guarded by the lock of leases.
	confirmed time.Time
	inspect   func() // called at each round of renewals, if set
}

// leases renews what the worker holds.
type leases struct {
	w             *worker
	changed       chan struct{} // fires when the first is added
	emptied       chan struct{} // fires when the last is removed
	mayBeRecalled chan struct{}

	mu   sync.Mutex
	held map[protocol.Lease]*lease
}

func newLeases(w *worker) *leases {
	return &leases{w: w, held: map[protocol.Lease]*lease{}, changed: make(chan struct{}, 1), emptied: make(chan struct{}, 1), mayBeRecalled: make(chan struct{}, 1)}
}

// add starts renewing a lease. free is called when it ends.
func (ls *leases) add(granted protocol.Lease, free func()) *lease {
	l := &lease{Lease: granted, lost: make(chan struct{}), roused: make(chan struct{}, 1), free: free, confirmed: time.Now()}
	l.ctx, l.cancel = context.WithCancel(ls.w.working)
	l.wanted, l.unwant = context.WithCancel(l.ctx)
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if ls.held[granted] = l; len(ls.held) == 1 {
		signal(ls.changed)
	}
	return l
}

func (ls *leases) setInspector(l *lease, inspect func()) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	l.inspect = inspect
}

// end forgets a lease that is finished or lost. It may be called again.
func (ls *leases) end(ended protocol.Lease) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	l := ls.held[ended]
	if l == nil {
		return
	}
	close(l.lost)
	l.cancel()
	l.free()
	if delete(ls.held, ended); len(ls.held) == 0 {
		signal(ls.emptied)
	}
}

func (ls *leases) all() []protocol.Lease {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	return slices.Collect(maps.Keys(ls.held))
}

func (ls *leases) loseAll() []protocol.Lease {
	all := ls.all()
	for _, l := range all {
		ls.end(l)
	}
	return all
}

func (ls *leases) awaitNone(ctx context.Context, patience time.Duration) {
	timeout := time.After(patience)
	for len(ls.all()) > 0 {
		select {
		case <-ls.emptied:
		case <-timeout:
			return
		case <-ctx.Done():
			return
		}
	}
}

// keep renews leases until the worker has stopped. With none it sleeps.
func (ls *leases) keep() {
	var round <-chan time.Time
	for {
		select {
		case <-ls.w.calling.Done():
			return
		case <-ls.changed:
			if round == nil {
				round = time.After(renewEvery)
			}
		case <-round:
			round = time.After(renewEvery)
			if ls.renew(ls.review(time.Now())); len(ls.all()) == 0 {
				round = nil
			}
		}
	}
}

// heedRecalls renews at once any lease that the engine hints is no longer good.
func (ls *leases) heedRecalls() {
	select {
	case <-ls.mayBeRecalled:
	case <-ls.w.calling.Done():
		return
	}
	for known := (protocol.Recalls{}); ; {
		recalls, err := persist(ls.w.calling, ls.w, ls.w.calling.Done(), ls.w.Engine.Recalled, known)
		if err != nil {
			return // renewals still find out, and report any refusal
		}
		known.Through = recalls.Through
		ls.mu.Lock()
		ours := slices.DeleteFunc(recalls.Leases, func(l protocol.Lease) bool { return ls.held[l] == nil })
		ls.mu.Unlock()
		ls.renew(ours)
	}
}

func (ls *leases) renew(due []protocol.Lease) {
	began := time.Now()
	if len(due) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ls.w.calling, renewEvery)
	defer cancel()
	reply, err := ls.w.Engine.Renew(ctx, protocol.RenewRequest{Leases: due, Registration: ls.w.id})
	if errors.Is(err, protocol.Shutdown) {
		ls.w.fatal(err)
	}
	if err != nil {
		return
	}
	for _, lost := range reply.Lost {
		ls.end(lost)
	}
	ls.mu.Lock()
	defer ls.mu.Unlock()
	for _, cancelled := range reply.Cancelled {
		if l := ls.held[cancelled]; l != nil {
			l.unwant()
		}
	}
	for _, roused := range reply.Roused {
		if l := ls.held[roused]; l != nil {
			signal(l.roused)
		}
	}
	for _, renewed := range due {
		if l := ls.held[renewed]; l != nil && !slices.Contains(reply.Delayed, renewed) {
			l.confirmed = began
		}
	}
}

// review returns the leases that are old enough to be worth renewing.
func (ls *leases) review(now time.Time) (due []protocol.Lease) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	for _, l := range ls.held {
		age := now.Sub(l.confirmed)
		if age >= renewEvery/2 {
			due = append(due, l.Lease)
		}
		if age >= protocol.LeaseTerm {
			l.cancel() // another worker may be doing the same work by now
		}
		if l.inspect != nil {
			l.inspect()
		}
	}
	return due
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
