package api

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"strings"

	"github.com/perdure-dev/perdure/internal/engine"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

type activityTask struct {
	leasedTask
	ActivityType   string `json:"activity_type"`
	ExecutionID    string `json:"activity_execution_id"`
	AttemptID      string `json:"activity_attempt_id"`
	AttemptNumber  int    `json:"attempt_number"`
	IdempotencyKey string `json:"idempotency_key"`

	Session *sessionOptions `json:"worker_session,omitempty"`
}

func (a *API) pollActivityTask(c *call, in *pollRequest) (reply, error) {
	return a.poll(c, in, protocol.ActivityTask, func(task *protocol.Task) (reply, error) {
		id := task.RunID.StepID(task.Step)
		return replyOf(activityTask{
			leasedTask: c.leasedTask(task, in, task.Input), ActivityType: task.Name, ExecutionID: id, IdempotencyKey: task.KeyRun().StepID(task.Step),
			AttemptID: task.RunID.AttemptID(task.Step, task.Attempt), AttemptNumber: task.Attempt, Session: optionsOf(task.Session, in.TaskQueue),
		}), nil
	})
}

// An activityFence is in every request about an activity task.
type activityFence struct {
	LeaseOwner string `json:"lease_owner"`
	AttemptID  string `json:"activity_attempt_id"`
}

// An activityTaskReply is in every reply about one.
type activityTaskReply struct {
	namedTask
	activityFence
	Reason optional `json:"reason"` // why the lease is lost, if it is
}

// act treats a lost lease as no refusal, because a PHP worker exits on one.
func (f activityFence) act(c *call, do func(engine.Hold) (engine.Standing, error)) (out activityTaskReply, standing engine.Standing, err error) {
	c.name("activity_attempt_id", f.AttemptID)
	hold, err := c.hold(f.LeaseOwner, protocol.ActivityTask)
	if err != nil {
		return out, standing, err
	}
	if !strings.HasPrefix(f.AttemptID, hold.RunID.StepID(hold.Step)+"-") {
		return out, standing, refuse(http.StatusConflict, "task_mismatch", "the attempt is of another task").with(c.namedTask())
	}
	out = activityTaskReply{namedTask: c.namedTask(), activityFence: f}
	switch standing, err = do(hold); {
	case errors.Is(err, protocol.NotFound):
		err = c.noSuchTask()
	case errors.Is(err, engine.ErrNotHolder):
		err = c.notLeaseOwner()
	case errors.Is(err, protocol.LeaseLost):
		out.Reason, err = whyLost(standing.Status), nil
	}
	return out, standing, err
}

func whyLost(run protocol.Status) optional {
	switch run {
	case protocol.Running:
		return "stale_attempt"
	case protocol.Cancelled, protocol.Terminated:
		return optional("run_" + run)
	}
	return "run_closed"
}

type activityRenewal struct {
	activityTaskReply
	CanContinue     bool     `json:"can_continue"`
	CancelRequested bool     `json:"cancel_requested"` // all that Python looks at
	Recorded        bool     `json:"heartbeat_recorded"`
	LeaseExpiresAt  optional `json:"lease_expires_at"`
}

type activityHeartbeat struct {
	activityFence
	progress
}

type progress struct {
	Message json.RawMessage `json:"message,omitempty"`
	Current json.RawMessage `json:"current,omitempty"`
	Total   json.RawMessage `json:"total,omitempty"`
	Unit    json.RawMessage `json:"unit,omitempty"`
	Details json.RawMessage `json:"details,omitempty"`
}

// read returns nil if the heartbeat says nothing.
func (given progress) read(p *problems) history.Payload {
	if isEmpty(given.Details) {
		given.Details = nil
	}
	text, _ := json.Marshal(given) // each part is known to be JSON
	if string(text) == "{}" {
		return nil
	}
	return p.value("details", text)
}

func (a *API) renewActivityTask(c *call, in *activityHeartbeat) (activityRenewal, error) {
	progress := in.read(&c.problems)
	task, standing, err := in.act(c, func(hold engine.Hold) (engine.Standing, error) {
		return c.namespace.Beat(c.ctx, hold, a.config.ActivityTaskTimeout, progress)
	})
	if task.Reason != "" || standing.Cancelling {
		return activityRenewal{activityTaskReply: task, CancelRequested: true}, err
	}
	return activityRenewal{activityTaskReply: task, CanContinue: true, Recorded: true, LeaseExpiresAt: timeOf(standing.ExpiresAt)}, err
}

type finished struct {
	activityTaskReply
	Outcome  string `json:"outcome"`
	Recorded bool   `json:"recorded"`
}

func finish(c *call, fence activityFence, outcome string, result protocol.Result) (finished, error) {
	task, _, err := fence.act(c, func(hold engine.Hold) (engine.Standing, error) { return c.namespace.Finish(c.ctx, hold, result) })
	if task.Reason != "" {
		outcome = "ignored"
	}
	return finished{task, outcome, task.Reason == ""}, err
}

type completeActivityRequest struct {
	activityFence
	Result json.RawMessage `json:"result"`
}

func completeActivityTask(c *call, in *completeActivityRequest) (finished, error) {
	return finish(c, in.activityFence, "completed", protocol.Result{Value: c.payload("result", in.Result, nullValue)})
}

type failActivityRequest struct {
	activityFence
	Failure object[failure] `json:"failure"`
}

func failActivityTask(c *call, in *failActivityRequest) (finished, error) {
	if in.Failure.fields == nil {
		c.add("failure", "is required")
	}
	return finish(c, in.activityFence, "failed", protocol.Result{Failure: new(in.Failure.orZero().read(&c.problems, "failure"))})
}

// A failure is an error as a worker reports it.
type failure struct {
	Message      string          `json:"message"`
	Type         string          `json:"type"`
	Class        string          `json:"class"`
	Code         json.RawMessage `json:"code"` // some PHP exceptions have text here
	Stack        string          `json:"stack_trace"`
	NonRetryable bool            `json:"non_retryable"`
	Retryable    *bool           `json:"retryable"`
	Details      json.RawMessage `json:"details"`
}

func (f failure) read(p *problems, field string) history.Failure {
	code, _ := strconv.ParseInt(string(f.Code), 10, 64)
	return history.Failure{
		Message: f.Message, Type: f.Type, Class: f.Class, Code: code, Stack: protocol.Clip(f.Stack),
		NonRetryable: f.NonRetryable || !*cmp.Or(f.Retryable, new(true)),
		Details:      p.payload(field+".details", f.Details, nil),
	}
}
