package flow

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/perdure-dev/perdure/durable"
	"github.com/perdure-dev/perdure/internal/avro"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A Declaration is a [Signal], [Query], [Update] or [Stream] of any type.
type Declaration interface {
	handler() (protocol.Handler, error)
}

func (s Signal[T]) handler() (protocol.Handler, error) {
	return handlerOf[T, None](protocol.SignalMessage, s.Name)
}
func (s Stream[T]) handler() (protocol.Handler, error) {
	return handlerOf[T, None](protocol.StreamMessage, s.Name)
}

func (q Query[In, Out]) handler() (protocol.Handler, error) {
	return handlerOf[In, Out](protocol.QueryMessage, q.Name)
}

func (u Update[In, Out]) handler() (protocol.Handler, error) {
	return handlerOf[In, Out](protocol.UpdateMessage, u.Name)
}

func handlerOf[In, Out any](kind protocol.MessageKind, name string) (protocol.Handler, error) {
	h := protocol.Handler{Kind: kind, Name: name, Validated: true}
	switch {
	case isPositional[In]():
		h.Parameters = protocol.AnyArguments // a tuple takes fewer or more
	case !isNone[In]():
		h.Parameters = []protocol.Parameter{{Kinds: kindsOf[In]()}}
	}
	if err := cmp.Or(protocol.CheckName("its name", name), durable.Check[In](), durable.Check[Out]()); err != nil {
		return h, fmt.Errorf("%s %q: %w", kind, name, err)
	}
	return h, nil
}

// kindsOf asks the codec which kinds of value a T could be read from.
func kindsOf[T any]() (kinds []avro.Kind) {
	// Each is as much of a value as the tag and its zeros make.
	for _, sample := range []struct {
		kind  avro.Kind
		zeros int
	}{{avro.String, 1}, {avro.Double, 8}, {avro.Long, 1}, {avro.Bool, 1}, {avro.Bytes, 1}, {avro.Array, 1}, {avro.Map, 1}, {avro.Null, 0}} {
		_, err := durable.Decode[T](append(append([]byte(avro.Header), byte(sample.kind)), make([]byte, sample.zeros)...))
		refusal, refused := errors.AsType[*durable.ValueError](err)
		wrongKind := refused && strings.HasPrefix(refusal.Reason, "found "+sample.kind.String()+" where")
		// Some types are stored as tagged maps, which an empty one says nothing about.
		if t := reflect.TypeFor[T]().Kind(); !wrongKind || sample.kind == avro.Map && (t == reflect.Struct || t == reflect.Pointer || t == reflect.Interface) {
			kinds = append(kinds, sample.kind)
		}
	}
	return kinds
}

func contractOf(workflow string, takes []Declaration) (protocol.Contract, error) {
	contract := protocol.Contract{
		Workflow: workflow, Complete: []protocol.MessageKind{protocol.SignalMessage, protocol.QueryMessage, protocol.UpdateMessage, protocol.StreamMessage},
	}
	for _, declaration := range takes {
		h, err := declaration.handler()
		if err != nil {
			return contract, err
		}
		contract.Handlers = append(contract.Handlers, h)
	}
	return contract, nil
}

// send waits for the other workflow to take a signal or message, or to refuse it.
func (c *Context) send(message history.MessageSent) (*history.MessageDelivered, error) {
	command := &protocol.SendMessage{MessageSent: message}
	if err := command.Check(); err != nil {
		return new(history.MessageDelivered), err
	}
	step := c.execution.Send(c.scope, command)
	c.execution.Wait(&step.Done)
	switch delivered, answered := step.Outcome.Body.(*history.MessageDelivered); {
	case !answered:
		return new(history.MessageDelivered), cancelledError(step.Cancelled)
	case delivered.Refusal != "":
		return delivered, protocol.Code(delivered.Refusal).Errorf("%s", delivered.Reason)
	default:
		return delivered, nil
	}
}

// logUnreadable writes the line, and the fields, that the contract gives operators to look for.
func (c *Context) logUnreadable(kind protocol.MessageKind, name string, position int64, input history.Payload, err error) {
	const headSize = 48
	c.Logger().Warn("Workflow payload decode failed.", "event_id", c.execution.Run.RunID.EventID(position), string(kind)+"_name", name,
		"codec", history.Codec, "exception_type", durable.ErrorName(err),
		"payload_head", base64.StdEncoding.EncodeToString(input[:min(len(input), headSize)]), "error", err)
}
