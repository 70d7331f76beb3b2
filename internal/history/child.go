package history

// A Relation is what another workflow is to the step that names it.
type Relation uint8

// The relations. Their numbers are stored.
const (
	// Child is started and waited for.
	Child Relation = iota
	// Detached is only started.
	Detached
	// Joined is only waited for.
	Joined
)

// A ClosePolicy says what becomes of a child when its parent closes.
type ClosePolicy string

// The policies.
const (
	Abandon       ClosePolicy = "abandon"
	RequestCancel ClosePolicy = "request_cancel"
	Terminate     ClosePolicy = "terminate"
	// RequestCancellation is how protocol 1.20 asks for what RequestCancel does here.
	RequestCancellation ClosePolicy = "request_cancellation"
)

// A ChildRef opens every event of a step that starts or waits for a workflow.
type ChildRef struct {
	Step       int      `cbor:"1,keyasint"`
	Workflow   string   `cbor:"2,keyasint"`
	WorkflowID string   `cbor:"3,keyasint"`
	Relation   Relation `cbor:"4,keyasint,omitempty"`
	Groups     Groups   `cbor:"5,keyasint,omitempty"`
}

// A ChildRun is the run that such a step turned out to concern.
type ChildRun struct {
	RunID  RunID `cbor:"6,keyasint,omitzero"` // zero if its id was taken, or is unknown
	Number int   `cbor:"7,keyasint,omitempty"`
}

// ChildWorkflowScheduled opens the step.
type ChildWorkflowScheduled struct {
	ChildRef
	Queue   string      `cbor:"8,keyasint,omitempty"`
	Input   Payload     `cbor:"9,keyasint,omitempty"`
	Terms   Terms       `cbor:"10,keyasint,omitzero"`
	OnClose ClosePolicy `cbor:"11,keyasint,omitempty"`
	Site    string      `cbor:"12,keyasint,omitempty"`
	Wakes   bool        `cbor:"13,keyasint,omitempty"` // whether the code is woken by the start
	Tags    Tags        `cbor:"14,keyasint,omitzero"`

	OnCancel CancelPolicy `cbor:"15,keyasint,omitempty"`
}

// ChildRunStarted records the first run. It closes the step of a detached start.
type ChildRunStarted struct {
	ChildRef
	ChildRun
}

// ChildRunCompleted closes the step with a result.
type ChildRunCompleted struct {
	ChildRef
	ChildRun
	Result Payload `cbor:"8,keyasint"`
}

// A ChildFailure is the body of each event that closes the step otherwise.
type ChildFailure struct {
	ChildRef
	ChildRun
	Failure Failure `cbor:"8,keyasint"`
	Status  string  `cbor:"9,keyasint"`
}

// ChildRunFailed is also for a run that timed out, or could not be started or found.
type ChildRunFailed struct{ ChildFailure }

// ChildRunCancelled is for a run that was cancelled.
type ChildRunCancelled struct{ ChildFailure }

// ChildRunTerminated is for a run that was terminated.
type ChildRunTerminated struct{ ChildFailure }

// ParentClosePolicyApplied follows the outcome of a run that told a child to stop.
type ParentClosePolicyApplied struct {
	WorkflowID string      `cbor:"1,keyasint"`
	RunID      RunID       `cbor:"2,keyasint,omitzero"`
	Policy     ClosePolicy `cbor:"3,keyasint"`
	Reason     string      `cbor:"4,keyasint"`
}

// ParentClosePolicyFailed follows that if the child turned out not to be there to stop.
type ParentClosePolicyFailed struct {
	ParentClosePolicyApplied
	Error string `cbor:"5,keyasint"`
}

// JoinRequested records another workflow's wish to be told this one's outcome.
type JoinRequested struct{ Link }

func (*ChildWorkflowScheduled) Type() Type   { return TypeChildWorkflowScheduled }
func (*ChildRunStarted) Type() Type          { return TypeChildRunStarted }
func (*ChildRunCompleted) Type() Type        { return TypeChildRunCompleted }
func (*ChildRunFailed) Type() Type           { return TypeChildRunFailed }
func (*ChildRunCancelled) Type() Type        { return TypeChildRunCancelled }
func (*ChildRunTerminated) Type() Type       { return TypeChildRunTerminated }
func (*ParentClosePolicyApplied) Type() Type { return TypeParentClosePolicyApplied }
func (*ParentClosePolicyFailed) Type() Type  { return TypeParentClosePolicyFailed }
func (*JoinRequested) Type() Type            { return TypeJoinRequested }

func (e *ChildWorkflowScheduled) bulk() int {
	return len(e.Input) + len(e.Terms.Context) + e.Tags.Size()
}
func (e *ChildRunCompleted) bulk() int { return len(e.Result) }
func (e *ChildFailure) bulk() int      { return e.Failure.Size() }

// Failed gives the three events one method to be known by.
func (e *ChildFailure) Failed() *ChildFailure { return e }

func (c *ChildRef) renderRun(p *payloadWriter, run ChildRun, status string) {
	p.number("sequence", int64(c.Step))
	p.text("child_call_id", p.run.RunID.StepID(c.Step))
	p.text("child_workflow_type", c.Workflow)
	p.text("child_workflow_class", c.Workflow)
	p.text("child_workflow_instance_id", c.WorkflowID)
	if p.forWorker && c.Groups.inSelection() { // which knows a member by this, from its first event to its last
		p.text("child_workflow_run_id", p.run.RunID.StepID(c.Step))
	} else {
		p.text("child_workflow_run_id", run.RunID.Text())
	}
	if run.Number > 0 {
		p.number("child_run_number", int64(run.Number))
	}
	p.text("child_status", status)
	c.Groups.render(p, c.Step)
}

func (e *ChildWorkflowScheduled) render(p *payloadWriter) {
	e.renderRun(p, ChildRun{}, "")
	p.text("parent_close_policy", string(e.OnClose))
	p.text("cancellation_policy", string(e.OnCancel))
}

func (e *ChildRunStarted) render(p *payloadWriter) { e.renderRun(p, e.ChildRun, "pending") }

func (e *ChildRunCompleted) render(p *payloadWriter) {
	e.renderRun(p, e.ChildRun, "completed")
	p.text("closed_reason", "completed")
	p.value("output", e.Result)
	p.text("payload_codec", Codec)
}

func (e *ChildRunFailed) render(p *payloadWriter) {
	e.renderRun(p, e.ChildRun, "failed")
	p.text("closed_reason", e.Status)
	p.text("failure_id", p.eventID())
	p.text("failure_category", "child_workflow")
	e.Failure.renderCode(p)
	e.Failure.render(p)
}

func (e *ChildFailure) render(p *payloadWriter) {
	e.renderRun(p, e.ChildRun, e.Status)
	p.text("closed_reason", e.Status)
	renderCause(p, e.Status, &e.Failure)
}

func (e *ParentClosePolicyApplied) render(p *payloadWriter) {
	p.text("child_instance_id", e.WorkflowID)
	p.text("child_run_id", e.RunID.Text())
	p.text("policy", string(e.Policy))
	p.text("reason", e.Reason)
}

func (e *ParentClosePolicyFailed) render(p *payloadWriter) {
	e.ParentClosePolicyApplied.render(p)
	p.text("error", e.Error)
}

func (e *JoinRequested) render(p *payloadWriter) {
	p.text("joiner_workflow_instance_id", e.WorkflowID)
	p.text("joiner_workflow_run_id", e.RunID.String())
	p.number("joiner_sequence", int64(e.Step))
}
