package kernel

import (
	"fmt"
	"strings"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// PastSteps returns the steps in a history, in order.
func PastSteps(events []history.Event) (steps []protocol.PastStep) {
	index := map[int]int{}
	for _, e := range events {
		if step := StepOpenedBy(e.Body); step.Step != 0 {
			index[step.Step], steps = len(steps), append(steps, step)
		} else if i, ok := index[StepEndedBy(e.Body)]; ok && (steps[i].Outcome == "open" || e.Body.Type() == history.TypeSignalApplied) {
			steps[i].Outcome = StepOutcome(e.Body)
		}
	}
	return steps
}

// StepOpenedBy returns the zero step unless the event is the first of one.
func StepOpenedBy(body history.Body) protocol.PastStep {
	step, _ := history.Opens(body)
	open := func(kind protocol.StepKind, name string) protocol.PastStep {
		return protocol.PastStep{Step: step, Kind: kind, Name: name, Outcome: "open"}
	}
	done := func(kind protocol.StepKind, name string) protocol.PastStep {
		return protocol.PastStep{Step: step, Kind: kind, Name: name, Outcome: "completed"}
	}
	switch e := body.(type) {
	case *history.ActivityScheduled:
		return open(kindOfActivity(e))
	case *history.TimerScheduled:
		if !e.IsTimeout() {
			return open(protocol.KindTimer, "")
		}
	case *history.ChildWorkflowScheduled:
		return open(protocol.KindOf(e.Relation), e.WorkflowID)
	case *history.SignalWaitOpened:
		return open(protocol.KindSignal, e.Name)
	case *history.ConditionWaitOpened:
		return open(protocol.KindCondition, e.Key)
	case *history.MessageSent:
		return open(protocol.KindSend, e.Name)
	case *history.ServiceCallStarted:
		if e.Detached() {
			return done(protocol.KindCall, e.Operation.String())
		}
		return open(protocol.KindCall, e.Operation.String())
	case *history.ServiceCallFailed:
		if e.Refused {
			return protocol.PastStep{Step: step, Kind: protocol.KindCall, Name: e.Operation.String(), Outcome: "failed"}
		}
	case *history.SideEffectRecorded:
		return done(protocol.KindSideEffect, e.Name)
	case *history.VersionMarkerRecorded:
		return done(protocol.KindVersion, e.ChangeID)
	case *history.StepCancelRequested:
		return done(protocol.KindCancel, fmt.Sprint("#", e.Target))
	case *history.MessageCursorAdvanced:
		return done(protocol.KindReceive, e.Stream)
	case *history.MemoUpserted:
		return done(protocol.KindMemo, "")
	case *history.SearchAttributesUpserted:
		return done(protocol.KindAttributes, "")
	}
	return protocol.PastStep{}
}

func kindOfActivity(a *history.ActivityScheduled) (_ protocol.StepKind, name string) {
	if what, which, watches := strings.Cut(a.Topic, " "); watches {
		return protocol.StepKind(what), which
	} else if a.Local {
		return protocol.KindStep, a.Name
	}
	return protocol.KindActivity, a.Name
}

// StepEndedBy is [history.Ends] with the waits too.
func StepEndedBy(body history.Body) int {
	switch e := body.(type) {
	case *history.SignalApplied:
		return e.Step
	case *history.ConditionWaitSatisfied:
		return e.Step
	case *history.TimerCancelled:
		if !e.IsTimeout() {
			return e.Step
		}
	case *history.ChildRunStarted:
		if e.Relation == history.Detached {
			return e.Step
		}
	}
	return history.Ends(body).Step
}

// StepOutcome returns that of the step which the event ends.
func StepOutcome(ending history.Body) string {
	switch ending.Type() {
	case history.TypeActivityCancelled, history.TypeTimerCancelled, history.TypeChildRunCancelled, history.TypeServiceCallCancelled:
		return "cancelled"
	}
	if end := history.Ends(ending); end.Step != 0 && !end.Succeeded {
		return "failed"
	}
	return "completed"
}
