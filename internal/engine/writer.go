package engine

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/store"
)

const (
	// maxBatch bounds how many instances share one transaction.
	maxBatch = 512
	// maxBatchBytes is how much history a transaction holds before it takes no more.
	maxBatchBytes = 16 << 20
)

// The writer commits whatever has queued up while it was busy with the commit
// before. It uses no timer, so a lone caller waits for one sync and no more.
// If the database has room for it, a large backlog does not wait even for that.
type writer struct {
	engine  *Engine
	overlap int // as in [store.Dialect]
	giveUp  context.CancelFunc
	working sync.WaitGroup

	mu       sync.Mutex
	due      sync.Cond
	queue    []*commit
	underWay int // batches
	stopping bool
}

func startWriter(e *Engine) *writer {
	ctx, cancel := context.WithCancel(context.Background())
	w := &writer{engine: e, overlap: e.store.Dialect().Overlap, giveUp: cancel}
	w.due.L = &w.mu
	w.working.Go(func() { w.work(ctx) })
	if w.overlap > 0 {
		w.working.Go(func() { w.work(ctx) })
	}
	return w
}

func (w *writer) work(ctx context.Context) {
	for batch := w.next(nil); len(batch) > 0; batch = w.next(batch) {
		for rest := batch; len(rest) > 0; {
			rest = w.commit(ctx, rest)
		}
	}
}

func (w *writer) submit(c *commit) {
	w.mu.Lock()
	accepted := !w.stopping
	if accepted {
		if w.queue = append(w.queue, c); w.isDue() {
			w.due.Signal()
		}
	}
	w.mu.Unlock()
	if !accepted {
		w.engine.fail(c, protocol.Shutdown)
	}
}

func (w *writer) isDue() bool { return w.underWay == 0 || len(w.queue) >= w.overlap }

// next waits for the batch to follow one that is over, and returns none once there will be no more.
func (w *writer) next(over []*commit) []*commit {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(over) > 0 {
		w.underWay--
	}
	for _, c := range over {
		c.instance.committing = false
	}
	for {
		if batch := w.take(); len(batch) > 0 || w.stopping {
			return batch
		}
		w.due.Wait()
	}
}

// take leaves any commit that builds on one whose outcome is not known yet.
func (w *writer) take() (batch []*commit) {
	if len(w.queue) == 0 || !w.isDue() {
		return nil
	}
	batch = make([]*commit, 0, min(len(w.queue), maxBatch))
	w.queue = slices.DeleteFunc(w.queue, func(c *commit) bool {
		if c.instance.committing || len(batch) == maxBatch {
			return false
		}
		batch, c.instance.committing = append(batch, c), true
		return true
	})
	if len(batch) > 0 {
		w.underWay++
	}
	return batch
}

// commit returns the part of the batch for which there was no room.
func (w *writer) commit(ctx context.Context, batch []*commit) (rest []*commit) {
	e := w.engine
	live, writes := make([]*commit, 0, len(batch)), make([]*store.Write, 0, len(batch))
	for bytes := 0; len(batch) > 0 && bytes < maxBatchBytes; batch = batch[1:] {
		if c := batch[0]; c.seal() {
			live, writes, bytes = append(live, c), append(writes, c.guard), bytes+c.guard.Size()
		} else {
			e.fail(c, errStale)
		}
	}
	if len(live) == 0 {
		return batch
	}
	began := time.Now()
	err := e.store.Commit(ctx, writes)
	for _, o := range *e.observers.Load() {
		o.Committed(len(writes), time.Since(began), err)
	}
	for _, c := range live {
		switch {
		case err != nil:
			e.fail(c, protocol.Unavailable.Errorf("%v", err))
		case c.guard.Lost:
			e.fail(c, errStale)
		default:
			e.succeed(c)
		}
	}
	if err != nil {
		e.log.Error("a commit failed", "instances", len(live), "error", err)
		e.noteOutage()
		e.doubt() // it may have taken effect all the same
	}
	return batch
}

// stop commits what is queued, unless giveUp is called.
func (w *writer) stop() {
	w.mu.Lock()
	w.stopping = true
	w.due.Broadcast()
	w.mu.Unlock()
	w.working.Wait()
	w.giveUp()
}
