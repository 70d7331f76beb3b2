package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/perdure-dev/perdure/internal/engine/admission"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/kernel"
	"github.com/perdure-dev/perdure/internal/store"
)

func (e *Engine) wakeup(namespace, topic string) store.Wakeup {
	return store.Wakeup{Namespace: namespace, Topic: topic, Node: e.store.Node(), At: e.now()}
}

// runWakeups rouses the watchers of each topic that has changed. All the changes that one round finds are one wake-up.
func (e *Engine) runWakeups(ctx context.Context) {
	var again <-chan time.Time
	var tidied history.Time
	for signal(e.wakeups); e.wait(ctx, e.wakeups, again) == nil; {
		done, left, err := e.wakeRound(ctx)
		if now := e.now(); err == nil && done > 0 && now.Sub(tidied).Abs() > time.Minute {
			tidied, err = now, e.store.ForgetStoreRequests(ctx, now)
		}
		if err != nil && ctx.Err() == nil {
			e.log.Warn("waking the runs that wait for a store or an effect failed; trying again", "error", err)
		}
		if again = nil; left || err != nil {
			again = time.After(retryDelay)
		}
	}
}

func (e *Engine) wakeRound(ctx context.Context) (done int, left bool, err error) {
	if e.Admit(admission.Finishing) != nil {
		return 0, true, nil
	}
	wakeups, err := e.store.Wakeups(ctx, maxBatch)
	if err != nil {
		return 0, false, err
	}
	byTopic := map[[2]string][]store.Wakeup{}
	for _, w := range wakeups {
		byTopic[[2]string{w.Namespace, w.Topic}] = append(byTopic[[2]string{w.Namespace, w.Topic}], w)
	}
	var mu sync.Mutex
	var spent []int64
	var failed atomic.Bool
	err = together(slices.Collect(maps.Values(byTopic)), func(changes []store.Wakeup) (err error) {
		if !slices.ContainsFunc(changes, e.isOursToWake) {
			return nil
		}
		// After a failure a new one stands for them all, behind the other topics.
		if err = e.rouseAll(ctx, changes[0]); err != nil {
			if renewal := e.store.AddWakeup(ctx, e.wakeup(changes[0].Namespace, changes[0].Topic)); renewal != nil {
				return renewal
			}
			failed.Store(true)
		}
		mu.Lock()
		defer mu.Unlock()
		for _, w := range changes {
			spent = append(spent, w.ID)
		}
		return unlessBusy(err)
	})
	if len(spent) > 0 {
		err = cmp.Or(err, e.store.RemoveWakeups(ctx, spent))
	}
	if len(wakeups) == maxBatch && len(spent) > 0 && err == nil && !failed.Load() {
		signal(e.wakeups)
	}
	return len(spent), failed.Load() || len(spent) < len(wakeups), err
}

func (e *Engine) isOursToWake(w store.Wakeup) bool {
	return w.Node == e.store.Node() || e.now().Sub(w.At).Abs() >= leaveToSender
}

// rouseAll lets no run that fails hold up another.
func (e *Engine) rouseAll(ctx context.Context, w store.Wakeup) (failed error) {
	for after := (store.Watcher{}); ; {
		watchers, err := e.store.Watchers(ctx, w.Namespace, w.Topic, after, maxBatch)
		failed = cmp.Or(failed, err, together(watchers, func(watcher store.Watcher) error {
			return e.tryUpdate(ctx, watcher.Key, func(t *turn) error { return t.apply(kernel.Rouse{Step: watcher.Step, Topic: w.Topic}) })
		}))
		if len(watchers) < maxBatch {
			return failed
		}
		after = watchers[maxBatch-1]
	}
}
