package main

import (
	"context"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/flowtest"
)

func Example() {
	main()
	// Output:
	// sales is turned away: nobody approves their own claim
	// finance approves, and 1 more must
	// finance is turned away: finance has already approved it
	// legal approves, and 0 more must
	// claim-7 is paid, with the approval of ["finance" "legal"]
}

func TestClaimIsPaidOnlyIfApprovedInTime(t *testing.T) {
	for stage, act := range map[string]func(*flowtest.Env){
		"lapsed":    func(*flowtest.Env) {},
		"withdrawn": func(env *flowtest.Env) { flowtest.Signal(env, time.Hour, Withdraw, flow.None{}) },
		"paid": func(env *flowtest.Env) {
			env.After(patience-time.Second, func(ctx context.Context) error {
				_, err := Approve.Call(ctx, env.Client, flowtest.WorkflowID, "", "finance")
				return err
			})
		},
	} {
		t.Run(stage, func(t *testing.T) {
			flowtest.Config{CrashAtEachStep: true}.Run(t, func(env *flowtest.Env) {
				payments := map[string]bool{}
				Bank(func(key string, _ Expense) error {
					payments[key] = true
					return nil
				}).handle(env.Worker())
				act(env)
				standing, err := flowtest.Execute(env, Claim, Expense{By: "sales", Cents: 900})
				if err != nil || standing.Stage != stage || (len(payments) == 1) != (stage == "paid") {
					env.Errorf("got %+v and %v, after %d payments", standing, err, len(payments))
				}
			})
		})
	}
}
