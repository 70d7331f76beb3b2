package flow_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/internal/dbtest"
)

var (
	cards       = flow.Service{Endpoint: "Billing", Name: "cards", Namespace: "payments"}
	chargeCard  = flow.Operation[string, string]{Service: cards, Name: "charge"}
	takePayment = flow.Workflow[string, string]{Name: "take-payment"}
)

// inPayments does something as a client of the namespace that serves the test's calls.
func (w *world) inPayments(do func()) {
	w.Helper()
	own := w.client
	defer func() { w.client = own }()
	w.client = w.engine.Client()
	w.enter(flow.Namespace{Name: cards.Namespace})
	do()
}

// offerCharging serves chargeCard with a workflow that does as its input says, and notes each time that it charges.
func (w *world) offerCharging(policy flow.OperationPolicy) *journal[string] {
	w.Helper()
	charged := new(journal[string])
	w.inPayments(func() {
		w.must(chargeCard.Publish(w.ctx, w.client, takePayment, policy))
		w.serve(func(worker *flow.Worker) {
			takePayment.Handle(worker, func(ctx *flow.Context, card string) (string, error) {
				switch card {
				case "slow":
					return "", flow.Sleep(ctx, time.Hour)
				case "stubborn":
					_ = flow.Sleep(ctx, time.Hour)
					return "done anyway", nil
				}
				return flow.Step(ctx, "charge", func(context.Context) (string, error) {
					if charged.add(card); card == "expired" && len(charged.all()) == 1 {
						return "", &flow.TimeoutError{Activity: "bank", Kind: "heartbeat"}
					}
					return "paid " + card, nil
				})
			})
		})
	})
	return charged
}

// callEnding returns a call's result, or the outcome in its error.
func callEnding(out string, err error) string {
	if failed, ok := errors.AsType[*flow.ServiceError](err); ok {
		return string(failed.Outcome)
	} else if err != nil {
		return err.Error()
	}
	return out
}

func TestCallIsServedOnceInAnotherNamespace(t *testing.T) {
	inEachMode(t, func(w *world) {
		charged := w.offerCharging(flow.OperationPolicy{})
		large := strings.Repeat("x", 3<<20)
		w.equal(run(w, func(ctx *flow.Context) (seen []string, _ error) {
			_, err := chargeCard.Call(ctx, "expired")
			cause, _ := errors.AsType[*flow.TimeoutError](err)
			seen = append(seen, callEnding("", err), cause.Activity)
			keyed := chargeCard.With(flow.CallOptions{Key: "order-1"})
			seen = append(seen, callEnding(keyed.Call(ctx, "visa")), callEnding(keyed.Call(ctx, "visa")), callEnding(keyed.Call(ctx, "amex")))
			paid, err := chargeCard.Call(ctx, large)
			return append(seen, fmt.Sprint(paid == "paid "+large)), errors.Join(err, flow.Sleep(ctx, time.Second))
		}), []string{"handler_failed", "bank", "paid visa", "paid visa", "rejected_invalid", "true"})
		w.equal(slices.Equal(charged.all(), []string{"expired", "visa", large}), true)
		w.equal(len(w.payloads("ServiceCallCompleted")), 3)
	})
}

func TestCallIsRejectedWithItsOutcomeOnEveryReplay(t *testing.T) {
	for name, test := range map[string]struct {
		policy flow.OperationPolicy
		call   flow.Operation[string, string]
		want   flow.CallOutcome
	}{
		"unknown":     {flow.OperationPolicy{}, flow.Operation[string, string]{Service: cards, Name: "refund"}, flow.CallNotFound},
		"not allowed": {flow.OperationPolicy{Allow: []string{"shop"}}, chargeCard, flow.CallForbidden},
		"denied":      {flow.OperationPolicy{Allow: []string{"*"}, Deny: []string{"default"}}, chargeCard, flow.CallForbidden},
		"all denied":  {flow.OperationPolicy{Deny: []string{"*"}}, chargeCard, flow.CallForbidden},
		"suspended":   {flow.OperationPolicy{Suspended: true}, chargeCard, flow.CallCircuitOpen},
		"fixed id":    {flow.OperationPolicy{WorkflowID: "one"}, chargeCard.With(flow.CallOptions{WorkflowID: "two"}), flow.CallInvalid},
		"a call's id": {flow.OperationPolicy{}, chargeCard.With(flow.CallOptions{WorkflowID: "call-" + strings.Repeat("0", 32)}), flow.CallInvalid},
		"bad key":     {flow.OperationPolicy{}, chargeCard.With(flow.CallOptions{Key: "a\x00"}), flow.CallInvalid},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			inWorld(t, mode{evicted: true}, dbtest.SQLite, func(w *world) {
				charged := w.offerCharging(test.policy)
				w.serve(handler(func(ctx *flow.Context) ([]string, error) {
					seen := []string{callEnding(test.call.Call(ctx, "visa")), callEnding(test.call.Detach(ctx, "visa"))}
					return seen, errOf(proceed.Receive(ctx))
				}))
				w.start()
				w.offerCharging(flow.OperationPolicy{})
				w.proceed()
				w.equal(result[[]string](w), []string{string(test.want), string(test.want)})
				w.equal(len(charged.all()), 0)
			})
		})
	}
}

