package flowtest_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/flowtest"
)

const day = 24 * time.Hour

var (
	trial  = flow.Workflow[int, string]{Name: "trial"}
	charge = flow.Activity[int, flow.None]{Name: "charge", Queue: "billing"}
	leave  = flow.Signal[string]{Name: "leave"}
)

func runTrial(ctx *flow.Context, cents int) (string, error) {
	began := ctx.Now()
	plan, err := flow.Step(ctx, "plan", func(context.Context) (string, error) { return "monthly", nil })
	if err != nil {
		return "", err
	}
	why, err := leave.ReceiveWithin(ctx, 30*day)
	if errors.Is(err, flow.ErrTimeout) {
		why = plan
		_, err = charge.Call(ctx, cents)
	}
	return fmt.Sprint(why, " on day ", int(ctx.Now().Sub(began)/day)), err
}

// withTrial returns the idempotency key of each charge.
func withTrial(env *flowtest.Env) *[]string {
	keys := new([]string)
	trial.Handle(env.Worker(), runTrial)
	charge.Handle(env.WorkerOn("billing"), func(ctx context.Context, _ int) (flow.None, error) {
		*keys = append(*keys, flow.AttemptOf(ctx).IdempotencyKey)
		return flow.None{}, nil
	})
	return keys
}

func wantResult(env *flowtest.Env, want string) {
	env.Helper()
	if got, err := flowtest.Execute(env, trial, 900); got != want || err != nil {
		env.Errorf("got %q and %v, want %q", got, err, want)
	}
}

func TestThirtyDaysPass(t *testing.T) {
	flowtest.Run(t, func(env *flowtest.Env) {
		withTrial(env)
		wantResult(env, "monthly on day 30")
	})
}

func TestASignalArrivesAtItsVirtualTime(t *testing.T) {
	for _, days := range []time.Duration{0, 12} {
		flowtest.Run(t, func(env *flowtest.Env) {
			withTrial(env)
			flowtest.Signal(env, days*day, leave, "left")
			wantResult(env, fmt.Sprintf("left on day %d", days))
		})
	}
}

func TestCancelArrivesAtItsVirtualTime(t *testing.T) {
	flowtest.Run(t, func(env *flowtest.Env) {
		withTrial(env)
		began := time.Now()
		flowtest.Cancel(env, 3*day, "closed the account")
		if _, err := flowtest.Execute(env, trial, 900); !errors.Is(err, context.Canceled) || time.Since(began) != 3*day {
			env.Errorf("got %v after %v", err, time.Since(began))
		}
	})
}

func TestSleepLetsATestLookMidway(t *testing.T) {
	flowtest.Run(t, func(env *flowtest.Env) {
		charges := withTrial(env)
		if _, err := trial.Start(env.Context(), env.Client, "a", 900); err != nil {
			env.Fatal(err)
		}
		if env.Sleep(29 * day); len(*charges) != 0 {
			env.Error("charged early")
		}
		if env.Sleep(2 * day); len(*charges) != 1 {
			env.Errorf("charged %d times", len(*charges))
		}
	})
}

func TestCrashesRepeatEachStepInTurnUnderItsKey(t *testing.T) {
	var charged []int
	flowtest.Config{CrashAtEachStep: true}.Run(t, func(env *flowtest.Env) {
		keys := withTrial(env)
		wantResult(env, "monthly on day 30")
		if charged = append(charged, len(*keys)); len(slices.Compact(*keys)) != 1 {
			env.Errorf("the keys differ: %q", *keys)
		}
	})
	if want := []int{1, 1, 2}; !slices.Equal(charged, want) {
		t.Errorf("the charges of each run were %v, want %v", charged, want)
	}
}

