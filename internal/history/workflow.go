package history

import "time"

// WorkflowStarted is the first event of every run.
type WorkflowStarted struct {
	Workflow string  `cbor:"1,keyasint"`
	Queue    string  `cbor:"2,keyasint"`
	Input    Payload `cbor:"3,keyasint"` // the argument list

	Tags
	Deadlines

	Terms     Terms  `cbor:"8,keyasint,omitzero"`
	Parent    *Link  `cbor:"9,keyasint,omitempty"`
	Retries   int    `cbor:"10,keyasint,omitempty"` // how many runs have failed before it
	RetryOf   RunID  `cbor:"11,keyasint,omitzero"`
	BeginAt   Time   `cbor:"12,keyasint,omitempty"` // if its code must wait
	RequestID string `cbor:"13,keyasint,omitempty"`

	ContinuedFrom RunID   `cbor:"16,keyasint,omitzero"`
	Origin        *Origin `cbor:"17,keyasint,omitempty"` // if any run before it has continued as new
	// Preloaded is how many of the next events bring the messages that the run starts with.
	// Go code starts after them.
	Preloaded   int64 `cbor:"18,keyasint,omitempty"`
	EventBudget int64 `cbor:"19,keyasint,omitempty"` // if the engine's limit called for a smaller one

	Lineage Lineage `cbor:"20,keyasint,omitempty"`

	By         string      `cbor:"21,keyasint,omitempty"`
	Occurrence *Occurrence `cbor:"22,keyasint,omitempty"`
	// Activity is set if the run has no code, and only hosts a standalone activity of that name.
	Activity string `cbor:"23,keyasint,omitempty"`
	// Call is set if it has none, and only serves that call.
	Call *ServedCall `cbor:"24,keyasint,omitempty"`
}

// IsHost reports whether the run has no code.
func (e *WorkflowStarted) IsHost() bool { return e.Activity != "" || e.Call != nil }

// An Origin is how a workflow was first started, so that a repeat can be recognised.
type Origin struct {
	Workflow string `cbor:"1,keyasint"`
	Digest   int64  `cbor:"2,keyasint"` // of that and the input
}

// Terms are how a workflow was asked to run. Zero stands for none.
type Terms struct {
	RunTimeout       time.Duration `cbor:"1,keyasint,omitempty"`
	ExecutionTimeout time.Duration `cbor:"2,keyasint,omitempty"`
	Delay            time.Duration `cbor:"3,keyasint,omitempty"`
	Retry            *RetryPolicy  `cbor:"4,keyasint,omitempty"`
	Context          Payload       `cbor:"5,keyasint,omitempty"` // a map
	AgainIfClosed    bool          `cbor:"6,keyasint,omitempty"` // whether a closed run gives up its id

	Placement Placement `cbor:"7,keyasint,omitzero"`
	// Root is the run that started this one, or started the one that did, and so on.
	Root RunID `cbor:"8,keyasint,omitzero"`
}

// A Link names a step of another workflow, which waits for this one.
type Link struct {
	WorkflowID string `cbor:"1,keyasint"`
	RunID      RunID  `cbor:"2,keyasint"`
	Step       int    `cbor:"3,keyasint"`
	Namespace  string `cbor:"20,keyasint,omitempty"` // of a step that calls an operation
}

// Deadlines are when a run times out. Zero stands for never.
type Deadlines struct {
	Run       Time `cbor:"6,keyasint,omitempty"`
	Execution Time `cbor:"7,keyasint,omitempty"` // shared by the runs that continue this one
}

// First returns the deadline that comes first.
func (d Deadlines) First() Time { return Earliest(d.Run, d.Execution) }

func (d Deadlines) render(p *payloadWriter) {
	p.time("run_deadline_at", d.Run)
	p.time("execution_deadline_at", d.Execution)
}

// A RepeatedStart is a request to start a workflow whose id was taken.
type RepeatedStart struct {
	Workflow string `cbor:"1,keyasint"`
}

