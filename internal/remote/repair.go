package remote

import (
	"cmp"
	"context"
	"crypto/rand"

	"github.com/perdure-dev/perdure/internal/protocol"
)

func (c *client) Intervene(ctx context.Context, r protocol.InterveneRequest) (protocol.InterveneReply, error) {
	r.RequestID = cmp.Or(r.RequestID, rand.Text())
	return retry[protocol.InterveneReply](ctx, c, "Intervene", r, c.retryFor)
}

func (c *client) Fork(ctx context.Context, r protocol.ForkRequest) (protocol.ForkReply, error) {
	r.RequestID = cmp.Or(r.RequestID, rand.Text())
	return retry[protocol.ForkReply](ctx, c, "Fork", r, c.retryFor)
}

func (c *client) Snapshot(ctx context.Context, r protocol.RunRef) (protocol.Snapshot, error) {
	return retry[protocol.Snapshot](ctx, c, "Snapshot", r, c.retryFor)
}

func (c *client) Builds(ctx context.Context, r protocol.BuildsRequest) (protocol.Builds, error) {
	return retry[protocol.Builds](ctx, c, "Builds", r, c.retryFor)
}

func (c *client) RollOut(ctx context.Context, r protocol.RolloutRequest) (protocol.RolloutReply, error) {
	return retry[protocol.RolloutReply](ctx, c, "RollOut", r, c.retryFor)
}
