package remote

import (
	"context"
	"errors"
	"slices"

	"github.com/perdure-dev/perdure/internal/protocol"
)

// Emit may be repeated, as package flow gives each item a key. It sends in halves what is too large for one request.
func (c *client) Emit(ctx context.Context, r protocol.EmitRequest) (protocol.EmitReply, error) {
	r.Items = slices.Clone(r.Items)
	if err := c.server.upload(ctx, r.AllValues()); err != nil {
		return protocol.EmitReply{}, err
	}
	reply, err := retry[protocol.EmitReply](ctx, c, "Emit", r, c.retryFor)
	half := len(r.Items) / 2
	if !errors.Is(err, errTooLarge) || half == 0 {
		return reply, err
	}
	first, rest := r, r
	first.Items, first.End, rest.Items = r.Items[:half], nil, r.Items[half:]
	before, err := c.Emit(ctx, first)
	if err != nil {
		return before, err
	}
	reply, err = c.Emit(ctx, rest)
	reply.Offsets, reply.Repeats = append(before.Offsets, reply.Offsets...), before.Repeats+reply.Repeats
	return reply, err
}

func (c *client) ReadOutput(ctx context.Context, r protocol.ReadOutputRequest) (protocol.OutputPage, error) {
	patience := c.retryFor
	if r.Wait {
		patience = forever
	}
	return retry[protocol.OutputPage](ctx, c, "ReadOutput", r, patience)
}

func (c *client) ListOutputs(ctx context.Context, r protocol.RunRef) (protocol.Outputs, error) {
	return retry[protocol.Outputs](ctx, c, "ListOutputs", r, c.retryFor)
}
