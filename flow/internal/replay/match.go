package replay

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

const mismatch = "the code does not take the steps that history recorded"

// matchOpening does nothing unless the event is the first of a step.
func (x *Execution) matchOpening(event history.Body) {
	if x.Changed != nil {
		x.compareArguments(event)
	}
	switch e := event.(type) {
	case *history.ActivityScheduled:
		x.match(e.Step, label{activityKind(e.Local), e.Name}, e.Site)
		x.matchTopic(e)
	case *history.TimerScheduled:
		if !e.IsTimeout() {
			x.match(e.Step, label{kind: protocol.KindTimer}, e.Site)
		}
	case *history.ChildWorkflowScheduled:
		x.match(e.Step, label{protocol.KindOf(e.Relation), e.Workflow}, e.Site)
	case *history.ServiceCallStarted:
		x.match(e.Step, callLabel(&e.CallRef), e.Site)
	case *history.ServiceCallFailed:
		if e.Refused {
			x.match(e.Step, callLabel(&e.CallRef), e.Site)
		}
	case *history.SideEffectRecorded:
		x.matchMark(e.Step, label{protocol.KindSideEffect, e.Name}, e.Site, false)
	case *history.VersionMarkerRecorded:
		x.matchMark(e.Step, label{protocol.KindVersion, e.ChangeID}, e.Site, e.Deprecated)
	case *history.StepCancelRequested:
		x.match(e.Step, cancelLabel(e.Target), "")
	case *history.SignalWaitOpened:
		x.match(e.Step, label{protocol.KindSignal, e.Name}, e.Site)
	case *history.ConditionWaitOpened:
		x.match(e.Step, label{protocol.KindCondition, e.Key}, e.Site)
	case *history.MessageCursorAdvanced:
		if e.Step != 0 { // or else the engine passed over expired messages as the run closed
			x.match(e.Step, cursorLabel(e), e.Site)
		}
	case *history.MessageSent:
		x.match(e.Step, label{protocol.KindSend, e.Name}, e.Site)
	case *history.MemoUpserted:
		x.match(e.Step, label{kind: protocol.KindMemo}, e.Site)
	case *history.SearchAttributesUpserted:
		x.match(e.Step, label{kind: protocol.KindAttributes}, e.Site)
	}
}

// match checks a step that history opens against the code's step of that number.
func (x *Execution) match(number int, recorded label, site string) {
	step := x.steps[number]
	switch {
	case step == nil:
		x.failMissing(recorded.describe(number, site))
	case step.label != recorded:
		x.fail(protocol.Fault{Reason: mismatch, Recorded: recorded.describe(number, site), Attempted: step.String(), Site: step.site})
	default:
		x.outbox.confirm(&step.opening)
		x.forgetIfOver(step)
	}
}

// matchTopic keeps code whose ids have changed from doing again what the run has done under the old ones.
// An effect may take the place of a plain Step, but only of one that has its outcome.
func (x *Execution) matchTopic(recorded *history.ActivityScheduled) {
	switch step := x.steps[recorded.Step]; {
	case step == nil || step.topic == recorded.Topic:
	case recorded.Topic == "":
		step.wasPlain = true
	default:
		x.fail(protocol.Fault{Reason: mismatch, Recorded: recorded.Topic, Attempted: cmp.Or(step.topic, step.String()), Site: step.site})
	}
}

// matchEnding checks that the code stops where a finished history does.
func (x *Execution) matchEnding(recorded history.Body) {
	if x.ending == nil || len(x.outbox.decisions) > 0 {
		x.failMissing("the end of the run")
	} else if endingType(x.ending) != recorded.Type() {
		x.fail(protocol.Fault{Reason: "the code does not end the way that history recorded", Recorded: recorded.Type().String(), Site: x.LastSite()})
	}
}

func endingType(ending protocol.Command) history.Type {
	switch ending.(type) {
	case *protocol.CompleteWorkflow:
		return history.TypeWorkflowCompleted
	case *protocol.ContinueAsNew:
		return history.TypeWorkflowContinuedAsNew
	}
	return history.TypeWorkflowFailed
}

// failMissing reports something in history that the code did not do, and what
// it did instead.
func (x *Execution) failMissing(recorded string) {
	fault := protocol.Fault{Reason: mismatch, Recorded: recorded, Attempted: "waiting", Site: x.LastSite()}
	if len(x.steps) > 0 {
		step := x.steps[slices.Max(slices.Collect(maps.Keys(x.steps)))]
		fault.Attempted, fault.Site = fmt.Sprintf("waiting for %v", step), step.site
	}
	if x.ending != nil && len(x.outbox.decisions) == 0 {
		fault.Attempted = "returning"
	}
	x.fail(fault)
}

// compareArguments looks at a step that history is about to confirm. Replay does not need them to agree.
func (x *Execution) compareArguments(body history.Body) {
	number, _ := history.Opens(body)
	step := x.steps[number]
	if step == nil {
		return
	}
	was, is := argumentsOf(body), argumentsOf(step.opening.command)
	if was != nil && is != nil && !was.Equal(is) {
		x.Changed(protocol.Fault{Reason: "the code gives a step other arguments than it was given", Attempted: step.String(), Site: step.site})
	}
}

// argumentsOf takes an event or a command, and returns nil if it has none.
func argumentsOf[T any](opening T) history.Payload {
	switch o := any(opening).(type) {
	case *history.ActivityScheduled, *history.ChildWorkflowScheduled, *history.MessageSent, *history.ServiceCallStarted,
		*protocol.ScheduleActivity, *protocol.StartChild, *protocol.SendMessage, *protocol.CallService:
		return *o.(history.Carrier).Values()[0]
	}
	return nil
}
