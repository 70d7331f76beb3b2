package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/perdure-dev/perdure/flow"
)

// An Expense is what someone wants paid back.
type Expense struct {
	By    string
	Cents int64
}

// Standing is where a claim is.
type Standing struct {
	Stage     string
	Approvers []string
	Missing   int
}

var (
	Claim    = flow.Workflow[Expense, Standing]{Name: "claim"}
	Approve  = flow.Update[string, Standing]{Name: "approve"}
	Withdraw = flow.Signal[flow.None]{Name: "withdraw"}
	Status   = flow.Query[flow.None, Standing]{Name: "status"}
	Stage    = flow.Attribute[string]{Name: "Stage"}
)

const patience = 7 * 24 * time.Hour

// A Bank pays a claim. key lets it recognise a repeat.
type Bank func(key string, expense Expense) error

func (pay Bank) handle(worker *flow.Worker) {
	Claim.Handle(worker, pay.claim, Approve, Withdraw, Status)
}

func (pay Bank) claim(ctx *flow.Context, expense Expense) (Standing, error) {
	standing := Standing{Stage: "open", Missing: 1}
	if expense.Cents >= 50_000 {
		standing.Missing = 2
	}
	Status.Handle(ctx, func(flow.None) (Standing, error) { return standing, nil })

	mayApprove := func(manager string) error {
		switch {
		case standing.Stage != "open" || standing.Missing == 0:
			return errors.New("the claim has been decided")
		case manager == expense.By:
			return errors.New("nobody approves their own claim")
		case slices.Contains(standing.Approvers, manager):
			return fmt.Errorf("%s has already approved it", manager)
		}
		return nil
	}
	Approve.HandleIf(ctx, mayApprove, func(_ *flow.Context, manager string) (Standing, error) {
		standing.Approvers, standing.Missing = append(standing.Approvers, manager), standing.Missing-1
		return standing, nil
	})

	approved := flow.Go(ctx, func(ctx *flow.Context) (flow.None, error) {
		return flow.None{}, flow.AwaitWithin(ctx, "enough approvals", patience, func() bool { return standing.Missing == 0 })
	})
	switch winner, err := flow.Race(ctx, approved, Withdraw.Go(ctx)); {
	case errors.Is(err, flow.ErrTimeout):
		standing.Stage = "lapsed"
	case err != nil:
		return standing, err
	case winner == 1:
		standing.Stage = "withdrawn"
	default:
		if _, err := flow.Step(ctx, "pay", func(ctx context.Context) (flow.None, error) {
			return flow.None{}, pay(flow.AttemptOf(ctx).IdempotencyKey, expense)
		}, flow.Retry{Attempts: 5}); err != nil {
			return standing, err
		}
		standing.Stage = "paid"
	}
	return standing, flow.UpsertAttributes(ctx, Stage.With(standing.Stage))
}
