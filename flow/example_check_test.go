package flow_test

import (
	"context"
	"fmt"

	"github.com/perdure-dev/perdure/flow"
)

func ExampleWorker_Check() {
	ctx, d := context.Background(), newDemo()
	order := flow.Workflow[flow.None, string]{Name: "order"}
	charged := flow.Update[flow.None, string]{Name: "charged"}
	release := func(firstStep string) func(*flow.Context, flow.None) (string, error) {
		return func(ctx *flow.Context, _ flow.None) (string, error) {
			receipt, _ := flow.Step(ctx, firstStep, func(context.Context) (string, error) { return "receipt", nil })
			charged.Handle(ctx, func(*flow.Context, flow.None) (string, error) { return receipt, nil })
			return flow.Signal[string]{Name: "delivered"}.Receive(ctx)
		}
	}
	order.Handle(d.worker, release("charge"))
	defer d.work()()
	orExit(order.Start(ctx, d.client, "order-1", flow.None{}))
	orExit(charged.Call(ctx, d.client, "order-1", "wait", flow.None{}))

	// The next release has renamed a step. Its worker is checked, and never run.
	next := flow.NewWorker(d.client, flow.WorkerConfig{})
	order.Handle(next, release("pay"))
	fmt.Print(orExit(next.Check(ctx, flow.CheckOptions{})))
	// Output:
	// MISMATCH flow/example_check_test.go:16: the code does not take the steps that history recorded
	//   workflow  order
	//   recorded  #1 step "charge" at flow/example_check_test.go:16
	//   attempted #1 step "pay" at flow/example_check_test.go:16
	//   runs      1, such as ["order-1"]
	//
	// drifted: 1 runs checked, 1 do not replay, 0 skipped
}
