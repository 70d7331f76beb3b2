package history

import (
	"cmp"
	"encoding/json"

	"github.com/perdure-dev/perdure/internal/avro"
)

// A Cancellation says why work was cancelled, and at whose request.
type Cancellation struct {
	Reason string `cbor:"1,keyasint,omitempty"`
	Source string `cbor:"2,keyasint,omitempty"`
}

// The sources of a cancellation.
const (
	ByClient   = "client"
	ByParent   = "parent"
	ByWorkflow = "workflow"
)

// Failure says why the run did not complete.
func (c Cancellation) Failure() *Failure {
	text, _ := json.Marshal(map[string]string{"reason": c.Reason, "source": c.Source}) // neither can fail on strings
	details, _ := avro.FromJSON(text)
	return &Failure{Type: "WorkflowCancelled", Message: cmp.Or(c.Reason, "no reason was given"), Details: details}
}

// CooperativeCancellationRequested asks workflow code to clean up and end.
type CooperativeCancellationRequested struct {
	Cancellation
	Deadline Time   `cbor:"3,keyasint"` // when the run is closed, whatever the code does
	By       string `cbor:"4,keyasint,omitempty"`
	KnownAs  RunID  `cbor:"5,keyasint,omitzero"` // the id that the run's code goes by, if that is not its own
}

// CooperativeCancellationDelivered records the call of an official worker's code that the request interrupted.
// Its steps are used up, even if none of them was ever opened.
type CooperativeCancellationDelivered struct {
	Call Steps  `cbor:"1,keyasint"`
	Kind string `cbor:"2,keyasint"`
	// Awaited are the earlier steps that the call only waited for, if it is such a call.
	Awaited Steps `cbor:"3,keyasint,omitzero"`
	Request int64 `cbor:"4,keyasint"` // its position
	KnownAs RunID `cbor:"5,keyasint,omitzero"`
}

// Steps are consecutive ones.
type Steps struct {
	First int `cbor:"1,keyasint"`
	Count int `cbor:"2,keyasint"`
}

// Has reports whether the step is among them.
func (s Steps) Has(step int) bool { return s.First <= step && step < s.First+s.Count }

// Interrupted returns the steps that the code no longer waits for.
func (e *CooperativeCancellationDelivered) Interrupted() Steps { return cmp.Or(e.Awaited, e.Call) }

// A CancelPolicy says what becomes of an official worker's activity or child when a cancellation interrupts it.
type CancelPolicy string

// The policies. An activity's default is the first, and a child's the last.
const (
	TryCancel    CancelPolicy = "try_cancel"
	AwaitCancel  CancelPolicy = "wait_cancellation_completed"
	LeaveRunning CancelPolicy = "abandon"
)

// StepCancelRequested records that Go code cancelled something it had started. It
// is a step of its own, unless the engine cancelled that for an official worker.
type StepCancelRequested struct {
	Step   int `cbor:"1,keyasint"`
	Target int `cbor:"2,keyasint"`
}

// ActivityCancelled closes an activity that was cancelled and did not succeed.
type ActivityCancelled struct {
	ActivityRef
	Attempt int `cbor:"8,keyasint"` // zero if none began
}

func (*CooperativeCancellationRequested) Type() Type { return TypeCooperativeCancellationRequested }
func (*CooperativeCancellationDelivered) Type() Type { return TypeCooperativeCancellationDelivered }
func (*StepCancelRequested) Type() Type              { return TypeStepCancelRequested }
func (*ActivityCancelled) Type() Type                { return TypeActivityCancelled }

func (e *CooperativeCancellationRequested) render(p *payloadWriter) {
	p.run.RunID = cmp.Or(e.KnownAs, p.run.RunID)
	(&StopRequest{Reason: e.Reason}).render(p, "request_cancellation")
	p.time("cleanup_deadline_at", e.Deadline)
	p.object("cancellation", func() {
		id := p.eventID()
		p.text("schema", "durable-workflow.cancellation-context/v1")
		p.text("request_id", id)
		p.text("root_request_id", id)
		p.text("root_workflow_instance_id", p.run.WorkflowID)
		p.text("root_workflow_run_id", p.run.RunID.String())
		p.key("parent_request_id")
		p.json = append(p.json, `null,"lineage":[{`...)
		p.text("request_id", id)
		p.identity()
		p.json = append(p.json, "}]"...)
		p.object("requester", func() {
			p.text("type", cmp.Or(e.Source, ByClient))
			p.text("id", e.By)
		})
		p.text("source", cmp.Or(e.Source, ByClient))
		if p.text("reason", e.Reason); e.Reason == "" {
			p.json = append(p.json, `,"reason":null`...)
		}
		p.time("requested_at", p.event.Time)
		p.time("cleanup_deadline_at", e.Deadline)
	})
}

func (e *CooperativeCancellationDelivered) render(p *payloadWriter) {
	p.run.RunID = cmp.Or(e.KnownAs, p.run.RunID)
	p.identity()
	p.text("workflow_command_id", p.run.RunID.EventID(e.Request))
	p.number("sequence", int64(e.Call.First))
	p.number("sequence_span", int64(e.Call.Count))
	p.text("call_kind", e.Kind)
	if e.Awaited.First != 0 {
		p.number("operation_sequence", int64(e.Awaited.First))
		p.number("operation_sequence_span", int64(e.Awaited.Count))
	}
}

func (e *StepCancelRequested) render(p *payloadWriter) {
	if e.Step != 0 {
		p.number("sequence", int64(e.Step))
	}
	p.number("target_sequence", int64(e.Target))
}

func (e *ActivityCancelled) render(p *payloadWriter) {
	e.renderAttempt(p, e.Attempt)
	p.time("cancelled_at", p.event.Time)
}
