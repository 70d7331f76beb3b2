package flow_test

import (
	"errors"
	"fmt"
	"time"

	"github.com/perdure-dev/perdure/flow"
)

func ExampleWorkflow_Call() {
	ship := flow.Workflow[string, string]{Name: "ship"}
	d := newDemo()
	ship.Handle(d.worker, func(ctx *flow.Context, item string) (string, error) {
		return item + " sent by " + ctx.WorkflowID(), nil
	})
	fmt.Println(execute(d, func(ctx *flow.Context) (string, error) {
		return ship.With(flow.Options{
			ChildID: "shipment-42", RunTimeout: time.Hour, Retry: flow.Retry{Attempts: 3}, OnParentClose: flow.ParentCloseCancel,
		}).Call(ctx, "mug")
	}))
	// Output: mug sent by shipment-42 <nil>
}

func ExampleWorkflow_Join() {
	report := flow.Workflow[string, string]{Name: "report"}
	d := newDemo()
	report.Handle(d.worker, func(_ *flow.Context, month string) (string, error) { return "sales in " + month, nil })
	fmt.Println(execute(d, func(ctx *flow.Context) (string, error) {
		// Any number of workflows may ask for this report. It is made once.
		if _, err := report.Detach(ctx, "report-may", "May"); err != nil {
			return "", err
		}
		return report.Join(ctx, "report-may")
	}))
	// Output: sales in May <nil>
}

func ExampleKey() {
	tenant := flow.Key[string]{Name: "tenant"}
	audit := flow.Workflow[flow.None, string]{Name: "audit"}
	d := newDemo()
	audit.Handle(d.worker, func(ctx *flow.Context, _ flow.None) (string, error) { return tenant.Get(ctx) })
	fmt.Println(execute(d, func(ctx *flow.Context) (string, error) {
		return audit.Call(ctx, flow.None{})
	}, flow.Options{Context: []flow.KeyValue{tenant.With("acme")}}))
	// Output: acme <nil>
}

func ExampleOptions() {
	_, err := execute(newDemo(), func(ctx *flow.Context) (flow.None, error) {
		return flow.None{}, flow.Sleep(ctx, time.Hour)
	}, flow.Options{Delay: time.Millisecond, RunTimeout: time.Millisecond})
	if failed, ok := errors.AsType[*flow.RunError](err); ok {
		fmt.Println(failed.Status)
	}
	// Output: timed_out
}
