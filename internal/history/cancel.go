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
}

// StepCancelRequested records that Go code cancelled something it had started. It
// is a step of its own.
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
func (*StepCancelRequested) Type() Type              { return TypeStepCancelRequested }
func (*ActivityCancelled) Type() Type                { return TypeActivityCancelled }

func (e *CooperativeCancellationRequested) render(p *payloadWriter) {
	(&StopRequest{Reason: e.Reason}).render(p, "request_cancellation")
	p.time("cleanup_deadline_at", e.Deadline)
}

func (e *StepCancelRequested) render(p *payloadWriter) {
	p.number("sequence", int64(e.Step))
	p.number("target_sequence", int64(e.Target))
}

func (e *ActivityCancelled) render(p *payloadWriter) {
	e.renderAttempt(p, e.Attempt)
	p.time("cancelled_at", p.event.Time)
}
