package api

import (
	"cmp"
	"encoding/json"
	"errors"
	"math"
	"net/http"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/schedule"
)

// A scheduleRequest creates a schedule, or changes the fields that it has.
type scheduleRequest struct {
	ID         string                 `json:"schedule_id"`
	Spec       object[schedule.Spec]  `json:"spec"`
	Action     object[scheduleAction] `json:"action"`
	Overlap    string                 `json:"overlap_policy"`
	Jitter     *int64                 `json:"jitter_seconds"`
	CatchUp    *int64                 `json:"catch_up_seconds"`
	MaxRuns    *int64                 `json:"max_runs"`
	Memo       json.RawMessage        `json:"memo"`
	Attributes json.RawMessage        `json:"search_attributes"`
	Paused     bool                   `json:"paused"`
	Note       *string                `json:"note"`
}

type scheduleAction struct {
	Workflow            string          `json:"workflow_type"`
	Queue               string          `json:"task_queue"`
	Input               json.RawMessage `json:"input"`
	ExecutionTimeout    *int64          `json:"execution_timeout_seconds"`
	RunTimeout          *int64          `json:"run_timeout_seconds"`
	OldExecutionTimeout *int64          `json:"workflow_execution_timeout"`
	OldRunTimeout       *int64          `json:"workflow_run_timeout"`
	placement
}

func (a scheduleAction) apply(p *problems, plan *protocol.Plan) {
	plan.Workflow, plan.Queue = p.name("action.workflow_type", cmp.Or(a.Workflow, plan.Workflow)), p.name("action.task_queue", cmp.Or(a.Queue, plan.Queue))
	if a.Input != nil {
		plan.Input = p.arguments("action.input", a.Input)
	}
	given, terms := p.timeouts(cmp.Or(a.ExecutionTimeout, a.OldExecutionTimeout), cmp.Or(a.RunTimeout, a.OldRunTimeout)), &plan.Terms
	terms.ExecutionTimeout, terms.RunTimeout = cmp.Or(given.ExecutionTimeout, terms.ExecutionTimeout), cmp.Or(given.RunTimeout, terms.RunTimeout)
	terms.Placement = a.place(p).Or(terms.Placement)
}

func (in *scheduleRequest) apply(p *problems, plan *protocol.Plan) (err error) {
	in.Action.orZero().apply(p, plan)
	plan.Overlap = cmp.Or(p.overlap(in.Overlap), plan.Overlap)
	plan.Jitter = time.Duration(p.between("jitter_seconds", in.Jitter, 0, seconds(protocol.MaxJitter), seconds(plan.Jitter))) * time.Second
	plan.CatchUp = cmp.Or(p.duration("catch_up_seconds", in.CatchUp, 1), plan.CatchUp)
	plan.MaxRuns = p.between("max_runs", in.MaxRuns, 1, math.MaxInt64, plan.MaxRuns)
	if !isEmpty(in.Memo) {
		plan.Tags.Memo = p.value("memo", in.Memo)
	}
	if !isEmpty(in.Attributes) {
		plan.Tags.Attributes = p.attributes("search_attributes", in.Attributes, nil)
	}
	if in.Spec.fields != nil {
		plan.Spec, err = in.Spec.fields.Read()
	}
	if err == nil {
		_, err = schedule.NewCalendar(plan.Spec)
	}
	if len(plan.Tags.Memo) > protocol.MaxMemoSize {
		return refuse(http.StatusUnprocessableEntity, "memo_too_large", "the memo is over the limit of %d bytes", protocol.MaxMemoSize)
	}
	err = reword(err, schedule.ErrCron, http.StatusUnprocessableEntity, "invalid_cron_expression")
	return cmp.Or(p.err(), reword(err, protocol.Invalid, http.StatusUnprocessableEntity, "invalid_schedule_spec"))
}

func (p *problems) overlap(given string) protocol.Overlap {
	if given != "" {
		p.oneOf("overlap_policy", given, each(protocol.Overlaps, func(o protocol.Overlap) string { return string(o) })...)
	}
	return protocol.Overlap(given)
}

type scheduleOutcome struct {
	ID      string `json:"schedule_id"`
	Outcome string `json:"outcome"`
}

