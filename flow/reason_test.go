package flow_test

import (
	"testing"
	"time"

	"github.com/perdure-dev/perdure"
	"github.com/perdure-dev/perdure/flow"
)

func TestEachReasonIsDescribedAndListed(t *testing.T) {
	t.Parallel()
	inMode(t, overHTTP, func(w *world) {
		hanging := provider{before: lasts(time.Hour)}
		waits := map[flow.Reason]func(*flow.Context) error{
			flow.ReasonPaused: func(*flow.Context) error { panic("a pause comes first") },
			flow.ReasonLimit: func(ctx *flow.Context) error {
				for {
					_, _ = noted(ctx, new(journal[string]), "again")
				}
			},
			flow.ReasonParked:   func(*flow.Context) error { panic("boom\x00\xff") },
			flow.ReasonNoWorker: func(ctx *flow.Context) error { return errOf(serviceCall.Call(ctx, flow.None{})) },
			flow.ReasonRetrying: func(ctx *flow.Context) error { return errOf(flow.Step(ctx, "call", new(service).call, hourly)) },
			flow.ReasonWorking:  func(ctx *flow.Context) error { return errOf(charging(hanging.effect())(ctx)) },
			flow.ReasonEffect: func(ctx *flow.Context) error { // which the one above is performing
				_ = flow.Sleep(ctx, time.Second)
				return errOf(charging(hanging.effect())(ctx))
			},
			flow.ReasonStore:  func(ctx *flow.Context) error { return errOf(taking(ctx)) },
			flow.ReasonChild:  func(ctx *flow.Context) error { return errOf(nap.Call(ctx, time.Hour)) },
			flow.ReasonSignal: func(ctx *flow.Context) error { return errOf(proceed.ReceiveWithin(ctx, time.Hour)) },
			flow.ReasonTimer:  func(ctx *flow.Context) error { return flow.Sleep(ctx, time.Hour) },
		}
		details := map[flow.Reason]string{
			flow.ReasonPaused: "ada", flow.ReasonLimit: "limit of 20 events", flow.ReasonParked: "boom",
			flow.ReasonNoWorker: `takes activity "call" on queue "default"`, flow.ReasonRetrying: errLine.Error(),
		}
		w.limitTo(perdure.Limits{HistoryEvents: 20})
		w.serveWith(flow.WorkerConfig{StopTimeout: -1}, func(worker *flow.Worker) {
			handleNap(worker)
			handler(func(ctx *flow.Context) (int, error) { return 0, waits[flow.Reason(ctx.WorkflowID())](ctx) })(worker)
		})
		for reason := range waits {
			w.startAs(string(reason))
		}
		w.pause("paused")
		w.pass(2 * time.Second)
		for reason := range waits {
			w.openFor(string(reason), reason, details[reason])
			w.equal(w.listed(flow.Filter{Workflow: "script", Reasons: []flow.Reason{reason}}), []string{string(reason)})
		}
		several := flow.Filter{Workflow: "script", Reasons: []flow.Reason{flow.ReasonNoWorker, flow.ReasonTimer, flow.ReasonParked}}
		w.equal(w.listed(several), []string{"no_worker", "parked", "timer"})
		w.terminate("parked")
		w.equal([]any{w.listed(several), w.describeID("parked").Reason}, []any{[]string{"no_worker", "timer"}, flow.Reason("")})
		for _, err := range w.client.Runs(w.ctx, flow.Filter{Reasons: []flow.Reason{"bored"}}) {
			w.is(err, flow.ErrInvalid)
		}
	})
}

func TestRunHasNoWorkerOnlyWhileNoneIsAlive(t *testing.T) {
	inOneWorld(t, func(w *world) {
		w.startWith(flow.Options{Delay: time.Second})
		w.openFor(id, flow.ReasonTimer)
		w.pass(time.Second)
		w.openFor(id, flow.ReasonNoWorker, `takes workflow "script"`)

		stop := w.serveWith(flow.WorkerConfig{MaxWorkflows: 1, StopTimeout: -1}, handler(func(ctx *flow.Context) (int, error) {
			return flow.Step(ctx, "work", untilCancelled)
		}))
		w.settle()
		w.startAs("queued")
		w.pass(time.Minute)
		w.openFor("queued", flow.ReasonWorking) // its worker is only busy

		stop()
		w.pass(31 * time.Second)
		w.equal(w.listed(flow.Filter{Reasons: []flow.Reason{flow.ReasonNoWorker}}), []string{"queued", id})
		w.equal(w.listed(flow.Filter{Reasons: []flow.Reason{flow.ReasonWorking}}), []string(nil))
	})
}
