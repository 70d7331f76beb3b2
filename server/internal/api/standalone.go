package api

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/oklog/ulid/v2"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

type activityRequest struct {
	ActivityID      string              `json:"activity_id"`
	ActivityType    string              `json:"activity_type"`
	Queue           string              `json:"task_queue"`
	Input           json.RawMessage     `json:"input"`
	BusinessKey     string              `json:"business_key"`
	Retry           object[retryPolicy] `json:"retry_policy"`
	StartToClose    *int64              `json:"start_to_close_timeout_seconds"`
	ScheduleToStart *int64              `json:"schedule_to_start_timeout_seconds"`
	ScheduleToClose *int64              `json:"schedule_to_close_timeout_seconds"`
	Heartbeat       *int64              `json:"heartbeat_timeout_seconds"`
	placement
}

func (in *activityRequest) read(p *problems) protocol.StartRequest {
	return protocol.StartRequest{
		WorkflowID: p.id("activity_id", cmp.Or(in.ActivityID, ulid.Make().String()), workflowID), Workflow: protocol.ActivityHost,
		Queue: p.name("task_queue", cmp.Or(in.Queue, protocol.DefaultQueue)), Input: p.arguments("input", in.Input), IfTaken: protocol.Reject,
		Tags: history.Tags{BusinessKey: p.optionalName("business_key", in.BusinessKey)},
		Activity: &history.ActivityScheduled{
			ActivityRef: history.ActivityRef{Name: p.name("activity_type", in.ActivityType)}, Retry: in.Retry.fields.read(p), Placement: in.place(p),
			Timeouts: history.Timeouts{
				ScheduleToStart: p.duration("schedule_to_start_timeout_seconds", in.ScheduleToStart, 1),
				StartToClose:    p.duration("start_to_close_timeout_seconds", in.StartToClose, 1),
				ScheduleToClose: p.duration("schedule_to_close_timeout_seconds", in.ScheduleToClose, 1),
				Heartbeat:       p.duration("heartbeat_timeout_seconds", in.Heartbeat, 1),
			},
		},
	}
}

type activityRow struct {
	ActivityID  string   `json:"activity_id"`
	ExecutionID string   `json:"activity_execution_id"`
	RunID       string   `json:"workflow_run_id"`
	Host        string   `json:"workflow_type"`
	Type        string   `json:"activity_type"`
	Class       string   `json:"activity_class"`
	Namespace   string   `json:"namespace"`
	Queue       string   `json:"task_queue"`
	BusinessKey optional `json:"business_key"`
	Status      string   `json:"status"`
	OwnStatus   string   `json:"activity_status"`
	Reason      optional `json:"closed_reason"`
	StartedAt   optional `json:"started_at"`
	ClosedAt    optional `json:"closed_at"`
}

func (c *call) showActivity(run protocol.Summary, name string) activityRow {
	host := rowOf(run)
	return activityRow{
		run.WorkflowID, run.RunID.StepID(1), host.RunID, run.Workflow, name, name, c.namespaceName, run.Queue, host.BusinessKey,
		host.Status, host.Status, host.ClosedReason, host.StartedAt, host.ClosedAt,
	}
}

func startActivity(c *call, in *activityRequest) (out activityRow, _ error) {
	request := in.read(&c.problems)
	if err := c.err(); err != nil {
		return out, err
	} else if err := c.requireTakers(request.Queue); err != nil {
		return out, err
	}
	request.Context = c.traceContext()
	run, err := c.namespace.Start(c.ctx, request)
	if run.Rejected {
		err = refuse(http.StatusConflict, "activity_id_reserved_in_namespace", "an activity or workflow already has the id %q", run.WorkflowID)
	}
	c.status = http.StatusCreated
	return c.showActivity(run.Summary, in.ActivityType), err
}

type activityProgress struct {
	activityRow
	AttemptCount  int          `json:"attempt_count"`
	Attempts      []attemptRow `json:"attempts"`
	Current       *attemptRow  `json:"current_attempt"`
	CurrentID     optional     `json:"current_attempt_id"`
	CurrentStatus optional     `json:"current_attempt_status"`
}

