// Package history defines the events of a run, their stored form and their
// public form. Both forms are frozen: docs/history.md describes them.
//
// An event's body holds what the engine needs. Its public payload shows only
// the keys of the Durable Workflow contract, and the rest is side data. A
// field's number is part of the stored form, so it is never changed or reused.
package history

import "fmt"

// An Event is one fact in a run's history. It is immutable, and so is all that
// it points to.
type Event struct {
	Seq  int64 // position in the run's history, from 1
	Time Time  // never less than that of the event before
	Body Body
}

// A Body is what an event says. It is a pointer to one of this package's types.
type Body interface {
	Type() Type
	render(*payloadWriter)
}

// Type is the kind of an event. Its number is part of the stored form.
type Type uint8

// The event types.
const (
	TypeWorkflowStarted        Type = 1
	TypeWorkflowCompleted      Type = 2
	TypeWorkflowFailed         Type = 3
	TypeActivityScheduled      Type = 4
	TypeActivityStarted        Type = 5
	TypeActivityCompleted      Type = 6
	TypeActivityFailed         Type = 7
	TypeActivityRetryScheduled Type = 8
	TypeTimerScheduled         Type = 9
	TypeTimerFired             Type = 10
	TypeTimerCancelled         Type = 11
	TypeSignalReceived         Type = 12
	TypeSignalWaitOpened       Type = 13
	TypeSignalApplied          Type = 14
	TypeStartAccepted          Type = 15
	TypeStartRejected          Type = 16
	TypeCancelRequested        Type = 17
	TypeWorkflowCancelled      Type = 18
	TypeTerminateRequested     Type = 19
	TypeWorkflowTerminated     Type = 20
	TypeWorkflowTimedOut       Type = 21

	TypeActivityHeartbeatRecorded        Type = 22
	TypeActivityTimedOut                 Type = 23
	TypeActivityCancelled                Type = 24
	TypeSideEffectRecorded               Type = 25
	TypeVersionMarkerRecorded            Type = 26
	TypeChildWorkflowScheduled           Type = 27
	TypeChildRunStarted                  Type = 28
	TypeChildRunCompleted                Type = 29
	TypeChildRunFailed                   Type = 30
	TypeChildRunCancelled                Type = 31
	TypeChildRunTerminated               Type = 32
	TypeParentClosePolicyApplied         Type = 33
	TypeFailureHandled                   Type = 34
	TypeCooperativeCancellationRequested Type = 35
	TypeSelectionResolved                Type = 36
	TypeSelectionOperationCancelled      Type = 37
	TypeStepCancelRequested              Type = 38
	TypeJoinRequested                    Type = 39

	TypeConditionWaitOpened      Type = 40
	TypeConditionWaitSatisfied   Type = 41
	TypeConditionWaitTimedOut    Type = 42
	TypeUpdateRequested          Type = 43
	TypeUpdateAccepted           Type = 44
	TypeUpdateRejected           Type = 45
	TypeUpdateApplied            Type = 46
	TypeUpdateCompleted          Type = 47
	TypeMessageReceived          Type = 48
	TypeMessageCursorCarried     Type = 49
	TypeMessageCursorAdvanced    Type = 50
	TypeMessageSent              Type = 51
	TypeMessageDelivered         Type = 52
	TypeMessagesCarried          Type = 53
	TypeWorkflowContinuedAsNew   Type = 54
	TypeMemoUpserted             Type = 55
	TypeSearchAttributesUpserted Type = 56

	TypeWorkflowPaused   Type = 57
	TypeWorkflowResumed  Type = 58
	TypeRetryRequested   Type = 59
	TypeRepairRequested  Type = 60
	TypeWorkflowMoved    Type = 61
	TypeWorkflowImported Type = 62
	TypeWorkflowForked   Type = 63
	TypeForkStarted      Type = 64

	TypeArchiveRequested       Type = 65
	TypeWorkflowArchived       Type = 66
	TypeScheduleCreated        Type = 67
	TypeSchedulePaused         Type = 68
	TypeScheduleResumed        Type = 69
	TypeScheduleUpdated        Type = 70
	TypeScheduleTriggered      Type = 71
	TypeScheduleTriggerSkipped Type = 72
	TypeScheduleDeleted        Type = 73

	TypeServiceCallStarted   Type = 74
	TypeServiceCallCompleted Type = 75
	TypeServiceCallFailed    Type = 76
	TypeServiceCallCancelled Type = 77

	TypeCooperativeCancellationDelivered Type = 78
	TypeParentClosePolicyFailed          Type = 79
)