func TestCallsAreHeldToTheirLimits(t *testing.T) {
	inEachMode(t, func(w *world) {
		w.offerCharging(flow.OperationPolicy{InFlight: 2, PerMinute: 3})
		w.equal(run(w, func(ctx *flow.Context) (seen []string, _ error) {
			calls := []*flow.Future[string]{chargeCard.Go(ctx, "slow"), chargeCard.Go(ctx, "slow"), chargeCard.Go(ctx, "slow")}
			seen = append(seen, callEnding(calls[2].Get(ctx)), callEnding(chargeCard.Call(ctx, "visa")))
			calls[0].Cancel(ctx)
			seen = append(seen, callEnding(calls[0].Get(ctx)), callEnding(chargeCard.Call(ctx, "visa")), callEnding(chargeCard.Call(ctx, "visa")))
			err := flow.Sleep(ctx, time.Minute)
			return append(seen, callEnding(chargeCard.Call(ctx, "visa"))), err
		}), []string{"rejected_concurrency_limited", "rejected_concurrency_limited", "cancelled", "paid visa", "rejected_throttled", "paid visa"})
	})
}

func TestCallTimesOutOrIsCancelledAndKeepsAResultThatComesAnyway(t *testing.T) {
	inEachMode(t, func(w *world) {
		w.offerCharging(flow.OperationPolicy{Timeout: time.Minute})
		w.serve(handler(func(ctx *flow.Context) (seen []string, _ error) {
			began, stubborn := ctx.Now(), chargeCard.Go(ctx, "stubborn")
			seen = append(seen, callEnding(chargeCard.With(flow.CallOptions{Timeout: time.Second, WorkflowID: "late"}).Call(ctx, "slow")))
			stubborn.Cancel(ctx)
			seen = append(seen, callEnding(stubborn.Get(ctx)), callEnding(chargeCard.With(flow.CallOptions{Timeout: time.Hour}).Call(ctx, "slow")))
			return append(seen, ctx.Now().Sub(began).Round(time.Second).String()), nil
		}))
		w.start()
		w.pass(30 * time.Second)
		w.equal(w.describe().Reason, flow.ReasonCall)
		w.equal(result[[]string](w), []string{"timed_out", "done anyway", "timed_out", "1m1s"})
		w.inPayments(func() { w.equal(w.describeID("late").Status, flow.StatusCancelled) })
	})
}

func TestOperationsAreServedByEachKindOfHandler(t *testing.T) {
	var (
		shout, read, amend = flow.Activity[string, string]{Name: "shout"}, flow.Query[string, string]{Name: "read"}, flow.Update[string, string]{Name: "amend"}
		note               = flow.Signal[string]{Name: "note"}
	)
	operation := func(name string) flow.Operation[string, string] {
		return flow.Operation[string, string]{Service: cards, Name: name}
	}
	noting := flow.Operation[string, flow.None]{Service: cards, Name: "note"}
	inEachMode(t, func(w *world) {
		serveLedger := func() {
			w.serve(func(worker *flow.Worker) {
				shout.Handle(worker, func(_ context.Context, s string) (string, error) { return strings.ToUpper(s), nil })
				takePayment.Handle(worker, func(ctx *flow.Context, state string) (string, error) {
					read.Handle(ctx, func(string) (string, error) { return state, nil })
					amend.Handle(ctx, func(ctx *flow.Context, s string) (string, error) {
						state += s
						return state, flow.Sleep(ctx, time.Minute)
					})
					for {
						s, err := note.Receive(ctx)
						if state += s; err != nil {
							return "", err
						}
					}
				})
			})
		}
		w.inPayments(func() {
			ledger := flow.OperationPolicy{WorkflowID: "ledger"}
			w.must(errors.Join(operation("shout").Publish(w.ctx, w.client, shout, flow.OperationPolicy{}), operation("read").Publish(w.ctx, w.client, read, flow.OperationPolicy{}),
				operation("amend").Publish(w.ctx, w.client, amend, ledger), noting.Publish(w.ctx, w.client, note, ledger), errOf(takePayment.Start(w.ctx, w.client, "ledger", "a"))))
			serveLedger()
		})
		caller := handler(func(ctx *flow.Context) ([]string, error) {
			err := errOf(noting.Call(ctx, "b"))
			readFrom := func(id string) string {
				return callEnding(operation("read").With(flow.CallOptions{WorkflowID: id}).Call(ctx, ""))
			}
			return []string{callEnding(operation("shout").Call(ctx, "hi")), callEnding(operation("amend").Call(ctx, "c")), readFrom("ledger"), readFrom("nobody"), readFrom("")}, err
		})
		w.serve(caller)
		w.start()
		w.pass(30 * time.Second)
		w.restart() // in the middle of the update
		w.inPayments(serveLedger)
		w.serve(caller)
		w.equal(result[[]string](w), []string{"HI", "abc", "abc", "handler_failed", "rejected_invalid"})
	})
}

