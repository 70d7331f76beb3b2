package flow_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/perdure-dev/perdure/flow"
)

func ExampleSignal_ReceiveWithin() {
	approve := flow.Signal[string]{Name: "approve"}
	fmt.Println(execute(newDemo(), func(ctx *flow.Context) (string, error) {
		by, err := approve.ReceiveWithin(ctx, 10*time.Millisecond)
		if errors.Is(err, flow.ErrTimeout) {
			return "nobody answered", nil
		}
		return by, err
	}))
	// Output: nobody answered <nil>
}

func ExampleSignal_SendFrom() {
	ship, pack := flow.Workflow[flow.None, string]{Name: "ship"}, flow.Signal[string]{Name: "pack"}
	d := newDemo()
	ship.Handle(d.worker, func(ctx *flow.Context, _ flow.None) (string, error) { return pack.Receive(ctx) })
	fmt.Println(execute(d, func(ctx *flow.Context) (string, error) {
		shipment := ship.Go(ctx, flow.None{})
		if _, err := pack.SendFrom(ctx, shipment.WorkflowID(), "mug"); err != nil {
			return "", err
		}
		return shipment.Get(ctx)
	}))
	// Output: mug <nil>
}

func ExampleWorkflow_SignalWithStart() {
	cart, add := flow.Workflow[int, []string]{Name: "cart"}, flow.Signal[string]{Name: "add"}
	d := newDemo()
	cart.Handle(d.worker, func(ctx *flow.Context, size int) (items []string, _ error) {
		for range size {
			item, err := add.Receive(ctx)
			if err != nil {
				return nil, err
			}
			items = append(items, item)
		}
		return items, nil
	})
	defer d.work()()

	ctx := context.Background()
	for _, item := range []string{"mug", "spoon"} { // only the first starts it
		orExit(cart.SignalWithStart(ctx, d.client, "cart-ada", 2, add.With(item)))
	}
	fmt.Println(cart.Result(ctx, d.client, "cart-ada"))
	// Output: [mug spoon] <nil>
}

func ExampleAwait() {
	fmt.Println(execute(newDemo(), func(ctx *flow.Context) (int, error) {
		signatures := 0
		for range 3 {
			flow.Go(ctx, func(ctx *flow.Context) (flow.None, error) {
				signatures++
				return flow.None{}, nil
			})
		}
		err := flow.Await(ctx, "three signatures", func() bool { return signatures == 3 })
		return signatures, err
	}))
	// Output: 3 <nil>
}

func ExampleQuery() {
	upload, progress := flow.Workflow[int, flow.None]{Name: "upload"}, flow.Query[flow.None, string]{Name: "progress"}
	d := newDemo()
	upload.Handle(d.worker, func(ctx *flow.Context, parts int) (flow.None, error) {
		done := 0
		progress.Handle(ctx, func(flow.None) (string, error) { return fmt.Sprintf("%d of %d", done, parts), nil })
		for ; done < parts; done++ {
			if _, err := flow.Step(ctx, "send", func(context.Context) (flow.None, error) { return flow.None{}, nil }); err != nil {
				return flow.None{}, err
			}
		}
		return flow.None{}, nil
	})
	defer d.work()()

	ctx := context.Background()
	orExit(orExit(upload.Start(ctx, d.client, "video", 3)).Result(ctx))
	fmt.Println(progress.Ask(ctx, d.client, "video", flow.None{})) // a run that has closed answers too
	// Output: 3 of 3 <nil>
}

func ExampleUpdate() {
	account, withdraw := flow.Workflow[int64, flow.None]{Name: "account"}, flow.Update[int64, int64]{Name: "withdraw"}
	d := newDemo()
	account.Handle(d.worker, func(ctx *flow.Context, balance int64) (flow.None, error) {
		covered := func(cents int64) error {
			if cents > balance {
				return fmt.Errorf("only %d is left", balance)
			}
			return nil
		}
		withdraw.HandleIf(ctx, covered, func(_ *flow.Context, cents int64) (int64, error) {
			balance -= cents
			return balance, nil
		})
		return flow.None{}, flow.Await(ctx, "empty", func() bool { return balance == 0 })
	}, withdraw)
	defer d.work()()

	ctx := context.Background()
	orExit(account.Start(ctx, d.client, "ada", 100))
	fmt.Println(withdraw.Call(ctx, d.client, "ada", "rent", 70))
	fmt.Println(withdraw.Call(ctx, d.client, "ada", "rent", 70)) // a repeat, not a second withdrawal
	fmt.Println(withdraw.Call(ctx, d.client, "ada", "car", 70))
	fmt.Println(withdraw.Result(ctx, d.client, "ada", "rent"))
	// Output:
	// 30 <nil>
	// 30 <nil>
	// 0 update "withdraw" of workflow "ada" was rejected: only 30 is left
	// 30 <nil>
}

