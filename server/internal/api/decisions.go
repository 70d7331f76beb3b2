package api

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A decision is an official worker's command. Its type says which fields count.
type decision struct {
	Type string `json:"type"`

	ActivityType string               `json:"activity_type"`
	Arguments    json.RawMessage      `json:"arguments"`
	Queue        string               `json:"queue"`
	RetryPolicy  object[retryPolicy]  `json:"retry_policy"`
	OnCancel     history.CancelPolicy `json:"cancellation_policy"`

	DelaySeconds *int64 `json:"delay_seconds"`

	Result json.RawMessage `json:"result"`

	Message        string          `json:"message"`
	ExceptionType  string          `json:"exception_type"`
	ExceptionClass string          `json:"exception_class"`
	Exception      object[failure] `json:"exception"`
	NonRetryable   bool            `json:"non_retryable"`

	StartToClose    *int64 `json:"start_to_close_timeout"`
	ScheduleToStart *int64 `json:"schedule_to_start_timeout"`
	ScheduleToClose *int64 `json:"schedule_to_close_timeout"`
	Heartbeat       *int64 `json:"heartbeat_timeout"`

	WorkflowType     string `json:"workflow_type"`
	ClosePolicy      string `json:"parent_close_policy"`
	ExecutionTimeout *int64 `json:"execution_timeout_seconds"`
	RunTimeout       *int64 `json:"run_timeout_seconds"`

	ChangeID string `json:"change_id"`
	Version  *int64 `json:"version"`
	Min      *int64 `json:"min_supported"`
	Max      *int64 `json:"max_supported"`

	placement
	messageDecision
	callDecision
	localReport
	grouping
	selectedMember

	WorkerSession  object[sessionOptions] `json:"worker_session"`
	WorkflowStream object[outputDecision] `json:"workflow_stream"`
}

var commandReaders = map[string]func(*decision, *problems) protocol.Command{
	"schedule_activity":          (*decision).scheduleActivity,
	"record_local_activity":      (*decision).recordLocalActivity,
	"start_timer":                (*decision).startTimer,
	"start_child_workflow":       (*decision).startChild,
	"start_service_operation":    (*decision).callService,
	"record_side_effect":         (*decision).recordSideEffect,
	"record_version_marker":      (*decision).recordVersion,
	"cancel_selection_operation": (*decision).cancelMember,
	"open_signal_wait":           (*decision).openSignalWait,
	"open_condition_wait":        (*decision).openConditionWait,
	"complete_update":            (*decision).completeUpdate,
	"fail_update":                (*decision).failUpdate,
	"upsert_memo":                (*decision).upsertMemo,
	"upsert_search_attributes":   (*decision).upsertAttributes,
	"continue_as_new":            (*decision).continueAsNew,
	"complete_workflow":          (*decision).completeWorkflow,
	"fail_workflow":              (*decision).failWorkflow,
}

var commandNames = slices.Sorted(maps.Keys(commandReaders))

// commands puts a terminal one last, wherever the worker had it.
func (p *problems) commands(decisions []decision) []protocol.Command {
	var commands, terminal []protocol.Command
	for i, d := range decisions {
		var own problems
		if read := commandReaders[own.oneOf("type", d.Type, commandNames...)]; read != nil {
			switch command := read(&d, &own); command.(type) {
			case *protocol.CompleteWorkflow, *protocol.FailWorkflow, *protocol.ContinueAsNew:
				terminal = append(terminal, command)
			default:
				commands = append(commands, command)
			}
		}
		for _, found := range own[:min(len(own), maxProblems-len(*p))] {
			found.field = fmt.Sprintf("commands.%d.%s", i, found.field)
			*p = append(*p, found)
		}
	}
	if len(terminal) > 1 {
		p.add("commands", "can close the run only once")
	}
	return append(commands, terminal...)
}

func (d *decision) scheduleActivity(p *problems) protocol.Command {
	return &protocol.ScheduleActivity{ActivityScheduled: d.activity(p)}
}

