package serverless_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/flowtest"
	"github.com/perdure-dev/perdure/serverless"
)

// release is a version of "main" that waits an hour and then says something.
func release(version, says string) string {
	return fmt.Sprintf(`
id: main
version: %q
states:
  - {name: Wait, type: sleep, duration: PT1H, transition: Say}
  - {name: Say, type: inject, data: {says: %s}, end: true}`, version, says)
}

func workerFor(env *flowtest.Env, documents ...string) *flow.Worker {
	worker := flow.NewWorker(env.Client, flow.WorkerConfig{Logger: slog.New(slog.DiscardHandler)})
	setOf(env.T, documents...).Handle(worker)
	return worker
}

// deploy runs a worker with only these documents for a while.
func deploy(env *flowtest.Env, d time.Duration, documents ...string) {
	worker := workerFor(env, documents...)
	ctx, stop := context.WithTimeout(env.Context(), d)
	defer stop()
	if err := worker.Run(ctx); err != nil {
		env.Fatal(err)
	}
	synctest.Wait()
}

func start(env *flowtest.Env, id string, memo ...flow.MemoEntry) {
	must(mainWorkflow.With(flow.Options{Memo: memo}).Start(env.Context(), env.Client, id, nil))
}

func requireSays(env *flowtest.Env, id, want string) {
	env.Helper()
	if run := must(env.Client.Describe(env.Context(), id)); run.Status != flow.StatusCompleted {
		env.Fatalf("%s is %s: %v %+v", id, run.Status, run.Err, run.Parked)
	}
	if got := must(mainWorkflow.Result(env.Context(), env.Client, id)); !cmp.Equal(got, any(map[string]any{"says": want})) {
		env.Errorf("%s gave %v, want it to say %s", id, got, want)
	}
}

func requireParked(env *flowtest.Env, id, reason string) {
	env.Helper()
	if run := must(env.Client.Describe(env.Context(), id)); run.Parked == nil || !strings.Contains(run.Parked.Reason, reason) {
		env.Fatalf("%s is %s and parked for %+v, want %q", id, run.Status, run.Parked, reason)
	}
}

func TestARunStaysOnItsVersion(t *testing.T) {
	flowtest.Run(t, func(env *flowtest.Env) {
		one, two := release("1", "one"), release("2", "two")
		start(env, "early")
		deploy(env, time.Second, one)
		start(env, "late")
		start(env, "named", serverless.Version.With("1"))
		deploy(env, time.Second, two, one)
		env.Sleep(time.Hour)
		deploy(env, time.Second, two, one, release("3", "three"))

		requireSays(env, "early", "one")
		requireSays(env, "late", "two")
		requireSays(env, "named", "one")
		late := must(env.Client.Describe(env.Context(), "late"))
		want := must(serverless.Compile([]byte(two)))
		if version, fingerprint := must(serverless.Version.Of(late)), must(serverless.Fingerprint.Of(late)); version != "2" || fingerprint != want.Fingerprint {
			env.Errorf("the memo has %s and %s, want 2 and %s", version, fingerprint, want.Fingerprint)
		}
	})
}

func TestAWrongDeployParksARunUntilItIsCorrected(t *testing.T) {
	for reason, wrong := range map[string]string{
		`"main" has no version "1" here, only ["2"]`:            release("2", "two"),
		`version "1" of "main" has changed since the run began`: release("1", "edited"),
	} {
		flowtest.Run(t, func(env *flowtest.Env) {
			right := release("1", "one")
			start(env, "run")
			deploy(env, time.Second, right)
			if report := must(workerFor(env, wrong).Check(env.Context(), flow.CheckOptions{})); !strings.Contains(report.String(), reason) {
				env.Errorf("the gate said:\n%s", report)
			}
			if report := must(workerFor(env, right, release("2", "two")).Check(env.Context(), flow.CheckOptions{})); report.Verdict != "ok" {
				env.Errorf("the gate said:\n%s", report)
			}
			env.Sleep(time.Hour)
			deploy(env, time.Second, wrong)
			requireParked(env, "run", reason)
			deploy(env, time.Second, "\ufeff# Saved again.\r\n"+strings.ReplaceAll(right, "\n", "\r\n"))
			requireSays(env, "run", "one")
		})
	}
}

func TestARunWaitsForTheVersionThatItNames(t *testing.T) {
	flowtest.Run(t, func(env *flowtest.Env) {
		start(env, "run", serverless.Version.With("2"))
		deploy(env, time.Second, release("1", "one"))
		requireParked(env, "run", `"main" has no version "2" here`)
		deploy(env, time.Second, release("2", "two"))
		env.Sleep(time.Hour)
		deploy(env, time.Second, release("2", "two"))
		requireSays(env, "run", "two")
	})
}

