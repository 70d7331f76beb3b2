package flow_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/internal/protocol"
)

func (w *world) check(options flow.CheckOptions, handle func(*flow.Worker)) *flow.Report {
	w.Helper()
	return w.checkWith(flow.WorkerConfig{}, options, handle)
}

func (w *world) checkWith(config flow.WorkerConfig, options flow.CheckOptions, handle func(*flow.Worker)) *flow.Report {
	w.Helper()
	worker := w.newWorker(config)
	handle(worker)
	report, err := worker.Check(w.ctx, options)
	w.must(err)
	return report
}

// concludes checks the last line of a report.
func (w *world) concludes(report *flow.Report, verdict string, checked, failed, skipped int) {
	w.Helper()
	if want := fmt.Sprintf("%s: %d runs checked, %d do not replay, %d skipped\n", verdict, checked, failed, skipped); !strings.HasSuffix(report.String(), want) {
		w.Fatalf("the report does not end with %q:\n%v", want, report)
	}
}

// A shop has three releases of one workflow. It notes the line of each step.
type shop struct {
	ran   journal[string]
	sites journal[[2]string]
}

func (s *shop) named(step string) string {
	_, _, line, _ := runtime.Caller(1)
	s.sites.add([2]string{step, fmt.Sprint("flow/check_test.go:", line)})
	return step
}

func (s *shop) siteOf(step string) string {
	sites := s.sites.all()
	return sites[slices.IndexFunc(sites, func(site [2]string) bool { return site[0] == step })][1]
}

func (s *shop) work(ctx context.Context) (string, error) {
	attempt := flow.AttemptOf(ctx)
	s.ran.add(attempt.WorkflowID + " " + attempt.Name)
	return attempt.Name, nil
}

func (s *shop) release(checksFraud func(*flow.Context) bool) func(*flow.Worker) {
	return handler(func(ctx *flow.Context) (string, error) {
		_, _ = flow.Step(ctx, "reserve", s.work)
		if checksFraud(ctx) {
			_, _ = flow.Step(ctx, s.named("check-fraud"), s.work)
		}
		_, _ = flow.Step(ctx, s.named("charge"), s.work)
		_, _ = proceed.Receive(ctx)
		return flow.Step(ctx, "ship", s.work)
	})
}

func TestBreakingChangeIsNamedThenParksAndIsMended(t *testing.T) {
	inEachMode(t, func(w *world) {
		var s shop
		breaking := s.release(func(*flow.Context) bool { return true })
		mended := s.release(func(ctx *flow.Context) bool { return flow.Patched(ctx, "fraud") })
		stop := w.serve(s.release(func(*flow.Context) bool { return false }))
		w.startAs("a")
		w.startAs("b")

		report := w.check(flow.CheckOptions{}, breaking)
		w.equal([]int{report.ExitCode(), len(report.Mismatches)}, []int{1, 1})
		slices.Sort(report.Mismatches[0].Examples)
		w.equal(report.String(), fmt.Sprintf(`MISMATCH %[1]s: the code does not take the steps that history recorded
  workflow  script
  recorded  #2 step "charge" at %[2]s
  attempted #2 step "check-fraud" at %[1]s
  runs      2, such as ["a" "b"]

drifted: 2 runs checked, 2 do not replay, 0 skipped
`, s.siteOf("check-fraud"), s.siteOf("charge")))

		stop()
		stop = w.serve(breaking)
		for _, id := range []string{"a", "b"} {
			w.proceedID(id)
			w.openFor(id, flow.ReasonParked, "does not take the steps")
			found := report.Mismatches[0]
			w.equal(*w.describeID(id).Parked, flow.Parked{Reason: found.Reason, Recorded: found.Recorded, Attempted: found.Attempted, Site: found.Site})
		}

		report = w.check(flow.CheckOptions{}, mended)
		w.concludes(report, "ok", 2, 0, 0)
		w.equal(report.ExitCode(), 0)
		stop()
		w.serve(mended)
		w.equal([]string{resultOfID[string](w, "a"), resultOfID[string](w, "b")}, []string{"ship", "ship"})
		w.startAs("c")
		w.equal(slices.Sorted(slices.Values(s.ran.all())), []string{
			"a charge", "a reserve", "a ship", "b charge", "b reserve", "b ship", "c charge", "c check-fraud", "c reserve",
		})
	})
}

