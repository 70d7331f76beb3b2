package flow_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/flow"
)

var twice = flow.Retry{Attempts: 2}

// between is a workflow that calls fn between two steps, and fails if fn does.
func between(ran *journal[string], fn func(*flow.Context) (string, error)) func(*flow.Worker) {
	return handler(func(ctx *flow.Context) (string, error) {
		_, _ = noted(ctx, ran, "before")
		value, err := fn(ctx)
		if err != nil {
			return "", fmt.Errorf("in the middle: %w", err)
		}
		return value, errOf(noted(ctx, ran, "after"))
	})
}

func (w *world) endsAs(status flow.Status) {
	w.Helper()
	w.equal(as[*flow.RunError](w, errOf(outcome[string](w))).Status, status)
}

// needsForce checks that a dry run of a redrive shows the caution, and that a real one is refused for it.
func (w *world) needsForce(options flow.ForkOptions, caution string) {
	w.Helper()
	before := w.runs(flow.Filter{})
	_, err := w.client.Redrive(w.ctx, id, options)
	w.is(err, flow.ErrInapplicable)
	w.contains(err.Error(), caution)
	options.DryRun = true
	w.contains(w.redrive(id, options).Caution, caution)
	w.equal(w.runs(flow.Filter{}), before)
}

func (s *service) step(ctx *flow.Context) (string, error) { return flow.Step(ctx, "call", s.call) }

func TestRedriveRetriesTheFailedStepUnderItsKey(t *testing.T) {
	inEachMode(t, func(w *world) {
		var ran journal[string]
		var s service
		w.serve(between(&ran, func(ctx *flow.Context) (string, error) { return flow.Step(ctx, "call", s.call, twice) }))
		original := w.startWith(flow.Options{})
		w.endsAs(flow.StatusFailed)

		want := flow.Fork{RunRef: flow.RunRef{WorkflowID: id}, Original: original, Step: 2, Again: []flow.RepeatedStep{{Step: 2, Kind: "step", Name: "call", Outcome: "failed"}}}
		w.equal(w.redrive(id, flow.ForkOptions{DryRun: true}), want)
		s.saw(w, 2, 1)
		second := w.redrive(id, flow.ForkOptions{Note: byAda})
		want.RunID = w.describe().RunID
		w.equal(second, want)
		w.endsAs(flow.StatusFailed)
		s.saw(w, 4, 1)

		s.mended.Store(true)
		w.redrive(id, flow.ForkOptions{})
		w.equal(result[string](w), "served")
		s.saw(w, 5, 1)
		w.equal(ran.all(), []string{"before", "after"})

		runs := w.runs(flow.Filter{WorkflowID: id})
		w.equal([]any{len(runs), runs[2].RunID, runs[2].Status, runs[0].Number}, []any{3, original, flow.StatusFailed, 3})
		kept, err := w.client.Export(w.ctx, id, flow.ExportOptions{RunID: original})
		w.must(err)
		w.contains(string(kept), "WorkflowForked", byAda.By, byAda.Reason, second.RunID)
	})
}

