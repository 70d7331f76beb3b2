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

// maxStragglers is how many of a topic's watchers are tried again one by one. With more, they all are.
const maxStragglers = 64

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
		return 0, true, nil //nolint:nilerr // a refusal is no failure: they wait until storage has room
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
	err = together(slices.Collect(maps.Values(byTopic)), func(changes []store.Wakeup) error {
		if !slices.ContainsFunc(changes, e.isOursToWake) {
			return nil
		}
		// New ones stand for what is still owed, behind the other topics.
		owed, err := e.rouse(ctx, changes)
		for _, watcher := range owed {
			again := e.wakeup(changes[0].Namespace, changes[0].Topic)
			again.WorkflowID, again.Step = watcher.WorkflowID, watcher.Step
			if err := e.store.AddWakeup(ctx, again); err != nil {
				return err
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

// rouse acts on one topic's wake-ups, and lets no run that fails hold up another. It returns
// the watchers that must be tried again, where the zero one stands for all.
func (e *Engine) rouse(ctx context.Context, changes []store.Wakeup) (owed []store.Watcher, failed error) {
	var mu sync.Mutex
	namespace, topic := changes[0].Namespace, changes[0].Topic
	err := e.watchersOf(ctx, changes, func(watchers []store.Watcher) {
		failed = cmp.Or(failed, together(watchers, func(w store.Watcher) error {
			key := kernel.Key{Namespace: namespace, WorkflowID: w.WorkflowID}
			err := e.tryUpdate(ctx, key, func(t *turn) error { return t.apply(kernel.Rouse{Step: w.Step, Topic: topic}) })
			if err == nil || isLost(err) {
				return nil
			}
			mu.Lock()
			defer mu.Unlock()
			owed = append(owed, w)
			return err
		}))
	})
	if err != nil || len(owed) > maxStragglers {
		owed = []store.Watcher{{}}
	}
	return owed, cmp.Or(err, failed)
}

// watchersOf visits those that the wake-ups are for, a page at a time.
func (e *Engine) watchersOf(ctx context.Context, changes []store.Wakeup, visit func([]store.Watcher)) error {
	named := map[store.Watcher]bool{}
	for _, w := range changes {
		named[store.Watcher{WorkflowID: w.WorkflowID, Step: w.Step}] = true
	}
	if !named[store.Watcher{}] {
		visit(slices.Collect(maps.Keys(named)))
		return nil
	}
	for after := (store.Watcher{}); ; {
		watchers, err := e.store.Watchers(ctx, changes[0].Namespace, changes[0].Topic, after, maxBatch)
		if visit(watchers); err != nil || len(watchers) < maxBatch {
			return err
		}
		after = watchers[maxBatch-1]
	}
}
