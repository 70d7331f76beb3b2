package engine

import (
	"cmp"
	"context"
	"log/slog"
	"math"
	"math/bits"
	"slices"
	"sync/atomic"
	"time"

	"github.com/perdure-dev/perdure/internal/kernel"

	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/store"
)

// The ear takes in hints of commits that this engine has not acted on: another
// engine's, the application's, or one of its own whose outcome is unknown.
type ear struct {
	log            *slog.Logger
	heard          *store.Newsbox
	expected       chan struct{} // fires when the application has written in a transaction
	deaf, doubting atomic.Bool
}

func newEar(log *slog.Logger) *ear {
	return &ear{log: log, heard: store.NewNewsbox(), expected: make(chan struct{}, 1)}
}

func (ear *ear) Hear(news store.News) { ear.heard.Put(news) }

func (ear *ear) Deaf(cause error) {
	switch was := ear.deaf.Swap(cause != nil); {
	case cause != nil && !was:
		ear.log.Warn("notifications do not arrive, so other nodes' work is found by polling", "cause", cause)
	case cause == nil && was:
		ear.log.Info("notifications arrive again")
	}
}

// Polling reports whether notifications should arrive and do not.
func (e *Engine) Polling() bool { return e.ear.deaf.Load() }

func (e *Engine) runCatchUps(ctx context.Context) {
	for e.wait(ctx, e.ear.heard.Filled, nil) == nil {
		e.persist(ctx, "catching up with the database", func(ctx context.Context) error {
			news := e.ear.heard.Take()
			err := e.catchUp(ctx, news)
			if err != nil {
				e.ear.Hear(news)
			}
			return err
		})
	}
}

func (e *Engine) catchUp(ctx context.Context, news store.News) error {
	if news.Workers {
		e.registry.forgetWorkers()
		if err := cmp.Or(e.readRollouts(ctx), e.readTenants(ctx), e.answerRollCall(ctx)); err != nil {
			return err
		}
	}
	for _, recalled := range news.Recalled {
		e.recalls.add(recalled, e.now())
	}
	if news.Freed || news.Anything {
		e.dispatcher.Unblock()
	}
	watched, read := e.watchers.Among(news.Runs), news.Runs
	if news.Anything {
		e.alarm.setBy(e.now())
		e.schedules.setBy(e.now())
		e.cleanup.setBy(e.now().Add(time.Minute)) // for the uploads of a node that has died
		signal(e.post.due)
		signal(e.wakeups)
		lines, complete, err := e.store.OccupiedLines(ctx)
		if err != nil {
			return err
		}
		if news.Lines, watched, read = lines, e.watchers.Runs(), e.readers.Runs(); !complete {
			e.dispatcher.Recheck()
			e.keeper.sweepBy(e.now().Add(sweepSessionsEvery))
		}
	}
	for _, line := range news.Lines {
		if e.dispatcher.Queued(line); kernel.IsPin(line.Build) { // in case the engine that queued it has ended
			e.keeper.sweepBy(e.now().Add(sweepSessionsEvery))
		}
	}
	for _, run := range read {
		e.readers.Grew(run, math.MaxInt64)
	}
	if err := e.wakeWatchers(ctx, watched); err != nil || !news.Anything && !news.Questions {
		return err
	}
	return e.readQuestions(ctx)
}

func (e *Engine) wakeWatchers(ctx context.Context, watched []int64) error {
	for keys := range slices.Chunk(watched, maxBatch) {
		progress, err := e.store.Progress(ctx, keys)
		if err != nil {
			return err
		}
		for _, p := range progress {
			if p.Status == protocol.Running {
				e.watchers.Grew(p.Key, p.Last)
			} else {
				e.watchers.Closed(p.Key, nil)
			}
		}
	}
	return nil
}

// doubt looks for what a failed commit may have done. It pauses first, or what it
// finds to do would fail and be looked for again in a tight loop.
func (e *Engine) doubt() {
	const pause = 250 * time.Millisecond
	if !e.ear.doubting.Swap(true) {
		e.spawn(func(ctx context.Context) {
			sleep(ctx, pause)
			e.ear.doubting.Store(false)
			e.ear.Hear(store.News{Anything: true})
		})
	}
}

// expect says that a transaction of the application's may soon commit.
func (e *Engine) expect() { signal(e.ear.expected) }

// runExpectations has every engine look for such a commit at growing intervals,
// until the driver's own polling would be as quick. A notification from inside the
// transaction would make the application's commits wait for each other.
func (e *Engine) runExpectations(ctx context.Context) {
	const tick, ticks = 10 * time.Millisecond, 64
	for e.wait(ctx, e.ear.expected, nil) == nil {
		for n := uint(1); n == 1 || n <= ticks && len(e.ear.expected) == 0; n++ {
			if sleep(ctx, tick) && bits.OnesCount(n) == 1 {
				e.ear.Hear(store.News{Anything: true})
				e.store.Announce(store.News{Anything: true})
			}
		}
	}
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
