package engine

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/perdure-dev/perdure/internal/engine/admission"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/session"
	"github.com/perdure-dev/perdure/internal/store"
)

// sweepSessionsEvery bounds how long a session's task waits after its worker is known to be lost, or another has room.
const sweepSessionsEvery = 2 * time.Second

// The keeper places the tasks of sessions. It looks at a session when one of its tasks has
// changed here, and sweeps for as long as any waits.
type keeper struct {
	alarm *alarm

	mu      sync.Mutex
	changed []store.SessionKey
	sweepAt history.Time
}

func (e *Engine) noteSessions(namespace string, ids ...string) {
	if k := &e.keeper; len(ids) > 0 {
		k.mu.Lock()
		defer k.mu.Unlock()
		for _, id := range ids {
			k.changed = append(k.changed, store.SessionKey{Namespace: namespace, ID: id})
		}
		k.alarm.setBy(e.now())
	}
}

func (k *keeper) sweepBy(at history.Time) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.sweepAt = history.Earliest(k.sweepAt, at)
	k.alarm.setBy(at)
}

func (k *keeper) take(now history.Time) (changed []store.SessionKey, sweep bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	changed, k.changed = k.changed, nil
	if sweep = k.sweepAt != 0 && k.sweepAt <= now; sweep {
		k.sweepAt = 0
	} else if k.sweepAt != 0 {
		k.alarm.setBy(k.sweepAt)
	}
	return changed, sweep
}

func (e *Engine) runKeeper(ctx context.Context) {
	var lobby session.Lobby[store.SessionKey]
	for e.keeper.sweepBy(e.now()); e.await(ctx, e.keeper.alarm); {
		due, sweep := e.keeper.take(e.now())
		err := e.Admit(admission.New)
		if sweep && err == nil {
			var waiting []store.SessionKey
			waiting, err = e.store.WaitingSessions(ctx)
			due = append(due, slices.DeleteFunc(waiting, lobby.Has)...)
		}
		if err == nil {
			err = e.keepAll(ctx, due, &lobby, sweep)
		}
		if err != nil && ctx.Err() == nil {
			e.log.Warn("placing the activities of sessions failed; trying again", "error", err)
		}
		if err != nil || len(due)+lobby.Len() > 0 {
			e.keeper.sweepBy(e.now().Add(sweepSessionsEvery))
		}
	}
}

// keepAll goes on after a session fails. If a worker may have room, it then tries those that wait for one.
func (e *Engine) keepAll(ctx context.Context, due []store.SessionKey, lobby *session.Lobby[store.SessionKey], room bool) (failed error) {
	rolls, seen := rollCalls{}, map[store.SessionKey]bool{}
	keep := func(key store.SessionKey) (want string) {
		p := placing{engine: e}
		if err := p.keep(ctx, key, rolls); err != nil {
			failed = cmp.Or(failed, unlessBusy(err))
			return ""
		}
		room = room || p.freed
		return p.want
	}
	for _, key := range due {
		if !seen[key] {
			seen[key] = true
			lobby.Put(key, keep(key))
		}
	}
	if room {
		lobby.Serve(keep)
	}
	return failed
}