func TestCheckRunsAndWritesNothing(t *testing.T) {
	inOneWorld(t, func(w *world) {
		var ran journal[string]
		var p provider
		var s service
		next := map[string]func(*flow.Context){
			"step":        func(ctx *flow.Context) { _, _ = noted(ctx, &ran, "step") },
			"side effect": func(ctx *flow.Context) { _, _ = flow.SideEffect(ctx, "draw", func() int { ran.add("draw"); return 1 }) },
			"activity":    func(ctx *flow.Context) { _, _ = serviceCall.Call(ctx, flow.None{}) },
			"effect":      func(ctx *flow.Context) { _, _ = charging(p.effect())(ctx) },
			"store":       func(ctx *flow.Context) { _ = queue.Update(ctx, func(*[]int) error { ran.add("store"); return nil }) },
			"child":       func(ctx *flow.Context) { _, _ = nap.Call(ctx, time.Second) },
			"version":     func(ctx *flow.Context) { flow.Patched(ctx, "change") },
			"log":         func(ctx *flow.Context) { ctx.Logger().Info("from the workflow") },
		}
		code := func(worker *flow.Worker) {
			s.handle(worker)
			handler(func(ctx *flow.Context) (int, error) {
				defer func() { _, _ = noted(ctx, &ran, "deferred") }()
				next[ctx.WorkflowID()](ctx)
				return 1, nil
			})(worker)
		}
		for id := range next {
			w.startAs(id)
		}
		before := w.runs(flow.Filter{})
		w.concludes(w.check(flow.CheckOptions{}, code), "ok", len(next), 0, 0)
		w.pass(time.Second)
		w.equal(w.runs(flow.Filter{}), before)
		w.equal(slices.Concat(ran.all(), p.calls.all(), s.keys.all()), []string(nil))
		w.equal(strings.Contains(w.logs.String(), "from the workflow"), false)
		builds, err := w.client.Builds(w.ctx, "")
		w.must(err)
		w.equal(builds, []flow.Build(nil)) // so the worker has not registered
	})
}

// The gate runs the code no further than a side effect or a version that history lacks.
func TestCheckMatchesTheStepsBeforeTheCodeStalled(t *testing.T) {
	inOneWorld(t, func(w *world) {
		w.serve(handler(func(ctx *flow.Context) (string, error) { return carryWork.Call(ctx, "a") }))
		w.start()
		for _, stall := range []func(*flow.Context){
			func(ctx *flow.Context) { _, _ = flow.SideEffect(ctx, "draw", func() int { return 1 }) },
			func(ctx *flow.Context) { flow.Patched(ctx, "change") },
		} {
			check := func(activity, input string) *flow.Report {
				return w.check(flow.CheckOptions{}, handler(func(ctx *flow.Context) (string, error) {
					work := flow.Activity[string, string]{Name: activity}.Go(ctx, input)
					stall(ctx)
					return work.Get(ctx)
				}))
			}
			w.concludes(check("work", "a"), "ok", 1, 0, 0)
			w.concludes(check("work", "b"), "warning", 1, 0, 0)
			report := check("rest", "a")
			w.concludes(report, "drifted", 1, 1, 0)
			w.contains(report.String(), `recorded  #1 activity "work"`, `attempted #1 activity "rest"`)
		}
	})
}

func TestCheckGroupsRunsByCauseWhateverTheirStepNumbers(t *testing.T) {
	inOneWorld(t, func(w *world) {
		code := func(last string) func(*flow.Worker) {
			return handler(func(ctx *flow.Context) (flow.None, error) {
				if ctx.WorkflowID() == "odd" && last == "new" {
					panic("two\nlines")
				}
				for range len(ctx.WorkflowID()) {
					_, _ = noted(ctx, new(journal[string]), "loop")
				}
				_, _ = noted(ctx, new(journal[string]), last)
				return proceed.Receive(ctx)
			})
		}
		w.serve(code("old"))
		w.startAs("odd")
		for i := range 7 {
			w.startAs(strings.Repeat("x", i+1))
		}
		w.startAs("closed")
		w.proceedID("closed")

		report := w.check(flow.CheckOptions{}, code("new"))
		w.concludes(report, "drifted", 8, 8, 0)
		w.equal(len(report.Mismatches), 2)
		common, rare := report.Mismatches[0], report.Mismatches[1]
		w.equal([]any{common.Runs, len(common.Examples), rare.Runs, rare.Examples, report.ExitCode()}, []any{7, 5, 1, []string{"odd"}, 1})
		w.contains(common.Recorded, fmt.Sprintf(`#%d step "old"`, len(common.Examples[0])+1))
		w.contains(report.String(), "panic: two lines\n")
	})
}

func TestCheckBoundsTheCausesThatItLists(t *testing.T) {
	inOneWorld(t, func(w *world) {
		for i := range 103 {
			w.startAs(fmt.Sprint(i))
		}
		report := w.check(flow.CheckOptions{}, handler(func(ctx *flow.Context) (int, error) { panic(ctx.WorkflowID()) }))
		w.concludes(report, "drifted", 103, 103, 0)
		w.equal([]any{len(report.Mismatches), report.Mismatches[0].Runs, report.Mismatches[0].Reason}, []any{101, 3, "other causes, too many to list"})
	})
}

