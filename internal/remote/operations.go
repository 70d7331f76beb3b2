package remote

import (
	"cmp"
	"context"
	"crypto/rand"

	"github.com/perdure-dev/perdure/internal/protocol"
)

func (c *client) Batch(ctx context.Context, r protocol.BatchRequest) (protocol.BatchReply, error) {
	r.RequestID = cmp.Or(r.RequestID, rand.Text())
	return retry[protocol.BatchReply](ctx, c, "Batch", r, c.retryFor)
}

func (c *client) Prune(ctx context.Context, r protocol.PruneRequest) (protocol.PruneReply, error) {
	return retry[protocol.PruneReply](ctx, c, "Prune", r, c.retryFor)
}

func (c *client) Fleet(ctx context.Context, r protocol.FleetRequest) (protocol.Fleet, error) {
	return retry[protocol.Fleet](ctx, c, "Fleet", r, c.retryFor)
}

func (c *client) Settings(ctx context.Context, r protocol.None) (protocol.Namespace, error) {
	return retry[protocol.Namespace](ctx, c, "Settings", r, c.retryFor)
}

func (c *client) SetAttribute(ctx context.Context, r protocol.AttributeDefinition) (protocol.Changed, error) {
	return retry[protocol.Changed](ctx, c, "SetAttribute", r, c.retryFor)
}

func (c *client) SetCap(ctx context.Context, r protocol.Cap) (protocol.Changed, error) {
	return retry[protocol.Changed](ctx, c, "SetCap", r, c.retryFor)
}

func (c *client) Namespaces(ctx context.Context, r protocol.None) (protocol.Namespaces, error) {
	return retry[protocol.Namespaces](ctx, c, "Namespaces", r, c.retryFor)
}

func (c *client) PutNamespace(ctx context.Context, r protocol.NamespaceRequest) (protocol.Namespace, error) {
	if r.Mode == protocol.OnlyCreate { // a repeat would be refused
		return once[protocol.Namespace](ctx, c, "PutNamespace", r)
	}
	return retry[protocol.Namespace](ctx, c, "PutNamespace", r, c.retryFor)
}

func (c *client) DeleteNamespace(ctx context.Context, r protocol.NamespaceRef) (protocol.Deleted, error) {
	return retry[protocol.Deleted](ctx, c, "DeleteNamespace", r, c.retryFor)
}

func (c *client) PutSchedule(ctx context.Context, r protocol.PutScheduleRequest) (protocol.Schedule, error) {
	if r.Mode == protocol.OnlyCreate { // a repeat would be refused
		return once[protocol.Schedule](ctx, c, "PutSchedule", r)
	}
	return retry[protocol.Schedule](ctx, c, "PutSchedule", r, c.retryFor)
}

func (c *client) ControlSchedule(ctx context.Context, r protocol.ControlScheduleRequest) (protocol.Schedule, error) {
	return retry[protocol.Schedule](ctx, c, "ControlSchedule", r, c.retryFor)
}

func (c *client) FireSchedule(ctx context.Context, r protocol.FireRequest) (protocol.Fires, error) {
	r.RequestID = cmp.Or(r.RequestID, rand.Text())
	return retry[protocol.Fires](ctx, c, "FireSchedule", r, c.retryFor)
}

func (c *client) DescribeSchedule(ctx context.Context, r protocol.ScheduleRef) (protocol.Schedule, error) {
	return retry[protocol.Schedule](ctx, c, "DescribeSchedule", r, c.retryFor)
}

func (c *client) ListSchedules(ctx context.Context, r protocol.ListSchedulesRequest) (protocol.ScheduleList, error) {
	return retry[protocol.ScheduleList](ctx, c, "ListSchedules", r, c.retryFor)
}

func (c *client) ScheduleHistory(ctx context.Context, r protocol.ScheduleHistoryRequest) (protocol.Page, error) {
	return retry[protocol.Page](ctx, c, "ScheduleHistory", r, c.retryFor)
}
