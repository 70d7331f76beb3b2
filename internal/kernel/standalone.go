package kernel

import (
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A standalone activity is the only step of a run that has no code, and closes with its outcome.

func (s *State) isHost() bool { return s.started != nil && s.started.Activity != "" }

func (s *State) requireCode() error {
	if s.isHost() {
		return protocol.Unsupported.Errorf("%q is a standalone activity, which has no workflow code", s.Run.WorkflowID)
	}
	return nil
}

func (t *transition) host(activity history.ActivityScheduled) {
	activity.Step, activity.Queue, activity.Input = 1, t.Run.Queue, t.started.Input
	t.scheduleActivity(&protocol.ScheduleActivity{ActivityScheduled: activity})
	t.Run.Seen = t.Run.Last
}

// closeHost looks among this transition's events, one of which has ended the activity.
func (t *transition) closeHost() {
	if !t.Open() || !t.isHost() || len(t.activities) > 0 {
		return
	}
	for _, e := range t.Events {
		if completed, ok := e.Body.(*history.ActivityCompleted); ok {
			t.close(protocol.Completed, &history.WorkflowCompleted{Result: completed.Result})
			return
		} else if failure := failureIn(e.Body); failure != nil {
			t.close(protocol.Failed, &history.WorkflowFailed{Failure: *failure})
			return
		}
	}
}
