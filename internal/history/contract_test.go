package history

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
)

// Keys that several events share.
const (
	identityKeys  = " workflow_instance_id workflow_run_id workflow_command_id "
	exceptionKeys = " message exception exception_type exception_class "
	failureKeys   = exceptionKeys + ` failure_id failure_category non_retryable
		structural_limit_kind structural_limit_value structural_limit_configured `
	groupKeys = ` parallel_group_id parallel_group_kind parallel_group_base_sequence parallel_group_size
		parallel_group_index parallel_group_path `
	executionKeys = ` sequence activity activity_execution_id activity_type activity_class
		execution_mode local_activity workflow_task_id `
	activityKeys = executionKeys + groupKeys
	childKeys    = groupKeys + ` sequence workflow_link_id child_call_id child_workflow_instance_id child_workflow_run_id
		child_workflow_class child_workflow_type child_run_number `
	closedChildKeys = childKeys + " child_status closed_reason closed_at "
	attemptKeys     = activityKeys + " activity_attempt activity_attempt_id attempt_number "
	timerKeys       = ` sequence timer_id timer_kind delay_seconds fire_at signal_name signal_wait_id
		condition_wait_id condition_key condition_definition_fingerprint `
	repeatKeys = identityKeys + ` workflow_type workflow_class business_key visibility_labels memo
		search_attributes outcome rejection_reason `
	causeKeys     = " failure_id failure_category exception_class message "
	conditionKeys = " sequence condition_wait_id condition_key condition_definition_fingerprint timeout_seconds "
	updateKeys    = identityKeys + " update_id update_name "
	noteKeys      = " workflow_instance_id workflow_run_id requested_by reason "
	planKeys      = " command_context spec action overlap_policy next_fire_at "
	callKeys      = ` sequence service_call_id workflow_instance_id workflow_run_id caller_workflow_instance_id caller_workflow_run_id
		endpoint_name service_name operation_name request_payload response_payload payload_codec operation_mode wait_for status outcome service_call `
)