var types = [...]struct {
	name string
	new  func() Body
}{
	TypeWorkflowStarted:        {"WorkflowStarted", newBody[WorkflowStarted]},
	TypeWorkflowCompleted:      {"WorkflowCompleted", newBody[WorkflowCompleted]},
	TypeWorkflowFailed:         {"WorkflowFailed", newBody[WorkflowFailed]},
	TypeActivityScheduled:      {"ActivityScheduled", newBody[ActivityScheduled]},
	TypeActivityStarted:        {"ActivityStarted", newBody[ActivityStarted]},
	TypeActivityCompleted:      {"ActivityCompleted", newBody[ActivityCompleted]},
	TypeActivityFailed:         {"ActivityFailed", newBody[ActivityFailed]},
	TypeActivityRetryScheduled: {"ActivityRetryScheduled", newBody[ActivityRetryScheduled]},
	TypeTimerScheduled:         {"TimerScheduled", newBody[TimerScheduled]},
	TypeTimerFired:             {"TimerFired", newBody[TimerFired]},
	TypeTimerCancelled:         {"TimerCancelled", newBody[TimerCancelled]},
	TypeSignalReceived:         {"SignalReceived", newBody[SignalReceived]},
	TypeSignalWaitOpened:       {"SignalWaitOpened", newBody[SignalWaitOpened]},
	TypeSignalApplied:          {"SignalApplied", newBody[SignalApplied]},
	TypeStartAccepted:          {"StartAccepted", newBody[StartAccepted]},
	TypeStartRejected:          {"StartRejected", newBody[StartRejected]},
	TypeCancelRequested:        {"CancelRequested", newBody[CancelRequested]},
	TypeWorkflowCancelled:      {"WorkflowCancelled", newBody[WorkflowCancelled]},
	TypeTerminateRequested:     {"TerminateRequested", newBody[TerminateRequested]},
	TypeWorkflowTerminated:     {"WorkflowTerminated", newBody[WorkflowTerminated]},
	TypeWorkflowTimedOut:       {"WorkflowTimedOut", newBody[WorkflowTimedOut]},

	TypeActivityHeartbeatRecorded:        {"ActivityHeartbeatRecorded", newBody[ActivityHeartbeatRecorded]},
	TypeActivityTimedOut:                 {"ActivityTimedOut", newBody[ActivityTimedOut]},
	TypeActivityCancelled:                {"ActivityCancelled", newBody[ActivityCancelled]},
	TypeSideEffectRecorded:               {"SideEffectRecorded", newBody[SideEffectRecorded]},
	TypeVersionMarkerRecorded:            {"VersionMarkerRecorded", newBody[VersionMarkerRecorded]},
	TypeChildWorkflowScheduled:           {"ChildWorkflowScheduled", newBody[ChildWorkflowScheduled]},
	TypeChildRunStarted:                  {"ChildRunStarted", newBody[ChildRunStarted]},
	TypeChildRunCompleted:                {"ChildRunCompleted", newBody[ChildRunCompleted]},
	TypeChildRunFailed:                   {"ChildRunFailed", newBody[ChildRunFailed]},
	TypeChildRunCancelled:                {"ChildRunCancelled", newBody[ChildRunCancelled]},
	TypeChildRunTerminated:               {"ChildRunTerminated", newBody[ChildRunTerminated]},
	TypeParentClosePolicyApplied:         {"ParentClosePolicyApplied", newBody[ParentClosePolicyApplied]},
	TypeFailureHandled:                   {"FailureHandled", newBody[FailureHandled]},
	TypeCooperativeCancellationRequested: {"CooperativeCancellationRequested", newBody[CooperativeCancellationRequested]},
	TypeSelectionResolved:                {"SelectionResolved", newBody[SelectionResolved]},
	TypeSelectionOperationCancelled:      {"SelectionOperationCancelled", newBody[SelectionOperationCancelled]},
	TypeStepCancelRequested:              {"StepCancelRequested", newBody[StepCancelRequested]},
	TypeJoinRequested:                    {"JoinRequested", newBody[JoinRequested]},

	TypeConditionWaitOpened:      {"ConditionWaitOpened", newBody[ConditionWaitOpened]},
	TypeConditionWaitSatisfied:   {"ConditionWaitSatisfied", newBody[ConditionWaitSatisfied]},
	TypeConditionWaitTimedOut:    {"ConditionWaitTimedOut", newBody[ConditionWaitTimedOut]},
	TypeUpdateRequested:          {"UpdateRequested", newBody[UpdateRequested]},
	TypeUpdateAccepted:           {"UpdateAccepted", newBody[UpdateAccepted]},
	TypeUpdateRejected:           {"UpdateRejected", newBody[UpdateRejected]},
	TypeUpdateApplied:            {"UpdateApplied", newBody[UpdateApplied]},
	TypeUpdateCompleted:          {"UpdateCompleted", newBody[UpdateCompleted]},
	TypeMessageReceived:          {"SignalReceived", newBody[MessageReceived]},
	TypeMessageCursorCarried:     {"SignalReceived", newBody[MessageCursorCarried]},
	TypeMessageCursorAdvanced:    {"MessageCursorAdvanced", newBody[MessageCursorAdvanced]},
	TypeMessageSent:              {"MessageSent", newBody[MessageSent]},
	TypeMessageDelivered:         {"MessageDelivered", newBody[MessageDelivered]},
	TypeMessagesCarried:          {"MessagesCarried", newBody[MessagesCarried]},
	TypeWorkflowContinuedAsNew:   {"WorkflowContinuedAsNew", newBody[WorkflowContinuedAsNew]},
	TypeMemoUpserted:             {"MemoUpserted", newBody[MemoUpserted]},
	TypeSearchAttributesUpserted: {"SearchAttributesUpserted", newBody[SearchAttributesUpserted]},

	TypeWorkflowPaused:   {"WorkflowPaused", newBody[WorkflowPaused]},
	TypeWorkflowResumed:  {"WorkflowResumed", newBody[WorkflowResumed]},
	TypeRetryRequested:   {"RetryRequested", newBody[RetryRequested]},
	TypeRepairRequested:  {"RepairRequested", newBody[RepairRequested]},
	TypeWorkflowMoved:    {"WorkflowMoved", newBody[WorkflowMoved]},
	TypeWorkflowImported: {"WorkflowImported", newBody[WorkflowImported]},
	TypeWorkflowForked:   {"WorkflowForked", newBody[WorkflowForked]},
	TypeForkStarted:      {"ForkStarted", newBody[ForkStarted]},

	TypeArchiveRequested:       {"ArchiveRequested", newBody[ArchiveRequested]},
	TypeWorkflowArchived:       {"WorkflowArchived", newBody[WorkflowArchived]},
	TypeScheduleCreated:        {"ScheduleCreated", newBody[ScheduleCreated]},
	TypeSchedulePaused:         {"SchedulePaused", newBody[SchedulePaused]},
	TypeScheduleResumed:        {"ScheduleResumed", newBody[ScheduleResumed]},
	TypeScheduleUpdated:        {"ScheduleUpdated", newBody[ScheduleUpdated]},
	TypeScheduleTriggered:      {"ScheduleTriggered", newBody[ScheduleTriggered]},
	TypeScheduleTriggerSkipped: {"ScheduleTriggerSkipped", newBody[ScheduleTriggerSkipped]},
	TypeScheduleDeleted:        {"ScheduleDeleted", newBody[ScheduleDeleted]},

	TypeServiceCallStarted:   {"ServiceCallStarted", newBody[ServiceCallStarted]},
	TypeServiceCallCompleted: {"ServiceCallCompleted", newBody[ServiceCallCompleted]},
	TypeServiceCallFailed:    {"ServiceCallFailed", newBody[ServiceCallFailed]},
	TypeServiceCallCancelled: {"ServiceCallCancelled", newBody[ServiceCallCancelled]},

	TypeCooperativeCancellationDelivered: {"CooperativeCancellationDelivered", newBody[CooperativeCancellationDelivered]},
	TypeParentClosePolicyFailed:          {"ParentClosePolicyFailed", newBody[ParentClosePolicyFailed]},
}

func newBody[T any, P interface {
	*T
	Body
}]() Body {
	return P(new(T))
}

// String returns the contract's name for the type.
func (t Type) String() string {
	if !t.known() {
		return fmt.Sprintf("Type(%d)", uint8(t))
	}
	return types[t].name
}

func (t Type) known() bool { return int(t) < len(types) && types[t].new != nil }

// MinSize is the least that [Event.Size] returns.
const MinSize = 128

// Size estimates the memory that the event holds, in bytes. Workflow code sees the
// sum in its [Budget], so an event's size must never change.
func (e Event) Size() int {
	if body, ok := e.Body.(interface{ bulk() int }); ok {
		return MinSize + body.bulk()
	}
	return MinSize
}

// A Payload is a value of the user's, as an Avro frame, or a [Reference] to one. The
// engine never looks inside a frame except to validate or compare it.
type Payload []byte
