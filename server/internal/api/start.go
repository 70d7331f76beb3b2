package api

import (
	"cmp"
	"encoding/json"
	"net/http"
	"unicode/utf8"

	"github.com/oklog/ulid/v2"

	"github.com/perdure-dev/perdure/internal/avro"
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

	placement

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
	request.Placement = in.place(p)
	p.unserved("request_id", in.RequestID)
	p.unserved("idempotency_key", in.IdempotencyKey)
	p.unserved("retry_policy", in.RetryPolicy)
	p.unserved("workflow_execution_timeout", in.WorkflowExecutionTimeout)
	p.unserved("workflow_run_timeout", in.WorkflowRunTimeout)
	p.unserved("workflow_task_timeout", in.WorkflowTaskTimeout)
	return request
}

type placement struct {
	Priority *int64 `json:"priority"`
	Fairness string `json:"fairness_key,omitempty"`
	Weight   *int64 `json:"fairness_weight"`
}

func (in placement) place(p *problems) history.Placement {
	read := history.Placement{Key: p.optionalName("fairness_key", in.Fairness), Weight: int(p.between("fairness_weight", in.Weight, 1, protocol.MaxWeight, 0))}
	if in.Priority != nil {
		read.Priority = history.PriorityOf(int(p.between("priority", in.Priority, 0, history.LastRank, 0)))
	}
	return read
}

func placementOf(p history.Placement) placement {
	return placement{new(int64(p.Priority.Rank())), p.Key, new(int64(max(p.Weight, 1)))}
}

// traceContext returns a run's context that lets Go workers go on with the caller's trace, if it has one.
func (c *call) traceContext() history.Payload {
	entries := map[string][]byte{}
	for _, name := range []string{"traceparent", "tracestate"} {
		if value := c.r.Header.Get(name); value != "" && len(value) <= 512 && utf8.ValidString(value) {
			entries[name] = avro.Text(value)
		}
	}
	if entries["traceparent"] == nil {
		return nil
	}
	return avro.MapOf(entries)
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
	c.block.WorkflowID, request.Context = request.WorkflowID, c.traceContext()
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