// StartAccepted records a repeated start that was given this run.
type StartAccepted struct{ RepeatedStart }

// StartRejected records a repeated start that was turned away. It may follow the
// run's outcome.
type StartRejected struct{ RepeatedStart }

// WorkflowCompleted closes a run with its result.
type WorkflowCompleted struct {
	Result Payload `cbor:"1,keyasint"`
}

// WorkflowFailed closes a run with the error that its code returned.
type WorkflowFailed struct {
	Failure Failure `cbor:"1,keyasint"`
	Next    RunID   `cbor:"2,keyasint,omitzero"` // the run that retries it
}

// WorkflowContinuedAsNew closes a run whose code hands over to a new one.
type WorkflowContinuedAsNew struct {
	Step   int   `cbor:"1,keyasint"`
	Next   RunID `cbor:"2,keyasint"`
	Number int   `cbor:"3,keyasint"` // of that run
}

func (*WorkflowContinuedAsNew) Type() Type { return TypeWorkflowContinuedAsNew }

func (*WorkflowStarted) Type() Type   { return TypeWorkflowStarted }
func (*StartAccepted) Type() Type     { return TypeStartAccepted }
func (*StartRejected) Type() Type     { return TypeStartRejected }
func (*WorkflowCompleted) Type() Type { return TypeWorkflowCompleted }
func (*WorkflowFailed) Type() Type    { return TypeWorkflowFailed }

func (e *WorkflowStarted) bulk() int   { return len(e.Input) + e.Size() + len(e.Terms.Context) }
func (e *WorkflowCompleted) bulk() int { return len(e.Result) }
func (e *WorkflowFailed) bulk() int    { return e.Failure.Size() }

func (e *WorkflowStarted) render(p *payloadWriter) {
	p.text("workflow_type", e.Workflow)
	p.text("workflow_class", e.Workflow)
	p.identity()
	e.Tags.render(p)
	p.text("continued_from_run_id", e.ContinuedFrom.Text())
	e.Deadlines.render(p)
	p.timeout("run_timeout_seconds", e.Terms.RunTimeout, e.Run)
	p.timeout("execution_timeout_seconds", e.Terms.ExecutionTimeout, e.Execution)
	if e.Parent != nil {
		p.text("parent_workflow_instance_id", e.Parent.WorkflowID)
		p.text("parent_workflow_run_id", e.Parent.RunID.String())
		p.number("parent_sequence", int64(e.Parent.Step))
		p.text("child_call_id", e.Parent.RunID.StepID(e.Parent.Step))
	}
	if e.Retries > 0 {
		p.number("retry_attempt", int64(e.Retries+1))
		p.text("retry_of_child_workflow_run_id", e.RetryOf.Text())
	}
}

func (s *RepeatedStart) render(p *payloadWriter, outcome string) {
	p.text("workflow_type", s.Workflow)
	p.text("workflow_class", s.Workflow)
	p.identity()
	p.text("outcome", outcome)
}

func (e *StartAccepted) render(p *payloadWriter) {
	e.RepeatedStart.render(p, "returned_existing_active")
}

func (e *StartRejected) render(p *payloadWriter) {
	e.RepeatedStart.render(p, "rejected_duplicate")
	p.text("rejection_reason", "instance_already_started")
}

func (e *WorkflowCompleted) render(p *payloadWriter) {
	p.value("output", e.Result)
	p.text("payload_codec", Codec)
}

func (e *WorkflowContinuedAsNew) render(p *payloadWriter) {
	p.number("sequence", int64(e.Step))
	p.text("continued_to_run_id", e.Next.String())
	p.number("continued_to_run_number", int64(e.Number))
	p.text("closed_reason", "continued")
}

func (e *WorkflowFailed) render(p *payloadWriter) {
	p.text("failure_id", p.eventID())
	p.text("failure_category", "application")
	p.text("source_kind", "workflow_run")
	p.text("source_id", p.run.RunID.String())
	p.flag("non_retryable", e.Failure.NonRetryable)
	e.Failure.render(p)
}