// Each of these is a user's mistake, which must fail their test with the reason.
var mistakes = map[string]struct {
	reason string
	test   func(*flowtest.Env)
}{
	"unrepeatable": {"does not take the steps that history recorded", func(env *flowtest.Env) {
		calls := 0
		trial.Handle(env.Worker(), func(ctx *flow.Context, _ int) (string, error) {
			calls++
			return flow.Step(ctx, fmt.Sprint("step", calls), func(context.Context) (string, error) { return "", nil })
		})
		_, _ = flowtest.Execute(env, trial, 0)
	}},
	"unhandled": {"Kind:activity Name:charge", func(env *flowtest.Env) {
		trial.Handle(env.Worker(), runTrial)
		_, _ = flowtest.Execute(env, trial, 0)
	}},
	"endless": {"LastError:no stock", func(env *flowtest.Env) {
		trial.Handle(env.Worker(), func(ctx *flow.Context, _ int) (string, error) {
			return flow.Step(ctx, "reserve", func(context.Context) (string, error) { return "", errors.New("no stock") }, flow.Retry{Attempts: flow.Unlimited})
		})
		_, _ = flowtest.Execute(env, trial, 0)
	}},
	"blocked": {"Kind:step Name:reserve", func(env *flowtest.Env) {
		trial.Handle(env.Worker(), func(ctx *flow.Context, _ int) (string, error) {
			return flow.Step(ctx, "reserve", func(ctx context.Context) (string, error) { <-ctx.Done(); return "", ctx.Err() })
		})
		_, _ = flowtest.Execute(env, trial, 0)
	}},
	"misdeclared": {`declared on queue "billing"`, func(env *flowtest.Env) {
		charge.Handle(env.Worker(), func(context.Context, int) (flow.None, error) { return flow.None{}, nil })
		_, _ = flowtest.Execute(env, trial, 0)
	}},
}

func TestMistakesFailTheTestAndSayWhy(t *testing.T) {
	if name := os.Getenv("FLOWTEST_MISTAKE"); name != "" {
		flowtest.Config{MaxCalls: 50}.Run(t, mistakes[name].test)
		return
	}
	for name, mistake := range mistakes {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), "FLOWTEST_MISTAKE="+name)
		if output, err := child.CombinedOutput(); err == nil || !strings.Contains(string(output), mistake.reason) {
			t.Errorf("%s: the test ended with %v, and said:\n%s", name, err, output)
		}
	}
}

func TestMessagesAndContinueAsNewOutliveACrashAtEachStep(t *testing.T) {
	counter := flow.Workflow[int, int]{Name: "counter"}
	add, total := flow.Update[int, int]{Name: "add"}, flow.Query[flow.None, int]{Name: "total"}
	flowtest.Config{CrashAtEachStep: true}.Run(t, func(env *flowtest.Env) {
		counter.Handle(env.Worker(), func(ctx *flow.Context, sum int) (int, error) {
			before := sum
			total.Handle(ctx, func(flow.None) (int, error) { return sum, nil })
			add.Handle(ctx, func(ctx *flow.Context, n int) (int, error) {
				n, err := flow.Step(ctx, "check", func(context.Context) (int, error) { return n, nil })
				sum += n
				return sum, err
			})
			if err := flow.Await(ctx, "added", func() bool { return sum > before }); err != nil || sum == 3 {
				return sum, err
			}
			flow.FinishUpdates(ctx)
			return counter.ContinueAsNew(ctx, sum)
		}, add, total)
		for n := 1; n <= 2; n++ {
			env.After(time.Duration(n)*time.Hour, func(ctx context.Context) error {
				_, err := add.Start(ctx, env.Client, flowtest.WorkflowID, "", n)
				return err
			})
		}
		result, err := flowtest.Execute(env, counter, 0)
		answer, askErr := total.Ask(env.Context(), env.Client, flowtest.WorkflowID, flow.None{})
		if result != 3 || answer != 3 || err != nil || askErr != nil {
			env.Errorf("the result is %d, %v, and the answer %d, %v", result, err, answer, askErr)
		}
	})
}
