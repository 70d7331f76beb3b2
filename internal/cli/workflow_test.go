package cli_test

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/internal/cli"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/server"
)

func TestStartIsSafeToRepeatOnlyWithAnID(t *testing.T) {
	bothWays(t, func(t *testing.T, s *site) {
		s.workflow("start", "echo", "1", "--id=a").prints("a: started (run RUN)")
		s.workflow("start", "echo", "1", "--id=a", "--json").prints(`{"outcome":"existed","workflow_id":"a","run_id":"RUN"}`)
		s.workflow("start", "echo", "2", "--id=a").fails(6, "different input")
		for range 2 {
			s.workflow("start", "echo", "1", "--json").has("outcome", `"started"`)
		}
	})
}

func TestResult(t *testing.T) {
	bothWays(t, func(t *testing.T, s *site) {
		s.work()
		const value = `{"n":9007199254740993,"x":[2.0,null]}` // a float64 would round n
		s.workflow("start", "echo", value, "--id=a", "--wait").prints(value)
		s.workflow("result", "a").prints(value)
		s.workflow("result", "a", "--json").prints(`{"workflow_id":"a","run_id":"RUN","status":"completed","result":` + value + `}`)
		s.workflow("describe", "a", "--json").has("result", value)

		s.workflow("start", "fail", `"no stock"`, "--id=b", "--wait").fails(8, `the status of workflow "b" is failed: Error: no stock`)
		failed := s.workflow("result", "b", "--json")
		failed.fails(8, "no stock")
		if want := `"status":"failed","failure":{"type":"Error","message":"no stock"}}`; !strings.Contains(failed.stdout, want) {
			t.Errorf("a script reads %s, want %s", failed.stdout, want)
		}
	})
}

func TestSignal(t *testing.T) {
	bothWays(t, func(t *testing.T, s *site) {
		s.workflow("start", "await", "--id=a").succeeds()
		for range 2 {
			s.workflow("signal", "a", "answer", "--key=k", "--", "-9007199254740993").prints("a: signalled (run RUN)")
		}
		s.workflow("describe", "a", "--json").has("unhandled_signals", `["answer"]`)
		s.work()
		s.workflow("result", "a").prints("-9007199254740993")
		s.workflow("signal", "a", "answer", "1").fails(6, "closed")
	})
}

func TestCancelAndTerminate(t *testing.T) {
	bothWays(t, func(t *testing.T, s *site) {
		for verb, status := range map[string]string{"cancel": "cancelled", "terminate": "terminated"} {
			s.workflow("start", "await", "--id", verb).succeeds()
			s.workflow(verb, verb, "--reason=a mistake").prints(verb + ": " + status + " (run RUN)")
			s.workflow("describe", verb, "--json").has("status", `"`+status+`"`)
			s.workflow("result", verb).fails(8, "a mistake")
			s.workflow("terminate", verb).fails(6, status)
		}
	})
}

func TestCancelTellsTheCodeUnlessItIsToCloseNow(t *testing.T) {
	bothWays(t, func(t *testing.T, s *site) {
		s.work()
		for _, id := range []string{"asked", "closed"} {
			s.workflow("start", "await", "--id", id).succeeds()
		}
		s.workflow("cancel", "asked", "--now", "--cleanup=1s").fails(2, "cleanup")
		s.workflow("cancel", "asked", "--cleanup=1h").succeeds()
		s.workflow("result", "asked").fails(8, "cancelled")
		s.workflow("cancel", "closed", "--now").prints("closed: cancelled (run RUN)")
		for id, told := range map[string]bool{"asked": true, "closed": false} {
			if got := s.workflow("history", id).succeeds(); strings.Contains(got, "CooperativeCancellationRequested") != told {
				t.Errorf("the history of %s:\n%s", id, got)
			}
		}
	})
}

func TestList(t *testing.T) {
	bothWays(t, func(t *testing.T, s *site) {
		s.workflow("list", "--json").prints()
		s.workflow("start", "echo", "--id=a").succeeds()
		s.workflow("start", "await", "--id=b").succeeds()
		s.workflow("cancel", "a").succeeds()
		s.workflow("list").prints(
			"ID  WORKFLOW  STATUS               STARTED                   CLOSED                    WHY",
			`b   await     running (no_worker)  TIME                            no live worker takes workflow "await" on queue "default"`,
			"a   echo      cancelled            TIME  TIME")
		s.workflow("list", "--json", "--workflow=await").prints(
			`{"workflow_id":"b","run_id":"RUN","workflow":"await","queue":"default","status":"running","started_at":"TIME","events":1,` +
				`"reason":"no_worker","detail":"no live worker takes workflow \"await\" on queue \"default\""}`)
		s.workflow("list", "--json", "--status=failed,cancelled").has("workflow_id", `"a"`)
		s.workflow("list", "--status=asleep").fails(2, "running completed")
	})
}

