package api

import (
	"encoding/json"
	"errors"
	"net/http"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

const (
	effectsPath = "/api/perdure/v1/effects"
	storesPath  = "/api/perdure/v1/stores"
)

// A shownValue is plain JSON or, if it is large, only its reference.
type shownValue struct {
	Value     plain             `json:"value,omitzero"`
	Reference history.Reference `json:"reference,omitzero"`
}

func (c *call) showValue(value history.Payload) *shownValue {
	if value == nil {
		return nil
	}
	shown, _, omitted := c.preview(value)
	if r, _ := value.Reference(); omitted {
		return &shownValue{Reference: r}
	}
	return &shownValue{Value: shown}
}

type effectReply struct {
	ID         string                `json:"effect_id"`
	Operation  string                `json:"operation"`
	Status     protocol.EffectStatus `json:"status"`
	Input      *shownValue           `json:"input,omitempty"`
	WorkflowID string                `json:"workflow_id"`
	CreatedAt  optional              `json:"created_at"`
	Attempts   int                   `json:"attempts"`
	LastError  optional              `json:"last_error"`
	Deadline   optional              `json:"lease_expires_at"`
	Outcome    *effectOutcome        `json:"outcome"`
	Conflicts  []effectOutcome       `json:"conflicts"`
}

type effectOutcome struct {
	Result     *shownValue   `json:"result,omitempty"`
	Failure    *shownFailure `json:"failure,omitempty"`
	At         optional      `json:"at"`
	WorkflowID string        `json:"workflow_id,omitempty"`
	Operator   string        `json:"resolved_by,omitempty"`
	Reason     string        `json:"reason,omitempty"`
}

func (c *call) showEffect(e protocol.Effect) effectReply {
	out := effectReply{
		ID: e.ID, Operation: e.Operation, Status: e.Status(), Input: c.showValue(e.Input), WorkflowID: e.WorkflowID, CreatedAt: timeOf(e.CreatedAt),
		Attempts: e.Attempts, LastError: optional(e.LastError), Deadline: timeOf(e.Deadline), Conflicts: each(e.Conflicts, c.showOutcome),
	}
	if e.Outcome != nil {
		out.Outcome = new(c.showOutcome(*e.Outcome))
	}
	return out
}

func (c *call) showOutcome(o protocol.EffectOutcome) effectOutcome {
	out := effectOutcome{Result: c.showValue(o.Result), At: timeOf(o.At), WorkflowID: o.WorkflowID, Operator: o.Operator, Reason: o.Reason}
	if f := o.Failure; f != nil {
		out.Failure = &shownFailure{f.Message, optional(f.Type), optional(f.Type), true}
	}
	return out
}

type effectList struct {
	Effects []effectReply `json:"effects"`
	More    bool          `json:"more"`
}

func listEffects(c *call) (out effectList, err error) {
	request := protocol.ListEffectsRequest{
		Status: protocol.EffectStatus(c.query("status")), Conflicted: c.flag("conflicts"), After: c.query("after"),
		Limit: int(c.number("page_size", 1, protocol.MaxListSize, 50)),
	}
	if err := c.err(); err != nil {
		return out, err
	}
	page, err := c.namespace.ListEffects(c.ctx, request)
	return effectList{each(page.Effects, c.showEffect), page.More}, err
}

func describeEffect(c *call) (effectReply, error) {
	e, err := c.namespace.DescribeEffect(c.ctx, protocol.EffectRef{ID: c.r.PathValue("effect")})
	return c.showEffect(e), err
}

type resolveRequest struct {
	Result   json.RawMessage `json:"result"`
	Failed   bool            `json:"failed"`
	Operator string          `json:"resolved_by"`
	Reason   string          `json:"reason"`
}

func resolveEffect(c *call, in *resolveRequest) (out effectReply, err error) {
	outcome := protocol.EffectOutcome{Operator: c.name("resolved_by", in.Operator), Reason: c.prose("reason", in.Reason)}
	if in.Reason == "" {
		c.add("reason", "is required")
	}
	switch {
	case in.Failed && (in.Result == nil || string(in.Result) == "null"):
		outcome.Failure = protocol.OperatorFailure(in.Reason)
	case !in.Failed && in.Result != nil:
		outcome.Result = c.value("result", in.Result)
	default:
		c.add("result", "or failed is required, and not both")
	}
	if err := c.err(); err != nil {
		return out, err
	}
	e, err := c.namespace.ResolveEffect(c.ctx, protocol.ResolveEffectRequest{ID: c.r.PathValue("effect"), Outcome: outcome})
	if errors.Is(err, protocol.KeyMismatch) {
		return out, refuse(http.StatusConflict, "effect_resolution_refused", "%v", err)
	}
	return c.showEffect(e), err
}
