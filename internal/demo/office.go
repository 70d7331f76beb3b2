package demo

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/perdure-dev/perdure/flow"
)

const month = 30 * 24 * time.Hour

type expense struct {
	For   string `json:"for"`
	Cents int64  `json:"cents"`
}

var (
	claim   = flow.Workflow[expense, expense]{Name: "expense-claim"}
	approve = flow.Signal[flow.None]{Name: "approve"}
	amend   = flow.Update[int64, expense]{Name: "amend"}
	status  = flow.Query[flow.None, expense]{Name: "status"}

	syncAccount = flow.Workflow[string, flow.None]{Name: "sync-account"}
	pushToCRM   = flow.Activity[string, flow.None]{Name: "push-to-crm", Retry: flow.Retry{Attempts: flow.Unlimited, MaxDelay: 2 * time.Minute}}

	subscription = flow.Workflow[int, flow.None]{Name: "subscription"}
	refund       = flow.Workflow[expense, string]{Name: "refund"}
	report       = flow.Workflow[string, string]{Name: "sales-report"}
	// resize has no worker.
	resize = flow.Workflow[string, flow.None]{Name: "resize-photo", Queue: "media"}

	errReset = errors.New("the connection was reset before the bank answered")
	payBack  = flow.Effect[expense, string]{
		Name: "pay-back", Interval: 10 * time.Minute, Attempts: flow.Unlimited,
		Perform: func(context.Context, string, expense) (string, error) { return "", errReset },
		Lookup:  func(context.Context, string, expense) (string, error) { return "", errReset },
	}
)

func handleOffice(w *flow.Worker) {
	claim.Handle(w, awaitApproval, approve, amend, status)
	subscription.Handle(w, renew)
	syncAccount.Handle(w, func(ctx *flow.Context, account string) (flow.None, error) { return pushToCRM.Call(ctx, account) })
	pushToCRM.Handle(w, func(_ context.Context, account string) (flow.None, error) {
		return flow.None{}, fmt.Errorf("updating %s: %w", account, &statusError{"the CRM", 429})
	})
	refund.Handle(w, func(ctx *flow.Context, e expense) (string, error) { return payBack.Call(ctx, "refund-"+e.For, e) })
	report.Handle(w, func(ctx *flow.Context, of string) (string, error) { return flow.Step(ctx, "add-up", work(of+".csv")) })
}

func awaitApproval(ctx *flow.Context, e expense) (expense, error) {
	status.Handle(ctx, func(flow.None) (expense, error) { return e, nil })
	amend.Handle(ctx, func(_ *flow.Context, cents int64) (expense, error) {
		e.Cents = cents
		return e, nil
	})
	if _, err := flow.Step(ctx, "ask-manager", work("sent")); err != nil {
		return e, err
	}
	if _, err := approve.ReceiveWithin(ctx, month); err != nil {
		return e, err
	}
	_, err := flow.Step(ctx, "pay", work(e.Cents))
	return e, err
}

// renew begins with a trial that ends at once, so that there is a continued run to see.
func renew(ctx *flow.Context, months int) (flow.None, error) {
	if _, err := flow.Step(ctx, "send-invoice", work(months)); err != nil {
		return flow.None{}, err
	}
	if err := flow.Sleep(ctx, time.Duration(min(months, 1))*month); err != nil {
		return flow.None{}, err
	}
	return subscription.ContinueAsNew(ctx, months+1)
}
