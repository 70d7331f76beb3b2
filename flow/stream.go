package flow

import (
	"context"
	"fmt"
	"time"

	"github.com/perdure-dev/perdure/flow/internal/replay"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// Stream declares a numbered sequence of messages into a workflow. It belongs to the
// workflow id, so its positions and its cursor go on through continue-as-new.
//
// Unlike signals, its messages can be counted, looked at and taken in batches.
type Stream[T any] struct {
	Name string
}

// A Message is one entry of a [Stream]. All of it is optional.
type Message[T any] struct {
	Value T
	// Key makes an append safe to repeat. Other contents under it are [ErrKeyMismatch].
	// [Stream.AppendFrom] and a client from [Dial] make one up if there is none.
	Key string
	// CorrelationID ties it to another message, as a reply to its request.
	CorrelationID string
	// Reference names contents that are kept elsewhere, in at most 2 KiB.
	Reference string
	// ExpiresAt is when it is passed over, if it has not been received.
	ExpiresAt time.Time

	// The engine sets these.
	Position int64  // from 1
	From     string // the workflow that sent it, if one did
}

// Append adds a message to the stream of the workflow with that id, and returns its
// position once it is on disk.
func (s Stream[T]) Append(ctx context.Context, client *Client, workflowID string, m Message[T]) (position int64, err error) {
	input, envelope, err := s.encode(m)
	if err != nil {
		return 0, err
	}
	reply, err := client.engine.Append(ctx, protocol.AppendRequest{WorkflowID: workflowID, Stream: s.Name, Input: input, Envelope: envelope})
	return reply.Position, err
}

// AppendFrom is Append for workflow code, whose outbox it is. It adds the message exactly
// once, and is not cancelled once it has begun.
func (s Stream[T]) AppendFrom(ctx *Context, workflowID string, m Message[T]) (position int64, err error) {
	input, envelope, err := s.encode(m)
	if err != nil {
		return 0, err
	}
	delivered, err := ctx.send(history.MessageSent{To: workflowID, Name: s.Name, Input: input, Envelope: &envelope, Site: replay.CallerSite()})
	return delivered.Position, err
}

func (s Stream[T]) encode(m Message[T]) (history.Payload, history.Envelope, error) {
	envelope := history.Envelope{ID: m.Key, Correlation: m.CorrelationID, Reference: m.Reference}
	if !m.ExpiresAt.IsZero() {
		envelope.ExpiresAt = max(history.TimeOf(m.ExpiresAt), 1)
	}
	input, err := encodeArguments(m.Value, "")
	if err != nil {
		err = fmt.Errorf("stream %q: %w", s.Name, err)
	}
	return input, envelope, err
}

// Cursor returns the position of the last message that has been received, or zero.
func (s Stream[T]) Cursor(ctx *Context) int64 { return ctx.execution.Cursor(s.Name) }

// Pending returns how many messages wait to be received.
func (s Stream[T]) Pending(ctx *Context) (count int) {
	for range ctx.execution.Messages(s.Name) {
		count++
	}
	return count
}

// Peek returns up to limit of them, or all if that is not positive, and consumes none. It
// stops with a *durable.ValueError at one whose value is not a T.
func (s Stream[T]) Peek(ctx *Context, limit int) (messages []Message[T], err error) {
	for _, m := range ctx.execution.Messages(s.Name) {
		value, err := decodeArguments[T](ctx.execution.Value(m.Input))
		if err != nil {
			return messages, inStep(s.Name, err)
		}
		messages = append(messages, Message[T]{value, m.ID, m.Correlation, m.Reference, m.ExpiresAt.Std(), m.Position, m.From})
		if len(messages) == limit {
			break
		}
	}
	return messages, nil
}

// Receive waits for a message, and consumes it. One whose value is not a T is consumed too,
// logged, and reported as a *durable.ValueError.
func (s Stream[T]) Receive(ctx *Context) (Message[T], error) {
	return only(s.receive(ctx, 1, nil, replay.CallerSite()))
}

// ReceiveWithin is Receive that gives up after d with [ErrTimeout].
func (s Stream[T]) ReceiveWithin(ctx *Context, d time.Duration) (Message[T], error) {
	return only(s.receive(ctx, 1, &protocol.Deadline{After: d}, replay.CallerSite()))
}

// ReceiveUntil is Receive that gives up at t with [ErrTimeout].
func (s Stream[T]) ReceiveUntil(ctx *Context, t time.Time) (Message[T], error) {
	return only(s.receive(ctx, 1, new(deadlineAt(t)), replay.CallerSite()))
}

// ReceiveBatch is Receive that takes, in one step, as many as [Stream.Peek] would give. A
// message that is not a T is left for the next call, unless it is the first.
func (s Stream[T]) ReceiveBatch(ctx *Context, limit int) ([]Message[T], error) {
	return s.receive(ctx, limit, nil, replay.CallerSite())
}

func only[T any](messages []Message[T], err error) (Message[T], error) {
	if err != nil {
		return Message[T]{}, err
	}
	return messages[0], nil
}

func (s Stream[T]) receive(ctx *Context, limit int, deadline *protocol.Deadline, site string) ([]Message[T], error) {
	var event int64
	var first *history.MessageReceived
	wait := conditionWait(s.Name, deadline, site)
	wait.Streams = []string{s.Name}
	err := ctx.await(wait, func() bool {
		for event, first = range ctx.execution.Messages(s.Name) {
			return true
		}
		return false
	})
	if err != nil {
		return nil, err
	}
	messages, err := s.Peek(ctx, limit)
	if len(messages) == 0 {
		ctx.execution.Consume(s.Name, first.Position, true, site)
		ctx.logUnreadable(protocol.StreamMessage, s.Name, event, ctx.execution.Value(first.Input), err)
		return nil, err
	}
	ctx.execution.Consume(s.Name, messages[len(messages)-1].Position, false, site)
	return messages, nil
}