func TestListCrossesPagesAndSaysWhenItStopsShort(t *testing.T) {
	const runs = protocol.MaxListSize + 2
	s := newSite(t, server.Config{})
	var starts errgroup.Group
	for i := range runs {
		starts.Go(func() error {
			_, err := flow.Workflow[int, int]{Name: "echo"}.Start(t.Context(), s.client, fmt.Sprint(i), i)
			return err
		})
	}
	must(t, starts.Wait())
	for limit, want := range map[int]int{0: runs, 1: 1, runs - 1: runs - 1, runs: runs} {
		list := s.workflow("list", "--json", fmt.Sprint("--limit=", limit))
		ids := list.field("workflow_id")
		distinct := slices.Compact(slices.Sorted(slices.Values(ids)))
		if len(ids) != want || len(distinct) != want || strings.Contains(list.stderr, "--limit") != (want < runs) {
			t.Errorf("--limit=%d: %d runs, %d distinct, and %q; want %d", limit, len(ids), len(distinct), list.stderr, want)
		}
	}
}

func TestDescribe(t *testing.T) {
	bothWays(t, func(t *testing.T, s *site) {
		s.workflow("start", "ship", `"mug"`, "9007199254740993", "--id=a", "--queue=depot").succeeds()
		s.workflow("signal", "a", "hurry").succeeds()
		s.workflow("describe", "a").prints(
			"ID                 a",
			"Run                RUN",
			"Workflow           ship",
			"Queue              depot",
			"Status             running (no_worker)",
			"Started            TIME",
			"Events             2",
			`Input              ["mug",9007199254740993]`,
			`Why                no live worker takes workflow "ship" on queue "depot"`,
			"Unhandled signals  hurry")
		s.workflow("describe", "a", "--json").prints(`{"workflow_id":"a","run_id":"RUN","workflow":"ship","queue":"depot",` +
			`"status":"running","started_at":"TIME","events":2,"reason":"no_worker","detail":"no live worker takes workflow \"ship\" on queue \"depot\"",` +
			`"input":["mug",9007199254740993],"unhandled_signals":["hurry"]}`)
	})
}

func TestDescribeSaysWhatARunWaitsFor(t *testing.T) {
	s := newSite(t, server.Config{})
	s.work()
	s.workflow("start", "await", "--id=a").succeeds()
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	cli.Run(ctx, s.args("history", "a", "--follow"), nil, writerFunc(func(text string) {
		if strings.Contains(text, "answer") {
			interrupt()
		}
	}), io.Discard)

	s.workflow("describe", "a", "--json").has("pending", `[{"step":1,"kind":"signal","name":"answer"}]`)
	if got, want := s.workflow("describe", "a").succeeds(), "Waiting for  #1 signal answer"; !strings.Contains(got, want) {
		t.Errorf("want %q in\n%s", want, got)
	}
}

func TestHistory(t *testing.T) {
	bothWays(t, func(t *testing.T, s *site) {
		s.workflow("start", "await", "--id=a").succeeds()
		s.workflow("signal", "a", "answer", "9007199254740993").succeeds()
		s.workflow("history", "a").prints(
			`   1  TIME  WorkflowStarted         workflow_type="await"`,
			`   2  TIME  SignalReceived          signal_name="answer" arguments=[9007199254740993]`)
		events := s.workflow("history", "a", "--json")
		events.has("sequence", "1", "2")
		events.has("event_type", `"WorkflowStarted"`, `"SignalReceived"`)
	})
}

func TestFollowPrintsEachEventOnceUntilTheRunCloses(t *testing.T) {
	bothWays(t, func(t *testing.T, s *site) {
		s.workflow("start", "await", "--id=a").succeeds()
		var followed strings.Builder
		code := cli.Run(t.Context(), s.args("history", "a", "--follow", "--json"), nil, writerFunc(func(text string) {
			if followed.Len() == 0 {
				s.workflow("terminate", "a").succeeds()
			}
			followed.WriteString(text)
		}), t.Output())
		if want := s.workflow("history", "a", "--json").succeeds(); code != 0 || followed.String() != want {
			t.Errorf("exit code %d after\n%swant\n%s", code, &followed, want)
		}
	})
}
