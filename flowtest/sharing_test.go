package flowtest_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/flowtest"
)

// chargesOfEachRun tests an effect whose Lookup does or does not work.
func chargesOfEachRun(t *testing.T, finds bool) (charged []int) {
	flowtest.Config{CrashAtEachStep: true}.Run(t, func(env *flowtest.Env) {
		charges := 0
		pay := flow.Effect[int, string]{
			Name:    "pay",
			Perform: func(context.Context, string, int) (string, error) { charges++; return "paid", nil },
			Lookup: func(context.Context, string, int) (string, error) {
				if finds && charges > 0 {
					return "paid", nil
				}
				return "", flow.ErrNotPerformed
			},
		}
		trial.Handle(env.Worker(), func(ctx *flow.Context, cents int) (string, error) { return pay.Call(ctx, "a", cents) })
		wantResult(env, "paid")
		charged = append(charged, charges)
	})
	return charged
}

func TestCrashesExposeOnlyAnEffectWhoseLookupIsWrong(t *testing.T) {
	if right, wrong := chargesOfEachRun(t, true), chargesOfEachRun(t, false); !slices.Equal(right, []int{1, 1, 1}) || !slices.Equal(wrong, []int{1, 2, 1}) {
		t.Errorf("the charges of each run were %v with a good Lookup, and %v with a bad one", right, wrong)
	}
}

func TestStoreIsWrittenOnceDespiteACrashAtEachStep(t *testing.T) {
	credit := flow.Store[int]{Name: "credit"}
	deposit := func(cents *int) error { *cents += 500; return nil }
	flowtest.Config{CrashAtEachStep: true}.Run(t, func(env *flowtest.Env) {
		trial.Handle(env.Worker(), func(ctx *flow.Context, price int) (string, error) {
			err := credit.Update(ctx, deposit)
			paid, takeErr := flow.Take(ctx, credit, func(cents *int) (string, bool) { *cents -= price; return "paid", *cents >= 0 })
			return paid, errors.Join(err, takeErr)
		})
		env.After(30*day, func(ctx context.Context) error {
			_, err := credit.Change(ctx, env.Client, flowtest.WorkflowID, deposit)
			return err
		})
		wantResult(env, "paid")
		if left, err := credit.Read(env.Context(), env.Client, flowtest.WorkflowID); left.State != 100 || err != nil {
			env.Errorf("the credit left is %d, %v", left.State, err)
		}
	})
}
