package kernel

import (
	"errors"
	"fmt"
	"slices"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

func messagesWaitForOfficialTask(in *instance, x exchange) error {
	first := slices.IndexFunc(x.Events, func(e history.Event) bool { _, ok := parcelOf(e.Body); return ok })
	atWork, open := in.stored.officialAtWork(), in.ledger.openUpdates()
	updating := in.stored.run.Profile != Native && len(open) > 0
	switch {
	case !atWork && !updating && len(in.owed) > 0:
		return errors.New("the inbox outlasted the lease and the update")
	case first < 0:
		return nil
	case atWork:
		return errors.New("a message entered history during the lease")
	case updating && in.ledger.messages[len(in.ledger.messages)-1] != open[0]:
		return errors.New("a message entered history ahead of an update's outcome")
	}
	for _, e := range x.Events[first:] {
		if t := e.Body.Type(); t == history.TypeActivityScheduled || t == history.TypeTimerScheduled {
			return fmt.Errorf("a signal is ahead of event %d, from a task that never saw it", e.Seq)
		}
	}
	return nil
}

func decisionIsRecorded(in *instance, x exchange) error {
	decide, ok := x.input.(Decide)
	if !ok || x.refused() {
		return nil
	}
	var want []history.Type
	for _, command := range decide.Commands {
		if x.before.tasks[workflowStep].Progress != "" && !x.recorded(history.TypeUpdateCompleted) {
			break // it did not answer the update that it was for
		}
		if step, _ := openedStep(command); step != 0 {
			return errors.New("the caller's commands were numbered in place")
		}
		switch command.(type) {
		case *protocol.ScheduleActivity, *LocalActivity:
			want = append(want, history.TypeActivityScheduled)
		case *protocol.StartChild:
			want = append(want, history.TypeChildWorkflowScheduled)
		case *protocol.RecordSideEffect:
			want = append(want, history.TypeSideEffectRecorded)
		case *protocol.RecordVersion:
			want = append(want, history.TypeVersionMarkerRecorded)
		case *protocol.StartTimer:
			want = append(want, history.TypeTimerScheduled)
		case *protocol.ContinueAsNew:
			want = append(want, history.TypeWorkflowContinuedAsNew)
		case *protocol.FailWorkflow:
			want = append(want, history.TypeWorkflowFailed)
		case *protocol.CompleteWorkflow:
			if x.before.run.Held == 0 && len(in.ledger.find(func(r *receipt) bool { return r.failedByClose }))+len(in.ledger.openUpdates()) == 0 { // or else the code has a message yet to see
				want = append(want, history.TypeWorkflowCompleted)
			}
		}
	}
	var got []history.Type
	for _, e := range x.Events {
		if timer, ok := e.Body.(*history.TimerScheduled); ok && timer.IsTimeout() {
			continue
		}
		switch t := e.Body.Type(); t {
		case history.TypeWorkflowContinuedAsNew, history.TypeActivityScheduled, history.TypeTimerScheduled, history.TypeWorkflowFailed, history.TypeWorkflowCompleted,
			history.TypeChildWorkflowScheduled, history.TypeSideEffectRecorded, history.TypeVersionMarkerRecorded:
			got = append(got, t)
		default:
		}
	}
	for _, e := range x.Events {
		if b, ok := e.Body.(*history.ActivityScheduled); ok && b.Local && in.ledger.steps[b.Step-1].closedBy == nil {
			return fmt.Errorf("step %d is left open, though its worker has finished it", b.Step)
		}
	}
	if in.state.Holds(decide.Lease) {
		return errors.New("the lease goes on")
	}
	return differ("-decided +recorded", want, got)
}

// A parked run's retry and a Step that a Go worker left need a task regardless.
func stepwiseIsNotWokenEarly(in *instance, x exchange) error {
	task, exists := in.stored.tasks[workflowStep]
	_, existed := x.before.tasks[workflowStep]
	_, decided := x.input.(Decide)
	woken := exists && !task.Leased() && (!existed || decided && !x.refused() || x.recorded(history.TypeUpdateRejected))
	if grant, ok := x.input.(Grant); ok && !x.refused() && grant.Step == workflowStep {
		in.mixed = in.mixed || grant.Profile != x.before.run.Profile && len(in.ledger.steps) > 0
		woken = !in.mixed && task.Progress == ""
	} else if len(in.ledger.openUpdates()) > 0 {
		return nil // the task may be for that
	}
	stepUnderWay := slices.ContainsFunc(in.ledger.pending(), func(s *entry) bool { return s.kind == protocol.KindStep && s.underWay })
	if run := in.stored.run; woken && run.Profile == Stepwise && in.ledger.awaitsResult() && run.Parked == nil && !stepUnderWay {
		return errors.New("it would send the command of an open step again")
	}
	return nil
}
