package engine

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/perdure-dev/perdure/internal/engine/admission"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/kernel"
	"github.com/perdure-dev/perdure/internal/store"
)

// longestSleep bounds how late a timer is after the clock is set forward or the
// machine is suspended, neither of which a Go timer notices.
const longestSleep = 10 * time.Minute

// grace is how long workers get to renew their leases once an outage has ended.
// It is twice the longest pause between a Go worker's tries.
const grace = 4 * time.Second

// noteOutage says that workers may have been unable to renew until now.
func (e *Engine) noteOutage() { e.graceEnds.Store(int64(e.now().Add(grace))) }

// An alarm is the earliest time at which any run may have something due.
type alarm struct {
	mu      sync.Mutex
	at      history.Time // zero for never
	changed chan struct{}
}

func newAlarm() *alarm { return &alarm{changed: make(chan struct{}, 1)} }

// setBy makes sure that the alarm rings no later than at.
func (a *alarm) setBy(at history.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.at == 0 || at < a.at {
		a.at = at
		signal(a.changed)
	}
}

// ring reports whether the time has come, and clears the alarm if so. If not,
// it returns a channel that fires when it is worth asking again.
func (a *alarm) ring(now history.Time) (bool, <-chan time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch {
	case a.at == 0:
		return false, nil
	case a.at > now:
		return false, time.After(min(a.at.Sub(now), longestSleep))
	}
	a.at = 0
	return true, nil
}

// await reports false if ctx ends before the alarm rings.
func (e *Engine) await(ctx context.Context, a *alarm) bool {
	for ctx.Err() == nil {
		due, later := a.ring(e.now())
		if due {
			return true
		}
		_ = e.wait(ctx, a.changed, later)
	}
	return false
}

func (e *Engine) runTimers(ctx context.Context) {
	for e.alarm.setBy(e.now()); e.await(ctx, e.alarm); {
		if e.Admit(admission.New) != nil {
			e.noteOutage()
			e.alarm.setBy(e.now().Add(retryDelay))
		} else if err := e.tickDueRuns(ctx); err != nil && ctx.Err() == nil {
			e.log.Warn("waking runs failed; trying again", "error", err)
			e.alarm.setBy(e.now().Add(retryDelay))
		}
	}
}

// tickDueRuns sets the alarm for the first run that is not yet due. A run that
// fails holds up no other.
func (e *Engine) tickDueRuns(ctx context.Context) (failed error) {
	var after store.Sleeper
	for limit := 8; ; limit = min(4*limit, maxBatch) { // most sweeps find a run or two
		sleepers, err := e.store.Sleepers(ctx, after, limit)
		if err != nil {
			e.noteOutage()
			return err
		}
		now, due := e.now(), sleepers
		if i := slices.IndexFunc(sleepers, func(s store.Sleeper) bool { return s.WakeAt > now }); i >= 0 {
			e.alarm.setBy(sleepers[i].WakeAt)
			due = sleepers[:i]
		}
		failed = cmp.Or(failed, together(due, func(s store.Sleeper) error { return unlessBusy(e.tryUpdate(ctx, s.Key, (*turn).tick)) }))
		if len(due) < limit {
			return failed
		}
		after = due[limit-1]
	}
}

func (t *turn) tick() error {
	until := max(t.graceEnds, history.Time(t.engine.graceEnds.Load()))
	return cmp.Or(t.apply(kernel.Reprieve{Until: until}), t.apply(kernel.Tick{}))
}
