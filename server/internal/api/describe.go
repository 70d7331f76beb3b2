package api

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A numberedRun is a row of one workflow's runs.
type numberedRun struct {
	runRow
	RunNumber    int   `json:"run_number"`
	IsCurrentRun bool  `json:"is_current_run"`
	Memo         plain `json:"memo"`
}

func numberedRunOf(d protocol.Description) numberedRun {
	run := numberedRun{runRow: rowOf(d.Summary), RunNumber: d.Number, IsCurrentRun: d.Current, Memo: plain(d.Memo)}
	if run.Status == "running" && !d.Busy {
		run.Status = "waiting"
	}
	return run
}

type description struct {
	numberedRun
	Namespace      string   `json:"namespace"`
	RunCount       int      `json:"run_count"`
	LastProgressAt optional `json:"last_progress_at"`
	WaitKind       optional `json:"wait_kind"`
	WaitReason     optional `json:"wait_reason"`

	ExecutionTimeout  *int64   `json:"execution_timeout_seconds"`
	RunTimeout        *int64   `json:"run_timeout_seconds"`
	ExecutionDeadline optional `json:"execution_deadline_at"`
	RunDeadline       optional `json:"run_deadline_at"`

	PayloadCodec   string        `json:"payload_codec"`
	Input          plain         `json:"input"`
	InputEnvelope  envelope      `json:"input_envelope"`
	Output         plain         `json:"output"`
	OutputEnvelope envelope      `json:"output_envelope"`
	Previews       previews      `json:"payload_previews"`
	Error          string        `json:"error,omitempty"`
	Failure        *shownFailure `json:"failure,omitempty"`

	Labels    plain    `json:"visibility_labels"`
	StartedBy optional `json:"started_by"`
	placement
	Children      []childRow        `json:"children"`
	Updates       []updateRow       `json:"updates"`
	Interventions []interventionRow `json:"interventions"`
	historyBudget

	Actions struct {
		Signal    bool `json:"can_signal"`
		Query     bool `json:"can_query"`
		Update    bool `json:"can_update"`
		Cancel    bool `json:"can_cancel"`
		Terminate bool `json:"can_terminate"`
		Repair    bool `json:"can_repair"`
		Archive   bool `json:"can_archive"`
	} `json:"actions"`
}

// previews tell a value that is left out from one that is null.
type previews struct {
	InputOmitted  bool  `json:"input_omitted"`
	OutputOmitted bool  `json:"output_omitted"`
	Limit         int64 `json:"max_encoded_bytes"`
}

// An updateRow is one that has no outcome yet.
type updateRow struct {
	ID     string `json:"update_id"`
	Name   string `json:"update_name"`
	Status string `json:"status"`
}

type interventionRow struct {
	At     optional `json:"at"`
	What   string   `json:"action"`
	By     optional `json:"requested_by"`
	Reason optional `json:"reason"`
}

type childRow struct {
	Sequence     int      `json:"sequence"`
	WorkflowID   string   `json:"workflow_id"`
	RunID        optional `json:"run_id"`
	WorkflowType string   `json:"workflow_type"`
	Status       optional `json:"status"`
}

type shownFailure struct {
	Message        string   `json:"message"`
	ExceptionType  optional `json:"exception_type"`
	ExceptionClass optional `json:"exception_class"`
	NonRetryable   bool     `json:"non_retryable"`
}

func showFailure(f *history.Failure) *shownFailure {
	if f == nil {
		return nil
	}
	return &shownFailure{f.Message, optional(f.Type), optional(cmp.Or(f.Class, f.Type)), f.NonRetryable}
}

func (c *call) describeRun() (protocol.Description, error) {
	ref, err := c.run()
	if err != nil {
		return protocol.Description{}, err
	}
	return c.namespace.Describe(c.ctx, ref)
}

