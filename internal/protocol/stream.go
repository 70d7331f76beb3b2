package protocol

import (
	"cmp"
	"unicode/utf8"

	"github.com/perdure-dev/perdure/internal/history"
)

const (
	// MaxStreams bounds the streams of one workflow, each of which a new run takes over.
	MaxStreams = 100
	// MaxReferenceSize bounds a message's reference, in bytes.
	MaxReferenceSize = 2048
)

// AppendRequest adds a message to one of a workflow's streams.
type AppendRequest struct {
	WorkflowID       string
	Stream           string
	Input            history.Payload
	history.Envelope `cbor:"Envelope"`
}

// Check refuses a malformed request.
func (r AppendRequest) Check() error {
	if len(r.Reference) > MaxReferenceSize || !utf8.ValidString(r.Reference) {
		return Invalid.Errorf("a message's reference must be at most %d bytes of UTF-8", MaxReferenceSize)
	}
	return cmp.Or(CheckName("stream name", r.Stream), CheckPayload("message", r.Input), checkOptionalName("message key", r.ID),
		checkOptionalName("correlation id", r.Correlation), checkOptionalName("sender", r.From))
}

// AppendReply says where the message is.
type AppendReply struct {
	RunID    history.RunID // the current one
	Position int64
	Cursor   int64
	Repeated bool
}

// A Stream is the state of one.
type Stream struct {
	Name         string
	Cursor, Last int64        // the positions of the last message that was consumed, and accepted
	WaitingSince history.Time // if the code waits for another
}

// SendMessage opens a step that sends a signal or a stream's message.
type SendMessage struct{ history.MessageSent }

// AdvanceCursor consumes a stream's messages. The engine fills in From.
type AdvanceCursor struct{ history.MessageCursorAdvanced }

func (c *SendMessage) Check() error {
	err := cmp.Or(CheckName("workflow id", c.To), checkText("a site", c.Site))
	if c.Envelope == nil {
		return cmp.Or(err, SignalRequest{Name: c.Name, Input: c.Input}.Check())
	}
	return cmp.Or(err, AppendRequest{Stream: c.Name, Input: c.Input, Envelope: *c.Envelope}.Check())
}

func (c *AdvanceCursor) Check() error {
	return cmp.Or(CheckName("stream name", c.Stream), checkText("a site", c.Site))
}