// contractKeys holds the payload keys that the Durable Workflow contract allows.
var contractKeys = map[string]string{
	"WorkflowStarted": identityKeys + `workflow_type workflow_class workflow_definition_fingerprint
		business_key visibility_labels memo search_attributes retry_policy timeout_policy
		execution_timeout_seconds execution_deadline_at run_timeout_seconds run_deadline_at
		declared_queries declared_query_contracts declared_signals declared_signal_contracts
		declared_updates declared_update_contracts
		declared_entry_method declared_entry_mode declared_entry_declaring_class
		parent_workflow_instance_id parent_workflow_run_id parent_sequence workflow_link_id child_call_id
		continued_from_run_id retry_attempt retry_of_child_workflow_run_id`,
	"WorkflowCompleted": "output payload_codec",
	"WorkflowFailed":    failureKeys + "source_kind source_id",

	"StartAccepted": repeatKeys,
	"StartRejected": repeatKeys,

	"CancelRequested":    identityKeys + "command_type reason",
	"TerminateRequested": identityKeys + "command_type reason",
	"WorkflowCancelled":  identityKeys + causeKeys + "closed_reason reason",
	"WorkflowTerminated": identityKeys + causeKeys + "closed_reason reason",
	"WorkflowTimedOut":   causeKeys + "timeout_kind execution_deadline_at run_deadline_at",

	"ActivityScheduled": activityKeys,
	"ActivityStarted":   attemptKeys + "lease_expires_at",
	"ActivityCompleted": attemptKeys + "result payload_codec",
	"ActivityFailed":    attemptKeys + failureKeys + "code",
	"ActivityRetryScheduled": activityKeys + exceptionKeys + `code activity_attempt_id max_attempts timeout_kind
		retry_policy retry_reason retry_task_id retry_of_task_id retry_available_at retry_backoff_seconds
		retry_after_attempt retry_after_attempt_id`,

	"TimerScheduled": timerKeys,
	"TimerFired":     timerKeys + "fired_at",
	"TimerCancelled": timerKeys + "cancelled_at",

	"SignalReceived":   identityKeys + "signal_id signal_name signal_wait_id arguments payload_codec",
	"SignalWaitOpened": "sequence signal_name signal_wait_id timeout_seconds",
	"SignalApplied":    "sequence signal_id signal_name signal_wait_id value workflow_command_id",

	"ActivityHeartbeatRecorded": executionKeys + "activity_attempt activity_attempt_id attempt_number heartbeat_at lease_expires_at progress",
	"ActivityCancelled":         executionKeys + "activity_attempt activity_attempt_id attempt_number workflow_command_id cancelled_at",
	"ActivityTimedOut": attemptKeys + causeKeys + `timeout_kind schedule_deadline_at close_deadline_at
		schedule_to_close_deadline_at heartbeat_deadline_at`,

	"SideEffectRecorded":    "sequence result",
	"VersionMarkerRecorded": "sequence change_id version min_supported max_supported",
	"FailureHandled":        causeKeys + "sequence source_kind source_id propagation_kind exception_type handled",

	"ChildWorkflowScheduled": childKeys + "parent_close_policy retry_policy timeout_policy",
	"ChildRunStarted": childKeys + `child_status parent_close_policy retry_policy timeout_policy
		execution_timeout_seconds run_timeout_seconds execution_deadline_at run_deadline_at
		retry_attempt retry_of_child_workflow_run_id retry_backoff_seconds`,
	"ChildRunCompleted":        closedChildKeys + "output result payload_codec",
	"ChildRunFailed":           closedChildKeys + exceptionKeys + "failure_id failure_category code",
	"ChildRunCancelled":        closedChildKeys + causeKeys,
	"ChildRunTerminated":       closedChildKeys + causeKeys,
	"ParentClosePolicyApplied": "child_instance_id child_run_id policy reason",
	"ParentClosePolicyFailed":  "child_instance_id child_run_id policy reason error",

	"ConditionWaitOpened":    conditionKeys,
	"ConditionWaitSatisfied": conditionKeys + "timer_id workflow_signal_id signal_name signal_wait_id",
	"ConditionWaitTimedOut":  conditionKeys + "timer_id",

	"UpdateAccepted": updateKeys + `arguments ordering_state
		queued_behind_command_id queued_behind_command_sequence queued_behind_command_type`,
	"UpdateRejected":  updateKeys + "arguments validation_errors",
	"UpdateApplied":   updateKeys + "arguments sequence",
	"UpdateCompleted": updateKeys + exceptionKeys + "sequence result failure_id failure_category non_retryable code terminal_reason",

	"MessageCursorAdvanced":    "stream_key previous_position new_position",
	"WorkflowContinuedAsNew":   "sequence continued_to_run_id continued_to_run_number workflow_link_id closed_reason",
	"MemoUpserted":             "sequence entries merged",
	"SearchAttributesUpserted": "sequence attributes merged",

	"ServiceCallStarted":   callKeys,
	"ServiceCallCompleted": callKeys,
	"ServiceCallFailed":    callKeys + exceptionKeys + "code",
	"ServiceCallCancelled": callKeys + exceptionKeys + "code",

	"RepairRequested":  identityKeys + "command_type outcome",
	"ArchiveRequested": identityKeys + "command_type outcome reason",
	"WorkflowArchived": identityKeys + "archive_command_id reason",

	"ScheduleCreated":        planKeys,
	"ScheduleUpdated":        planKeys + "changed_fields",
	"SchedulePaused":         "command_context reason paused_at",
	"ScheduleResumed":        "command_context next_fire_at",
	"ScheduleDeleted":        "command_context reason deleted_at",
	"ScheduleTriggerSkipped": "command_context reason skipped_trigger_count last_skipped_at",
	"ScheduleTriggered": `command_context workflow_instance_id workflow_run_id schedule_id schedule_ulid cron_expression timezone
		overlap_policy effective_overlap_policy outcome trigger_number occurrence_time`,
}

