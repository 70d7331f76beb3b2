package history

import (
	"crypto/sha256"
	"encoding/binary"
)

// A Message is an event that waits in a run for its code: a signal, an update or an
// entry of a stream.
type Message interface {
	Body
	Route() Routing
	// Carry returns a copy for the run that follows.
	Carry() Message
}

// Routing is how a message came to its run.
type Routing struct {
	Pinned  bool   `cbor:"20,keyasint,omitempty"` // it named this run, so no other takes it over
	Carried bool   `cbor:"21,keyasint,omitempty"` // an earlier run accepted it
	By      string `cbor:"22,keyasint,omitempty"`
}

// Route implements [Message].
func (r Routing) Route() Routing { return r }

// Digest stands for a name and a value, so that a repeat can be told from a conflict
// once the value is no longer at hand.
func Digest(name string, value Payload) int64 {
	sum := sha256.Sum256([]byte(name + "\n" + value.fingerprint()))
	return int64(binary.BigEndian.Uint64(sum[:]))
}

// MessageSent opens a step that sends a signal, or an entry of a stream, to a workflow.
type MessageSent struct {
	Step     int       `cbor:"1,keyasint"`
	To       string    `cbor:"2,keyasint"`
	Name     string    `cbor:"3,keyasint"` // of the signal or stream
	Input    Payload   `cbor:"4,keyasint"`
	Envelope *Envelope `cbor:"5,keyasint,omitempty"` // nil for a signal
	Site     string    `cbor:"6,keyasint,omitempty"`
}

// MessageDelivered closes that step, with the receiver's answer.
type MessageDelivered struct {
	Step     int    `cbor:"1,keyasint"`
	RunID    RunID  `cbor:"2,keyasint,omitzero"`
	Position int64  `cbor:"3,keyasint,omitempty"` // in the stream
	Refusal  string `cbor:"4,keyasint,omitempty"` // the code, if it was refused
	Reason   string `cbor:"5,keyasint,omitempty"`
}

// MessagesCarried follows the outcome of a run whose unhandled messages went to the next.
type MessagesCarried struct {
	To     RunID   `cbor:"1,keyasint"`
	Events []int64 `cbor:"2,keyasint"` // their positions
}

func (*MessageSent) Type() Type      { return TypeMessageSent }
func (*MessageDelivered) Type() Type { return TypeMessageDelivered }
func (*MessagesCarried) Type() Type  { return TypeMessagesCarried }

func (e *MessageSent) bulk() int { return len(e.Input) }

func (e *MessageSent) render(p *payloadWriter) {
	p.number("sequence", int64(e.Step))
	p.text("target_workflow", e.To)
	if e.Envelope == nil {
		p.text("signal_name", e.Name)
	} else {
		p.text("stream_name", e.Name)
		p.text("message_id", e.Envelope.ID)
	}
	p.value("arguments", e.Input)
}

func (e *MessageDelivered) render(p *payloadWriter) {
	p.number("sequence", int64(e.Step))
	p.text("target_run_id", e.RunID.Text())
	if e.Position != 0 {
		p.number("position", e.Position)
	}
	p.flag("accepted", e.Refusal == "")
	p.text("reason", e.Reason)
}

func (e *MessagesCarried) render(p *payloadWriter) {
	p.text("carried_to_run_id", e.To.String())
	p.number("message_count", int64(len(e.Events)))
}
