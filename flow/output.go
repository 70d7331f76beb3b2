package flow

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/perdure-dev/perdure/flow/internal/replay"
	"github.com/perdure-dev/perdure/flow/internal/worker"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// Output declares a stream of items out of a run, such as progress or a model's tokens, for
// others to read while it works. The items are on disk but not in history, so replay never
// reads them. The stream ends with its run, and is kept as long.
type Output[T any] struct {
	// Name has at most 240 bytes.
	Name string
}

// An Item is one entry of an [Output].
type Item[T any] struct {
	Value  T
	Offset int64 // from 0
	At     time.Time
	// Attempt is that of the step or activity which appended it. A later one may say the same things again.
	Attempt int
}

// Append adds items from a step's or activity's function, and returns once they are on disk.
// One call is one commit, so give it all that are at hand, up to 500.
func (o Output[T]) Append(ctx context.Context, values ...T) error {
	a, ok := worker.AttemptOf(ctx)
	if !ok {
		return errors.New("flow: Output.Append needs the context of a step or an activity")
	}
	items, err := o.encode(values)
	if err != nil || len(items) == 0 {
		return err
	}
	return a.Emit(ctx, protocol.EmitRequest{OutputRef: protocol.OutputRef{Name: o.Name}, Items: items}, rand.Text())
}

// AppendFrom adds items from workflow code, exactly once. It is a step, which records none of them.
func (o Output[T]) AppendFrom(ctx *Context, values ...T) error {
	items, err := o.encode(values)
	if err != nil || len(items) == 0 {
		return err
	}
	return o.emit(ctx, "append", protocol.EmitRequest{Items: items}, replay.CallerSite())
}

// Close ends the stream before its run does. If cause is not nil, readers get its message in an [*OutputError].
func (o Output[T]) Close(ctx *Context, cause error) error {
	end := new(protocol.OutputEnd)
	if cause != nil {
		end.Error = cmp.Or(failureOf(cause).Message, "unknown error")
	}
	return o.emit(ctx, "close", protocol.EmitRequest{End: end}, replay.CallerSite())
}

func (o Output[T]) encode(values []T) (items []protocol.OutputItem, _ error) {
	for _, value := range values {
		frame, _, err := encodeResult(value, o.Name)
		if err != nil {
			return nil, err
		}
		items = append(items, protocol.OutputItem{Value: frame})
	}
	return items, nil
}

func (o Output[T]) emit(ctx *Context, verb string, r protocol.EmitRequest, site string) error {
	r.Name = o.Name
	return goStep(ctx, verb+" "+o.Name, func(ctx context.Context) (None, error) {
		a, _ := worker.AttemptOf(ctx)
		return None{}, a.Emit(ctx, r, a.Key())
	}, nil, site).Wait(ctx)
}

// Read yields the items of a run from an offset on, waiting for each through any outage, until
// the stream ends. With no run id, the run is the workflow's current one. If the run or the
// stream has failed, the last thing that it yields is an [*OutputError].
func (o Output[T]) Read(ctx context.Context, client *Client, run RunRef, from int64) iter.Seq2[Item[T], error] {
	return func(yield func(Item[T], error) bool) {
		ref, err := run.parse()
		r := protocol.ReadOutputRequest{OutputRef: protocol.OutputRef{RunRef: ref, Name: o.Name}, From: from, Limit: protocol.MaxOutputBatch}
		for page := (protocol.OutputPage{}); err == nil && !page.Last(); r.RunID, r.From, r.Wait = page.RunID, page.Next, true {
			if page, err = outlast(ctx, client.engine.ReadOutput, r); page.Last() && page.Output.End.Error != "" {
				err = &OutputError{o.Name, page.Output.End.Error}
			}
			for _, item := range page.Items {
				if read, err := o.decode(ctx, client, item); !yield(read, err) || err != nil {
					return
				}
			}
		}
		if err != nil {
			yield(Item[T]{}, err)
		}
	}
}

func (o Output[T]) decode(ctx context.Context, client *Client, item protocol.OutputItem) (read Item[T], _ error) {
	read = Item[T]{Offset: item.Offset, At: item.At.Std(), Attempt: item.Attempt}
	frame, err := outlast(ctx, client.values.Load, item.Value)
	if err == nil {
		read.Value, err = decodeResult[T](frame)
	}
	if err != nil {
		return read, fmt.Errorf("item %d of output %q: %w", item.Offset, o.Name, err)
	}
	return read, nil
}

// An OutputError is why an [Output] ended badly.
type OutputError struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

func (e *OutputError) Error() string { return fmt.Sprintf("output %q ended: %s", e.Name, e.Reason) }
