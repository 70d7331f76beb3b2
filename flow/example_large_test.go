package flow_test

import (
	"context"
	"fmt"

	"github.com/perdure-dev/perdure/flow"
)

// A large value needs no special code. History holds a reference to it, so the run stays small.
func Example_largeValue() {
	fmt.Println(execute(newDemo(), func(ctx *flow.Context) (string, error) {
		scan, err := flow.Step(ctx, "scan", func(context.Context) ([]byte, error) { return make([]byte, 5<<20), nil })
		return fmt.Sprintf("%d MiB scanned; history under 1 KiB: %t", len(scan)>>20, ctx.Budget().Bytes < 1<<10), err
	}))
	// Output: 5 MiB scanned; history under 1 KiB: true <nil>
}