func TestClientCallsThroughALinkedEndpoint(t *testing.T) {
	inEachMode(t, func(w *world) {
		charged, linked := w.offerCharging(flow.OperationPolicy{}), chargeCard
		linked.Service.Namespace = ""
		w.equal(callEnding("", errOf(linked.Start(w.ctx, w.client, "visa"))), "rejected_not_found")
		w.must(w.engine.Client().LinkEndpoint(w.ctx, "billing", cards.Namespace))
		for range 2 {
			call, err := linked.With(flow.CallOptions{Key: "k"}).Start(w.ctx, w.client, "visa")
			w.must(err)
			w.equal(callEnding(call.Result(w.ctx)), "paid visa")
		}
		w.equal(charged.all(), []string{"visa"})

		slow := linked.Find(w.client, run(w, func(ctx *flow.Context) (string, error) { return linked.Detach(ctx, "slow") }))
		w.settle()
		w.inPayments(func() { w.must(chargeCard.Withdraw(w.ctx, w.client)) })
		repeated, err := linked.With(flow.CallOptions{Key: "k"}).Start(w.ctx, w.client, "visa")
		w.must(err)
		w.equal(callEnding(repeated.Result(w.ctx)), "paid visa")
		w.must(slow.Cancel(w.ctx, "never mind"))
		w.equal(callEnding(slow.Result(w.ctx)), "cancelled")
		w.equal(callEnding("", errOf(linked.Start(w.ctx, w.client, "visa"))), "rejected_not_found")

		w.client = w.engine.Client()
		w.enter(flow.Namespace{Name: "nosy"})
		w.is(errOf(chargeCard.Find(w.client, slow.ID()).Result(w.ctx)), flow.ErrNoSuchCall)
	})
}

func TestRedriveOfACallerNeverMakesItsCallAgain(t *testing.T) {
	inEachMode(t, func(w *world) {
		var keys journal[string]
		debit := flow.Activity[string, string]{Name: "debit"}
		w.inPayments(func() {
			w.must(chargeCard.Publish(w.ctx, w.client, debit, flow.OperationPolicy{}))
			w.serve(func(worker *flow.Worker) {
				debit.Handle(worker, func(ctx context.Context, _ string) (string, error) {
					attempt := flow.AttemptOf(ctx)
					if keys.add(attempt.IdempotencyKey); len(keys.all()) == 1 {
						return "", errors.New("no answer")
					}
					return "paid", nil
				})
			})
		})
		w.serve(handler(func(ctx *flow.Context) (string, error) { return chargeCard.Call(ctx, "visa") }))
		w.start()
		failed, _ := errors.AsType[*flow.ServiceError](errOf(outcome[string](w)))
		w.must(errOf(w.client.Redrive(w.ctx, id, flow.ForkOptions{})))
		w.equal(callEnding(outcome[string](w)), "handler_failed")
		w.equal(len(keys.all()), 1)

		w.inPayments(func() { w.must(errOf(w.client.Redrive(w.ctx, failed.CallID, flow.ForkOptions{}))) })
		w.must(errOf(w.client.Redrive(w.ctx, id, flow.ForkOptions{})))
		w.equal(result[string](w), "paid")
		w.equal(keys.all(), []string{keys.all()[0], keys.all()[0]})
	})
}

func TestEveryDetachedCallThatIsAcceptedIsServed(t *testing.T) {
	inEachMode(t, func(w *world) {
		charged := w.offerCharging(flow.OperationPolicy{})
		detach := flow.Workflow[int, bool]{Name: "detach"}
		w.serve(func(worker *flow.Worker) {
			detach.Handle(worker, func(ctx *flow.Context, n int) (bool, error) {
				_, err := chargeCard.With(flow.CallOptions{Key: fmt.Sprint(n / 2)}).Detach(ctx, fmt.Sprint(n))
				return err == nil, nil
			})
		})
		var accepted []string
		for n := range 20 {
			go func() { _, _ = detach.Start(w.ctx, w.client, fmt.Sprint(n), n) }()
		}
		w.pass(time.Minute)
		for n := range 20 {
			if ok, err := detach.Result(w.ctx, w.client, fmt.Sprint(n)); ok && err == nil {
				accepted = append(accepted, fmt.Sprint(n))
			}
		}
		w.equal(len(accepted), 10)
		w.equal(slices.Sorted(slices.Values(charged.all())), slices.Sorted(slices.Values(accepted)))
	})
}
