package api

import (
	"cmp"
	"encoding/json"
	"net/http"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/perdure-dev/perdure/internal/kernel"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// maxUpdateWait is the longest that a caller may ask to wait, in seconds.
const maxUpdateWait = 300

type updateRequest struct {
	Input      json.RawMessage `json:"input"`
	RequestID  string          `json:"request_id"`
	WaitFor    string          `json:"wait_for"`
	Wait       *int64          `json:"wait_timeout_seconds"`
	WaitPolicy unserved        `json:"wait_policy"`
}

type updateReply struct {
	commandReply
	shownResult
	UpdateID       string   `json:"update_id"`
	Status         string   `json:"update_status"`
	WaitFor        string   `json:"wait_for"`
	TimedOut       bool     `json:"wait_timed_out"`
	FailureMessage optional `json:"failure_message"`
}

// An updateWait is how long a caller waits, and for what.
type updateWait struct {
	stage   string
	seconds int64
}

func (c *call) updateStage(given string) string {
	return c.oneOf("wait_for", cmp.Or(given, "accepted"), "accepted", "completed")
}

func (a *API) update(c *call, in *updateRequest) (out updateReply, err error) {
	request := protocol.UpdateRequest{
		ID: c.name("request_id", cmp.Or(in.RequestID, ulid.Make().String())), Name: c.name("update_name", c.block.Name), Input: c.arguments("input", in.Input),
	}
	wait := updateWait{c.updateStage(in.WaitFor), c.between("wait_timeout_seconds", in.Wait, 1, maxUpdateWait, 10)}
	c.unserved("wait_policy", in.WaitPolicy)
	if request.RunRef, err = c.run(); err != nil {
		return out, err
	}
	status, err := c.namespace.Update(c.ctx, request)
	if err == nil {
		status, err = a.awaitUpdate(c, request.ID, status, wait)
	}
	if err == nil && status.Stage == protocol.UpdateRequested { // its caller will take it to have failed
		status, err = c.namespace.WithdrawUpdate(c.ctx, request.WorkflowID, request.ID)
	}
	if err != nil {
		return out, err
	}
	return c.showUpdate(request.ID, status, wait)
}

func (a *API) readUpdate(c *call) (out updateReply, err error) {
	id, wait := c.name("update_id", c.r.PathValue("update")), updateWait{c.updateStage(c.query("wait_for")), c.number("wait_timeout_seconds", 1, maxUpdateWait, 10)}
	ref, err := c.run()
	if err != nil {
		return out, err
	}
	status, err := c.namespace.AwaitUpdate(c.ctx, protocol.UpdateWait{WorkflowID: ref.WorkflowID, ID: id})
	if err == nil {
		status, err = a.awaitUpdate(c, id, status, wait)
	}
	if err != nil {
		return out, err
	}
	c.block.Name, c.block.NameField = status.Name, "update_name"
	return c.showUpdate(id, status, wait)
}

// awaitUpdate returns where the update stands once the wait is over.
func (a *API) awaitUpdate(c *call, id string, status protocol.UpdateStatus, wait updateWait) (protocol.UpdateStatus, error) {
	request := protocol.UpdateWait{WorkflowID: c.block.WorkflowID, ID: id, Until: protocol.UpdateAccepted}
	if wait.stage == "completed" {
		request.Until = protocol.UpdateClosed
	}
	if status.Stage >= request.Until {
		return status, nil
	}
	ctx, cancel := a.longPoll(c.ctx, time.Duration(wait.seconds)*time.Second)
	defer cancel()
	if status, err := c.namespace.AwaitUpdate(ctx, request); ctx.Err() == nil {
		return status, err
	}
	request.Until = protocol.UpdateRequested
	return c.namespace.AwaitUpdate(c.ctx, request)
}

func (c *call) showUpdate(id string, status protocol.UpdateStatus, wait updateWait) (updateReply, error) {
	out := updateReply{UpdateID: id, WaitFor: wait.stage, shownResult: c.showResult(status.Result)}
	c.block.UpdateID, c.block.RunID = id, status.RunID.String()
	reject := func(code int, reason, message string) error {
		c.block.Outcome = "rejected_" + reason
		out.commandReply = c.rejected(reason)
		return refuse(code, reason, "%s", message).with(out)
	}
	if status.Failure != nil {
		out.Status, out.FailureMessage = "rejected", optional(status.Failure.Message)
	}
	switch f := status.Failure; {
	case status.Stage == protocol.UpdateRequested:
		out.Status, out.TimedOut = "requested", true
		return out, reject(http.StatusGatewayTimeout, "update_validation_execution_timeout", "the update has not been validated yet, and may still be applied; ask again under its id")
	case status.Stage == protocol.UpdateAccepted:
		c.status, out.commandReply, out.Status, out.TimedOut = http.StatusAccepted, c.accepted(status.RunID, "update_accepted"), "accepted", wait.stage == "completed"
	case f == nil:
		out.commandReply, out.Status = c.accepted(status.RunID, "update_completed"), "completed"
	case !status.Rejected:
		out.commandReply, out.Status = c.accepted(status.RunID, "update_failed"), "failed"
		return out, refuse(http.StatusUnprocessableEntity, "update_failed", "%s", f.Message).with(out)
	case f.Type == protocol.UpdateWithdrawn:
		return out, reject(http.StatusConflict, "update_validator_worker_unavailable", f.Message)
	case f.Type == protocol.ValidatorBroken:
		return out, reject(http.StatusConflict, "update_validation_worker_failed", f.Message)
	default:
		return out, reject(http.StatusUnprocessableEntity, "update_validator_rejected", f.Message)
	}
	return out, nil
}

// A validationTask is a workflow task, under the names that the protocol gives it.
type validationTask struct {
	taskTerms
	replayTask
	Kind      string   `json:"task_kind"`
	ID        string   `json:"update_validation_task_id"`
	Attempt   int64    `json:"update_validation_attempt"`
	UpdateID  string   `json:"update_id"`
	Name      string   `json:"update_name"`
	Arguments envelope `json:"update_arguments"`
}

func (c *call) validationTask(task *protocol.Task, in *pollRequest) (reply, error) {
	events, err := c.span(task.Run(), 0, unpaged, task.Seen)
	if err != nil {
		return nil, err
	}
	call := task.Briefing.Update
	return replyFunc(func(o *objectWriter) {
		o.fields(validationTask{
			taskTerms: termsOf(task.Run(), in, task.ExpiresAt).replaying(events), replayTask: replayTask{task.Name, c.envelope(events.started().Input), "running"},
			Kind: "update_validation", ID: taskID(task.Lease), Attempt: task.Fence, UpdateID: call.ID, Name: call.Name, Arguments: c.envelope(call.Input),
		})
		events.writeList(o.key("history_events"), workerEvent)
	}), nil
}

type verdict struct {
	LeaseOwner string `json:"lease_owner"`
	Attempt    int64  `json:"update_validation_attempt"`
	reasonedFailure
}

func approveUpdate(c *call, in *verdict) (decided, error) {
	return decide(c, workflowFence{in.LeaseOwner, in.Attempt}, "approved", &kernel.Validation{})
}

func rejectUpdate(c *call, in *verdict) (decided, error) {
	given := in.Failure.orZero()
	f := given.read(&c.problems, "failure")
	if f.Message = cmp.Or(f.Message, "the validator gave no reason"); given.Reason == "update_validation_worker_failed" {
		f.Type = protocol.ValidatorBroken
	}
	return decide(c, workflowFence{in.LeaseOwner, in.Attempt}, "rejected", &kernel.Validation{Rejection: &f})
}
