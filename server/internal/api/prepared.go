package api

import (
	"cmp"
	"math"
	"net/http"

	"github.com/perdure-dev/perdure/internal/engine"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/kernel"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A preparedReply is in every reply about a prepared local activity.
type preparedReply struct {
	workflowFence
	TaskID    string   `json:"workflow_task_id"`
	RunID     string   `json:"workflow_run_id"`
	Duplicate bool     `json:"duplicate"`
	Reason    optional `json:"reason"`
	Now       optional `json:"server_time"`
	Token     string   `json:"history_refresh_page_token"`
}

// prepared applies an input to the workflow task.
func (c *call) prepared(hold engine.Hold, in kernel.Input, values ...*history.Payload) (preparedReply, engine.Standing, error) {
	standing, err := c.namespace.Act(c.ctx, hold, in, values...)
	err = reword(err, kernel.ErrCancelRequested, http.StatusConflict, "cancellation_requested")
	err = reword(err, kernel.ErrOutOfStep, http.StatusConflict, "local_activity_command_prefix_not_recorded")
	return preparedReply{
		workflowFence: workflowFence{hold.Worker, hold.Fence}, TaskID: c.r.PathValue("task"), RunID: standing.KnownAs.String(),
		Duplicate: len(standing.Recorded) == 0, Now: timeOf(standing.Now), Token: wholeHistory,
	}, standing, c.workflowTaskRefusal(hold, standing, err)
}

func (a *API) renewal(hold engine.Hold) kernel.Renew {
	return kernel.Renew{Lease: hold.Lease, Term: a.config.WorkflowTaskTimeout}
}

type checkpointRequest struct {
	workflowFence
	ID       string         `json:"checkpoint_id"`
	First    *int64         `json:"start_sequence"`
	Commands list[decision] `json:"commands"`
}

type checkpointReply struct {
	preparedReply
	namedTask
	Checkpointed bool   `json:"checkpointed"`
	ID           string `json:"checkpoint_id"`
	First        int    `json:"start_sequence"`
	Next         int    `json:"next_sequence"`
}

func (a *API) checkpoint(c *call, in *checkpointRequest) (out checkpointReply, _ error) {
	if len(in.Commands) > a.config.MaxCommands {
		c.add("commands", "must be at most %d", a.config.MaxCommands)
		in.Commands = nil
	}
	first, commands, outputs := c.required("start_sequence", in.First, 1, math.MaxInt32), c.commands(in.Commands), c.outputs(in.Commands)
	hold, err := in.hold(c)
	if err != nil {
		return out, err
	} else if err := cmp.Or(c.inlineMemos(commands), c.emitFor(in.workflowFence, outputs)); err != nil {
		return out, err
	}
	reply, _, err := c.prepared(hold, kernel.Interim{Lease: hold.Lease, First: first, Commands: commands}, protocol.ValuesOf(commands)...)
	return checkpointReply{reply, c.namedTask(), true, in.ID, first, first + len(commands)}, err
}

// localAttempt names one, and says how long it may run.
type localAttempt struct {
	ExecutionID     string   `json:"activity_execution_id"`
	AttemptID       string   `json:"activity_attempt_id"`
	Number          int      `json:"attempt_number"`
	WorkerAttempt   string   `json:"worker_attempt_id,omitempty"`
	LeaseEnds       optional `json:"lease_expires_at"`
	StartToClose    optional `json:"start_to_close_deadline_at"`
	ScheduleToClose optional `json:"schedule_to_close_deadline_at"`
	Heartbeat       optional `json:"heartbeat_deadline_at"`
	Cleanup         *cleanup `json:"cancellation_cleanup"`
}

type cleanup struct {
	Request  string   `json:"request_id"`
	Root     string   `json:"root_request_id"`
	Delivery string   `json:"delivery_history_event_id"`
	Deadline optional `json:"cleanup_deadline_at"`
}

func showAttempt(run history.RunID, step, number int, s engine.Standing) localAttempt {
	out := localAttempt{ExecutionID: run.StepID(step), AttemptID: run.AttemptID(step, number), Number: number, WorkerAttempt: s.Nonce, LeaseEnds: timeOf(s.ExpiresAt)}
	if l := s.Attempt; l != nil {
		out.StartToClose, out.ScheduleToClose, out.Heartbeat = timeOf(l.StartToClose), timeOf(l.ScheduleToClose), timeOf(l.Heartbeat)
		if n := s.Cancellation; l.CleansUp {
			out.Cleanup = &cleanup{n.ID, n.ID, run.EventID(n.Delivered), timeOf(n.Deadline)}
		}
	}
	return out
}

type prepareRequest struct {
	workflowFence
	Step          *int64           `json:"sequence"`
	WorkerAttempt string           `json:"worker_attempt_id"`
	Descriptor    object[decision] `json:"descriptor"`
}

type prepareReply struct {
	preparedReply
	localAttempt
	Prepared bool `json:"prepared"`
}

func (a *API) prepare(c *call, in *prepareRequest) (out prepareReply, _ error) {
	descriptor := in.Descriptor.orZero()
	activity := descriptor.activity(&c.problems)
	c.unserved("descriptor.cancellation_policy", unserved{activity.OnCancel != ""})
	c.unserved("descriptor.parallel_group_id", unserved{activity.Groups != nil})
	activity.Step, activity.Queue = c.required("sequence", in.Step, 1, math.MaxInt32), ""
	nonce := c.name("worker_attempt_id", in.WorkerAttempt)
	hold, err := in.hold(c)
	if err != nil {
		return out, err
	}
	input := &kernel.Prepare{Renew: a.renewal(hold), ActivityScheduled: activity, Nonce: nonce}
	reply, standing, err := c.prepared(hold, input, &input.Input)
	if err != nil || standing.Attempt == nil {
		return out, cmp.Or(err, error(refuse(http.StatusConflict, "local_activity_deadline_expired", "the activity has timed out")))
	}
	return prepareReply{reply, showAttempt(hold.RunID, activity.Step, standing.Attempt.Number, standing), true}, nil
}
