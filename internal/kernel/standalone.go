package kernel

import (
	"slices"

	"github.com/perdure-dev/perdure/internal/avro"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A standalone activity is the only step of a run that has no code, and closes with its outcome.

func (s *State) isHost() bool { return s.started != nil && s.started.IsHost() }

func (s *State) requireCode() error {
	if s.isHost() {
		return protocol.Unsupported.Errorf("%q is a standalone activity or a service call, which has no workflow code", s.Run.WorkflowID)
	}
	return nil
}

func (t *transition) host(activity history.ActivityScheduled) {
	activity.Step, activity.Queue, activity.Input = 1, t.Run.Queue, t.started.Input
	t.scheduleActivity(&protocol.ScheduleActivity{ActivityScheduled: activity})
	t.Run.Seen = t.Run.Last
}

// closeHost looks among this transition's events, one of which has ended the step.
func (t *transition) closeHost() {
	if !t.Open() || !t.isHost() || len(t.activities)+len(t.children)+len(t.sends) > 0 {
		return
	}
	i := slices.IndexFunc(t.Events, func(e history.Event) bool { return history.Ends(e.Body).Step != 0 })
	if i < 0 {
		return
	}
	complete := func(result history.Payload) { t.close(protocol.Completed, &history.WorkflowCompleted{Result: result}) }
	fail := func(failure history.Failure) { t.close(protocol.Failed, &history.WorkflowFailed{Failure: failure}) }
	switch e := t.Events[i].Body.(type) {
	case *history.ActivityCompleted:
		complete(e.Result)
	case *history.ChildRunCompleted:
		complete(e.Result)
	case *history.MessageDelivered:
		if e.Refusal == "" {
			complete(history.Payload(avro.NullFrame))
		} else {
			fail(history.Failure{Type: e.Refusal, Message: e.Reason})
		}
	case *history.ActivityCancelled:
		t.closeCancelled()
	case *history.ChildRunCancelled:
		t.close(protocol.Cancelled, &history.WorkflowCancelled{Cancellation: history.Cancellation{Reason: e.Failure.Message, Source: history.ByClient}})
	default:
		fail(*failureIn(e))
	}
}