func TestRedriveGoesOnFromEachKindOfEnd(t *testing.T) {
	t.Parallel()
	call := func(a flow.Activity[flow.None, string]) func(*flow.Context) (string, error) {
		return func(ctx *flow.Context) (string, error) { return a.Call(ctx, flow.None{}) }
	}
	for name, c := range map[string]struct {
		activity flow.Activity[flow.None, string]
		options  flow.Options
		hangs    bool
		stop     func(*world)
		status   flow.Status
	}{
		"failed activity":  {activity: flow.Activity[flow.None, string]{Retry: twice}, status: flow.StatusFailed},
		"attempt timeout":  {activity: flow.Activity[flow.None, string]{Timeouts: flow.Timeouts{StartToClose: 3 * time.Second}}, hangs: true, status: flow.StatusFailed},
		"activity timeout": {activity: flow.Activity[flow.None, string]{Timeouts: flow.Timeouts{ScheduleToClose: 3 * time.Second}}, hangs: true, status: flow.StatusFailed},
		"run timeout":      {options: flow.Options{RunTimeout: 3 * time.Second}, hangs: true, status: flow.StatusTimedOut},
		"overall timeout":  {options: flow.Options{ExecutionTimeout: 3 * time.Second}, hangs: true, status: flow.StatusTimedOut},
		"terminated":       {stop: func(w *world) { w.terminate(id) }, hangs: true, status: flow.StatusTerminated},
		"cancelled":        {stop: func(w *world) { w.cancel(0) }, hangs: true, status: flow.StatusCancelled},
	} {
		t.Run(name, func(t *testing.T) {
			inOneWorld(t, func(w *world) {
				var ran journal[string]
				var s service
				c.activity.Name = "call"
				w.serve(between(&ran, call(c.activity)))
				w.serve(func(worker *flow.Worker) {
					c.activity.Handle(worker, func(ctx context.Context, _ flow.None) (string, error) {
						value, err := s.call(ctx)
						if err != nil && c.hangs {
							return "", errOf(untilCancelled(ctx))
						}
						time.Sleep(time.Second) // which a deadline that had not been renewed would cut short
						return value, err
					})
				})
				if w.startWith(c.options); c.stop != nil {
					c.stop(w)
				}
				w.endsAs(c.status)
				calls := len(s.keys.all())
				w.pass(5 * time.Second)

				s.mended.Store(true)
				w.redrive(id, flow.ForkOptions{Note: byAda})
				w.equal(result[string](w), "served")
				w.closedAs(id, flow.StatusCompleted, time.Second)
				s.saw(w, calls+1, 1)
				w.equal(ran.all(), []string{"before", "after"})
				w.contains(w.interventions(id)[0], "ada redriven at step")
			})
		})
	}
}

func TestRedriveKeepsSiblingsThatCompletedAndRepeatsThoseThatDidNot(t *testing.T) {
	inOneWorld(t, func(w *world) {
		var s, unfinished service
		var ran journal[string]
		w.serve(handler(func(ctx *flow.Context) (string, error) {
			after := func(name string, d time.Duration) *flow.Future[string] {
				return flow.GoStep(ctx, name, func(context.Context) (string, error) { time.Sleep(d); ran.add(name); return name, nil })
			}
			early := after("early", 0)
			failing := flow.GoStep(ctx, "call", func(ctx context.Context) (string, error) { time.Sleep(time.Second); return s.call(ctx) })
			late := after("late", 2*time.Second)
			never := flow.GoStep(ctx, "never", func(ctx context.Context) (string, error) {
				if value, err := unfinished.call(ctx); err == nil {
					return value, nil
				}
				return "", errOf(untilCancelled(ctx))
			})
			_ = late.Wait(ctx)
			if err := failing.Wait(ctx); err != nil {
				return "", err
			}
			values, err := flow.All(ctx, early, failing, late, never)
			return fmt.Sprint(values), err
		}))
		w.start()
		w.endsAs(flow.StatusFailed)
		s.mended.Store(true)
		unfinished.mended.Store(true)
		w.equal(repeated(w.redrive(id, flow.ForkOptions{})), []string{"call", "never"})
		w.equal(result[string](w), "[early served late served]")
		w.equal(ran.all(), []string{"early", "late"})
		unfinished.saw(w, 2, 1)
	})
}

func TestRedriveBlamesTheStepWhoseErrorFailedTheRun(t *testing.T) {
	for name, report := range map[string]func(error) error{
		"wrapped":  func(err error) error { return err },
		"replaced": func(error) error { return errors.New("no luck") },
	} {
		t.Run(name, func(t *testing.T) {
			inOneWorld(t, func(w *world) {
				var handled, s service
				w.serve(between(new(journal[string]), func(ctx *flow.Context) (string, error) {
					_, _ = handled.step(ctx)
					value, err := s.step(ctx)
					if err != nil {
						return "", report(err)
					}
					return value, nil
				}))
				w.start()
				s.mended.Store(true)
				w.equal(w.redrive(id, flow.ForkOptions{}).Step, 3)
				w.equal(result[string](w), "served")
				handled.saw(w, 1, 1)
			})
		})
	}
}

