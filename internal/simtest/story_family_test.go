package simtest

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/perdure-dev/perdure/flow"
)

var (
	parent = flow.Workflow[flow.None, []string]{Name: "parent"}
	child  = flow.Workflow[string, string]{Name: "child"}
	saga   = flow.Workflow[flow.None, flow.None]{Name: "saga"}
	idler  = flow.Workflow[bool, flow.None]{Name: "idler"}
)

func (st *staff) handleFamilies() {
	child.Handle(st.Worker, func(ctx *flow.Context, name string) (string, error) {
		st.sim.agree("the only run of "+name, ctx.RunID())
		return echo.Call(ctx, name)
	})
	parent.Handle(st.Worker, func(ctx *flow.Context, _ flow.None) ([]string, error) {
		return flow.All(ctx, flow.Each(ctx, 3, upTo(4), func(ctx *flow.Context, n int) (string, error) {
			name := fmt.Sprint(ctx.WorkflowID(), "/", n)
			if n%2 == 0 {
				return child.Call(ctx, name)
			}
			run, err := child.Detach(ctx, "", name)
			if err != nil {
				return "", err
			}
			return child.Join(ctx, run.WorkflowID)
		})...)
	})
	saga.Handle(st.Worker, func(ctx *flow.Context, _ flow.None) (flow.None, error) {
		for n := range 3 {
			token, err := flow.Step(ctx, "do", st.labour)
			if st.saw(ctx, fmt.Sprint("step ", n), token, err); err != nil {
				return flow.None{}, err
			}
			flow.OnFailure(ctx, func(ctx *flow.Context) error { return errOf(echo.Call(ctx, token)) })
			st.sim.first.Store(fmt.Sprint(ctx.WorkflowID(), " did ", n), true)
		}
		return proceed.Receive(ctx)
	})
	idler.Handle(st.Worker, func(ctx *flow.Context, hasChild bool) (flow.None, error) {
		if hasChild {
			return idler.With(flow.Options{ChildID: ctx.WorkflowID() + "-child", OnParentClose: flow.ParentCloseTerminate}).Call(ctx, false)
		}
		return proceed.Receive(ctx)
	})
}

func (t *teller) family() {
	start(t, parent, flow.None{})
	t.equal(result(t, parent), []string{t.id + "/0", t.id + "/1", t.id + "/2", t.id + "/3"})
}

func (t *teller) saga() {
	start(t, saga, flow.None{})
	t.pause()
	do(t, func(c *flow.Client) (flow.RunRef, error) {
		return c.Cancel(t.ctx, t.id, flow.CancelOptions{Reason: "enough", Cleanup: time.Hour})
	}, flow.ErrRunClosed)
	t.closesAs(flow.StatusCancelled)
	done := 0
	for n := range 3 {
		if _, did := t.first.Load(fmt.Sprint(t.id, " did ", n)); did {
			done++
		}
	}
	events := do(t, func(c *flow.Client) ([]flow.Event, error) { return collect(c.History(t.ctx, t.id)) })
	undone := slices.DeleteFunc(events, func(e flow.Event) bool {
		return e.Type != "ActivityCompleted" || !bytes.Contains(e.Payload, []byte(`"activity_type":"echo"`))
	})
	t.equal(len(undone), done)
}

// stopped leaves it to the audit to see that the child has ended with its parent.
func (t *teller) stopped() {
	if t.oneIn(2) {
		start(t, idler.With(flow.Options{RunTimeout: t.upTo(20*time.Second) + time.Second}), true)
		t.closesAs(flow.StatusTimedOut)
		return
	}
	start(t, idler, true)
	t.pause()
	batch := flow.Batch{Filter: flow.Filter{WorkflowID: t.id}, Action: flow.BatchTerminate}
	do(t, func(c *flow.Client) (flow.None, error) {
		results, err := collect(c.Batch(t.ctx, batch))
		for _, r := range results {
			err = errors.Join(err, r.Refusal)
		}
		return flow.None{}, err
	}, flow.ErrRunClosed)
	t.closesAs(flow.StatusTerminated)
}

func (t *teller) closesAs(status flow.Status) {
	t.Helper()
	_, err := outcome(t, flow.Workflow[flow.None, flow.None]{})
	if closed, ok := errors.AsType[*flow.RunError](err); !ok || closed.Status != status {
		t.expect(fmt.Errorf("it was not %s: %w", status, err))
	}
}
