package remote

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/perdure-dev/perdure/internal/protocol"
)

// client is the caller's side of each method of [protocol.Engine]. It repeats a
// client's calls, and leaves a worker to repeat its own.
type client struct {
	batcher
	retryFor time.Duration
}

func (c *client) Start(ctx context.Context, r protocol.StartRequest) (protocol.StartReply, error) {
	if r.IfTaken != protocol.JoinSame { // a repeat would be recorded as a second start
		return once[protocol.StartReply](ctx, c, "Start", r)
	}
	if r.AgainIfClosed {
		r.RequestID = cmp.Or(r.RequestID, rand.Text())
	}
	return retry[protocol.StartReply](ctx, c, "Start", r, c.retryFor)
}

func (c *client) Signal(ctx context.Context, r protocol.SignalRequest) (protocol.SignalReply, error) {
	r.RequestID = cmp.Or(r.RequestID, rand.Text())
	return retry[protocol.SignalReply](ctx, c, "Signal", r, c.retryFor)
}

func (c *client) Append(ctx context.Context, r protocol.AppendRequest) (protocol.AppendReply, error) {
	r.ID = cmp.Or(r.ID, rand.Text())
	return retry[protocol.AppendReply](ctx, c, "Append", r, c.retryFor)
}

func (c *client) Query(ctx context.Context, r protocol.QueryRequest) (protocol.QueryReply, error) {
	return retry[protocol.QueryReply](ctx, c, "Query", r, c.retryFor)
}

func (c *client) Update(ctx context.Context, r protocol.UpdateRequest) (protocol.UpdateStatus, error) {
	return retry[protocol.UpdateStatus](ctx, c, "Update", r, c.retryFor)
}

func (c *client) AwaitUpdate(ctx context.Context, r protocol.UpdateWait) (protocol.UpdateStatus, error) {
	patience := c.retryFor
	if r.Until != protocol.UpdateRequested {
		patience = forever
	}
	return retry[protocol.UpdateStatus](ctx, c, "AwaitUpdate", r, patience)
}

func (c *client) Enrol(ctx context.Context, r protocol.Registration) (protocol.None, error) {
	return once[protocol.None](ctx, c, "Enrol", r)
}

func (c *client) Questions(ctx context.Context, r protocol.QuestionsRequest) (protocol.Questions, error) {
	reply, err := once[protocol.Questions](ctx, c, "Questions", r)
	if errors.Is(err, errAgain) {
		err = nil
	}
	return reply, err
}

func (c *client) Answer(ctx context.Context, r protocol.Answer) (protocol.None, error) {
	return once[protocol.None](ctx, c, "Answer", r)
}

func (c *client) Stop(ctx context.Context, r protocol.StopRequest) (protocol.StopReply, error) {
	r.RequestID = cmp.Or(r.RequestID, rand.Text())
	return retry[protocol.StopReply](ctx, c, "Stop", r, c.retryFor)
}

func (c *client) Cancel(ctx context.Context, r protocol.CancelRequest) (protocol.CancelReply, error) {
	return retry[protocol.CancelReply](ctx, c, "Cancel", r, c.retryFor)
}

func (c *client) List(ctx context.Context, r protocol.ListRequest) (protocol.ListReply, error) {
	return retry[protocol.ListReply](ctx, c, "List", r, c.retryFor)
}

func (c *client) Describe(ctx context.Context, r protocol.RunRef) (protocol.Description, error) {
	return retry[protocol.Description](ctx, c, "Describe", r, c.retryFor)
}

func (c *client) Await(ctx context.Context, r protocol.RunRef) (protocol.Outcome, error) {
	return retry[protocol.Outcome](ctx, c, "Await", r, forever)
}

func (c *client) History(ctx context.Context, r protocol.HistoryRequest) (protocol.Page, error) {
	patience := c.retryFor
	if r.Wait {
		patience = forever
	}
	page, err := retry[protocol.Page](ctx, c, "History", r, patience)
	if err == nil && len(page.Events) == 0 && page.Last > r.After {
		err = protocol.Invalid.Errorf("the history after event %d is unreadable; the server may be newer than this program", r.After)
	}
	return page, err
}

