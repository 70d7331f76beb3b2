package replay

import (
	"fmt"
	"maps"
	"slices"

	"github.com/perdure-dev/perdure/flow/internal/coroutine"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// An update is validated where it stands in history, on the very state that its handler
// starts from. The verdict is recorded, and a replay is told it ahead, as for a side effect.

// An UpdateHandler is the code for one update name.
type UpdateHandler struct {
	// Validate returns why the update is rejected, or nil. It is never called on replay.
	Validate func(call *history.UpdateCall, position int64) *history.Failure
	// Apply runs in a coroutine of its own.
	Apply func(*Scope, *history.UpdateCall) protocol.Result
}

type updates struct {
	handlers map[string]UpdateHandler
	waiting  []waitingUpdate
	paused   bool // whether the rest are left for the next run
	running  map[string]runningUpdate

	verdicts       map[string]verdict // by id
	decidedThrough int64
	judged, ended  map[string]*decision // by id, until history confirms each
}

type verdict struct {
	at       int64 // where the update was applied, or zero if it was rejected
	position int64 // of the event that says so
}

type waitingUpdate struct {
	*history.UpdateCall
	position int64
}

type runningUpdate struct {
	name string
	done *coroutine.Gate
}

// HandleUpdate replaces any handler of that name.
func (x *Execution) HandleUpdate(name string, h UpdateHandler) {
	x.enter()
	put(&x.updates.handlers, name, h)
}

// FinishUpdates starts no more handlers, and waits for those that are running.
func (x *Execution) FinishUpdates() {
	x.enter()
	x.updates.paused = true
	for _, id := range slices.Sorted(maps.Keys(x.updates.running)) {
		if u, running := x.updates.running[id]; running {
			x.Wait(u.done)
		}
	}
}

// RunningUpdate returns the name of one whose handler has not returned, if there is any.
func (x *Execution) RunningUpdate() string {
	if len(x.updates.running) == 0 {
		return ""
	}
	return x.updates.running[slices.Min(slices.Collect(maps.Keys(x.updates.running)))].name
}

func (u *updates) foresee(id string, v verdict) {
	put(&u.verdicts, id, v)
	u.decidedThrough = max(u.decidedThrough, v.at)
}

// due returns the index of the waiting update that history has next, or -1. That need not
// be the oldest, since one handler may have been what registered another.
func (u *updates) due(fed int64) (index int, next verdict) {
	index = -1
	for i, call := range u.waiting {
		if v, decided := u.verdicts[call.ID]; decided && v.at <= fed && (index < 0 || v.position < next.position) {
			index, next = i, v
		}
	}
	return index, next
}

// startUpdate takes the next update that can be decided, and reports whether there was one.
func (x *Execution) startUpdate() bool {
	u := &x.updates
	if i, v := u.due(x.fed); i >= 0 {
		call := u.waiting[i]
		if u.waiting = slices.Delete(u.waiting, i, i+1); v.at != 0 {
			x.applyUpdate(call.UpdateCall, v.at)
		}
		return true
	}
	// Code that has gained a handler must not run it in the past.
	if u.paused || x.lastStep < x.recordedThrough || x.fed < u.decidedThrough {
		return false
	}
	i := slices.IndexFunc(u.waiting, func(call waitingUpdate) bool { return u.handlers[call.Name].Apply != nil })
	if i < 0 {
		return false
	}
	if x.ReadAhead != nil {
		return x.awaitRecord()
	}
	call := u.waiting[i]
	u.waiting = slices.Delete(u.waiting, i, i+1)
	loaded := *call.UpdateCall
	if loaded.Input = x.Value(call.Input); x.fault != nil {
		return false
	}
	if failure := u.handlers[call.Name].Validate(&loaded, call.position); failure != nil {
		x.decideUpdate(&u.judged, call.ID, &protocol.RejectUpdate{ID: call.ID, Failure: *failure})
	} else {
		x.applyUpdate(call.UpdateCall, x.fed)
	}
	return true
}

func (x *Execution) applyUpdate(call *history.UpdateCall, at int64) {
	u := &x.updates
	h := u.handlers[call.Name]
	if h.Apply == nil || u.paused || at != x.fed {
		x.failMissing(describeUpdate(call.UpdateRef, "being applied"))
		return
	}
	x.decideUpdate(&u.judged, call.ID, &protocol.AcceptUpdate{ID: call.ID, At: at})
	scope := x.root.Within()
	put(&u.running, call.ID, runningUpdate{call.Name, x.branch(scope, func() {
		result := h.Apply(scope, call)
		delete(u.running, call.ID)
		x.decideUpdate(&u.ended, call.ID, &protocol.CompleteUpdate{ID: call.ID, Result: result})
	})})
}

func (x *Execution) decideUpdate(pending *map[string]*decision, id string, command protocol.Command) {
	d := &decision{command: command, urgent: true}
	put(pending, id, d)
	x.outbox.add(d)
}

func describeUpdate(u history.UpdateRef, what string) string {
	return fmt.Sprintf("update %q (%s) %s", u.Name, u.ID, what)
}

func (x *Execution) feedUpdate(e history.Event) {
	u := &x.updates
	if call := history.NewUpdate(e.Body); call != nil {
		u.waiting = append(u.waiting, waitingUpdate{call, e.Seq})
	}
	switch body := e.Body.(type) {
	case *history.UpdateApplied:
		if !x.confirmUpdate(u.judged, body.ID) {
			x.failMissing(describeUpdate(body.UpdateRef, "being applied"))
		}
	case *history.UpdateRejected:
		x.confirmUpdate(u.judged, body.ID)
		u.waiting = slices.DeleteFunc(u.waiting, func(call waitingUpdate) bool { return call.ID == body.ID })
	case *history.UpdateCompleted:
		d := u.ended[body.ID]
		if body.RunStatus == "" && (d == nil || (d.command.(*protocol.CompleteUpdate).Result.Failure == nil) != (body.Failure == nil)) {
			x.failMissing(describeUpdate(body.UpdateRef, "ending as it did"))
		}
		x.confirmUpdate(u.ended, body.ID)
	}
}

func (x *Execution) confirmUpdate(pending map[string]*decision, id string) bool {
	d := pending[id]
	if d != nil {
		x.outbox.confirm(d)
	}
	delete(pending, id)
	delete(x.updates.verdicts, id)
	return d != nil
}