func TestStarts(t *testing.T) {
	type pair struct {
		flow.Args
		A, B int
	}
	type said struct {
		Says string `json:"says"`
		Raw  []byte `json:"raw,omitempty"`
	}
	flowtest.Run(t, func(env *flowtest.Env) {
		newWorld(env, release("1", "one"))
		ctx := env.Context()
		must(flow.Workflow[flow.None, said]{Name: "main"}.Start(ctx, env.Client, "nothing", flow.None{}))
		must(flow.Workflow[said, said]{Name: "main"}.Start(ctx, env.Client, "struct", said{Says: "less"}))
		must(mainWorkflow.Start(ctx, env.Client, "empty list", []any{}))
		must(flow.Workflow[pair, said]{Name: "main"}.Start(ctx, env.Client, "not 2 arguments", pair{}))
		must(flow.Workflow[said, said]{Name: "main"}.Start(ctx, env.Client, "as base64 text", said{Raw: []byte{1}}))
		start(env, "must be text", flow.Memo[float64]{Name: serverless.Version.Name}.With(1.0))
		env.Sleep(2 * time.Hour)

		for _, id := range []string{"nothing", "struct", "empty list"} {
			requireSays(env, id, "one")
		}
		for _, reason := range []string{"not 2 arguments", "as base64 text", "must be text"} {
			if run := must(env.Client.Describe(ctx, reason)); !errors.Is(run.Err, serverless.ErrData) || !strings.Contains(run.Err.Error(), reason) {
				env.Errorf("got %v, want %q", run.Err, reason)
			}
		}
	})
}

func TestCancellingIsNotAnErrorToRetryOrHandle(t *testing.T) {
	flowtest.Run(t, func(env *flowtest.Env) {
		w := newWorld(env, declarations+`
autoRetries: true
timeouts: {workflowExecTimeout: P1D, stateExecTimeout: PT1H}
states:
  - {name: A, type: operation, actions: [{functionRef: {refName: echo, arguments: {seconds: 60}}}], onErrors: [{errorRef: Anything, end: true}], end: true}`)
		flowtest.Cancel(env, 5*time.Second, "no longer wanted")
		_, err := flowtest.Execute(env, mainWorkflow, nil)
		if closed, _ := errors.AsType[*flow.RunError](err); closed == nil || closed.Status != flow.StatusCancelled || len(w.seconds()) != 1 {
			env.Errorf("got %v after calls at %v", err, w.seconds())
		}
	})
}

func TestAnAsyncSubflowEndsWithItsParentUnlessToldToContinue(t *testing.T) {
	for onParentComplete, want := range map[string]flow.Status{"terminate": flow.StatusTerminated, "continue": flow.StatusCompleted} {
		flowtest.Run(t, func(env *flowtest.Env) {
			newWorld(env, release("1", "one"), `
id: parent
states: [{name: A, type: operation, actions: [{subFlowRef: {workflowId: main, invoke: async, onParentComplete: `+onParentComplete+`}}], end: true}]`)
			began := time.Now()
			if _, err := flowtest.Execute(env, flow.Workflow[any, any]{Name: "parent"}, nil); err != nil || time.Since(began) > time.Second {
				env.Fatalf("got %v after %v", err, time.Since(began))
			}
			env.Sleep(2 * time.Hour)
			child := must(env.Client.Describe(env.Context(), flowtest.WorkflowID)).Children[0]
			if got := must(env.Client.Describe(env.Context(), child.WorkflowID)).Status; got != want {
				env.Errorf("%s: the child is %s", onParentComplete, got)
			}
		})
	}
}

func TestJitterSpreadsRetriesWithinItsBounds(t *testing.T) {
	for _, jitter := range []string{"0.25", "PT25S"} {
		flowtest.Run(t, func(env *flowtest.Env) {
			w := newWorld(env, declarations+`
retries: [{name: R, delay: PT100S, jitter: `+jitter+`}]
states: [{name: A, type: operation, actions: [{functionRef: {refName: flaky, arguments: {failures: 8}}, retryRef: R, retryableErrors: [Busy]}], end: true}]`)
			must(flowtest.Execute(env, mainWorkflow, nil))
			waits := map[time.Duration]bool{}
			for i, at := range w.at[1:] {
				wait := at - w.at[i]
				if waits[wait] = true; (wait - 100*time.Second).Abs() > 25*time.Second+time.Millisecond {
					env.Errorf("jitter %s: waited %v", jitter, wait)
				}
			}
			if len(waits) < 2 {
				env.Errorf("jitter %s: calls at %v", jitter, w.at)
			}
		})
	}
}

func TestARunsErrorKeepsItsKind(t *testing.T) {
	for state, want := range map[string]error{
		`type: sleep, duration: PT1H, timeouts: {stateExecTimeout: PT1S}`:              flow.ErrTimeout,
		`type: inject, data: {}, stateDataFilter: {output: 'error("no")'}`:             serverless.ErrData,
		`type: inject, data: {}, stateDataFilter: {output: '2 | until(false; . * .)'}`: serverless.ErrRunaway,
	} {
		flowtest.Run(t, func(env *flowtest.Env) {
			newWorld(env, "id: main\nstates: [{name: A, end: true, "+state+"}]")
			if _, err := flowtest.Execute(env, mainWorkflow, nil); !errors.Is(err, want) {
				env.Errorf("got %v, want %v", err, want)
			}
		})
	}
}
