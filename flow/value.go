package flow

import (
	"errors"
	"fmt"

	"github.com/perdure-dev/perdure/durable"
	"github.com/perdure-dev/perdure/internal/avro"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// None is the input of something that takes no argument, or the result of
// something that returns no value.
type None struct{}

// Args, embedded in an input struct, makes its fields a list of positional
// arguments, as Python and PHP code takes them. Any other input is one argument.
//
//	type Transfer struct {
//		flow.Args
//		From, To string
//		Cents    int64
//	}
type Args struct{ durable.Tuple }

func (Args) positional() {}

func isNone[T any]() bool {
	_, none := any((*T)(nil)).(*None)
	return none
}

func isPositional[T any]() bool {
	_, positional := any((*T)(nil)).(interface{ positional() })
	return positional
}

// encodeResult also returns the value as it reads back, and refuses one that
// does not. Otherwise a faulty marshaler would be found only on replay.
func encodeResult[T any](value T, stepKey string) (history.Payload, T, error) {
	var frame []byte
	var err error
	if isNone[T]() {
		frame, err = durable.Encode[*None](nil)
	} else if frame, err = durable.Encode(value); err == nil {
		if err = checkSize(frame); err == nil {
			value, err = durable.Decode[T](frame)
		}
	}
	if err != nil {
		return nil, value, inStep(stepKey, err)
	}
	return frame, value, nil
}

func decodeResult[T any](payload history.Payload) (value T, err error) {
	if isNone[T]() {
		return value, nil
	}
	return durable.Decode[T](payload)
}

func encodeArguments[T any](input T, stepKey string) (history.Payload, error) {
	if isNone[T]() {
		return avro.List(), nil
	}
	frame, _, err := encodeResult(input, stepKey)
	if err != nil || isPositional[T]() {
		return frame, err
	}
	frame = avro.List(frame)
	return frame, inStep(stepKey, checkSize(frame))
}

func decodeArguments[T any](payload history.Payload) (input T, err error) {
	if isNone[T]() {
		return input, nil
	}
	r, err := avro.Open(payload)
	switch {
	case err != nil:
		return input, invalidValue("%v", err)
	case r.Peek() != avro.Array: // the SDKs read a lone value as one argument
		return decodeArguments[T](avro.List(payload))
	case isPositional[T]():
		return durable.Decode[T](payload)
	}
	var only []byte
	count := 0
	for range r.Members() {
		if count++; count == 1 {
			only = r.Frame()
		} else {
			r.Skip()
		}
	}
	if count != 1 {
		return input, invalidValue("found %d arguments where one is taken; use flow.None for none, or embed flow.Args for several", count)
	}
	return durable.Decode[T](only)
}

func checkSize(frame []byte) error {
	if len(frame) > protocol.MaxValueSize {
		return invalidValue("the value is %d bytes when encoded, over the limit of %d; store it elsewhere and pass a reference",
			len(frame), protocol.MaxValueSize)
	}
	return nil
}

func invalidValue(format string, args ...any) error {
	return &durable.ValueError{Code: durable.InvalidStepValue, Reason: fmt.Sprintf(format, args...)}
}

// inStep names the step in a fresh error from the codec.
func inStep(stepKey string, err error) error {
	if refusal, ok := errors.AsType[*durable.ValueError](err); ok {
		refusal.StepKey = stepKey
	}
	return err
}
