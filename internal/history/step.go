package history

// Opens returns the number of the step that the event opens, or zero. A wait's
// timer has the number of the wait.
func Opens(body Body) (step int, groups Groups) {
	switch e := body.(type) {
	case *ActivityScheduled:
		return e.Step, e.Groups
	case *TimerScheduled:
		return e.Step, e.Groups
	case *ChildWorkflowScheduled:
		return e.Step, e.Groups
	case *SignalWaitOpened:
		return e.Step, nil
	case *SideEffectRecorded:
		return e.Step, nil
	case *VersionMarkerRecorded:
		return e.Step, nil
	case *StepCancelRequested:
		return e.Step, nil
	case *ConditionWaitOpened:
		return e.Step, nil
	case *MessageSent:
		return e.Step, nil
	case *MessageCursorAdvanced:
		return e.Step, nil
	case *MemoUpserted:
		return e.Step, nil
	case *SearchAttributesUpserted:
		return e.Step, nil
	case *ServiceCallStarted:
		return e.Step, nil
	case *ServiceCallFailed:
		if e.Refused {
			return e.Step, nil
		}
	}
	return 0, nil
}

// An Ending is what an event that gives a step its outcome says.
type Ending struct {
	Step      int
	Groups    Groups
	Succeeded bool
}

// Ends returns the zero Ending unless the event is the outcome of an activity, a
// child, a call, a message that was sent, or a timer that was not cancelled.
func Ends(body Body) Ending {
	switch e := body.(type) {
	case *ActivityCompleted:
		return Ending{e.Step, e.Groups, true}
	case *ActivityFailed:
		return Ending{e.Step, e.Groups, false}
	case *ActivityTimedOut:
		return Ending{e.Step, e.Groups, false}
	case *ActivityCancelled:
		return Ending{e.Step, e.Groups, false}
	case *TimerFired:
		return Ending{e.Step, e.Groups, true}
	case *MessageDelivered:
		return Ending{e.Step, nil, e.Refusal == ""}
	case *ChildRunCompleted:
		return Ending{e.Step, e.Groups, true}
	case interface{ Failed() *ChildFailure }:
		return Ending{e.Failed().Step, e.Failed().Groups, false}
	case *ServiceCallStarted:
		if e.Detached() {
			return Ending{e.Step, nil, true}
		}
	case *ServiceCallCompleted:
		return Ending{e.Step, nil, true}
	case interface{ Unsuccessful() *CallFailure }:
		return Ending{e.Unsuccessful().Step, nil, false}
	}
	return Ending{}
}