func createSchedule(c *call, in *scheduleRequest) (scheduleOutcome, error) {
	request := protocol.PutScheduleRequest{
		ID: c.id("schedule_id", cmp.Or(in.ID, ulid.Make().String()), workflowID), Mode: protocol.OnlyCreate, Note: in.Note, Paused: in.Paused,
		Plan: protocol.Plan{Queue: protocol.DefaultQueue, Input: noArguments, Overlap: protocol.Skip},
	}
	err := in.apply(&c.problems, &request.Plan)
	if err == nil {
		_, err = c.namespace.PutSchedule(c.ctx, request)
	}
	c.status = http.StatusCreated
	return scheduleOutcome{request.ID, "created"}, reword(err, protocol.Exists, http.StatusConflict, "schedule_already_exists")
}

func updateSchedule(c *call, in *scheduleRequest) (scheduleOutcome, error) {
	for {
		s, err := c.namespace.DescribeSchedule(c.ctx, protocol.ScheduleRef{ID: c.r.PathValue("schedule")})
		if err == nil {
			err = in.apply(&c.problems, &s.Plan)
		}
		if err == nil {
			_, err = c.namespace.PutSchedule(c.ctx, protocol.PutScheduleRequest{ID: s.ID, Mode: protocol.OnlyUpdate, Plan: s.Plan, Revision: s.Revision, Note: in.Note})
		}
		if !errors.Is(err, protocol.Inapplicable) {
			return scheduleOutcome{s.ID, "updated"}, err
		}
	}
}

type scheduleNote struct {
	Note *string `json:"note"`
}

func controlSchedule(control protocol.ScheduleControl, outcome string) handler {
	return post(func(c *call, in *scheduleNote) (scheduleOutcome, error) {
		s, err := c.namespace.ControlSchedule(c.ctx, protocol.ControlScheduleRequest{ID: c.r.PathValue("schedule"), Control: control, Note: in.Note})
		return scheduleOutcome{s.ID, outcome}, err
	})
}

type fireRequest struct {
	Overlap   string `json:"overlap_policy"`
	RequestID string `json:"request_id"`
	Start     string `json:"start_time"`
	End       string `json:"end_time"`
}

type fireRow struct {
	At         optional `json:"fire_time"`
	Outcome    string   `json:"outcome"`
	WorkflowID optional `json:"workflow_id"`
	RunID      optional `json:"run_id"`
	Reason     optional `json:"reason"`
}

func fireOf(f protocol.Fire) fireRow {
	if f.Outcome != protocol.Triggered {
		f.WorkflowID = ""
	}
	return fireRow{wholeSecond(f.At), string(f.Outcome), optional(f.WorkflowID), optional(f.RunID.Text()), optional(f.Reason)}
}

type triggerReply struct {
	ID string `json:"schedule_id"`
	fireRow
	Buffered int `json:"buffer_depth"`
}

func triggerSchedule(c *call, in *fireRequest) (out triggerReply, _ error) {
	request := protocol.FireRequest{ID: c.r.PathValue("schedule"), Overlap: c.overlap(in.Overlap), RequestID: in.RequestID}
	if err := c.err(); err != nil {
		return out, err
	}
	reply, err := c.namespace.FireSchedule(c.ctx, request)
	if err != nil {
		return out, err
	}
	return triggerReply{request.ID, fireOf(reply.Fires[0]), reply.Buffered}, nil
}

type backfillReply struct {
	scheduleOutcome
	Attempted int       `json:"fires_attempted"`
	Results   []fireRow `json:"results"`
}

func (p *problems) moment(field, text string) history.Time {
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		p.add(field, "must be a time such as 2026-01-31T09:00:00Z, not %.40q", text)
	}
	return max(history.TimeOf(t), 1)
}

func backfillSchedule(c *call, in *fireRequest) (out backfillReply, _ error) {
	request := protocol.FireRequest{ID: c.r.PathValue("schedule"), Overlap: c.overlap(in.Overlap), From: c.moment("start_time", in.Start), To: c.moment("end_time", in.End)}
	if err := c.err(); err != nil {
		return out, err
	}
	reply, err := c.namespace.FireSchedule(c.ctx, request)
	return backfillReply{scheduleOutcome{request.ID, "backfill_started"}, len(reply.Fires), each(reply.Fires, func(f protocol.Fire) fireRow {
		row := fireOf(f)
		if f.Outcome == protocol.Triggered {
			row.Outcome = "started"
		}
		return row
	})}, reword(err, protocol.Invalid, http.StatusUnprocessableEntity, "invalid_time_range")
}
