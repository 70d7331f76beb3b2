package flow_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/perdure-dev/perdure/flow"
)

func ExampleOnFailure() {
	release := flow.Activity[string, flow.None]{Name: "release"}
	d := newDemo()
	release.Handle(d.worker, func(_ context.Context, booking string) (flow.None, error) {
		fmt.Println("releasing the", booking)
		return flow.None{}, nil
	})
	_, err := execute(d, func(ctx *flow.Context) (flow.None, error) {
		release.OnFailure(ctx, "flight")
		release.OnFailure(ctx, "hotel")
		return flow.None{}, errors.New("no car is free")
	})
	fmt.Println(err)
	// Output:
	// releasing the hotel
	// releasing the flight
	// workflow "example" failed: no car is free
}

func ExampleShield() {
	d, waiting := newDemo(), make(chan struct{})
	go func() {
		<-waiting
		orExit(d.client.Cancel(context.Background(), "example", flow.CancelOptions{Reason: "the customer left", Cleanup: time.Minute}))
	}()
	_, err := execute(d, func(ctx *flow.Context) (flow.None, error) {
		_, err := flow.Step(ctx, "brew", func(ctx context.Context) (flow.None, error) {
			close(waiting)
			<-ctx.Done()
			return flow.None{}, ctx.Err()
		})
		_, rinsing := flow.Step(flow.Shield(ctx), "rinse", func(context.Context) (flow.None, error) {
			fmt.Println("rinsing the pot")
			return flow.None{}, nil
		})
		return flow.None{}, errors.Join(err, rinsing)
	})
	fmt.Println(err)
	// Output:
	// rinsing the pot
	// workflow "example" cancelled: the customer left
}
