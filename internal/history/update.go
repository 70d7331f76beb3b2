package history

// An UpdateRef opens every event of one update.
type UpdateRef struct {
	ID   string `cbor:"1,keyasint"`
	Name string `cbor:"2,keyasint"`
}

// An UpdateCall is an update as its caller sent it.
type UpdateCall struct {
	UpdateRef
	Input  Payload `cbor:"3,keyasint,omitempty"` // the argument list
	Digest int64   `cbor:"4,keyasint,omitempty"`
	Routing
}

// UpdateRequested records an update that the workflow's code has yet to validate.
type UpdateRequested struct{ UpdateCall }

// UpdateAccepted records one that was validated, or needs no validation. If it was
// requested first, only an official worker's has the input again.
type UpdateAccepted struct {
	UpdateCall
	Requested bool `cbor:"8,keyasint,omitempty"`
}

// UpdateRejected closes an update whose handler never ran.
type UpdateRejected struct {
	UpdateRef
	Failure Failure `cbor:"8,keyasint"`
}

// UpdateApplied records that an update's handler was called.
type UpdateApplied struct {
	UpdateRef
	Input    Payload `cbor:"3,keyasint,omitempty"` // for an official worker, which calls it again from here
	NextStep int     `cbor:"8,keyasint,omitempty"`
	At       int64   `cbor:"9,keyasint,omitempty"` // Go code called it after the event at this position
}

// UpdateCompleted closes an update with what its handler returned, or because its run has.
type UpdateCompleted struct {
	UpdateRef
	Result    Payload  `cbor:"8,keyasint,omitempty"`
	Failure   *Failure `cbor:"9,keyasint,omitempty"`
	RunStatus string   `cbor:"10,keyasint,omitempty"` // if that is why it failed
}

func (*UpdateRequested) Type() Type { return TypeUpdateRequested }
func (*UpdateAccepted) Type() Type  { return TypeUpdateAccepted }
func (*UpdateRejected) Type() Type  { return TypeUpdateRejected }
func (*UpdateApplied) Type() Type   { return TypeUpdateApplied }
func (*UpdateCompleted) Type() Type { return TypeUpdateCompleted }

func (e *UpdateCall) bulk() int     { return len(e.Input) }
func (e *UpdateApplied) bulk() int  { return len(e.Input) }
func (e *UpdateRejected) bulk() int { return e.Failure.Size() }

func (e *UpdateCompleted) bulk() int {
	if e.Failure != nil {
		return e.Failure.Size()
	}
	return len(e.Result)
}

// NewUpdate returns the call, if the event is the first of an update in its run.
func NewUpdate(body Body) *UpdateCall {
	switch e := body.(type) {
	case *UpdateRequested:
		return &e.UpdateCall
	case *UpdateAccepted:
		if !e.Requested {
			return &e.UpdateCall
		}
	}
	return nil
}

// Carry implements [Message].
func (e *UpdateRequested) Carry() Message {
	carried := *e
	carried.Carried = true
	return &carried
}

// Carry implements [Message].
func (e *UpdateAccepted) Carry() Message {
	carried := *e
	carried.Carried, carried.Requested = true, false
	return &carried
}

func (u *UpdateRef) renderWith(p *payloadWriter, input Payload) {
	p.identity()
	p.text("update_id", u.ID)
	p.text("update_name", u.Name)
	if input != nil {
		p.value("arguments", input)
	}
}

func (e *UpdateCall) render(p *payloadWriter) { e.renderWith(p, e.Input) }

func (e *UpdateRejected) render(p *payloadWriter) {
	e.renderWith(p, nil)
	p.object("validation_errors", func() { p.list("update", e.Failure.Message) })
}

func (e *UpdateApplied) render(p *payloadWriter) {
	if e.renderWith(p, e.Input); e.NextStep != 0 {
		p.number("sequence", int64(e.NextStep))
	}
}

func (e *UpdateCompleted) render(p *payloadWriter) {
	if e.renderWith(p, nil); e.Failure == nil {
		p.value("result", e.Result)
		return
	}
	p.text("failure_id", p.eventID())
	p.text("failure_category", "application")
	p.flag("non_retryable", e.Failure.NonRetryable)
	p.text("terminal_reason", e.RunStatus)
	e.Failure.renderCode(p)
	e.Failure.render(p)
}
