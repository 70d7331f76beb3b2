package crashtest

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/perdure-dev/perdure/flow"
)

// stages is how many steps and activities an errand takes, one after another.
const stages = 6

// An outcome is all that an errand saw.
type outcome struct {
	// Stages holds what each returned: the life it ran in. That tells a recorded
	// result from one that was worked out again.
	Stages  []int
	Signals []int
	Receipt string
}

// endOfSignals ends an errand's receiving. It follows every other signal, so a
// doubled one cannot hide behind it.
const endOfSignals = -1

var (
	errand   = flow.Workflow[flow.None, outcome]{Name: "errand"}
	queued   = flow.Activity[parcel, parcel]{Name: "queued"}
	note     = flow.Signal[int]{Name: "note"}
	sentry   = flow.Workflow[flow.None, flow.None]{Name: "sentry"}
	onGuard  = flow.Activity[flow.None, flow.None]{Name: "guard-activity"}
	guardIDs = []string{"guard-step", onGuard.Name}
)

func (c *child) handle(w *flow.Worker) {
	errand.Handle(w, c.errand)
	tally.Handle(w, keepTally, note, noteStream, noteUpdate)
	queued.Handle(w, c.stage)
	sentry.Handle(w, func(ctx *flow.Context, none flow.None) (flow.None, error) {
		activity := onGuard.Go(ctx, none)
		if _, err := flow.Step(ctx, guardIDs[0], c.guard); err != nil {
			return none, err
		}
		return activity.Get(ctx)
	})
	onGuard.Handle(w, func(ctx context.Context, _ flow.None) (flow.None, error) { return c.guard(ctx) })
}

// errand alternates steps and activities, with a timer in their midst, and then
// pays. Signals arrive while it does.
func (c *child) errand(ctx *flow.Context, _ flow.None) (out outcome, err error) {
	for stage := range stages {
		var life parcel
		in := pack(ctx.WorkflowID(), stage, stage)
		if stage%2 == 0 {
			life, err = flow.Step(ctx, fmt.Sprint("stage-", stage), func(ctx context.Context) (parcel, error) { return c.stage(ctx, in) })
		} else {
			life, err = queued.Call(ctx, in)
		}
		if err == nil && stage == stages/2 {
			err = flow.Sleep(ctx, time.Millisecond)
		}
		if err := cmp.Or(err, life.check(ctx.WorkflowID(), stage)); err != nil {
			return out, err
		}
		out.Stages = append(out.Stages, life.N)
	}
	if out.Receipt, err = c.pay(ctx); err != nil {
		return out, err
	}
	for {
		value, err := note.Receive(ctx)
		if err != nil || value == endOfSignals {
			return out, err
		}
		out.Signals = append(out.Signals, value)
	}
}

func (c *child) stage(ctx context.Context, in parcel) (parcel, error) {
	attempt, stage := flow.AttemptOf(ctx), in.N
	c.report(entry{Kind: began, ID: attempt.WorkflowID, N: stage, Key: attempt.IdempotencyKey})
	// Work takes a while, so that kills find some of it half done.
	time.Sleep(time.Duration(rand.New(rand.NewPCG(c.Seed, uint64(stage))).IntN(2000)) * time.Microsecond)
	return pack(attempt.WorkflowID, stage, c.Life), in.check(attempt.WorkflowID, stage)
}

// guard holds its lease until the process is killed.
func (c *child) guard(ctx context.Context) (flow.None, error) {
	c.report(entry{Kind: guarding, ID: flow.AttemptOf(ctx).Name})
	if !c.Last {
		<-ctx.Done()
	}
	return flow.None{}, ctx.Err()
}
