package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/perdure-dev/perdure/internal/engine/dispatch"
	"github.com/perdure-dev/perdure/internal/engine/fair"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/kernel"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/store"
)

// lookAgainAfter is the pause before a claim goes on among many keys that are at their caps.
const lookAgainAfter = 100 * time.Millisecond

// claim leases to the poller the tasks whose turn it is, from those that wait in the database.
func (n *Namespace) claim(ctx context.Context, p *dispatch.Poller) error {
	e, c := n.engine, p.Claim()
	if c == nil {
		return nil
	}
	left := make([]atomic.Bool, len(c.Lines))
	caps := &allowance{engine: e, line: c.Lines[0], tenant: e.tenant(n.name), rooms: map[protocol.Cap]int{}}
	defer func() { c.End(func(line int) bool { return left[line].Load() }, caps.blocked) }()
	if caps.apply() {
		// Claims that saw the same room would only lose to each other as they commit.
		unlock, err := e.lock(ctx, fmt.Sprint("caps ", n.name, " ", caps.line.Kind))
		if err != nil {
			for i := range left {
				left[i].Store(true)
			}
			return err
		}
		defer unlock()
		c.MayBlock()
	}
	caps.now = e.now()
	choice, failed := e.rotas.Choose(fair.Request{
		Lines: c.Lines, Limit: min(c.Slots, maxBatch),
		Read: func(line store.Line, after store.Position, limit int) ([]store.WaitingTask, error) {
			return e.store.Waiting(ctx, line, after, limit)
		},
		Skip: func(task store.WaitingTask) bool {
			return e.isPaused(kernel.Key{Namespace: n.name, WorkflowID: task.WorkflowID})
		},
		Admit: func(key string) (bool, error) { return caps.admit(ctx, key) },
	})
	for i, more := range choice.More {
		left[i].Store(more)
	}
	if choice.Unfinished {
		e.unblock.setBy(e.now().Add(lookAgainAfter))
	}
	return cmp.Or(e.storeError(ctx, failed), together(choice.Tasks, func(task fair.Task) error {
		granted, err := n.lease(ctx, p, task.WaitingTask, caps.on(task.Key))
		if !granted {
			left[task.Line].Store(true)
		}
		return unlessBusy(err)
	}))
}

// lease tries a capped task only once, as it may have lost for lack of room.
func (n *Namespace) lease(ctx context.Context, p *dispatch.Poller, task store.WaitingTask, caps []store.Cap) (granted bool, err error) {
	key := kernel.Key{Namespace: n.name, WorkflowID: task.WorkflowID}
	tried, room := false, false
	err = n.engine.tryUpdate(ctx, key, func(t *turn) error {
		if room = (!tried || caps == nil) && p.Reserve(); room && t.grant(task.Step, p) {
			t.pending.caps = append(t.pending.caps, caps...)
		}
		tried = true
		return nil
	})
	return room && err == nil, err
}

// An allowance is the room that the caps have for one claim.
type allowance struct {
	engine  *Engine
	line    store.Line
	tenant  *tenant
	now     history.Time
	rooms   map[protocol.Cap]int
	blocked bool // whether one has run out
}

func (a *allowance) apply() bool {
	return slices.ContainsFunc(a.tenant.caps, func(c protocol.Cap) bool { return c.Kind() == a.line.Kind && c.Covers(a.line.Queue) })
}

func (a *allowance) on(key string) (caps []store.Cap) {
	for _, c := range a.tenant.capsOn(a.line.Queue, a.line.Kind, key) {
		caps = append(caps, store.Cap{Cap: c, Namespace: a.line.Namespace, Now: a.now})
	}
	return caps
}

func (a *allowance) admit(ctx context.Context, key string) (bool, error) {
	caps := a.on(key)
	for _, c := range caps {
		if _, known := a.rooms[c.Cap]; !known {
			usage, err := a.engine.store.Usage(ctx, c)
			if err != nil {
				return false, err
			}
			var until history.Time
			if a.rooms[c.Cap], until = c.Room(usage); until != 0 {
				a.engine.unblock.setBy(until)
			}
		} else if a.rooms[c.Cap] == 0 && c.Rate > 0 { // this claim has used it up, and the next learns until when
			a.engine.unblock.setBy(a.now.Add(min(c.Gap(), lookAgainAfter)))
		}
		if a.rooms[c.Cap] <= 0 {
			if a.blocked = true; c.Key == "" {
				return false, fair.ErrFull
			}
			return false, nil
		}
	}
	for _, c := range caps {
		a.rooms[c.Cap]--
	}
	return true, nil
}

// runUnblocks wakes the claims that wait for a rate.
func (e *Engine) runUnblocks(ctx context.Context) {
	for e.await(ctx, e.unblock) {
		e.dispatcher.Unblock()
	}
}

// freeCaps tells every engine if the write may have ended a lease that a cap counts.
func (e *Engine) freeCaps(w *store.Write) {
	if e.tenant(w.After.Namespace).countsLeases && slices.ContainsFunc(w.Tasks, func(t store.TaskWrite) bool { return !t.Leased() }) {
		e.dispatcher.Unblock()
		e.store.Announce(store.News{Freed: true})
	}
}
