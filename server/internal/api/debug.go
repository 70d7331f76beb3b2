package api

import (
	"cmp"
	"fmt"

	"github.com/perdure-dev/perdure/internal/protocol"
)

type debugReply struct {
	WorkflowID string `json:"workflow_id"`
	RunID      string `json:"run_id"`
	Namespace  string `json:"namespace"`
	Status     string `json:"diagnostic_status"`
	Execution  struct {
		numberedRun
		LastEvent lastEvent `json:"last_event"`
	} `json:"execution"`
	WorkflowTasks []debugTask     `json:"pending_workflow_tasks"`
	Activities    []debugActivity `json:"pending_activities"`
	Queue         queueReply      `json:"task_queue"`
	Failures      []debugFailure  `json:"recent_failures"`
	Findings      []finding       `json:"findings"`
}

type lastEvent struct {
	Sequence int64    `json:"sequence"`
	Type     string   `json:"event_type"`
	Time     optional `json:"timestamp"`
}

type debugTask struct {
	ID        string   `json:"task_id"`
	Status    string   `json:"status"`
	Owner     optional `json:"lease_owner"`
	ExpiresAt optional `json:"lease_expires_at"`
}

type debugActivity struct {
	ID       string     `json:"activity_execution_id"`
	Type     string     `json:"activity_type"`
	Status   string     `json:"status"`
	Attempts int        `json:"attempt_count"`
	RetryAt  optional   `json:"retry_available_at"`
	Attempt  *debugTask `json:"current_attempt"`
}

type debugFailure struct {
	Class   optional `json:"exception_class"`
	Message string   `json:"message"`
	At      optional `json:"created_at"`
}

type finding struct {
	Severity string `json:"severity"`
	Code     string `json:"code"`
	Message  string `json:"message"`
}

func debug(c *call) (out debugReply, err error) {
	d, err := c.describeRun()
	if err != nil {
		return out, err
	}
	c.block.RunID = d.RunID.String()
	out = debugReply{WorkflowID: d.WorkflowID, RunID: c.block.RunID, Namespace: c.namespaceName, Status: diagnose(d), Findings: findingsOf(d)}
	out.Execution.numberedRun = numberedRunOf(d)
	out.listWork(d)
	last, err := c.namespace.History(c.ctx, protocol.HistoryRequest{RunRef: d.RunRef, After: d.Events - 1, Limit: 1})
	if err != nil {
		return out, err
	}
	out.Execution.LastEvent = lastEvent{d.Events, last.Events[0].Body.Type().String(), timeOf(d.MovedAt)}
	out.Queue, err = c.showQueue(d.Queue)
	return out, err
}

func (out *debugReply) listWork(d protocol.Description) {
	tasks := map[int]*debugTask{}
	for _, t := range d.Tasks {
		tasks[t.Step] = &debugTask{d.RunID.StepID(t.Step), "ready", optional(t.Worker), timeOf(t.ExpiresAt)}
		if t.Worker != "" {
			tasks[t.Step].Status = "leased"
		}
	}
	out.WorkflowTasks, out.Activities, out.Failures = []debugTask{}, []debugActivity{}, []debugFailure{}
	if task := tasks[0]; task != nil {
		out.WorkflowTasks = []debugTask{*task}
	}
	for _, p := range d.Pending {
		if p.Kind != protocol.KindActivity && p.Kind != protocol.KindStep {
			continue
		}
		a := debugActivity{d.RunID.StepID(p.Step), p.Name, "running", p.Attempt, timeOf(p.Until), tasks[p.Step]}
		if p.Until != 0 || p.Kind == protocol.KindActivity && (a.Attempt == nil || a.Attempt.Owner == "") {
			a.Status = "pending"
		}
		if out.Activities = append(out.Activities, a); p.LastError != "" {
			out.Failures = append(out.Failures, debugFailure{Message: p.Name + ": " + p.LastError})
		}
	}
	if f := d.Outcome.Failure; f != nil {
		out.Failures = append(out.Failures, debugFailure{optional(cmp.Or(f.Class, f.Type)), f.Message, timeOf(d.ClosedAt)})
	}
}

func diagnose(d protocol.Description) string {
	switch {
	case d.Status != protocol.Running:
		return "terminal"
	case d.Reason.NeedsAttention():
		return "needs_attention"
	case d.Reason != protocol.Working && d.Reason != protocol.Retrying:
		return "waiting"
	case d.Leased():
		return "running"
	}
	return "pending_work"
}

func findingsOf(d protocol.Description) []finding {
	severity, message := "info", d.Why()
	switch {
	case d.Reason == "":
		return []finding{}
	case d.Reason.NeedsAttention():
		severity = "error"
	case d.Reason == protocol.Retrying || d.Reason == protocol.Paused:
		severity = "warning"
	}
	if p := d.Parked; p != nil && p.Recorded != "" {
		message += fmt.Sprintf("; recorded %s, attempted %s", p.Recorded, p.Attempted)
	}
	return []finding{{severity, string(d.Reason), message}}
}
