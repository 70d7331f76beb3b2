package history

import (
	"github.com/perdure-dev/perdure/internal/avro"
)

// StreamSignal is the signal as which the official workers read every stream.
const StreamSignal = "__durable_workflow_message_stream"

// An Envelope is what a stream's message has besides its value. All of it is optional.
type Envelope struct {
	ID          string `cbor:"8,keyasint,omitempty"` // a second message with it is a repeat
	Correlation string `cbor:"9,keyasint,omitempty"`
	Reference   string `cbor:"10,keyasint,omitempty"`
	ExpiresAt   Time   `cbor:"11,keyasint,omitempty"`
	From        string `cbor:"12,keyasint,omitempty"` // the workflow that sent it
}

// Expired reports whether code that looks now passes the message over.
func (e *Envelope) Expired(now Time) bool { return e.ExpiresAt != 0 && e.ExpiresAt <= now }

// MessageReceived records a message that was added to one of the workflow's streams.
type MessageReceived struct {
	Stream   string  `cbor:"1,keyasint"`
	Position int64   `cbor:"2,keyasint"` // from 1, through all the runs that carry the stream on
	Input    Payload `cbor:"3,keyasint"` // an argument list
	Digest   int64   `cbor:"4,keyasint,omitempty"`
	Envelope
	Routing
}

// MessageCursorCarried gives a run the cursor of the one before.
type MessageCursorCarried struct {
	Stream  string `cbor:"1,keyasint"`
	Through int64  `cbor:"2,keyasint"`
}

// MessageCursorAdvanced records that the code consumed messages.
type MessageCursorAdvanced struct {
	Stream  string `cbor:"1,keyasint"`
	From    int64  `cbor:"2,keyasint"`
	Through int64  `cbor:"3,keyasint"`

	// For Go code it is a step.
	Step       int    `cbor:"4,keyasint,omitempty"`
	Unreadable bool   `cbor:"5,keyasint,omitempty"` // the last of them did not decode
	Site       string `cbor:"6,keyasint,omitempty"`
}

func (*MessageReceived) Type() Type       { return TypeMessageReceived }
func (*MessageCursorCarried) Type() Type  { return TypeMessageCursorCarried }
func (*MessageCursorAdvanced) Type() Type { return TypeMessageCursorAdvanced }

func (e *MessageReceived) bulk() int { return len(e.Input) + len(e.Reference) }

// Carry implements [Message].
func (e *MessageReceived) Carry() Message {
	carried := *e
	carried.Carried = true
	return &carried
}

func (e *MessageReceived) render(p *payloadWriter) {
	if p.readable {
		p.text("stream_name", e.Stream)
		p.number("position", e.Position)
		p.value("arguments", e.Input)
		return
	}
	envelope, _ := avro.FromJSON(p.inlined(e.Input).AppendEnvelope(nil)) // the text is our own JSON
	envelope, _ = avro.SortKeys(envelope)
	fields := map[string][]byte{
		"schema": avro.Text("durable-workflow.v2.message-stream.message"), "stream_name": avro.Text(e.Stream),
		"message_id": avro.Text(p.eventID()), "position": avro.Integer(e.Position),
		"payload_envelope": envelope,
	}
	for key, text := range map[string]string{"message_id": e.ID, "correlation_id": e.Correlation, "payload_reference": e.Reference, "sender": e.From} {
		if text != "" {
			fields[key] = avro.Text(text)
		}
	}
	if e.ExpiresAt != 0 {
		fields["expires_at"] = avro.Text(e.ExpiresAt.String())
	}
	renderSignal(p, StreamSignal, avro.List(avro.MapOf(fields)))
}

func (e *MessageCursorCarried) render(p *payloadWriter) {
	renderSignal(p, StreamSignal, avro.List(avro.MapOf(map[string][]byte{
		"schema": avro.Text("durable-workflow.v2.message-stream.cursor"), "stream_name": avro.Text(e.Stream), "through_position": avro.Integer(e.Through),
	})))
}

func (e *MessageCursorAdvanced) render(p *payloadWriter) {
	p.text("stream_key", e.Stream)
	p.number("previous_position", e.From)
	p.number("new_position", e.Through)
}
