package kernel

import (
	"cmp"
	"maps"
	"slices"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// An update is one that is in history and has no outcome.
type update struct {
	*history.UpdateCall
	position          int64
	newsBefore        int64 // the position of the last news when it came
	accepted, applied bool
}

// Update delivers an update to the run.
type Update struct {
	protocol.UpdateRequest
	Door
}

func (in Update) apply(t *transition) error {
	if err := in.Check(); err != nil {
		return err
	}
	call := history.UpdateCall{
		UpdateRef: history.UpdateRef{ID: in.ID, Name: in.Name}, Input: in.Input, Digest: history.Digest(in.Name, in.Input),
		Routing: history.Routing{Pinned: !in.RunID.IsZero(), By: in.By},
	}
	if repeated, err := t.repeats(UpdateRequest(in.ID), call.Digest, in.Door); repeated {
		return err
	}
	var message history.Body = &history.UpdateRequested{UpdateCall: call}
	if in.Trusted {
		message = &history.UpdateAccepted{UpdateCall: call}
	}
	if err := t.admit(in.RunID, in.Door, message); err != nil {
		return err
	}
	t.fireDeadlines()
	t.deliver(message)
	return nil
}

// WithdrawUpdate rejects an update that has not been accepted, unless a worker may be
// deciding on it.
type WithdrawUpdate struct {
	ID string
}

func (in WithdrawUpdate) apply(t *transition) error {
	if task := t.tasks[workflowStep]; task != nil && task.Leased() {
		return nil
	}
	if u, open := t.updates[in.ID]; open && !u.accepted {
		t.rejectUpdate(in.ID, history.Failure{Type: protocol.UpdateWithdrawn, Message: "no worker validated the update in time, and it will not be applied"})
		t.dropIdleTask()
	}
	return nil
}

// The commands about an update do nothing to one that is past them, so a repeat is harmless.

func (t *transition) acceptUpdate(id string, at int64) {
	u, open := t.updates[id]
	if open && !u.accepted {
		accepted := &history.UpdateAccepted{UpdateCall: history.UpdateCall{UpdateRef: u.UpdateRef}, Requested: true}
		if t.Run.Profile != Native {
			accepted.Input = u.Input
		}
		t.record(accepted)
	}
	if open && !u.applied && t.Run.Profile == Native {
		t.record(&history.UpdateApplied{UpdateRef: u.UpdateRef, NextStep: t.lastStep + 1, At: at})
	}
}

func (t *transition) rejectUpdate(id string, failure history.Failure) {
	if u, open := t.updates[id]; open && !u.applied {
		t.record(&history.UpdateRejected{UpdateRef: u.UpdateRef, Failure: failure})
	}
}

func (t *transition) completeUpdate(c *protocol.CompleteUpdate) {
	u, open := t.updates[c.ID]
	if !open || !u.accepted {
		return
	}
	if !u.applied && c.Result.Failure == nil { // an official worker replays only those that succeeded
		applied := &history.UpdateApplied{UpdateRef: u.UpdateRef, Input: u.Input}
		if t.Run.Profile != Stepwise { // which would put it off until a later wait with that number
			applied.NextStep = t.lastStep + 1
		}
		t.record(applied)
	}
	t.record(&history.UpdateCompleted{UpdateRef: u.UpdateRef, Result: c.Result.Value, Failure: c.Result.Failure})
}

func (t *transition) failOpenUpdates() {
	for _, u := range t.openUpdates() {
		failure := &history.Failure{Type: "WorkflowClosed", Message: "the run closed as " + string(t.Run.Status) + " before the update had its outcome", NonRetryable: true}
		t.record(&history.UpdateCompleted{UpdateRef: u.UpdateRef, Failure: failure, RunStatus: string(t.Run.Status)})
	}
}

// openUpdates returns them in order.
func (s *State) openUpdates() []update {
	if len(s.updates) == 0 {
		return nil
	}
	return slices.SortedFunc(maps.Values(s.updates), func(a, b update) int { return cmp.Compare(a.position, b.position) })
}

func (s *State) foldUpdate(e history.Event) {
	if call := history.NewUpdate(e.Body); call != nil {
		put(&s.updates, call.ID, update{UpdateCall: call, position: e.Seq, newsBefore: s.lastNews, accepted: e.Body.Type() == history.TypeUpdateAccepted})
		s.arrived(e)
		return
	}
	switch body := e.Body.(type) {
	case *history.UpdateAccepted:
		u := s.updates[body.ID]
		u.accepted = true
		s.updates[body.ID], s.unhandled[u.position] = u, &history.UpdateAccepted{UpdateCall: *u.UpdateCall}
	case *history.UpdateApplied:
		u := s.updates[body.ID]
		s.handled(u.position)
		u.applied, u.UpdateCall = true, &history.UpdateCall{UpdateRef: u.UpdateRef}
		s.updates[body.ID], s.lastMessage = u, e.Seq
	case *history.UpdateRejected:
		s.updateClosed(e.Seq, body.ID)
	case *history.UpdateCompleted:
		s.updateClosed(e.Seq, body.ID)
	}
}

func (s *State) updateClosed(position int64, id string) {
	s.handled(s.updates[id].position)
	delete(s.updates, id)
	s.requests[UpdateRequest(id)] = Receipt{s.requests[UpdateRequest(id)].Digest, position}
	s.lastUpdateEnd = position
}

// OpenUpdate describes one that this run has, if it has no outcome.
func (s *State) OpenUpdate(id string) (protocol.OpenUpdate, bool) {
	if u, open := s.updates[id]; open {
		return describeUpdate(u.UpdateRef, u.accepted), true
	}
	for _, e := range s.inbox.events {
		if call := history.NewUpdate(e.Body); call != nil && call.ID == id {
			return describeUpdate(call.UpdateRef, e.Body.Type() == history.TypeUpdateAccepted), true
		}
	}
	return protocol.OpenUpdate{}, false
}

func describeUpdate(ref history.UpdateRef, accepted bool) protocol.OpenUpdate {
	if accepted {
		return protocol.OpenUpdate{ID: ref.ID, Name: ref.Name, Stage: protocol.UpdateAccepted}
	}
	return protocol.OpenUpdate{ID: ref.ID, Name: ref.Name}
}