func TestCheckWarnsOfChangedArguments(t *testing.T) {
	inOneWorld(t, func(w *world) {
		code := func(activity, child, signal string) func(*flow.Worker) {
			return handler(func(ctx *flow.Context) (flow.None, error) {
				for range 2 {
					carryWork.Go(ctx, activity)
				}
				carryChild.Go(ctx, child)
				_, _ = cargoSignal.SendFrom(ctx, id, signal)
				return proceed.Receive(ctx)
			})
		}
		w.lowerThreshold()
		w.serve(code(large("a"), "b", "c"))
		w.start()
		only := flow.CheckOptions{Workflows: []string{"script"}}
		w.concludes(w.check(only, code(large("a"), "b", "c")), "ok", 1, 0, 1)

		for step, changed := range map[string]func(*flow.Worker){
			`#1 activity "work"`: code(large("z"), "b", "c"), `#3 child "child"`: code(large("a"), "z", "c"), `#4 send "cargo"`: code(large("a"), "b", "z"),
		} {
			report := w.check(only, changed)
			w.concludes(report, "warning", 1, 0, 1)
			w.equal([]int{report.ExitCode(), len(report.Warnings), report.Warnings[0].Runs}, []int{0, 1, 1})
			w.contains(report.String(), "warning flow/check_test.go:", "other arguments", step)
		}
	})
}

func TestCheckSaysWhenAnOldBranchCanGo(t *testing.T) {
	inOneWorld(t, func(w *world) {
		for id, version := range map[string]func(*flow.Context) any{"none": unversioned, "one": versions(1, 1), "two": versions(1, 2)} {
			stop := w.serve(release(version))
			w.startAs(id)
			w.proceedID(id)
			stop()
		}
		change := func(oldest int) []any {
			report := w.check(flow.CheckOptions{}, release(versions(oldest, 2)))
			c := report.Changes[0]
			w.equal(strings.Contains(report.String(), fmt.Sprintf(`no open run of "script" needs a version of change "change" before %d`, c.NeededFrom)), c.Removable)
			return []any{c.Runs, c.NeededFrom, c.Removable, report.Failed}
		}
		w.equal(change(flow.DefaultVersion), []any{map[int]int{-1: 1, 1: 1, 2: 1}, -1, false, 0})
		w.equal(change(1), []any{map[int]int{1: 1, 2: 1}, 1, false, 1})
		w.equal(change(0), []any{map[int]int{1: 1, 2: 1}, 1, false, 1}) // nothing can go while a run does not replay
		w.terminate("none")
		w.equal(change(flow.DefaultVersion), []any{map[int]int{1: 1, 2: 1}, 1, true, 0})
		w.equal(change(1), []any{map[int]int{1: 1, 2: 1}, 1, false, 0})
		w.terminate("one")
		w.equal(change(1), []any{map[int]int{2: 1}, 2, true, 0})
	})
}

func TestCheckFailsARunThatHasLostItsHandler(t *testing.T) {
	inOneWorld(t, func(w *world) {
		stop := w.serve(handler(proceed.Receive))
		w.startAs("begun")
		stop()
		w.startAs("not begun") // which may be meant for a worker in any language

		report := w.check(flow.CheckOptions{}, handleNap)
		w.concludes(report, "drifted", 1, 1, 1)
		w.contains(report.String(), "MISMATCH -: the worker has no handler", `["begun"]`)
		w.concludes(w.check(flow.CheckOptions{Workflows: []string{nap.Name}}, handleNap), "ok", 0, 0, 2)
	})
}

// An abroad lists every run as one whose code is not Go.
type abroad struct{ protocol.Engine }

func (a abroad) List(ctx context.Context, r protocol.ListRequest) (protocol.ListReply, error) {
	listing, err := a.Engine.List(ctx, r)
	for i := range listing.Runs {
		listing.Runs[i].Foreign = true
	}
	return listing, err
}