func describe(c *call) (out description, err error) {
	d, err := c.describeRun()
	if err != nil {
		return out, err
	}
	c.block.RunID = d.RunID.String()
	out = description{
		numberedRun: numberedRunOf(d), Namespace: c.namespaceName, RunCount: d.Number, LastProgressAt: timeOf(d.MovedAt),
		ExecutionTimeout: timeout(d.Terms.ExecutionTimeout), ExecutionDeadline: timeOf(d.Deadlines.Execution),
		RunTimeout: timeout(d.Terms.RunTimeout), RunDeadline: timeOf(d.Deadlines.Run),
		PayloadCodec: history.Codec, Previews: previews{Limit: c.previewUpTo},
	}
	out.Input, out.InputEnvelope, out.Previews.InputOmitted = c.preview(d.Input)
	out.Output, out.OutputEnvelope, out.Previews.OutputOmitted = c.preview(d.Outcome.Result)
	if !d.Current {
		last, err := c.namespace.List(c.ctx, protocol.ListRequest{WorkflowID: d.WorkflowID, Limit: 1})
		if err != nil {
			return out, err
		}
		for _, run := range last.Runs { // retention may have just taken them all
			out.RunCount = run.Number
		}
	}
	out.Children = each(d.Children, func(child protocol.Child) childRow {
		return childRow{child.Step, child.WorkflowID, optional(child.RunID.Text()), child.Workflow, optional(wireStatus(child.Status))}
	})
	out.Updates = each(d.Updates, func(u protocol.OpenUpdate) updateRow { return updateRow{u.ID, u.Name, u.Stage.String()} })
	out.Labels, out.historyBudget = plain(d.Labels), budgetOf(d.Budget)
	out.WaitKind, out.WaitReason = waitOf(d)
	out.StartedBy, out.placement = optional(d.StartedBy), placementOf(d.Terms.Placement)
	out.Detail, out.Interventions = optional(d.Why()), each(d.Interventions, func(i protocol.Intervention) interventionRow {
		return interventionRow{timeOf(i.At), i.What, optional(i.By), optional(i.Reason)}
	})
	if out.Failure = showFailure(d.Outcome.Failure); out.Failure != nil {
		out.Error = out.Failure.Message
	}
	open := d.Status == protocol.Running
	out.Actions.Signal, out.Actions.Update, out.Actions.Cancel, out.Actions.Terminate = open, open, open, open
	out.Actions.Archive = !open && d.Current && !d.Archived
	out.Actions.Repair, out.Actions.Query = open, open || out.StatusBucket == "completed"
	return out, nil
}

func timeout(limit time.Duration) *int64 {
	if limit == 0 {
		return nil
	}
	return new(seconds(limit))
}

func waitOf(d protocol.Description) (kind, reason optional) {
	switch {
	case d.Parked != nil:
		return "workflow_task", optional("Parked: " + d.Parked.Reason)
	case len(d.Pending) == 0:
		return "", ""
	}
	step := d.Pending[0]
	text := fmt.Sprintf("Waiting for %s %s", step.Kind, step.Name)
	if step.Name == "" {
		text = fmt.Sprintf("Waiting for a %s", step.Kind)
	}
	if step.Until != 0 {
		text += " until " + step.Until.String()
	}
	return optional(step.Kind), optional(text)
}

type runList struct {
	WorkflowID string        `json:"workflow_id"`
	RunCount   int           `json:"run_count"`
	Runs       []numberedRun `json:"runs"`
}

// listRuns gives the latest runs, oldest first. Only the last shows its memo.
func listRuns(c *call) (out runList, err error) {
	d, err := c.describeRun()
	if err != nil {
		return out, err
	}
	page, err := c.namespace.List(c.ctx, protocol.ListRequest{WorkflowID: d.WorkflowID, Limit: protocol.MaxListSize})
	out = runList{WorkflowID: d.WorkflowID, RunCount: d.Number}
	for _, run := range slices.Backward(page.Runs) {
		if run.Number < d.Number {
			out.Runs = append(out.Runs, numberedRunOf(protocol.Description{Summary: run}))
		}
	}
	out.Runs = append(out.Runs, numberedRunOf(d))
	return out, err
}
