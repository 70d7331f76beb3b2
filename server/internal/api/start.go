package api

import (
	"cmp"
	"encoding/json"
	"net/http"

	"github.com/oklog/ulid/v2"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

type startRequest struct {
	WorkflowType     string          `json:"workflow_type"`
	WorkflowID       string          `json:"workflow_id"`
	TaskQueue        string          `json:"task_queue"`
	Input            json.RawMessage `json:"input"`
	PayloadCodec     string          `json:"payload_codec"`
	BusinessKey      string          `json:"business_key"`
	Memo             json.RawMessage `json:"memo"`
	SearchAttributes json.RawMessage `json:"search_attributes"`
	Labels           json.RawMessage `json:"visibility_labels"`
	DuplicatePolicy  string          `json:"duplicate_policy"`
	ExecutionTimeout *int64          `json:"execution_timeout_seconds"`
	RunTimeout       *int64          `json:"run_timeout_seconds"`

	Priority       unserved `json:"priority"`
	FairnessKey    unserved `json:"fairness_key"`
	FairnessWeight unserved `json:"fairness_weight"`

	// The protocol has never had these, though callers used to other engines send them.
	RequestID                unserved `json:"request_id"`
	IdempotencyKey           unserved `json:"idempotency_key"`
	RetryPolicy              unserved `json:"retry_policy"`
	WorkflowExecutionTimeout unserved `json:"workflow_execution_timeout"`
	WorkflowRunTimeout       unserved `json:"workflow_run_timeout"`
	WorkflowTaskTimeout      unserved `json:"workflow_task_timeout"`
}

func (in *startRequest) read(p *problems) protocol.StartRequest {
	request := protocol.StartRequest{
		Workflow:   p.name("workflow_type", in.WorkflowType),
		WorkflowID: p.id("workflow_id", cmp.Or(in.WorkflowID, ulid.Make().String()), workflowID),
		Queue:      p.name("task_queue", cmp.Or(in.TaskQueue, protocol.DefaultQueue)),
		Input:      p.arguments("input", in.Input),
		Tags:       history.Tags{BusinessKey: p.optionalName("business_key", in.BusinessKey), Attributes: p.attributes("search_attributes", in.SearchAttributes, nil)},
		Terms:      p.timeouts(in.ExecutionTimeout, in.RunTimeout),
		IfTaken:    protocol.Reject,
	}
	if p.oneOf("duplicate_policy", cmp.Or(in.DuplicatePolicy, "fail"), "fail", "use-existing") == "use-existing" {
		request.IfTaken = protocol.JoinOpen
	}
	if !isEmpty(in.Memo) {
		request.Memo = p.value("memo", in.Memo)
	}
	if !isEmpty(in.Labels) {
		request.Labels = p.value("visibility_labels", in.Labels)
	}
	p.oneOf("payload_codec", cmp.Or(in.PayloadCodec, history.Codec), history.Codec)
	p.unserved("priority", in.Priority)
	p.unserved("fairness_key", in.FairnessKey)
	p.unserved("fairness_weight", in.FairnessWeight)
	p.unserved("request_id", in.RequestID)
	p.unserved("idempotency_key", in.IdempotencyKey)
	p.unserved("retry_policy", in.RetryPolicy)
	p.unserved("workflow_execution_timeout", in.WorkflowExecutionTimeout)
	p.unserved("workflow_run_timeout", in.WorkflowRunTimeout)
	p.unserved("workflow_task_timeout", in.WorkflowTaskTimeout)
	return request
}

func (p *problems) timeouts(execution, run *int64) history.Terms {
	return history.Terms{ExecutionTimeout: p.duration("execution_timeout_seconds", execution, 1), RunTimeout: p.duration("run_timeout_seconds", run, 1)}
}

type startReply struct {
	commandReply
	WorkflowType string   `json:"workflow_type"`
	Namespace    string   `json:"namespace"`
	Status       string   `json:"status"`
	BusinessKey  optional `json:"business_key"`
	PayloadCodec string   `json:"payload_codec"`
}

func start(c *call, in *startRequest) (out startReply, err error) {
	request := in.read(&c.problems)
	if err := c.err(); err != nil {
		return out, err
	}
	c.block.WorkflowID = request.WorkflowID
	if err := c.requireTakers(request.Queue); err != nil {
		return out, err
	}
	run, err := c.namespace.Start(c.ctx, request)
	if err != nil {
		return out, err
	}
	out = startReply{
		WorkflowType: run.Workflow, Namespace: c.namespaceName, Status: statusOf(run.Summary),
		BusinessKey: optional(run.BusinessKey), PayloadCodec: history.Codec,
	}
	switch {
	case run.Rejected:
		c.block.RunID, c.block.Outcome = run.RunID.String(), "rejected_duplicate"
		out.commandReply = c.rejected("instance_already_started")
		// Python raises its documented error for this reason alone.
		return out, refuse(http.StatusConflict, "duplicate_not_allowed", "workflow %q has already been started", run.WorkflowID).with(out)
	case run.Existed:
		out.commandReply = c.accepted(run.RunID, "returned_existing_active")
	default:
		c.status, out.commandReply = http.StatusCreated, c.accepted(run.RunID, "started_new")
	}
	return out, nil
}
