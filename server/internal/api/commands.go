package api

import (
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/perdure-dev/perdure/internal/engine"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A commandReply is what every request to change a run is told.
type commandReply struct {
	Outcome         string   `json:"outcome"`
	WorkflowID      string   `json:"workflow_id"`
	RunID           optional `json:"run_id"`
	SignalName      string   `json:"signal_name,omitempty"`
	UpdateName      string   `json:"update_name,omitempty"`
	CommandStatus   string   `json:"command_status"`
	CommandSource   string   `json:"command_source"`
	RejectionReason optional `json:"rejection_reason"`
}

func (c *call) accepted(run history.RunID, outcome string) commandReply {
	c.block.RunID, c.block.Outcome = run.String(), outcome
	return c.commandReply("accepted", "")
}

func (c *call) rejected(reason string) commandReply { return c.commandReply("rejected", reason) }

// commandReply copies from the block, with which dw requires it to agree.
func (c *call) commandReply(status, rejection string) commandReply {
	out := commandReply{
		Outcome: c.block.Outcome, WorkflowID: c.block.WorkflowID, RunID: optional(c.block.RunID),
		CommandStatus: status, CommandSource: "control_plane", RejectionReason: optional(rejection),
	}
	switch c.block.NameField {
	case "signal_name":
		out.SignalName = c.block.Name
	case "update_name":
		out.UpdateName = c.block.Name
	}
	return out
}

// run returns the run that the path names, if the request has no problems.
func (c *call) run() (ref protocol.RunRef, err error) {
	if err := c.err(); err != nil {
		return ref, err
	}
	ref.WorkflowID = c.r.PathValue("workflow")
	if id := c.r.PathValue("run"); id != "" {
		if ref.RunID, err = history.ParseRunID(id); err != nil {
			return ref, protocol.NotFound.Errorf("%v", err)
		}
		c.block.RunID = ref.RunID.String()
	}
	return ref, nil
}

type signalRequest struct {
	Input     json.RawMessage `json:"input"`
	RequestID string          `json:"request_id"`
	DryRun    unserved        `json:"dry_run"`
}

func signal(c *call, in *signalRequest) (out commandReply, err error) {
	request := protocol.SignalRequest{
		Name:      c.name("signal_name", c.block.Name),
		Input:     c.arguments("input", in.Input),
		RequestID: c.optionalName("request_id", in.RequestID),
	}
	c.unserved("dry_run", in.DryRun)
	if request.RunRef, err = c.run(); err != nil {
		return out, err
	}
	received, err := c.namespace.Signal(c.ctx, request)
	if err != nil {
		return out, err
	}
	c.status = http.StatusAccepted
	return c.accepted(received.RunID, "signal_received"), nil
}

type stopRequest struct {
	Reason    string `json:"reason"`
	RequestID string `json:"request_id"`
}

func cancel(c *call, in *stopRequest) (commandReply, error) { return stop(c, in, protocol.Cancelled) }

func terminate(c *call, in *stopRequest) (commandReply, error) {
	return stop(c, in, protocol.Terminated)
}

func stop(c *call, in *stopRequest, as protocol.Status) (out commandReply, err error) {
	request := protocol.StopRequest{As: as, Reason: c.prose("reason", in.Reason), RequestID: c.optionalName("request_id", in.RequestID)}
	if request.RunRef, err = c.run(); err != nil {
		return out, err
	}
	stopped, err := c.namespace.Stop(c.ctx, request)
	if err != nil {
		return out, err
	}
	return c.accepted(stopped.RunID, string(as)), nil
}

type cancellationRequest struct {
	Reason  string `json:"reason"`
	Cleanup *int64 `json:"cleanup_timeout_seconds"`
}

type cancellationReply struct {
	commandReply
	Accepted  bool        `json:"accepted"`
	Duplicate bool        `json:"duplicate"`
	RunStatus string      `json:"run_status"`
	Request   observation `json:"cancellation_request"`
}

func requestCancellation(c *call, in *cancellationRequest) (out cancellationReply, err error) {
	request := protocol.CancelRequest{
		Reason: c.prose("reason", in.Reason), Cleanup: time.Duration(c.between("cleanup_timeout_seconds", in.Cleanup, 1, 3600, 0)) * time.Second,
	}
	if request.RunRef, err = c.run(); err != nil {
		return out, err
	}
	reply, err := c.namespace.Cancel(c.ctx, request)
	if errors.Is(err, engine.ErrSuperseded) {
		return out, c.conflict("selected_run_not_current", err.Error())
	} else if err != nil {
		return out, err
	}
	if !reply.Repeated {
		c.status = http.StatusAccepted
	}
	out = cancellationReply{commandReply: c.accepted(reply.RunID, "cancellation_requested"), Accepted: true, Duplicate: reply.Repeated, RunStatus: wireStatus(reply.Status)}
	out.Request = observation{reply.RunID.EventID(reply.Event), timeOf(reply.RequestedAt), timeOf(reply.Deadline), wholeHistory}
	return out, nil
}
