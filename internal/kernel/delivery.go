package kernel

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// An official worker finds the call of its code that a request to cancel interrupts, and has that recorded
// before the code is told.

// knownAs returns the id that a fork's code goes by, if that is not its own. Python draws random values from it.
func knownAs(p Profile, started *history.WorkflowStarted) history.RunID {
	if p.has(Singly) && len(started.Lineage) > 0 {
		return started.Lineage[0].RunID
	}
	return history.RunID{}
}

// KnownAs returns the run's id as its official worker was given it.
func (s *State) KnownAs() history.RunID { return cmp.Or(knownAs(s.Run.Profile, s.started), s.Run.ID) }

// CancelNotice returns nil if there has been no request.
func (s *State) CancelNotice() *protocol.CancelNotice {
	request, ok := s.cancellation.Body.(*history.CooperativeCancellationRequested)
	if !ok {
		return nil
	}
	return &protocol.CancelNotice{ID: cmp.Or(request.KnownAs, s.Run.ID).EventID(s.cancellation.Seq), Request: s.cancellation, Deadline: request.Deadline, Delivered: s.delivery.Seq}
}

func (s *State) awaitsDelivery() bool {
	return s.Run.Profile.has(Cooperative) && s.cancellation.Body != nil && s.delivery.Body == nil
}

// isUnaware reports whether there is a request that the code has not been shown.
func (s *State) isUnaware() bool { return s.awaitsDelivery() && s.cancellation.Seq > s.Run.Seen }

// interrupts reports whether the cancellation takes the place of the step's outcome, or is about to.
func (s *State) interrupts(step int) bool {
	if delivery, ok := s.delivery.Body.(*history.CooperativeCancellationDelivered); ok {
		return delivery.Interrupted().Has(step)
	}
	return s.awaitsDelivery() && (s.interrupting || s.tasks[workflowStep] != nil)
}

// Reveal lets a task's worker read of a request that came during its lease.
type Reveal struct{ Renew }

func (in Reveal) apply(t *transition) error {
	err := in.Renew.apply(t)
	if err == nil && t.isUnaware() {
		t.Run.Seen = t.Run.Last
	}
	return err
}

// ErrBadDelivery refuses a [Deliver].
var ErrBadDelivery = protocol.Invalid.Errorf("the cancellation cannot be delivered there")

// Deliver interrupts a call. If that must wait for an activity or child to end, it ends the workflow task instead.
type Deliver struct {
	Lease   protocol.Lease
	Request string
	history.CooperativeCancellationDelivered
}

func (in Deliver) apply(t *transition) error {
	if err := t.requireLease(in.Lease); err != nil {
		return err
	}
	notice, event := t.CancelNotice(), in.CooperativeCancellationDelivered
	if notice == nil || notice.ID != in.Request {
		return fmt.Errorf("%w: the run has no request %.80q", ErrBadDelivery, in.Request)
	}
	event.Request, event.KnownAs = notice.Request.Seq, knownAs(t.Run.Profile, t.started)
	switch earlier, repeated := t.delivery.Body.(*history.CooperativeCancellationDelivered); {
	case repeated && *earlier == event:
		return nil
	case repeated:
		return fmt.Errorf("%w: it has been delivered at step %d", ErrBadDelivery, earlier.Call.First)
	case event.Call.First > t.lastStep+1:
		return fmt.Errorf("%w: step %d cannot follow step %d", ErrBadDelivery, event.Call.First, t.lastStep)
	}
	t.setParked(nil)
	t.passWaitsBefore(event.Call.First)
	steps, waits := event.Interrupted(), false
	for step := steps.First; step < steps.First+steps.Count; step++ {
		waits = t.interrupt(step) || waits
	}
	if waits {
		t.removeTask(workflowStep)
	} else {
		t.record(&event)
	}
	t.Run.Seen = t.Run.Last
	return nil
}

// passWaitsBefore ends the condition waits that the code has gone on from, to reach a step.
func (t *transition) passWaitsBefore(step int) {
	for _, open := range slices.Sorted(maps.Keys(t.conditions)) {
		if open < step {
			t.closeConditionWait(&protocol.CloseConditionWait{Step: open})
		}
	}
}

// interrupt reports whether the code must wait for the step to end.
func (t *transition) interrupt(step int) (waits bool) {
	mark := &history.StepCancelRequested{Target: step}
	a, c := t.activities[step], t.children[step]
	switch task := t.tasks[step]; {
	case a != nil && a.OnCancel == history.LeaveRunning:
	case a != nil && a.OnCancel == history.AwaitCancel && task != nil && task.Leased():
		if !a.cancelling {
			t.record(mark)
			t.recall(step)
		}
		return true
	case a != nil:
		t.cancelActivity(a)
	case c.onCancel == history.TryCancel || c.onCancel == history.AwaitCancel:
		if !c.cancelling {
			t.record(mark)
			t.stopChild(step, cancelledByParent)
		}
		return c.onCancel == history.AwaitCancel
	case t.calls[step].Step != 0:
		t.cancelCall(t.calls[step])
	default:
		t.cancelTimer(step)
	}
	return false
}

func (s *State) delivered(e history.Event, body *history.CooperativeCancellationDelivered) {
	s.delivery, s.lastStep, s.lastNews = e, max(s.lastStep, body.Call.First+body.Call.Count-1), e.Seq
	steps := body.Interrupted()
	for step := steps.First; step < steps.First+steps.Count; step++ {
		delete(s.waits, step)
		delete(s.conditions, step)
	}
}

// underCancellation returns what to execute of an official worker's commands.
func (s *State) underCancellation(commands []protocol.Command) []protocol.Command {
	last := len(commands) - 1
	switch {
	case last < 0:
	case s.delivery.Body != nil && endsTask(commands[last]) && s.leavesRunning(commands[last]):
		return commands[:last] // the code gives it again when they have ended
	case s.delivery.Body != nil:
		failed, fails := commands[last].(*protocol.FailWorkflow)
		if _, completes := commands[last].(*protocol.CompleteWorkflow); completes || fails && failed.Failure.Type == "WorkflowCancelled" {
			commands[last] = new(protocol.CancelWorkflow)
		}
	case !s.isUnaware() || endsTask(commands[last]):
	// The code did not know. Replay will interrupt it at the first call that ends after the request, so nothing may follow that.
	case len(s.conditions) > 0:
		return nil
	default:
		if i := slices.IndexFunc(commands, func(c protocol.Command) bool { _, local := c.(*LocalActivity); return local }); i >= 0 {
			return commands[:i+1]
		}
	}
	return commands
}

// leavesRunning reports whether closing the run now would stop an activity that its cancellation must not.
func (s *State) leavesRunning(ending protocol.Command) bool {
	_, parks := ending.(*protocol.Park)
	return !parks && slices.ContainsFunc(slices.Collect(maps.Values(s.activities)), func(a *activity) bool { return a.OnCancel == history.LeaveRunning })
}
