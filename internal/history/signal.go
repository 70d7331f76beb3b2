package history

// SignalReceived records a signal that was accepted for the run.
type SignalReceived struct {
	Name      string  `cbor:"1,keyasint"`
	Input     Payload `cbor:"2,keyasint"` // the argument list
	RequestID string  `cbor:"3,keyasint,omitempty"`
	// Restart is the run to start for the signal, should this one close without receiving it.
	Restart *Restart `cbor:"4,keyasint,omitempty"`
	// AcceptedAt is when the first run that had it did, if this one took it over.
	AcceptedAt Time `cbor:"5,keyasint,omitempty"`
	Routing
}

// A Restart is what a start needs.
type Restart struct {
	Workflow string  `cbor:"1,keyasint"`
	Queue    string  `cbor:"2,keyasint"`
	Input    Payload `cbor:"3,keyasint"`
	Terms    Terms   `cbor:"4,keyasint,omitzero"`
	Tags     Tags    `cbor:"5,keyasint,omitzero"`
}

// SignalWaitOpened records that workflow code asked for the next signal of a
// name.
type SignalWaitOpened struct {
	Step     int    `cbor:"1,keyasint"`
	Name     string `cbor:"2,keyasint"`
	Deadline Time   `cbor:"3,keyasint,omitempty"`
	Site     string `cbor:"4,keyasint,omitempty"`
}

// SignalApplied records which signal a wait consumed.
type SignalApplied struct {
	Step   int    `cbor:"1,keyasint"`
	Name   string `cbor:"2,keyasint"`
	Signal int64  `cbor:"3,keyasint"` // the position of its SignalReceived
	// Unreadable means that the code failed to decode it, as a replay then must.
	Unreadable bool `cbor:"4,keyasint,omitempty"`
	// Value repeats the arguments for an official worker, which reads them from here.
	Value Payload `cbor:"5,keyasint,omitempty"`
}

func (*SignalReceived) Type() Type   { return TypeSignalReceived }
func (*SignalWaitOpened) Type() Type { return TypeSignalWaitOpened }
func (*SignalApplied) Type() Type    { return TypeSignalApplied }

func (e *SignalApplied) bulk() int { return len(e.Value) }

func (e *SignalReceived) bulk() int {
	if r := e.Restart; r != nil {
		return len(e.Input) + len(r.Input) + len(r.Terms.Context) + r.Tags.Size()
	}
	return len(e.Input)
}

// Carry implements [Message].
func (e *SignalReceived) Carry() Message {
	carried := *e
	carried.Carried = true
	return &carried
}

func (e *SignalReceived) render(p *payloadWriter) { renderSignal(p, e.Name, e.Input) }

func renderSignal(p *payloadWriter, name string, input Payload) {
	p.identity()
	p.text("signal_id", p.eventID())
	p.text("signal_name", name)
	p.value("arguments", input)
	p.text("payload_codec", Codec)
}

func (e *SignalWaitOpened) render(p *payloadWriter) {
	p.number("sequence", int64(e.Step))
	p.text("signal_name", e.Name)
	p.text("signal_wait_id", p.run.RunID.StepID(e.Step))
	if e.Deadline != 0 {
		p.seconds("timeout_seconds", p.event.Time, e.Deadline)
	}
}

func (e *SignalApplied) render(p *payloadWriter) {
	p.number("sequence", int64(e.Step))
	p.text("signal_id", p.run.RunID.EventID(e.Signal))
	if e.Value != nil {
		p.value("value", e.Value)
	}
	p.text("signal_name", e.Name)
	p.text("signal_wait_id", p.run.RunID.StepID(e.Step))
}
