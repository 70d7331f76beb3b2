package kernel

import (
	"cmp"
	"time"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// Cancel asks the run's code to clean up and end.
type Cancel struct {
	protocol.CancelRequest
}

func (in Cancel) apply(t *transition) error {
	if err := cmp.Or(in.Check(), t.Run.Is(in.RunID)); err != nil || t.cancellation.Body != nil {
		return err
	}
	if err := t.requireOpen(); err != nil {
		return err
	}
	if !t.Run.Profile.cleansUp() {
		return protocol.Unsupported.Errorf("the worker of workflow %q cannot cancel cooperatively, so the run can only be closed at once", t.Run.WorkflowID)
	}
	t.requestCancel(history.Cancellation{Reason: in.Reason, Source: history.ByClient}, cmp.Or(in.Cleanup, protocol.DefaultCleanup), in.By)
	return nil
}

// CancelReply describes the request that stands.
func (s *State) CancelReply() protocol.CancelReply {
	return protocol.CancelReply{RunID: s.Run.ID, Status: s.Run.Status, Event: s.cancellation.Seq, RequestedAt: s.cancellation.Time, Deadline: s.cancelBy()}
}

func (s *State) cancelBy() history.Time {
	if request, ok := s.cancellation.Body.(*history.CooperativeCancellationRequested); ok {
		return request.Deadline
	}
	return 0
}

// requestCancel closes a run at once if no code has run that could need to clean up.
func (t *transition) requestCancel(why history.Cancellation, cleanup time.Duration, by string) {
	if t.cancellation.Body != nil {
		return
	}
	if t.fireDeadlines(); t.Run.Profile == Native {
		t.releaseInbox()
	}
	t.record(&history.CooperativeCancellationRequested{Cancellation: why, Deadline: t.now.Add(cleanup), By: by, KnownAs: knownAs(t.Run.Profile, t.started)})
	t.requeueAll(Task.isHeld)  // it ends any pause, or the code could not clean up in time
	if t.started.Call != nil { // its handler may yet have a result
		t.cancelStep(&protocol.CancelStep{StepCancelRequested: history.StepCancelRequested{Step: t.lastStep + 1, Target: 1}})
	} else if task := t.tasks[workflowStep]; t.isHost() || t.Run.Seen == 0 && t.lastStep == 0 && t.started.Origin == nil && (task == nil || task.HeartbeatAt == 0) && t.Run.Parked == nil {
		t.closeCancelled()
	}
}

func (t *transition) closeCancelled() {
	t.close(protocol.Cancelled, &history.WorkflowCancelled{Cancellation: t.cancelledBecause()})
}

func (s *State) cancelledBecause() history.Cancellation {
	return s.cancellation.Body.(*history.CooperativeCancellationRequested).Cancellation
}

// cancelStep leaves work that is under way to end by itself, so that the code
// learns whether it took effect.
func (t *transition) cancelStep(c *protocol.CancelStep) {
	t.record(new(c.StepCancelRequested))
	a := t.activities[c.Target]
	switch task := t.tasks[c.Target]; {
	case t.timers[c.Target] != nil:
		t.cancelTimer(c.Target)
	case a != nil && a.underWay && (a.Local && (task == nil || !task.dozes()) || !a.Local && task.Leased()):
		t.recall(a.Step)
	case a != nil:
		t.cancelActivity(a)
	case t.calls[c.Target].Step != 0:
		t.cancelCall(t.calls[c.Target])
	default:
		t.stopChild(c.Target, cancelledByParent)
	}
}

func (t *transition) cancelActivity(a *activity) {
	if !a.Local || a.Topic != "" {
		t.recall(a.Step)
		t.removeTask(a.Step)
	}
	t.record(&history.ActivityCancelled{ActivityRef: a.ActivityRef, Attempt: a.attempt})
}

func (s *State) stepCancelled(step int) {
	if a := s.activities[step]; a != nil {
		a.cancelling = true
	}
	if c, open := s.children[step]; open && c.Relation == history.Joined {
		delete(s.children, step)
	} else if c.cancelling = true; open {
		s.children[step] = c
	}
	delete(s.waits, step)
	delete(s.conditions, step)
}

// Cancelling reports whether the code has cancelled an activity that is still open.
func (s *State) Cancelling(step int) bool {
	a := s.activities[step]
	return a != nil && a.cancelling
}