type activityDetail struct {
	activityProgress
	Codec   string        `json:"payload_codec"`
	Result  envelope      `json:"result"`
	Failure *shownFailure `json:"failure"`
}

type attemptRow struct {
	ID        string   `json:"activity_attempt_id"`
	Number    int      `json:"attempt_number"`
	Status    string   `json:"status"`
	Owner     optional `json:"lease_owner"`
	StartedAt optional `json:"started_at"`
	ClosedAt  optional `json:"closed_at"`
}

// attemptEndings gives the status of an attempt that each event ends.
var attemptEndings = map[history.Type]string{
	history.TypeActivityCompleted: "completed", history.TypeActivityFailed: "failed", history.TypeActivityRetryScheduled: "failed",
	history.TypeActivityTimedOut: "failed", history.TypeWorkflowCancelled: "cancelled", history.TypeWorkflowTerminated: "cancelled",
}

// attemptsOf returns those that the end of the history has.
func (c *call) attemptsOf(d protocol.Description) (attempts []attemptRow, _ error) {
	const shownEvents = 300
	page, err := c.namespace.History(c.ctx, protocol.HistoryRequest{RunRef: d.RunRef, After: max(d.Events-shownEvents, 0)})
	for _, e := range page.Events {
		if started, ok := e.Body.(*history.ActivityStarted); ok {
			attempts = append(attempts, attemptRow{ID: d.RunID.AttemptID(1, started.Attempt), Number: started.Attempt, Status: "running", StartedAt: timeOf(e.Time)})
		} else if last := len(attempts) - 1; last >= 0 && attempts[last].ClosedAt == "" && attemptEndings[e.Body.Type()] != "" {
			attempts[last].Status, attempts[last].ClosedAt = attemptEndings[e.Body.Type()], timeOf(e.Time)
		}
	}
	if len(attempts) > 0 && d.Leased() {
		attempts[len(attempts)-1].Owner = optional(d.Tasks[0].Worker)
	}
	return attempts, err
}

func describeActivity(c *call) (out activityDetail, _ error) {
	d, err := c.describeRun()
	if err == nil && d.Activity == "" || errors.Is(err, protocol.NotFound) {
		return out, refuse(http.StatusNotFound, "activity_not_found", "no standalone activity has the id %.255q", c.r.PathValue("workflow"))
	} else if err != nil {
		return out, err
	}
	progress, err := c.progressOf(d)
	_, result, _ := c.preview(d.Outcome.Result)
	return activityDetail{progress, history.Codec, result, showFailure(d.Outcome.Failure)}, err
}

func (c *call) progressOf(d protocol.Description) (activityProgress, error) {
	attempts, err := c.attemptsOf(d)
	out := activityProgress{activityRow: c.showActivity(d.Summary, d.Activity), Attempts: append([]attemptRow{}, attempts...)}
	if len(attempts) > 0 {
		out.Current = &attempts[len(attempts)-1]
		out.AttemptCount, out.CurrentID, out.CurrentStatus = out.Current.Number, optional(out.Current.ID), optional(out.Current.Status)
	}
	if d.Status == protocol.Running && !d.Leased() {
		out.OwnStatus = "pending"
	}
	return out, err
}

type activityList struct {
	Activities []activityProgress `json:"activities"`
	Count      int                `json:"activity_count"`
	Token      optional           `json:"next_page_token"`
}

func listActivities(c *call) (out activityList, _ error) {
	request := c.listRequest()
	if request.Workflow = protocol.ActivityHost; c.err() != nil {
		return out, c.err()
	}
	page, err := c.namespace.List(c.ctx, request)
	out = activityList{Activities: []activityProgress{}, Token: optional(page.Next.Text())}
	for _, run := range page.Runs {
		var row activityProgress
		d, err := c.namespace.Describe(c.ctx, run.RunRef)
		if err == nil {
			row, err = c.progressOf(d)
		}
		if err == nil {
			out.Activities = append(out.Activities, row)
		} else if !errors.Is(err, protocol.NotFound) { // or else retention has just taken it
			return out, err
		}
	}
	out.Count = len(out.Activities)
	return out, err
}
