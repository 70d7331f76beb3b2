package history

// An Intervention is what every event of an operator's doing says.
type Intervention struct {
	By        string `cbor:"1,keyasint,omitempty"`
	Reason    string `cbor:"2,keyasint,omitempty"`
	RequestID string `cbor:"3,keyasint,omitempty"`
}

// Intervened gives those events one method to be known by.
func (i *Intervention) Intervened() *Intervention { return i }

// WorkflowPaused records that no worker is to be given the run's work.
type WorkflowPaused struct{ Intervention }

// WorkflowResumed ends a pause.
type WorkflowResumed struct{ Intervention }

// RetryRequested records that a backoff was cut short.
type RetryRequested struct {
	Intervention
	Step int `cbor:"8,keyasint,omitempty"` // zero for a parked run's code
}

// RepairRequested records a request to do whatever is overdue.
type RepairRequested struct {
	Intervention
	Dispatched bool `cbor:"8,keyasint,omitempty"` // whether anything was
}

// WorkflowMoved records that the run was pinned to another build, or to none.
type WorkflowMoved struct {
	Intervention
	From string `cbor:"8,keyasint,omitempty"`
	To   string `cbor:"9,keyasint,omitempty"`
}

// WorkflowImported follows the events that came from another database.
type WorkflowImported struct{ Intervention }

// A Fork is the body of the events that tie a run to its copy.
type Fork struct {
	Intervention
	WorkflowID string `cbor:"8,keyasint"` // of the other
	RunID      RunID  `cbor:"9,keyasint"`
	Step       int    `cbor:"10,keyasint"` // the first that runs again
	Redrive    bool   `cbor:"11,keyasint,omitempty"`
}

// WorkflowForked is in the original, and may follow its outcome.
type WorkflowForked struct{ Fork }

// ForkStarted is in the copy, after the events that it keeps.
type ForkStarted struct{ Fork }

func (*WorkflowPaused) Type() Type   { return TypeWorkflowPaused }
func (*WorkflowResumed) Type() Type  { return TypeWorkflowResumed }
func (*RetryRequested) Type() Type   { return TypeRetryRequested }
func (*RepairRequested) Type() Type  { return TypeRepairRequested }
func (*WorkflowMoved) Type() Type    { return TypeWorkflowMoved }
func (*WorkflowImported) Type() Type { return TypeWorkflowImported }
func (*WorkflowForked) Type() Type   { return TypeWorkflowForked }
func (*ForkStarted) Type() Type      { return TypeForkStarted }

func (i *Intervention) render(p *payloadWriter) {
	p.identity()
	p.text("requested_by", i.By)
	p.text("reason", i.Reason)
}

func (e *RetryRequested) render(p *payloadWriter) {
	if e.Intervention.render(p); e.Step != 0 {
		p.number("target_sequence", int64(e.Step))
	}
}

// Outcome returns the contract's word for what came of it.
func (e *RepairRequested) Outcome() string {
	if e.Dispatched {
		return "repair_dispatched"
	}
	return "repair_not_needed"
}

func (e *RepairRequested) render(p *payloadWriter) {
	(&StopRequest{}).render(p, "repair")
	p.text("outcome", e.Outcome())
}

func (e *WorkflowMoved) render(p *payloadWriter) {
	e.Intervention.render(p)
	p.text("from_build", e.From)
	p.text("to_build", e.To)
}

func (e *Fork) renderAs(p *payloadWriter, other string) {
	e.render(p)
	p.text(other+"_workflow", e.WorkflowID)
	p.text(other+"_run", e.RunID.String())
	p.number("target_sequence", int64(e.Step))
	p.flag("redrive", e.Redrive)
}

func (e *WorkflowForked) render(p *payloadWriter) { e.renderAs(p, "fork") }
func (e *ForkStarted) render(p *payloadWriter)    { e.renderAs(p, "original") }
