package flow

import (
	"strings"

	"github.com/perdure-dev/perdure/durable"
	"github.com/perdure-dev/perdure/internal/avro"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// maxMessageSize bounds the copy of an error's message that every SDK can read.
const maxMessageSize = 32 << 10

// failureOf records an error. It cannot fail: one that is too large or does not
// read back is cut down to its name and message.
func failureOf(err error) *history.Failure {
	named, failure := err, new(history.Failure)
	if hint := retryHintIn(err); hint != nil {
		named, failure.NonRetryable = hint.err, hint.final
	}
	for hint, ok := err.(*retryHint); ok; hint, ok = err.(*retryHint) { //nolint:errorlint // only an outermost hint can be taken off
		err = hint.err
	}
	failure.Type = durable.ErrorName(named)
	failure.Details, _ = durable.Encode(err) // an error always encodes
	failure.Message = messageIn(failure.Details)
	if len(failure.Message) > maxMessageSize {
		failure.Message = strings.ToValidUTF8(failure.Message[:maxMessageSize], "") + "…"
	}
	if _, err := errorOf(failure); err != nil || len(failure.Details) > protocol.MaxValueSize {
		failure.Details = nil
	}
	return failure
}

// messageIn reads the message from an encoded error, where it is already clean.
func messageIn(frame []byte) string {
	r, _ := avro.Open(frame)
	for key := range r.Members() {
		if string(key) == "message" {
			return string(r.Bytes())
		}
		r.Skip()
	}
	return ""
}

// errorOf revives a recorded failure. Its second result is why it could not.
func errorOf(failure *history.Failure) (revived, err error) {
	var details any
	if failure.Details != nil {
		if details, err = durable.Decode[any](failure.Details); err != nil {
			return nil, err
		}
	}
	// Only Go puts the whole error in the details. For another SDK's failure,
	// going through the codec finds the Go type that is registered under its name.
	var fields map[string]any
	switch details := details.(type) {
	case error:
		return details, nil
	case map[string]any:
		fields = details
	case nil:
	default:
		fields = map[string]any{"details": details}
	}
	plain := plainError(failure, fields)
	frame, _ := durable.Encode(plain)
	if revived, err = durable.Decode[error](frame); err != nil {
		return plain, nil // its details do not fit that type
	}
	return revived, nil
}

func (c *Context) errorOf(failure history.Failure) (revived, err error) {
	failure.Details = c.execution.Value(failure.Details)
	return errorOf(&failure)
}

func plainError(failure *history.Failure, fields map[string]any) error {
	return &durable.Error{Name: failure.Type, Message: failure.Message, Fields: fields}
}

// causeOf is errorOf for a client, which has no run to park.
func causeOf(failure *history.Failure) error {
	cause, err := errorOf(failure)
	if err != nil { // its type has changed or its details were not fetched, but its name and message still say something
		return plainError(failure, nil)
	}
	return cause
}