func ExampleStream() {
	desk, questions := flow.Workflow[flow.None, []string]{Name: "desk"}, flow.Stream[string]{Name: "questions"}
	d := newDemo()
	desk.Handle(d.worker, func(ctx *flow.Context, _ flow.None) (seen []string, _ error) {
		if err := flow.Await(ctx, "a full tray", func() bool { return questions.Pending(ctx) == 2 }); err != nil {
			return nil, err
		}
		batch, err := questions.ReceiveBatch(ctx, 10)
		for _, m := range batch {
			seen = append(seen, fmt.Sprintf("#%d %s (%s)", m.Position, m.Value, m.CorrelationID))
		}
		return seen, err
	})
	defer d.work()()

	ctx := context.Background()
	run := orExit(desk.Start(ctx, d.client, "help", flow.None{}))
	orExit(questions.Append(ctx, d.client, "help", flow.Message[string]{Value: "Where is it?", Key: "q1", CorrelationID: "order-42"}))
	orExit(questions.Append(ctx, d.client, "help", flow.Message[string]{Value: "Too late", ExpiresAt: time.Now().Add(-time.Hour)}))
	orExit(questions.Append(ctx, d.client, "help", flow.Message[string]{Value: "In blue?", Key: "q2", CorrelationID: "order-43"}))
	fmt.Println(run.Result(ctx))
	// Output: [#1 Where is it? (order-42) #3 In blue? (order-43)] <nil>
}

func ExampleWorkflow_ContinueAsNew() {
	till, pay := flow.Workflow[int64, int64]{Name: "till"}, flow.Signal[int64]{Name: "pay"}
	d := newDemo()
	till.Handle(d.worker, func(ctx *flow.Context, total int64) (int64, error) {
		for !ctx.ShouldContinueAsNew() {
			cents, err := pay.Receive(ctx)
			if err != nil || cents == 0 {
				return total, err
			}
			if total += cents; cents >= 100 { // or at any other good moment
				break
			}
		}
		return till.ContinueAsNew(ctx, total)
	})
	defer d.work()()

	ctx := context.Background()
	run := orExit(till.Start(ctx, d.client, "till-1", 0))
	for _, cents := range []int64{5, 100, 200, 7, 0} {
		orExit(pay.Send(ctx, d.client, "till-1", cents))
	}
	fmt.Println(orExit(run.Result(ctx)), "in run", orExit(d.client.Describe(ctx, "till-1")).Number)
	// Output: 312 in run 3
}

func ExampleAttribute() {
	order := flow.Workflow[flow.None, flow.None]{Name: "order"}
	stage, note := flow.Attribute[string]{Name: "Stage"}, flow.Memo[[]string]{Name: "note"}
	d := newDemo()
	order.Handle(d.worker, func(ctx *flow.Context, _ flow.None) (flow.None, error) {
		return flow.None{}, errors.Join(flow.UpsertAttributes(ctx, stage.With("paid")), flow.UpsertMemo(ctx, note.With([]string{"gift", "fragile"})))
	})
	defer d.work()()

	ctx := context.Background()
	tagged := order.With(flow.Options{BusinessKey: "PO-7", Labels: map[string]string{"shop": "north"}, Attributes: []flow.AttributeValue{stage.With("new")}})
	orExit(orExit(tagged.Start(ctx, d.client, "order-42", flow.None{})).Result(ctx))
	run := orExit(d.client.Describe(ctx, "order-42"))
	fmt.Println(run.BusinessKey, run.Labels, orExit(stage.Of(run.Summary)), orExit(note.Of(run)))
	// Output: PO-7 map[shop:north] paid [gift fragile]
}
