package api

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/http"
	"slices"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/schedule"
)

// A scheduleRow says several things twice, as the SDKs and dw each have their own names.
type scheduleRow struct {
	ID        string `json:"schedule_id"`
	Namespace string `json:"namespace"`
	scheduleState
	Spec   schedule.Spec `json:"spec"`
	Action struct {
		Workflow         string   `json:"workflow_type"`
		Queue            string   `json:"task_queue"`
		Input            envelope `json:"input,omitempty"`
		ExecutionTimeout *int64   `json:"execution_timeout_seconds,omitempty"`
		RunTimeout       *int64   `json:"run_timeout_seconds,omitempty"`
	} `json:"action"`
	Workflow   string           `json:"workflow_type"`
	Overlap    protocol.Overlap `json:"overlap_policy"`
	Memo       plain            `json:"memo"`
	Attributes plain            `json:"search_attributes"`
	Jitter     int64            `json:"jitter_seconds"`
	CatchUp    *int64           `json:"catch_up_seconds"`
	MaxRuns    *int64           `json:"max_runs"`
	Remaining  *int64           `json:"remaining_actions"`
	Fired      int64            `json:"fires_count"`
	Failed     int64            `json:"failures_count"`
	NextAt     optional         `json:"next_fire_at"`
	LastAt     optional         `json:"last_fired_at"`
	PausedAt   optional         `json:"paused_at"`
	Latest     optional         `json:"latest_workflow_instance_id"`
	CreatedAt  optional         `json:"created_at"`
	UpdatedAt  optional         `json:"updated_at"`
	scheduleTimes
	State scheduleState `json:"state"`
	Info  struct {
		scheduleTimes
		Upcoming []optional `json:"upcoming_fires"`
		Recent   []fireRow  `json:"recent_actions"`
		Buffered []optional `json:"buffered_actions"`
		Skipped  int64      `json:"skipped_trigger_count"`
		LastSkip optional   `json:"last_skip_reason"`
	} `json:"info"`
}

type scheduleState struct {
	Status string   `json:"status"`
	Paused bool     `json:"paused"`
	Note   optional `json:"note"`
}

type scheduleTimes struct {
	Next optional `json:"next_fire"`
	Last optional `json:"last_fire"`
}

func (c *call) showSchedule(s protocol.Schedule) scheduleRow {
	p, latest := s.Plan, s.Latest()
	state, times := scheduleState{s.Status(), s.PausedAt != 0, optional(s.Note)}, scheduleTimes{wholeSecond(s.Next), wholeSecond(latest.FiredAt)}
	row := scheduleRow{
		ID: s.ID, Namespace: c.namespaceName, scheduleState: state, State: state, scheduleTimes: times, Spec: schedule.PublicSpec(p.Spec),
		Workflow: p.Workflow, Overlap: p.Overlap, Memo: plain(p.Tags.Memo), Attributes: plain(p.Tags.Attributes.Map()), Jitter: seconds(p.Jitter), CatchUp: timeout(p.CatchUp),
		Fired: s.Fired, Failed: s.Failed, NextAt: times.Next, LastAt: times.Last, PausedAt: wholeSecond(s.PausedAt), Latest: optional(latest.WorkflowID),
		CreatedAt: wholeSecond(s.CreatedAt), UpdatedAt: wholeSecond(s.UpdatedAt),
	}
	row.Action.Workflow, row.Action.Queue, row.Action.Input = p.Workflow, p.Queue, envelope(p.Input)
	row.Action.ExecutionTimeout, row.Action.RunTimeout = timeout(p.Terms.ExecutionTimeout), timeout(p.Terms.RunTimeout)
	if p.MaxRuns != 0 {
		row.MaxRuns, row.Remaining = &p.MaxRuns, new(p.MaxRuns-s.Fired)
	}
	row.Info.scheduleTimes, row.Info.Skipped, row.Info.LastSkip = times, s.Skipped, optional(s.LastSkip)
	row.Info.Upcoming, row.Info.Recent = each(s.Upcoming, wholeSecond), each(s.Recent, fireOf)
	row.Info.Buffered = each(s.Buffered, func(d protocol.Due) optional { return wholeSecond(d.At) })
	return row
}

func describeSchedule(c *call) (scheduleRow, error) {
	s, err := c.namespace.DescribeSchedule(c.ctx, protocol.ScheduleRef{ID: c.r.PathValue("schedule")})
	return c.showSchedule(s), err
}

type scheduleList struct {
	Schedules []scheduleRow `json:"schedules"`
	Count     int           `json:"schedule_count"`
	Token     optional      `json:"next_page_token"`
}

// A scheduleToken says which list it is a place in, since the contract refuses its use in another.
type scheduleToken struct {
	Namespace string
	Filter    int64
	After     protocol.ScheduleCursor
}

