package history

// SideEffectRecorded records a value that workflow code drew.
type SideEffectRecorded struct {
	Step   int     `cbor:"1,keyasint"`
	Result Payload `cbor:"2,keyasint"`
	Name   string  `cbor:"3,keyasint,omitempty"`
	Site   string  `cbor:"4,keyasint,omitempty"`
	// Failure is why the value could not be recorded. Result is then null.
	Failure *Failure `cbor:"5,keyasint,omitempty"`
}

// VersionMarkerRecorded records which branch of a change the run takes.
type VersionMarkerRecorded struct {
	Step     int    `cbor:"1,keyasint"`
	ChangeID string `cbor:"2,keyasint"`
	Version  int    `cbor:"3,keyasint"`
	Min      int    `cbor:"4,keyasint"`
	Max      int    `cbor:"5,keyasint"`
	Site     string `cbor:"6,keyasint,omitempty"`
	// Deprecated lets Go code that no longer asks about the change replay the run.
	Deprecated bool `cbor:"7,keyasint,omitempty"`
}

// FailureHandled records that Go code went on after it was given a step's failure.
type FailureHandled struct {
	Step     int    `cbor:"1,keyasint"`
	Failure  int64  `cbor:"2,keyasint"` // the position of that event
	Category string `cbor:"3,keyasint"`
	Class    string `cbor:"4,keyasint,omitempty"`
	Message  string `cbor:"5,keyasint,omitempty"`
	Child    *RunID `cbor:"6,keyasint,omitempty"` // if it was a child's, which may be zero
}

func (*SideEffectRecorded) Type() Type    { return TypeSideEffectRecorded }
func (*VersionMarkerRecorded) Type() Type { return TypeVersionMarkerRecorded }
func (*FailureHandled) Type() Type        { return TypeFailureHandled }

func (e *SideEffectRecorded) bulk() int { return len(e.Result) }

func (e *SideEffectRecorded) render(p *payloadWriter) {
	p.number("sequence", int64(e.Step))
	p.value("result", e.Result)
}

func (e *VersionMarkerRecorded) render(p *payloadWriter) {
	p.number("sequence", int64(e.Step))
	p.text("change_id", e.ChangeID)
	p.number("version", int64(e.Version))
	p.number("min_supported", int64(e.Min))
	p.number("max_supported", int64(e.Max))
}

func (e *FailureHandled) render(p *payloadWriter) {
	kind, source, propagation := "activity_execution", p.run.RunID.StepID(e.Step), e.Category
	if e.Child != nil {
		kind, source, propagation = "child_workflow_run", e.Child.Text(), "child"
	} else if e.Category == CallCategory {
		kind = e.Category
	}
	p.number("sequence", int64(e.Step))
	p.text("failure_id", p.run.RunID.EventID(e.Failure))
	p.text("failure_category", e.Category)
	p.text("source_kind", kind)
	p.text("source_id", source)
	p.text("propagation_kind", propagation)
	p.text("exception_type", e.Class)
	p.text("exception_class", e.Class)
	p.text("message", e.Message)
	p.flag("handled", true)
}