func TestRedriveAfterACompensationNeedsForce(t *testing.T) {
	for name, refund := range map[string]error{"that worked": nil, "that failed": errSoldOut} {
		t.Run(name, func(t *testing.T) {
			inOneWorld(t, func(w *world) {
				var ran journal[string]
				var s service
				w.serve(between(&ran, func(ctx *flow.Context) (string, error) {
					flow.OnFailure(ctx, func(ctx *flow.Context) error {
						return errOf(flow.Step(ctx, "refund", func(context.Context) (int, error) { ran.add("refund"); return 0, refund }))
					})
					return s.step(ctx)
				}))
				w.start()
				s.mended.Store(true)
				if refund != nil { // it is the compensation that is tried again, which forgets nothing
					w.equal(repeated(w.redrive(id, flow.ForkOptions{})), []string{"refund"})
					w.equal(ran.all(), []string{"before", "refund", "refund"})
					s.saw(w, 1, 1)
					return
				}
				w.contains(w.redrive(id, flow.ForkOptions{DryRun: true}).Caution, `step 3 (step "refund")`)
				w.is(errOf(w.client.Redrive(w.ctx, id, flow.ForkOptions{})), flow.ErrInapplicable)
				w.equal(repeated(w.redrive(id, flow.ForkOptions{Force: true})), []string{"call", "refund"})
				w.equal(result[string](w), "served")
				w.equal(ran.all(), []string{"before", "refund", "after"})
			})
		})
	}
}

func TestRedriveOfAParentWhoseChildFailed(t *testing.T) {
	for name, c := range map[string]struct {
		childFirst bool
		want       []string
	}{
		"starts the child again if forced":   {false, []string{"before", "child", "child", "after"}},
		"takes over the child's own redrive": {true, []string{"before", "child", "after"}},
	} {
		t.Run(name, func(t *testing.T) {
			inOneWorld(t, func(w *world) {
				var ran journal[string]
				var s service
				w.serve(between(&ran, func(ctx *flow.Context) (string, error) { return carryChild.Call(ctx, "") }))
				w.serve(func(worker *flow.Worker) {
					carryChild.Handle(worker, func(ctx *flow.Context, _ string) (string, error) {
						_, _ = noted(ctx, &ran, "child")
						return s.step(ctx)
					})
				})
				w.start()
				w.endsAs(flow.StatusFailed)
				child := w.describe().Children[0].WorkflowID
				if s.mended.Store(true); c.childFirst {
					w.redrive(child, flow.ForkOptions{})
				} else {
					w.needsForce(flow.ForkOptions{}, fmt.Sprintf("child %q is failed", child))
				}
				w.redrive(id, flow.ForkOptions{Force: !c.childFirst})
				w.equal(result[string](w), "served")
				w.equal(ran.all(), c.want)
				w.equal(w.describe().Children, []flow.ChildRun{{RunRef: flow.RunRef{WorkflowID: child, RunID: w.describeID(child).RunID}, Workflow: "child", Status: flow.StatusCompleted}})
			})
		})
	}
}

func TestRedriveSeesTheOriginalsIdsAndRandomNumbers(t *testing.T) {
	inOneWorld(t, func(w *world) {
		var s service
		var seen journal[string]
		w.serve(handler(func(ctx *flow.Context) (string, error) {
			seen.add(fmt.Sprint(ctx.WorkflowID(), ctx.RunID(), ctx.Rand().Int64(), flow.NewUUID(ctx)))
			_, err := s.step(ctx)
			return ctx.WorkflowID() + " " + ctx.RunID(), err
		}))
		w.start()
		w.redrive(id, flow.ForkOptions{})
		s.mended.Store(true)
		last := w.redrive(id, flow.ForkOptions{As: "copy"})
		w.equal(resultOfID[string](w, "copy"), "copy "+last.RunID)
		w.equal(seen.all(), slices.Repeat(seen.all()[:1], 3))
		s.saw(w, 3, 1)
	})
}

func TestRedriveTakesOnlyARunThatDidNotSucceed(t *testing.T) {
	inOneWorld(t, func(w *world) {
		refused := func(target error) {
			w.Helper()
			w.is(errOf(w.client.Redrive(w.ctx, id, flow.ForkOptions{Force: true})), target)
		}
		refused(flow.ErrNotFound)
		w.serve(handler(proceed.Receive))
		w.start()
		refused(flow.ErrInapplicable)
		w.terminate(id)
		w.redrive(id, flow.ForkOptions{})
		refused(flow.ErrInapplicable) // so a repeat starts no third run
		w.proceed()
		refused(flow.ErrInapplicable)
		w.equal(len(w.runs(flow.Filter{})), 2)
	})
}