func (c *client) Poll(ctx context.Context, r protocol.PollRequest) (protocol.PollReply, error) {
	reply, err := once[protocol.PollReply](ctx, c, "Poll", r)
	if errors.Is(err, errAgain) {
		err = nil
	}
	return reply, err
}

// Advance sends in halves what is too large for one request.
func (c *client) Advance(ctx context.Context, r protocol.AdvanceRequest) (reply protocol.AdvanceReply, err error) {
	values := protocol.ValuesOf(r.Commands)
	defer keep(values)()
	if err := c.server.upload(ctx, values); err != nil {
		return reply, err
	}
	if len(r.Commands) <= maxElements {
		reply, err = once[protocol.AdvanceReply](ctx, c, "Advance", r)
		if !errors.Is(err, errTooLarge) || len(r.Commands) == 0 {
			return reply, err
		}
	}
	half := len(r.Commands) / 2
	if half == 0 {
		return reply, cmp.Or(r.Commands[0].Check(), err)
	}
	first, rest := r, r
	first.Commands, first.More, rest.Commands = r.Commands[:half], true, r.Commands[half:]
	if reply, err = c.Advance(ctx, first); err != nil || !reply.Held {
		return reply, err
	}
	return c.Advance(ctx, rest)
}

func (c *client) Report(ctx context.Context, r protocol.ReportRequest) (protocol.None, error) {
	return once[protocol.None](ctx, c, "Report", r)
}

func (c *client) Renew(ctx context.Context, r protocol.RenewRequest) (protocol.RenewReply, error) {
	return once[protocol.RenewReply](ctx, c, "Renew", r)
}

func (c *client) Heartbeat(ctx context.Context, r protocol.HeartbeatRequest) (protocol.None, error) {
	return once[protocol.None](ctx, c, "Heartbeat", r)
}

func (c *client) Recalled(ctx context.Context, r protocol.Recalls) (protocol.Recalls, error) {
	return retry[protocol.Recalls](ctx, c, "Recalled", r, forever)
}

func (c *client) Abandon(ctx context.Context, r protocol.Lease) (protocol.None, error) {
	return once[protocol.None](ctx, c, "Abandon", r)
}

func (c *client) Leave(ctx context.Context, r protocol.LeaveRequest) (protocol.None, error) {
	return once[protocol.None](ctx, c, "Leave", r)
}

func (c *client) ReadStore(ctx context.Context, r protocol.ReadStoreRequest) (protocol.StoreState, error) {
	return retry[protocol.StoreState](ctx, c, "ReadStore", r, c.retryFor)
}

func (c *client) WriteStore(ctx context.Context, r protocol.WriteStoreRequest) (protocol.WriteStoreReply, error) {
	r.RequestID = cmp.Or(r.RequestID, rand.Text())
	return retry[protocol.WriteStoreReply](ctx, c, "WriteStore", r, c.retryFor)
}

func (c *client) ListStores(ctx context.Context, r protocol.ListStoresRequest) (protocol.StoreList, error) {
	return retry[protocol.StoreList](ctx, c, "ListStores", r, c.retryFor)
}

func (c *client) ClaimEffect(ctx context.Context, r protocol.ClaimEffectRequest) (protocol.EffectClaim, error) {
	return once[protocol.EffectClaim](ctx, c, "ClaimEffect", r)
}

func (c *client) SettleEffect(ctx context.Context, r protocol.SettleEffectRequest) (protocol.SettleEffectReply, error) {
	return once[protocol.SettleEffectReply](ctx, c, "SettleEffect", r)
}

func (c *client) ResolveEffect(ctx context.Context, r protocol.ResolveEffectRequest) (protocol.Effect, error) {
	return retry[protocol.Effect](ctx, c, "ResolveEffect", r, c.retryFor)
}

func (c *client) DescribeEffect(ctx context.Context, r protocol.EffectRef) (protocol.Effect, error) {
	return retry[protocol.Effect](ctx, c, "DescribeEffect", r, c.retryFor)
}

func (c *client) ListEffects(ctx context.Context, r protocol.ListEffectsRequest) (protocol.EffectList, error) {
	return retry[protocol.EffectList](ctx, c, "ListEffects", r, c.retryFor)
}