func refuseList(status int, reason, field, message string) error {
	return refuse(status, reason, "%s", message).with(struct {
		Field  string              `json:"field"`
		Errors map[string][]string `json:"errors"`
		Cursor optional            `json:"last_safe_cursor"`
	}{field, map[string][]string{field: {message}}, ""})
}

func (t *scheduleToken) resume(text string) error {
	var given scheduleToken
	data, err := base64.RawURLEncoding.DecodeString(text)
	switch {
	case text == "":
	case err != nil || json.Unmarshal(data, &given) != nil || protocol.CheckName("", given.After.ID) != nil:
		return refuseList(http.StatusBadRequest, "malformed_schedule_page_token", "next_page_token", "the page token is not one that this server gave")
	case given.Namespace != t.Namespace:
		return refuseList(http.StatusForbidden, "schedule_page_token_namespace_mismatch", "next_page_token", "the page token is for another namespace")
	case given.Filter != t.Filter:
		return refuseList(http.StatusConflict, "schedule_page_token_filter_mismatch", "next_page_token", "the page token is for other filters")
	}
	t.After = given.After
	return nil
}

func listSchedules(c *call) (out scheduleList, _ error) {
	for _, name := range slices.Sorted(maps.Keys(c.r.URL.Query())) {
		if !slices.Contains([]string{"namespace", "status", "workflow_type", "query", "page_size", "next_page_token"}, name) {
			return out, refuseList(http.StatusUnprocessableEntity, "unsupported_schedule_list_filter", name, fmt.Sprintf("schedules cannot be filtered by %.40q", name))
		}
	}
	request := protocol.ListSchedulesRequest{
		Status: c.query("status"), Workflow: c.optionalName("workflow_type", c.query("workflow_type")), Query: c.query("query"), Limit: int(c.number("page_size", 1, 200, 50)),
	}
	c.oneOf("status", cmp.Or(request.Status, "active"), "active", "paused")
	token := scheduleToken{Namespace: c.namespaceName, Filter: history.Digest(fmt.Sprintf("%q %q %q", request.Status, request.Workflow, request.Query), noArguments)}
	if err := cmp.Or(c.err(), token.resume(c.query("next_page_token"))); err != nil {
		return out, err
	}
	request.After = token.After
	page, err := c.namespace.ListSchedules(c.ctx, request)
	if errors.Is(err, protocol.Invalid) {
		reason := "invalid_schedule_visibility_query"
		if errors.Is(err, schedule.ErrPredicate) {
			reason = "unsupported_schedule_visibility_predicate"
		} else if errors.Is(err, schedule.ErrField) {
			reason = "unsupported_schedule_visibility_field"
		}
		return out, refuseList(http.StatusUnprocessableEntity, reason, "query", protocol.DetailOf(err))
	}
	out = scheduleList{Schedules: each(page.Schedules, c.showSchedule), Count: len(page.Schedules)}
	if token.After = page.Next; page.Next.ID != "" {
		data, _ := json.Marshal(token) // strings and integers always marshal
		out.Token = optional(base64.RawURLEncoding.EncodeToString(data))
	}
	return out, err
}

type scheduleEvents struct {
	ID        string          `json:"schedule_id"`
	Namespace string          `json:"namespace"`
	Events    []scheduleEvent `json:"events"`
	More      bool            `json:"has_more"`
	Cursor    *int64          `json:"next_cursor"`
}

type scheduleEvent struct {
	ID         string          `json:"id"`
	Sequence   int64           `json:"sequence"`
	Type       string          `json:"event_type"`
	Payload    json.RawMessage `json:"payload"`
	WorkflowID optional        `json:"workflow_instance_id"`
	RunID      optional        `json:"workflow_run_id"`
	At         optional        `json:"recorded_at"`
}

func scheduleHistory(c *call) (out scheduleEvents, _ error) {
	request := protocol.ScheduleHistoryRequest{
		ID: c.r.PathValue("schedule"), After: c.number("after_sequence", 0, math.MaxInt64-1, 0), Limit: int(c.number("limit", 1, 500, 100)),
	}
	if err := c.err(); err != nil {
		return out, err
	}
	page, err := c.namespace.ScheduleHistory(c.ctx, request)
	out = scheduleEvents{ID: request.ID, Namespace: c.namespaceName, Events: each(page.Events, func(e history.Event) scheduleEvent {
		event := scheduleEvent{ID: fmt.Sprint(request.ID, "-e", e.Seq), Sequence: e.Seq, Type: e.Body.Type().String(), Payload: e.PublicPayload(history.Run{}), At: timeOf(e.Time)}
		if fired, ok := e.Body.(*history.ScheduleTriggered); ok {
			event.WorkflowID, event.RunID = optional(fired.WorkflowID), optional(fired.RunID.String())
		}
		return event
	})}
	if n := len(page.Events); n > 0 && page.Events[n-1].Seq < page.Last {
		out.More, out.Cursor = true, &page.Events[n-1].Seq
	}
	return out, err
}
