package history

import "cmp"

// A StopRequest is a caller's request to end a run.
type StopRequest struct {
	Reason    string `cbor:"1,keyasint,omitempty"`
	RequestID string `cbor:"2,keyasint,omitempty"`
	By        string `cbor:"3,keyasint,omitempty"`
}

// CancelRequested records a request to cancel the run.
type CancelRequested struct{ StopRequest }

// TerminateRequested records a request to terminate the run.
type TerminateRequested struct{ StopRequest }

// WorkflowCancelled closes a run that was cancelled.
type WorkflowCancelled struct{ Cancellation }

// WorkflowTerminated closes a run that was terminated.
type WorkflowTerminated struct {
	Reason string `cbor:"1,keyasint,omitempty"`
	Next   RunID  `cbor:"2,keyasint,omitzero"` // the fork that replaces it
}

// WorkflowTimedOut closes a run that was still open at a deadline.
type WorkflowTimedOut struct {
	Deadlines
	Next RunID `cbor:"8,keyasint,omitzero"` // the run that retries it
}

func (*CancelRequested) Type() Type    { return TypeCancelRequested }
func (*TerminateRequested) Type() Type { return TypeTerminateRequested }
func (*WorkflowCancelled) Type() Type  { return TypeWorkflowCancelled }
func (*WorkflowTerminated) Type() Type { return TypeWorkflowTerminated }
func (*WorkflowTimedOut) Type() Type   { return TypeWorkflowTimedOut }

// Failure says why the run did not complete.
func (e *WorkflowTerminated) Failure() *Failure {
	return &Failure{Type: "WorkflowTerminated", Message: cmp.Or(e.Reason, "no reason was given")}
}

// Failure says why the run did not complete.
func (e *WorkflowTimedOut) Failure() *Failure {
	return &Failure{Type: "WorkflowTimedOut", Message: "it was still open at its " + e.kind() + " deadline, " + e.First().String()}
}

func (e *WorkflowTimedOut) kind() string {
	if e.First() == e.Execution {
		return "execution"
	}
	return "run"
}

func (r *StopRequest) render(p *payloadWriter, command string) {
	p.identity()
	p.text("workflow_command_id", p.eventID())
	p.text("command_type", command)
	p.text("reason", r.Reason)
}

func (e *CancelRequested) render(p *payloadWriter)    { e.StopRequest.render(p, "cancel") }
func (e *TerminateRequested) render(p *payloadWriter) { e.StopRequest.render(p, "terminate") }

func (e *WorkflowCancelled) render(p *payloadWriter) {
	renderStopped(p, "cancelled", e.Reason, e.Failure())
}

func (e *WorkflowTerminated) render(p *payloadWriter) {
	renderStopped(p, "terminated", e.Reason, e.Failure())
}

func (e *WorkflowTimedOut) render(p *payloadWriter) {
	renderCause(p, "timeout", e.Failure())
	p.text("timeout_kind", e.kind()+"_timeout")
	e.Deadlines.render(p)
}

func renderStopped(p *payloadWriter, how, reason string, cause *Failure) {
	p.identity()
	renderCause(p, how, cause)
	p.text("closed_reason", how)
	p.text("reason", reason)
}

func renderCause(p *payloadWriter, category string, cause *Failure) {
	p.text("failure_id", p.eventID())
	p.text("failure_category", category)
	p.text("exception_class", cause.Type)
	p.text("message", cause.Message)
}