func (d *decision) activity(p *problems) history.ActivityScheduled {
	return history.ActivityScheduled{
		OnCancel:    d.cancelPolicy(p),
		ActivityRef: history.ActivityRef{Name: p.name("activity_type", d.ActivityType), Groups: d.groups(p)},
		Queue:       p.optionalName("queue", cmp.Or(d.WorkerSession.orZero().Queue, d.Queue)),
		Session:     d.WorkerSession.fields.read(p, "worker_session."),
		Input:       p.payload("arguments", d.Arguments, noArguments),
		Retry:       d.RetryPolicy.fields.read(p),
		Placement:   d.place(p),
		Timeouts: history.Timeouts{
			ScheduleToStart: p.duration("schedule_to_start_timeout", d.ScheduleToStart, 1),
			StartToClose:    p.duration("start_to_close_timeout", d.StartToClose, 1),
			ScheduleToClose: p.duration("schedule_to_close_timeout", d.ScheduleToClose, 1),
			Heartbeat:       p.duration("heartbeat_timeout", d.Heartbeat, 1),
		},
	}
}

func (d *decision) cancelPolicy(p *problems) history.CancelPolicy {
	choices := []history.CancelPolicy{history.TryCancel, history.AwaitCancel, history.LeaveRunning}
	if d.OnCancel != "" && !slices.Contains(choices, d.OnCancel) {
		p.add("cancellation_policy", "must be one of %v, not %.40q", choices, d.OnCancel)
	}
	return d.OnCancel
}

func (d *decision) startChild(p *problems) protocol.Command {
	terms := p.timeouts(d.ExecutionTimeout, d.RunTimeout)
	terms.Retry, terms.Placement = d.RetryPolicy.fields.read(p), d.place(p)
	return &protocol.StartChild{ChildWorkflowScheduled: history.ChildWorkflowScheduled{
		ChildRef: history.ChildRef{Workflow: p.name("workflow_type", d.WorkflowType), Groups: d.groups(p)},
		Queue:    p.optionalName("queue", d.Queue),
		Input:    p.payload("arguments", d.Arguments, noArguments),
		OnClose:  history.ClosePolicy(p.oneOf("parent_close_policy", cmp.Or(d.ClosePolicy, "abandon"), "abandon", "request_cancel", "request_cancellation", "terminate")),
		OnCancel: d.cancelPolicy(p),
		Terms:    terms,
	}}
}

func (d *decision) recordSideEffect(p *problems) protocol.Command {
	return &protocol.RecordSideEffect{SideEffectRecorded: history.SideEffectRecorded{Result: p.payload("result", d.Result, nullValue)}}
}

func (d *decision) recordVersion(p *problems) protocol.Command {
	least, most := p.required("min_supported", d.Min, math.MinInt32, math.MaxInt32), p.required("max_supported", d.Max, math.MinInt32, math.MaxInt32)
	return &protocol.RecordVersion{VersionMarkerRecorded: history.VersionMarkerRecorded{
		ChangeID: p.name("change_id", d.ChangeID), Version: p.required("version", d.Version, least, most), Min: least, Max: most,
	}}
}

func (d *decision) startTimer(p *problems) protocol.Command {
	if d.DelaySeconds == nil {
		p.add("delay_seconds", "is required")
	}
	return &protocol.StartTimer{Deadline: protocol.Deadline{After: p.duration("delay_seconds", d.DelaySeconds, 0)}, Groups: d.groups(p)}
}

func (d *decision) completeWorkflow(p *problems) protocol.Command {
	return &protocol.CompleteWorkflow{Result: p.payload("result", d.Result, nullValue)}
}

func (d *decision) failWorkflow(p *problems) protocol.Command {
	return &protocol.FailWorkflow{Failure: d.failure(p)}
}

func (d *decision) failure(p *problems) history.Failure {
	f := d.Exception.orZero().read(p, "exception")
	f.Message, f.NonRetryable = cmp.Or(d.Message, f.Message), d.NonRetryable || f.NonRetryable
	f.Type, f.Class = cmp.Or(d.ExceptionType, f.Type), cmp.Or(d.ExceptionClass, f.Class)
	return f
}

type retryPolicy struct {
	MaxAttempts *int64       `json:"max_attempts"`
	Backoff     list[int64]  `json:"backoff_seconds"`
	FinalTypes  list[string] `json:"non_retryable_error_types"`
}

func (r *retryPolicy) read(p *problems) *history.RetryPolicy {
	if r == nil {
		return nil
	}
	if len(r.Backoff) == 0 {
		r.Backoff = []int64{0}
	}
	return &history.RetryPolicy{
		Attempts:   int(p.between("retry_policy.max_attempts", r.MaxAttempts, 1, math.MaxInt32, 1)),
		Delays:     each(r.Backoff, func(s int64) time.Duration { return p.duration("retry_policy.backoff_seconds", &s, 0) }),
		FinalTypes: p.names("retry_policy.non_retryable_error_types", r.FinalTypes),
	}
}
