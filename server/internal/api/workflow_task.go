package api

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/perdure-dev/perdure/internal/engine"
	"github.com/perdure-dev/perdure/internal/kernel"
	"github.com/perdure-dev/perdure/internal/protocol"
)

type workflowPollRequest struct {
	pollRequest
	historyOptions
}

type workflowTask struct {
	leasedTask
	Kind         string      `json:"task_kind"`
	WorkflowType string      `json:"workflow_type"`
	Attempt      int64       `json:"workflow_task_attempt"`
	RunStatus    string      `json:"run_status"`
	Clock        replayClock `json:"replay_clock"`
	historyBudget
	stickyTerms
	Cancellation *observation `json:"cancellation_request,omitempty"`

	UpdateID        optional `json:"workflow_update_id"`
	SignalName      optional `json:"signal_name"`
	SignalArguments envelope `json:"signal_arguments"`
}

// replayClock is where newer SDKs start a workflow's clock.
type replayClock struct {
	Schema    string   `json:"schema"`
	RunID     string   `json:"workflow_run_id"`
	StartedAt optional `json:"started_at"`
	Source    string   `json:"source"`
}

// pollWorkflowTask pages the history only if asked, because an older Python
// worker that fails to fetch a page replays what it has.
func (a *API) pollWorkflowTask(c *call, in *workflowPollRequest) (reply, error) {
	size := in.size(&c.problems, unpaged)
	return a.poll(c, &in.pollRequest, protocol.WorkflowTask, func(task *protocol.Task) (reply, error) {
		if task.Briefing.Validate {
			return c.validationTask(task, &in.pollRequest)
		}
		events, err := c.span(task.Run(), 0, size, task.Seen)
		if err != nil {
			return nil, err
		}
		shown := workflowTask{
			leasedTask: c.leasedTask(task, &in.pollRequest, events.started().Input), historyBudget: budgetOf(task.Briefing.Budget),
			Kind: "workflow", WorkflowType: task.Name, Attempt: task.Fence, RunStatus: "running",
			Clock: replayClock{"durable-workflow.worker-replay-clock/v1", task.RunID.String(), timeOf(events.first[0].Time), "run_started_at"},
		}
		shown.taskTerms, shown.Cancellation = shown.replaying(events), observe(task.Briefing.Cancellation)
		if shown.stickyTerms = a.sticky.spend(c, task, len(events.started().Lineage) > 0); shown.After > 0 {
			if events, err = c.span(task.Run(), shown.After, size, task.Seen); err != nil {
				return nil, err
			}
		}
		shown.Clock.RunID = shown.RunID
		if update := task.Briefing.Update; update != nil {
			shown.UpdateID = optional(update.ID)
		}
		if signal := task.Briefing.Signal; signal != nil {
			shown.SignalName, shown.SignalArguments = optional(signal.Name), c.envelope(signal.Input)
		}
		return replyFunc(func(o *objectWriter) {
			o.fields(shown)
			taskHistory{events, task.Seen, in.Encoding}.writeTo(o)
		}), nil
	})
}

// A workflowFence is in every request about a workflow task.
type workflowFence struct {
	LeaseOwner string `json:"lease_owner"`
	Attempt    int64  `json:"workflow_task_attempt"`
}

func (f workflowFence) hold(c *call) (engine.Hold, error) {
	if f.Attempt < 1 {
		c.add("workflow_task_attempt", "is required")
	}
	hold, err := c.hold(f.LeaseOwner, protocol.WorkflowTask)
	if err == nil && hold.Fence != f.Attempt {
		err = refuse(http.StatusConflict, "workflow_task_attempt_mismatch", "the task's attempt is %d", hold.Fence).with(c.namedTask())
	}
	return hold, err
}

// A workflowTaskReply is in every reply about one.
type workflowTaskReply struct {
	namedTask
	workflowFence
	RunID     string `json:"run_id"`
	RunStatus string `json:"run_status"`
}

func (c *call) workflowTaskReply(hold engine.Hold, standing engine.Standing) workflowTaskReply {
	return workflowTaskReply{c.namedTask(), workflowFence{hold.Worker, hold.Fence}, hold.RunID.String(), wireStatus(standing.Status)}
}

// workflowTaskRefusal words a lost lease so that the worker survives it. Each
// SDK exits on all but a few exact shapes.
func (c *call) workflowTaskRefusal(hold engine.Hold, standing engine.Standing, err error) error {
	switch {
	case errors.Is(err, protocol.NotFound):
		return c.noSuchTask()
	case errors.Is(err, engine.ErrNotHolder):
		return c.notLeaseOwner()
	case errors.Is(err, protocol.OverLimit):
		return refuse(http.StatusUnprocessableEntity, "structural_limit_exceeded", "%v", err)
	case errors.Is(err, kernel.ErrBadGroup), errors.Is(err, kernel.ErrBadUpdate):
		return refuse(http.StatusConflict, "invalid_commands", "%v", err).with(c.namedTask())
	case !errors.Is(err, protocol.LeaseLost):
		return err
	}
	refused := refuse(http.StatusConflict, "run_closed", "the run's status is %s", standing.Status)
	switch standing.Status {
	case protocol.Running:
		refused = refuse(http.StatusConflict, "task_not_leased", "the task is finished, or its lease ran out")
	case protocol.TimedOut:
		if w, _ := c.namespace.Worker(c.ctx, hold.Worker); w != nil && w.Runtime == "rust" {
			refused.reason = "run_timed_out"
		}
	}
	return refused.with(struct {
		workflowTaskReply
		TaskStatus      string `json:"task_status"`
		CanContinue     bool   `json:"can_continue"`
		Recorded        bool   `json:"recorded"`
		CancelRequested bool   `json:"cancel_requested"`
	}{workflowTaskReply: c.workflowTaskReply(hold, standing), TaskStatus: "cancelled", CancelRequested: standing.Status == protocol.Cancelled})
}

