package remote

import (
	"context"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

func (c *client) PutService(ctx context.Context, r protocol.PutServiceRequest) (protocol.Changed, error) {
	if r.Mode == protocol.OnlyCreate { // a repeat would be refused
		return once[protocol.Changed](ctx, c, "PutService", r)
	}
	return retry[protocol.Changed](ctx, c, "PutService", r, c.retryFor)
}

func (c *client) RemoveService(ctx context.Context, r history.OperationRef) (protocol.None, error) {
	return retry[protocol.None](ctx, c, "RemoveService", r, c.retryFor)
}

func (c *client) Call(ctx context.Context, r protocol.CallRequest) (protocol.Call, error) {
	return retry[protocol.Call](ctx, c, "Call", r, c.retryFor)
}

func (c *client) DescribeCall(ctx context.Context, r protocol.CallLookup) (protocol.Call, error) {
	patience := c.retryFor
	if r.Wait {
		patience = forever
	}
	return retry[protocol.Call](ctx, c, "DescribeCall", r, patience)
}

func (c *client) CancelCall(ctx context.Context, r protocol.CallLookup) (protocol.Call, error) {
	return retry[protocol.Call](ctx, c, "CancelCall", r, c.retryFor)
}