func TestCheckTakesOnlyTheRunsThatTheWorkerCouldBeGiven(t *testing.T) {
	inOneWorld(t, func(w *world) {
		for _, id := range []string{"unpinned", "v1", "v2"} {
			w.startAs(id)
		}
		w.must(errOf(w.client.Move(w.ctx, "v1", "v1", byAda)))
		w.must(errOf(w.client.Move(w.ctx, "v2", "v2", byAda)))
		w.must(errOf(flow.Workflow[int, int]{Name: "script", Queue: "other"}.Start(w.ctx, w.client, "elsewhere", 1)))
		taken := func(config flow.WorkerConfig, options flow.CheckOptions) string {
			report := w.checkWith(config, options, handler(func(*flow.Context) (int, error) { panic("seen") }))
			return fmt.Sprint(slices.Sorted(slices.Values(report.Mismatches[0].Examples)), report.Skipped)
		}
		w.equal(taken(flow.WorkerConfig{}, flow.CheckOptions{}), "[unpinned] 2")
		w.equal(taken(flow.WorkerConfig{BuildID: "v2"}, flow.CheckOptions{}), "[unpinned v2] 1")
		w.equal(taken(flow.WorkerConfig{BuildID: "v2"}, flow.CheckOptions{AllBuilds: true}), "[unpinned v1 v2] 0")
		w.equal(taken(flow.WorkerConfig{Queue: "other"}, flow.CheckOptions{}), "[elsewhere] 0")

		w.client = flow.NewClient(abroad{w.client.Engine()})
		w.concludes(w.check(flow.CheckOptions{AllBuilds: true}, handler(proceed.Receive)), "ok", 0, 0, 3)
	})
}

func TestCheckGivesUpOnCodeThatNeverYieldsAndShowsProgress(t *testing.T) {
	inOneWorld(t, func(w *world) {
		release := make(chan struct{})
		defer close(release)
		w.startAs("stuck")
		w.startAs("sound")
		var progress logBuffer
		report := w.check(flow.CheckOptions{Progress: &progress}, handler(func(ctx *flow.Context) (flow.None, error) {
			if ctx.WorkflowID() == "stuck" {
				<-release
			}
			return proceed.Receive(ctx)
		}))
		w.concludes(report, "drifted", 2, 1, 0)
		w.contains(report.String(), "without waiting", `["stuck"]`)
		w.equal(progress.String(), "checked 2 runs so far; 1 do not replay\n")
	})
}

func TestCheckLoadsLargeValuesAndRunsNoTxStep(t *testing.T) {
	inOneWorld(t, func(w *world) {
		w.lowerThreshold()
		var ran journal[string]
		code := func(db *flow.DB[*sql.Tx]) func(*flow.Worker) {
			return handler(func(ctx *flow.Context) (flow.None, error) {
				for {
					value, _ := flow.TxStep(ctx, "read", db, func(context.Context, *sql.Tx) (string, error) { ran.add("read"); return large("row"), nil })
					_, _ = noted(ctx, new(journal[string]), brief(value))
					_, _ = proceed.Receive(ctx)
				}
			})
		}
		db := flow.SQL(w.client, w.db.SQL(w))
		stop := w.serve(code(db))
		w.start()
		stop()
		w.proceed()
		w.concludes(w.check(flow.CheckOptions{}, code(db)), "ok", 1, 0, 0)
		w.concludes(w.checkBundles(folder{"run.json": w.export(id)}, code(nil)), "ok", 1, 0, 0)
		w.equal(ran.all(), []string{"read"})
	})
}

func TestCheckThatCannotBeMadeIsAnError(t *testing.T) {
	inOneWorld(t, func(w *world) {
		w.start()
		w.contains(errOf(w.newWorker(flow.WorkerConfig{}).Check(w.ctx, flow.CheckOptions{})).Error(), "no handlers")
		alone, worker := flow.NewWorker(nil, flow.WorkerConfig{}), w.newWorker(flow.WorkerConfig{})
		handleNap(alone)
		handleNap(worker)
		w.contains(errOf(alone.Check(w.ctx, flow.CheckOptions{})).Error(), "no client")
		_, err := worker.Check(w.ctx, flow.CheckOptions{Workflows: []string{nap.Name, "npa"}})
		w.is(err, flow.ErrInvalid)
		w.contains(err.Error(), `no handler for workflow "npa"`)
		ended, cancel := context.WithCancel(w.ctx)
		cancel()
		w.is(errOf(worker.Check(ended, flow.CheckOptions{})), context.Canceled)
	})
}

func TestReportAsJSON(t *testing.T) {
	inOneWorld(t, func(w *world) {
		asJSON := func() string { return string(orExit(json.Marshal(w.check(flow.CheckOptions{}, handleNap)))) }
		w.equal(asJSON(), `{"verdict":"ok","checked":0,"failed":0,"skipped":0,"mismatches":[],"warnings":[],"changes":[]}`)
		w.serve(handler(proceed.Receive))
		w.start()
		w.equal(asJSON(), `{"verdict":"drifted","checked":1,"failed":1,"skipped":0,"mismatches":[{"workflow":"script",`+
			`"reason":"the worker has no handler for the workflow","runs":1,"examples":["test"]}],"warnings":[],"changes":[]}`)
	})
}
