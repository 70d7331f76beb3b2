package api

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A webhookRequest is an outside system's event, which starts, signals or updates a workflow once for its key.
type webhookRequest struct {
	Action string                `json:"action"`
	Key    string                `json:"idempotency_key"`
	Target object[webhookTarget] `json:"target"`
	Input  json.RawMessage       `json:"input"`
}

type webhookTarget struct {
	WorkflowID   string `json:"workflow_id,omitempty"`
	WorkflowType string `json:"workflow_type,omitempty"`
	TaskQueue    string `json:"task_queue,omitempty"`
	BusinessKey  string `json:"business_key,omitempty"`
	SignalName   string `json:"signal_name,omitempty"`
	UpdateName   string `json:"update_name,omitempty"`
}

type webhookReply struct {
	Schema     string        `json:"schema"`
	Version    int           `json:"version"`
	Adapter    string        `json:"adapter"`
	Action     string        `json:"action"`
	Accepted   bool          `json:"accepted"`
	Outcome    string        `json:"outcome"`
	Reason     string        `json:"reason,omitempty"`
	Message    string        `json:"message,omitempty"`
	Key        string        `json:"idempotency_key"`
	Target     webhookTarget `json:"target"`
	WorkflowID string        `json:"workflow_id,omitempty"`
	RunID      string        `json:"run_id,omitempty"`
	Command    string        `json:"control_plane_outcome,omitempty"`
}

// A delivery is one such event, read.
type delivery struct {
	webhookTarget
	id    string // of the request, and of the workflow unless the target names one
	input history.Payload
}

// A webhookAction returns the contract's word for what it did, or for finding that it had been done.
type webhookAction func(*call, delivery) (run protocol.RunRef, outcome string, repeated bool, _ error)

var webhookActions = map[string]webhookAction{"start_workflow": startByWebhook, "signal_workflow": signalByWebhook, "update_workflow": updateByWebhook}

var webhookRejections = map[protocol.Code]string{
	protocol.NotFound: "unknown_target", protocol.RunClosed: "unknown_target", protocol.UnknownName: "unknown_target", protocol.Unsupported: "unknown_target",
	protocol.Invalid: "malformed_payload", protocol.WrongArguments: "malformed_payload", protocol.KeyMismatch: "malformed_payload",
	protocol.StartMismatch: "duplicate_start",
}

func receiveWebhook(c *call, in *webhookRequest) (webhookReply, error) {
	out := webhookReply{
		Schema: "durable-workflow.v2.bridge-adapter-outcome.contract", Version: 1,
		Adapter: c.id("adapter", c.r.PathValue("adapter"), workflowID), Action: in.Action, Key: c.name("idempotency_key", in.Key), Target: in.Target.orZero(),
	}
	reject := func(reason, message string) (webhookReply, error) {
		c.status, out.Outcome, out.Reason, out.Message = http.StatusUnprocessableEntity, "rejected", reason, message
		return out, nil
	}
	digest := sha256.Sum256([]byte(in.Key))
	act, d := webhookActions[in.Action], delivery{out.Target, fmt.Sprintf("bridge-%s-%x", out.Adapter, digest[:16]), c.arguments("input", in.Input)}
	if act == nil {
		return reject("unsupported_action", "the action is start_workflow, signal_workflow or update_workflow")
	} else if len(c.problems) > 0 {
		return reject("malformed_payload", c.problems[0].field+" "+c.problems[0].complaint)
	}
	run, outcome, repeated, err := act(c, d)
	if code, _ := errors.AsType[protocol.Code](err); webhookRejections[code] != "" {
		return reject(webhookRejections[code], protocol.DetailOf(err))
	}
	c.status, out.Accepted, out.Outcome = http.StatusAccepted, true, "accepted"
	if out.WorkflowID, out.RunID, out.Command = run.WorkflowID, run.RunID.Text(), outcome; repeated {
		c.status, out.Accepted, out.Outcome = http.StatusOK, false, "duplicate"
	}
	if repeated && in.Action == "start_workflow" {
		out.Reason = "duplicate_start"
	}
	return out, err
}

// startByWebhook knows a repeat by its workflow and input, and so even after the run has closed.
func startByWebhook(c *call, d delivery) (protocol.RunRef, string, bool, error) {
	run, err := c.namespace.Start(c.ctx, protocol.StartRequest{
		WorkflowID: cmp.Or(d.WorkflowID, d.id), Workflow: d.WorkflowType, Queue: cmp.Or(d.TaskQueue, protocol.DefaultQueue), Input: d.input,
		Tags: history.Tags{BusinessKey: d.BusinessKey}, Terms: history.Terms{Context: c.traceContext()},
	})
	if run.Existed {
		return run.RunRef, "returned_existing_active", true, err
	}
	return run.RunRef, "started_new", false, err
}

func signalByWebhook(c *call, d delivery) (protocol.RunRef, string, bool, error) {
	ref := protocol.RunRef{WorkflowID: d.WorkflowID}
	reply, err := c.namespace.Signal(c.ctx, protocol.SignalRequest{RunRef: ref, Name: d.SignalName, Input: d.input, RequestID: d.id})
	if ref.RunID = reply.RunID; reply.Repeated {
		return ref, "deduped_existing_command", true, err
	}
	return ref, "signal_received", false, err
}

func updateByWebhook(c *call, d delivery) (protocol.RunRef, string, bool, error) {
	ref := protocol.RunRef{WorkflowID: d.WorkflowID}
	_, unknown := c.namespace.AwaitUpdate(c.ctx, protocol.UpdateWait{WorkflowID: d.WorkflowID, ID: d.id})
	status, err := c.namespace.Update(c.ctx, protocol.UpdateRequest{RunRef: ref, ID: d.id, Name: d.UpdateName, Input: d.input})
	if ref.RunID = status.RunID; unknown == nil {
		return ref, "deduped_existing_command", true, err
	}
	return ref, "update_requested", false, err
}
