package kernel

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// Stop closes the run at once.
type Stop struct {
	protocol.StopRequest
}

func (in Stop) apply(t *transition) error {
	if err := cmp.Or(in.Check(), t.Run.Is(in.RunID)); err != nil {
		return err
	}
	if in.RequestID != "" && in.RequestID == t.stopRequest {
		return nil
	}
	if err := t.requireOpen(); err != nil {
		return err
	}
	t.stop(in.As, history.ByClient, history.StopRequest{Reason: in.Reason, RequestID: in.RequestID, By: in.By})
	return nil
}

func (t *transition) stop(as protocol.Status, source string, request history.StopRequest) {
	t.releaseInbox()
	why := history.Cancellation{Reason: request.Reason, Source: source}
	if as == protocol.Cancelled {
		t.record(&history.CancelRequested{StopRequest: request})
		t.close(as, &history.WorkflowCancelled{Cancellation: why})
	} else {
		t.record(&history.TerminateRequested{StopRequest: request})
		t.close(as, &history.WorkflowTerminated{Reason: why.Reason})
	}
}

// runDeadline returns when the run is closed whatever its code does, or zero.
func (s *State) runDeadline() history.Time {
	if !s.Open() {
		return 0
	}
	return history.Earliest(s.started.First(), s.cancelBy())
}

func (t *transition) expire() {
	if t.runDeadline() == t.cancelBy() {
		why := t.cancelledBecause()
		why.Reason = strings.TrimSpace(why.Reason + " (closed at the deadline, before its cleanup had ended)")
		t.close(protocol.Cancelled, &history.WorkflowCancelled{Cancellation: why})
		return
	}
	event := &history.WorkflowTimedOut{Deadlines: t.started.Deadlines}
	t.closeOrRetry(protocol.TimedOut, event, event.Failure(), &event.Next)
}

func (t *transition) fail(failure history.Failure) {
	event := &history.WorkflowFailed{Failure: failure}
	t.closeOrRetry(protocol.Failed, event, &failure, &event.Next)
}

// closeOrRetry sets next, in the outcome, if another run follows. Whoever waits for
// the workflow then hears only of that.
func (t *transition) closeOrRetry(status protocol.Status, outcome history.Body, failure *history.Failure, next *history.RunID) {
	again := *t.started
	again.Retries, again.RetryOf, again.ContinuedFrom, again.Lineage = again.Retries+1, t.Run.ID, history.RunID{}, nil
	delay, retries := retryDelay(again.Terms.Retry, t.Run.ID, workflowStep, again.Retries, protocol.Result{Failure: failure})
	again.BeginAt = t.now.Add(delay)
	if !retries || t.cancellation.Body != nil || again.Execution != 0 && again.BeginAt >= again.Execution {
		t.close(status, outcome)
		return
	}
	*next = t.env.NewRunID(t.now)
	again.Run = deadline(again.BeginAt, again.Terms.RunTimeout)
	t.handOver(status, outcome, *next, &again)
}

// close ends the run, and tells whoever waits for it.
func (t *transition) close(status protocol.Status, outcome history.Body) {
	t.end(status, outcome)
	t.failOpenUpdates()
	t.reportToAll()
	if status != protocol.Cancelled && status != protocol.Terminated {
		t.restartForSignals()
	}
}

func (t *transition) reportToAll() {
	if parent := t.started.Parent; parent != nil {
		t.report(*parent)
	}
	for _, link := range t.joiners {
		t.report(link)
	}
}

// end gives the run its outcome. With its tasks gone, every lease is lost, so
// nothing that is still under way can add to it.
func (t *transition) end(status protocol.Status, outcome history.Body) {
	t.releaseInbox()
	applied := t.applyClosePolicies(status)
	t.record(outcome)
	for _, audit := range applied {
		t.record(audit)
	}
	t.Run.Status, t.Run.ClosedAt, t.Run.Reason, t.Run.Detail = status, t.now, "", ""
	t.setParked(nil)
	for _, step := range slices.Sorted(maps.Keys(t.tasks)) {
		t.recall(step)
		t.removeTask(step)
	}
}

// Outcome returns how the run closed, or only its status while it is open.
func (s *State) Outcome() protocol.Outcome {
	outcome, _ := s.Run.OutcomeIn(s.outcome)
	return outcome
}

// OutcomeIn returns how the run closed, if the event is the one that closed it.
func (r *Run) OutcomeIn(body history.Body) (outcome protocol.Outcome, closes bool) {
	outcome = protocol.Outcome{RunID: r.ID, Status: r.Status}
	switch event := body.(type) {
	case *history.WorkflowCompleted:
		outcome.Result = event.Result
	case *history.WorkflowContinuedAsNew:
		outcome.Next = event.Next
	case *history.WorkflowFailed:
		outcome.Failure, outcome.Next = &event.Failure, event.Next
	case *history.WorkflowTimedOut:
		outcome.Failure, outcome.Next = event.Failure(), event.Next
	case *history.WorkflowCancelled:
		outcome.Failure = event.Failure()
	case *history.WorkflowTerminated:
		outcome.Failure, outcome.Next = event.Failure(), event.Next
	default:
		return outcome, false
	}
	return outcome, true
}
