package flow_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/perdure-dev/perdure/flow"
)

func ExampleEffect() {
	receipts := map[string]string{} // the bank's
	charge := flow.Effect[int, string]{
		Name:     "charge",
		Interval: time.Millisecond,
		Perform: func(_ context.Context, id string, cents int) (string, error) {
			fmt.Println("charging", cents, "cents")
			receipts[id] = "ch_1"
			return "", errors.New("the answer was lost")
		},
		Lookup: func(_ context.Context, id string, _ int) (string, error) {
			if receipt, found := receipts[id]; found {
				return receipt, nil
			}
			return "", flow.ErrNotPerformed
		},
	}
	fmt.Println(execute(newDemo(), func(ctx *flow.Context) (string, error) {
		return charge.Call(ctx, "charge-order-7", 900)
	}))
	// Output:
	// charging 900 cents
	// ch_1 <nil>
}

func ExampleStore() {
	seats := flow.Store[int]{Name: "free-seats"}
	d := newDemo()
	orExit(seats.Change(context.Background(), d.client, "flight-9", func(free *int) error {
		*free += 3
		return nil
	}))
	fmt.Println(execute(d, func(ctx *flow.Context) (string, error) {
		return flow.Take(ctx, seats.At("flight-9"), func(free *int) (string, bool) {
			*free -= 2
			return fmt.Sprint("booked two seats, leaving ", *free), *free >= 0
		})
	}))
	// Output: booked two seats, leaving 1 <nil>
}
