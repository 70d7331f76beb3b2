package flowtest

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/perdure-dev/perdure/internal/engine"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// crashing loses one result, and gives its task out again, as a worker's death would.
// It also counts the workers' effort.
type crashing struct {
	*engine.Namespace
	t         *testing.T
	at        int64 // which result, from 1
	results   atomic.Int64
	unsettled sync.Map // the id of a workflow whose worker has crashed in an effect, until its task is dropped
	spend     func()
	meet      func()
}

func (c *crashing) Advance(ctx context.Context, request protocol.AdvanceRequest) (protocol.AdvanceReply, error) {
	c.spend()
	for _, command := range request.Commands {
		switch command := command.(type) {
		case *protocol.FinishStep:
			if c.results.Add(1) == c.at {
				return protocol.AdvanceReply{}, c.crash(ctx, request.Lease, command.Step)
			}
		case *protocol.Park: // which is what a worker does when it cannot settle an effect
			if _, crashed := c.unsettled.LoadAndDelete(request.WorkflowID); crashed {
				return protocol.AdvanceReply{}, c.drop(ctx, request.Lease)
			}
		}
	}
	return c.Namespace.Advance(ctx, request)
}

// SettleEffect loses the provider's answer, and leaves the effect's lease to run out.
func (c *crashing) SettleEffect(ctx context.Context, request protocol.SettleEffectRequest) (protocol.SettleEffectReply, error) {
	if request.Outcome != nil && c.results.Add(1) == c.at {
		c.t.Logf("the worker crashes before the outcome of effect %q is recorded, so it is looked up", request.ID)
		c.unsettled.Store(request.Outcome.WorkflowID, true)
		return protocol.SettleEffectReply{}, protocol.LeaseLost
	}
	return c.Namespace.SettleEffect(ctx, request)
}

func (c *crashing) Report(ctx context.Context, request protocol.ReportRequest) (protocol.None, error) {
	if c.spend(); c.results.Add(1) == c.at {
		return protocol.None{}, c.crash(ctx, request.Lease, request.Step)
	}
	return c.Namespace.Report(ctx, request)
}

func (c *crashing) Poll(ctx context.Context, request protocol.PollRequest) (protocol.PollReply, error) {
	defer c.meet()
	return c.Namespace.Poll(ctx, request)
}

func (c *crashing) Renew(ctx context.Context, request protocol.RenewRequest) (protocol.RenewReply, error) {
	c.spend()
	return c.Namespace.Renew(ctx, request)
}

func (c *crashing) crash(ctx context.Context, lease protocol.Lease, step int) error {
	c.t.Logf("the worker crashes before step #%d of workflow %q is recorded, so that step runs again", step, lease.WorkflowID)
	return c.drop(ctx, lease)
}

func (c *crashing) drop(ctx context.Context, lease protocol.Lease) error {
	if _, err := c.Abandon(ctx, lease); err != nil {
		return err
	}
	return protocol.LeaseLost
}