type workflowRenewal struct {
	workflowTaskReply
	Renewed        bool     `json:"renewed"`
	LeaseExpiresAt optional `json:"lease_expires_at"`
	TaskStatus     string   `json:"task_status"`
	Reason         optional `json:"reason"`

	Cancellation *observation `json:"cancellation_request,omitempty"`
}

func (a *API) renewWorkflowTask(c *call, in *workflowFence) (out workflowRenewal, err error) {
	hold, err := in.hold(c)
	if err != nil {
		return out, err
	}
	standing, err := c.namespace.Act(c.ctx, hold, kernel.Reveal{Renew: a.renewal(hold)})
	out = workflowRenewal{workflowTaskReply: c.workflowTaskReply(hold, standing), Renewed: true, LeaseExpiresAt: timeOf(standing.ExpiresAt), TaskStatus: "leased"}
	out.Cancellation = observe(standing.Cancellation)
	return out, c.workflowTaskRefusal(hold, standing, err)
}

type decided struct {
	workflowTaskReply
	Outcome  string   `json:"outcome"`
	Recorded bool     `json:"recorded"`
	Reason   optional `json:"reason"`
}

func decide(c *call, fence workflowFence, outcome string, commands ...protocol.Command) (out decided, err error) {
	hold, err := fence.hold(c)
	if err != nil {
		return out, err
	}
	standing, err := c.namespace.Decide(c.ctx, hold, commands)
	out = decided{workflowTaskReply: c.workflowTaskReply(hold, standing), Outcome: outcome, Recorded: true}
	return out, c.workflowTaskRefusal(hold, standing, err)
}

type completeWorkflowTaskRequest struct {
	workflowFence
	streamReport
	Commands list[decision]      `json:"commands"`
	Sticky   object[stickyCache] `json:"sticky_cache"`
}

func (a *API) completeWorkflowTask(c *call, in *completeWorkflowTaskRequest) (decided, error) {
	if n := len(in.Commands); n > a.config.MaxCommands {
		return decided{}, refuse(http.StatusUnprocessableEntity, "structural_limit_exceeded",
			"the task has %d commands, over the limit of %d", n, a.config.MaxCommands)
	}
	if len(in.Commands)+len(in.Cursors)+len(in.Waits) == 0 {
		c.add("commands", "must hold at least one")
	}
	commands, outputs := in.around(&c.problems, c.commands(in.Commands)), c.outputs(in.Commands)
	if err := cmp.Or(c.err(), c.inlineMemos(commands)); err != nil {
		return decided{}, err
	} else if err := c.emitFor(in.workflowFence, outputs); err != nil {
		return decided{}, err
	}
	if hold, err := in.hold(c); err == nil { // first, as the next task may be leased in the same commit
		a.sticky.note(c.namespaceName, hold, in.Sticky.fields)
	}
	return decide(c, in.workflowFence, "completed", commands...)
}

// inlineMemos is for an SDK that has uploaded a memo's entries, which history always holds itself.
func (c *call) inlineMemos(commands []protocol.Command) (err error) {
	for _, command := range commands {
		memo, ok := command.(*protocol.UpsertMemo)
		if !ok || err != nil {
			continue
		}
		if r, stored := memo.Entries.Reference(); stored && r.Size > 2*protocol.MaxMemoSize {
			err = protocol.Invalid.Errorf("the memo is over the limit of %d bytes", protocol.MaxMemoSize)
		} else if stored {
			memo.Entries, err = c.namespace.Fetch(c.ctx, r)
		}
	}
	return err
}

type failWorkflowTaskRequest struct {
	workflowFence
	Failure object[struct {
		Message string `json:"message"`
		Type    string `json:"type"`
		Stack   string `json:"stack_trace"`
	}] `json:"failure"`
}

// failWorkflowTask parks the run, as a fault in Go workflow code does.
func failWorkflowTask(c *call, in *failWorkflowTaskRequest) (decided, error) {
	failure := in.Failure.orZero()
	if failure.Type == "WorkflowTaskWaitingForHistory" { // how a worker says that it has no new commands
		return decide(c, in.workflowFence, "waiting_for_history")
	}
	if failure.Message == "" {
		c.add("failure.message", "is required")
	}
	reason := strings.TrimPrefix(fmt.Sprintf("%s: %s", failure.Type, failure.Message), ": ")
	return decide(c, in.workflowFence, "failed", &protocol.Park{Fault: protocol.Fault{Reason: protocol.Clip(reason), Stack: protocol.Clip(failure.Stack)}})
}
