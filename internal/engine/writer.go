package engine

import (
	"context"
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
type writer struct {
	engine *Engine
	giveUp context.CancelFunc
	done   chan struct{}

	mu       sync.Mutex
	nonEmpty sync.Cond
	queue    []*commit
	stopping bool
}

func startWriter(e *Engine) *writer {
	ctx, cancel := context.WithCancel(context.Background())
	w := &writer{engine: e, giveUp: cancel, done: make(chan struct{})}
	w.nonEmpty.L = &w.mu
	go func() {
		defer close(w.done)
		for batch := w.next(); len(batch) > 0; batch = w.next() {
			for len(batch) > 0 {
				batch = w.commit(ctx, batch)
			}
		}
	}()
	return w
}

func (w *writer) submit(c *commit) {
	w.mu.Lock()
	accepted := !w.stopping
	if accepted {
		w.queue = append(w.queue, c)
		w.nonEmpty.Signal()
	}
	w.mu.Unlock()
	if !accepted {
		w.engine.fail(c, protocol.Shutdown)
	}
}

// next waits for a batch, and returns none once there will be no more.
func (w *writer) next() []*commit {
	w.mu.Lock()
	defer w.mu.Unlock()
	for len(w.queue) == 0 && !w.stopping {
		w.nonEmpty.Wait()
	}
	batch := w.queue[:min(len(w.queue), maxBatch)]
	if w.queue = w.queue[len(batch):]; len(w.queue) == 0 {
		w.queue = nil
	}
	return batch
}

// commit returns the part of the batch for which there was no room.
func (w *writer) commit(ctx context.Context, batch []*commit) (rest []*commit) {
	e := w.engine
	live, writes := batch[:0], make([]*store.Write, 0, len(batch))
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
	w.nonEmpty.Signal()
	w.mu.Unlock()
	<-w.done
	w.giveUp()
}
