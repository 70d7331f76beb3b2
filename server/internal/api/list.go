package api

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/visibility"
)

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
	Archived         bool     `json:"archived"`
}

func rowOf(run protocol.Summary) runRow {
	row := runRow{
		WorkflowID: run.WorkflowID, RunID: run.RunID.String(), WorkflowType: run.Workflow, TaskQueue: run.Queue,
		BusinessKey: optional(run.BusinessKey), Status: statusOf(run), StatusBucket: wireStatus(run.Status),
		StartedAt: timeOf(run.StartedAt), ClosedAt: timeOf(run.ClosedAt), SearchAttributes: plain(run.Attributes.Map()),
		Build: optional(run.Build), Reason: optional(run.Reason), Detail: optional(run.Detail), Archived: run.Archived,
	}
	if row.IsTerminal = run.Status != protocol.Running; row.IsTerminal {
		row.ClosedReason = optional(run.Status)
	}
	if slices.Contains(visibility.Buckets["failed"], run.Status) {
		row.StatusBucket = "failed"
	}
	return row
}

type workflowList struct {
	Workflows     []runRow `json:"workflows"`
	WorkflowCount int      `json:"workflow_count"`
	NextPageToken optional `json:"next_page_token"`
}

// listRequest reads what every list of runs takes.
func (c *call) listRequest() protocol.ListRequest {
	request := protocol.ListRequest{
		Queue: c.optionalName("task_queue", c.query("task_queue")), Before: c.runCursor(c.query("next_page_token")), Limit: int(c.number("page_size", 1, 200, 50)),
	}
	if status := c.query("status"); status != "" {
		request.Statuses = visibility.Buckets[c.oneOf("status", status, slices.Sorted(maps.Keys(visibility.Buckets))...)]
	}
	return request
}

func (p *problems) runCursor(token string) history.RunID {
	before, err := history.ParseRunID(token)
	if err != nil && token != "" {
		p.add("next_page_token", "is not one that this server gave")
	}
	return before
}

// blameQuery is for a call whose other fields have been checked.
func blameQuery(err error) error {
	if errors.Is(err, protocol.Invalid) {
		return problems{{field: "query", complaint: protocol.DetailOf(err)}}.refusal(protocol.DetailOf(err))
	}
	return err
}

func listWorkflows(c *call) (out workflowList, err error) {
	request := c.listRequest()
	request.Workflow, request.Build, request.Query = c.optionalName("workflow_type", c.query("workflow_type")), c.optionalName("build_id", c.query("build_id")), c.query("query")
	for reason := range strings.FieldsFuncSeq(c.query("open_reason"), func(r rune) bool { return r == ',' }) {
		known := each(protocol.Reasons, func(r protocol.Reason) string { return string(r) })
		request.Reasons = append(request.Reasons, protocol.Reason(c.oneOf("open_reason", reason, known...)))
	}
	if err := c.err(); err != nil {
		return out, err
	}
	page, err := c.namespace.List(c.ctx, request)
	return workflowList{each(page.Runs, rowOf), len(page.Runs), optional(page.Next.Text())}, blameQuery(err)
}
