package kernel

import (
	"errors"
	"fmt"
	"slices"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// intervene mostly ends a pause, so that the run has time to get somewhere.
func (s *sim) intervene() {
	var in Intervene
	in.Action = pick(s, protocol.Pause, protocol.Resume, protocol.Retry, protocol.Retry, protocol.Retry, protocol.Move, protocol.Repair, protocol.Archive)
	if s.ledger.paused && !s.oneIn(4) {
		in.Action = protocol.Resume
	}
	in.RunID = pick(s, history.RunID{}, s.stored.run.ID, s.stored.run.ID, testRun)
	in.Step, in.Build, in.RequestID = pick(s, 0, 0, s.IntN(4)), pick(s, "", "v1", "v2"), pick(s, "", "", "", "r1")
	malformed := s.oneIn(12)
	if malformed {
		in.Action = "mend"
	}
	s.post(message{in, malformed})
}

func (l *ledger) addIntervention(e history.Event) error {
	switch b := e.Body.(type) {
	case *history.WorkflowPaused:
		if l.paused || l.cancelBy != 0 {
			return errors.New("the run is paused already, or has to clean up")
		}
		l.paused = true
	case *history.WorkflowResumed:
		if !l.paused {
			return errors.New("the run is not paused")
		}
		l.paused = false
	case *history.RetryRequested:
		if b.Step == workflowStep {
			return nil
		}
		return l.update(b.Step, func(s *entry) error {
			if s.due == 0 || s.underWay {
				return fmt.Errorf("it is not backing off: %+v", *s)
			}
			s.hurried = true
			return nil
		})
	}
	return nil
}

func pauseHoldsTasks(in *instance, x exchange) error {
	paused := in.ledger.paused && in.state.Open()
	if paused && in.ledger.cancelBy != 0 {
		return errors.New("a paused run cannot clean up")
	}
	for step, task := range in.stored.tasks {
		if paused && (task.Waits() || task.Leased() && task.Fence != x.before.tasks[step].Fence) || !paused && task.isHeld() {
			return fmt.Errorf("paused is %v, with the task %+v", paused, task)
		}
	}
	return nil
}

func reasonFitsRun(in *instance, _ exchange) error {
	run := in.stored.run
	_, hasCode := in.stored.tasks[workflowStep]
	fits := []protocol.Reason{protocol.Retrying, protocol.Working, protocol.OnEffect, protocol.OnStore, protocol.OnChild, protocol.OnSignal, protocol.OnTimer}
	switch {
	case !in.state.Open():
		fits = []protocol.Reason{""}
	case in.ledger.paused:
		fits = []protocol.Reason{protocol.Paused}
	case run.Parked != nil:
		fits = []protocol.Reason{protocol.Parked, protocol.AtLimit}
	case hasCode:
		fits = []protocol.Reason{protocol.Retrying, protocol.Working}
	}
	if !slices.Contains(fits, run.Reason) {
		return fmt.Errorf("the reason is %q, want one of %q", run.Reason, fits)
	}
	return nil
}

var repairSituations = []situation{
	{"a backoff is cut short", func(_ *sim, x exchange) bool {
		return slices.ContainsFunc(x.Events, func(e history.Event) bool {
			retry, ok := e.Body.(*history.RetryRequested)
			return ok && retry.Step != workflowStep
		})
	}},
	{"work ends during a pause", func(s *sim, x exchange) bool { return s.ledger.paused && x.recorded(history.TypeActivityCompleted) }},
	{"a timer fires during a pause", func(s *sim, x exchange) bool { return s.ledger.paused && x.recorded(history.TypeTimerFired) }},
}