func TestSecondRedriveOfARunNeedsForce(t *testing.T) {
	inOneWorld(t, func(w *world) {
		var s service
		w.serve(handler(s.step))
		w.start()
		s.mended.Store(true)
		w.redrive(id, flow.ForkOptions{As: "first"})
		w.needsForce(flow.ForkOptions{As: "second"}, `already been redriven as workflow "first"`)
		w.redrive(id, flow.ForkOptions{As: "second", Force: true})
		w.equal(resultOfID[string](w, "second"), "served")
	})
}

func TestRedriveDoesNotRepeatATxStepThatHadCommitted(t *testing.T) {
	inApp(t, func(a *app) {
		var calls journal[bool]
		heal := make(chan func(), 1)
		code := handler(func(ctx *flow.Context) (int, error) {
			return flow.TxStep(ctx, "book", a.DB, func(ctx context.Context, tx *sql.Tx) (int, error) {
				if calls.add(true); len(calls.all()) == 1 {
					heal <- a.inject(func(func() error) error { return errDisk })
				}
				return book(ctx, tx, len(calls.all()))
			})
		})
		stop := a.serve(code)
		a.start()
		stop()
		(<-heal)()
		for range 2 { // so the run that took the step is not the one that was copied
			a.terminate(id)
			a.equal(repeated(a.redrive(id, flow.ForkOptions{})), []string{"book"})
		}
		a.serve(code)
		a.equal([]any{result[int](a.world), a.ledger()}, []any{1, []int{1}})

		a.fork(id, 1, flow.ForkOptions{}) // which asks for the step afresh
		a.equal([]any{result[int](a.world), a.ledger()}, []any{2, []int{1, 2}})
	})
}

func TestRedriveRetriesATxStepThatHadFailed(t *testing.T) {
	inOneWorld(t, func(w *world) {
		var s service
		db := flow.SQL(w.client, w.db.SQL(w))
		w.serve(handler(func(ctx *flow.Context) (string, error) {
			return flow.TxStep(ctx, "call", db, func(ctx context.Context, _ *sql.Tx) (string, error) { return s.call(ctx) })
		}))
		w.start()
		w.redrive(id, flow.ForkOptions{})
		w.endsAs(flow.StatusFailed)
		s.mended.Store(true)
		w.redrive(id, flow.ForkOptions{})
		w.equal(result[string](w), "served")
		s.saw(w, 3, 1)
	})
}

func TestRedriveDoesNotRepeatAMessageThatHadArrived(t *testing.T) {
	for name, send := range map[string]func(*flow.Context) error{
		"signal": func(ctx *flow.Context) error { return errOf(put.SendFrom(ctx, "receiver", 1)) },
		"stream": func(ctx *flow.Context) error { return errOf(numbers.AppendFrom(ctx, "receiver", number{Value: 1})) },
	} {
		t.Run(name, func(t *testing.T) {
			inOneWorld(t, func(w *world) {
				arrived := func() (count int) {
					for event, err := range w.client.History(w.ctx, "receiver") {
						if w.must(err); event.Type == "SignalReceived" {
							count++
						}
					}
					return count
				}
				w.must(errOf(collect.Start(w.ctx, w.client, "receiver", 2)))
				w.start()
				w.terminateOnSending()
				w.serve(handler(func(ctx *flow.Context) (string, error) { return "sent", send(ctx) }))
				w.pass(time.Second)
				w.endsAs(flow.StatusTerminated)
				w.equal([]int{arrived(), len(w.payloads("MessageDelivered"))}, []int{1, 0})

				w.redrive(id, flow.ForkOptions{})
				w.equal([]any{result[string](w), arrived()}, []any{"sent", 1})
				w.fork(id, 1, flow.ForkOptions{}) // which asks for the step afresh
				w.equal([]any{result[string](w), arrived()}, []any{"sent", 2})
			})
		})
	}
}

// terminateOnSending ends the run after it has sent a message, and before it can hear of the delivery.
func (w *world) terminateOnSending() {
	db := w.db.SQL(w)
	w.inject(func(commit func() error) error {
		err, sent := commit(), 0
		if db.QueryRow(`SELECT count(*) FROM perdure_messages`).Scan(&sent) == nil && sent > 0 {
			w.fault.Store(nil)
			go func() { _, _ = w.client.Terminate(w.ctx, id, flow.Note{}) }()
			time.Sleep(time.Millisecond) // for that to be next in line
		}
		return err
	})
}
