package api

import (
	"maps"
	"slices"
	"strings"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// statusFilters says which runs each value of a list's status matches.
var statusFilters = map[string][]protocol.Status{
	"running":    {protocol.Running},
	"completed":  {protocol.Completed, protocol.Continued},
	"failed":     {protocol.Failed, protocol.Cancelled, protocol.Terminated, protocol.TimedOut},
	"cancelled":  {protocol.Cancelled},
	"terminated": {protocol.Terminated},
}

func wireStatus(status protocol.Status) string { return string(status.OnWire()) }

func statusOf(run protocol.Summary) string {
	if run.Status == protocol.Running && !run.Begun {
		return "pending"
	}
	return wireStatus(run.Status)
}

type runRow struct {
	WorkflowID       string   `json:"workflow_id"`
	RunID            string   `json:"run_id"`
	WorkflowType     string   `json:"workflow_type"`
	TaskQueue        string   `json:"task_queue"`
	BusinessKey      optional `json:"business_key"`
	Status           string   `json:"status"`
	StatusBucket     string   `json:"status_bucket"`
	IsTerminal       bool     `json:"is_terminal"`
	ClosedReason     optional `json:"closed_reason"`
	StartedAt        optional `json:"started_at"`
	ClosedAt         optional `json:"closed_at"`
	SearchAttributes plain    `json:"search_attributes"`
	Build            optional `json:"compatibility"`
	Reason           optional `json:"open_reason"`
	Detail           optional `json:"open_detail"`
}

func rowOf(run protocol.Summary) runRow {
	row := runRow{
		WorkflowID: run.WorkflowID, RunID: run.RunID.String(), WorkflowType: run.Workflow, TaskQueue: run.Queue,
		BusinessKey: optional(run.BusinessKey), Status: statusOf(run), StatusBucket: wireStatus(run.Status),
		StartedAt: timeOf(run.StartedAt), ClosedAt: timeOf(run.ClosedAt), SearchAttributes: plain(run.Attributes.Map()),
		Build: optional(run.Build), Reason: optional(run.Reason), Detail: optional(run.Detail),
	}
	if row.IsTerminal = run.Status != protocol.Running; row.IsTerminal {
		row.ClosedReason = optional(run.Status)
	}
	if slices.Contains(statusFilters["failed"], run.Status) {
		row.StatusBucket = "failed"
	}
	return row
}

type workflowList struct {
	Workflows     []runRow `json:"workflows"`
	WorkflowCount int      `json:"workflow_count"`
	NextPageToken optional `json:"next_page_token"`
}

func listWorkflows(c *call) (out workflowList, err error) {
	request := protocol.ListRequest{
		Workflow: c.optionalName("workflow_type", c.query("workflow_type")),
		Queue:    c.optionalName("task_queue", c.query("task_queue")),
		Build:    c.optionalName("build_id", c.query("build_id")),
		Limit:    int(c.number("page_size", 1, 200, 50)),
	}
	if status := c.query("status"); status != "" {
		request.Statuses = statusFilters[c.oneOf("status", status, slices.Sorted(maps.Keys(statusFilters))...)]
	}
	for reason := range strings.FieldsFuncSeq(c.query("open_reason"), func(r rune) bool { return r == ',' }) {
		known := each(protocol.Reasons, func(r protocol.Reason) string { return string(r) })
		request.Reasons = append(request.Reasons, protocol.Reason(c.oneOf("open_reason", reason, known...)))
	}
	if token := c.query("next_page_token"); token != "" {
		if request.Before, err = history.ParseRunID(token); err != nil {
			c.add("next_page_token", "is not one that this server gave")
		}
	}
	c.unserved("query", unserved{c.query("query") != ""})
	if err := c.err(); err != nil {
		return out, err
	}
	page, err := c.namespace.List(c.ctx, request)
	out = workflowList{Workflows: each(page.Runs, rowOf), WorkflowCount: len(page.Runs)}
	if !page.Next.IsZero() {
		out.NextPageToken = optional(page.Next.String())
	}
	return out, err
}