const (
	selectKeys = ` parallel_group_mode selection_member_key selection_member_index
		selection_member_base_sequence selection_member_size selection_member_kind `
	selectedKeys = ` selection_group_id member_key member_index member_base_sequence member_size
		operation_kind operation_identity `
	occurrenceKey = " condition_wait_occurrence_id "
)

// laterKeys holds the events and keys that later versions of the protocol add.
var laterKeys = map[string]string{
	"ConditionWaitOpened":      occurrenceKey,
	"ConditionWaitSatisfied":   occurrenceKey,
	"ConditionWaitTimedOut":    occurrenceKey,
	"SearchAttributesUpserted": "attribute_types",

	"ActivityScheduled":      selectKeys + "cancellation_policy",
	"ActivityStarted":        selectKeys,
	"ActivityCompleted":      selectKeys,
	"ActivityFailed":         selectKeys,
	"ActivityRetryScheduled": selectKeys,
	"ActivityTimedOut":       selectKeys,
	"ActivityCancelled":      selectKeys + groupKeys,

	"TimerScheduled": selectKeys + groupKeys + occurrenceKey,
	"TimerFired":     selectKeys + groupKeys + occurrenceKey,
	"TimerCancelled": selectKeys + groupKeys + occurrenceKey,

	"ChildWorkflowScheduled": selectKeys + "cancellation_policy",
	"ChildRunStarted":        selectKeys,
	"ChildRunCompleted":      selectKeys,
	"ChildRunFailed":         selectKeys,
	"ChildRunCancelled":      selectKeys,
	"ChildRunTerminated":     selectKeys,

	"SelectionResolved": selectedKeys + `selection_group_base_sequence selection_group_size outcome
		resolution_event_id resolution_event_type`,
	"SelectionOperationCancelled":      selectedKeys,
	"CooperativeCancellationRequested": identityKeys + "command_type reason cleanup_deadline_at cancellation",
	"CooperativeCancellationDelivered": identityKeys + "sequence sequence_span call_kind operation_sequence operation_sequence_span",
}

// ownKeys holds the events that only Perdure has.
var ownKeys = map[string]string{
	"StepCancelRequested": "sequence target_sequence",
	"JoinRequested":       "joiner_workflow_instance_id joiner_workflow_run_id joiner_sequence",
	"UpdateRequested":     updateKeys + "arguments",
	"MessageSent":         "sequence target_workflow signal_name stream_name message_id arguments",
	"MessageDelivered":    "sequence target_run_id position accepted reason",
	"MessagesCarried":     "carried_to_run_id message_count",

	"WorkflowPaused":   noteKeys,
	"WorkflowResumed":  noteKeys,
	"WorkflowImported": noteKeys,
	"RetryRequested":   noteKeys + "target_sequence",
	"WorkflowMoved":    noteKeys + "from_build to_build",
	"WorkflowForked":   noteKeys + "fork_workflow fork_run target_sequence redrive",
	"ForkStarted":      noteKeys + "original_workflow original_run target_sequence redrive",
}

func allowedKeys(event string) []string {
	return strings.Fields(contractKeys[event] + " " + laterKeys[event] + " " + ownKeys[event])
}

func TestPayloadsHoldOnlyTheContractsKeys(t *testing.T) {
	for _, info := range types {
		if info.new != nil && len(allowedKeys(info.name)) == 0 {
			t.Errorf("%s has no list of keys", info.name)
		}
	}
	for _, e := range samples() {
		var payload map[string]json.RawMessage
		if err := json.Unmarshal(e.PublicPayload(sampleRun), &payload); err != nil {
			t.Fatalf("%v: %v", e.Body.Type(), err)
		}
		allowed := allowedKeys(e.Body.Type().String())
		for key := range payload {
			if !slices.Contains(allowed, key) {
				t.Errorf("the contract gives %v no key %q", e.Body.Type(), key)
			}
		}
	}
}
