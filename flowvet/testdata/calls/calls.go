package calls

import (
	"context"
	"iter"
	"math/rand/v2"
	"os"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/flowvet/testdata/calls/billing"
)

func acrossPackages(ctx *flow.Context) {
	billing.Invoice()           // want `^workflow code calls billing.Invoice, which calls billing.stamp, which calls ledger.Book.Stamp, which calls time.Now; use ctx.Now$`
	billing.Book().Stamp()      // want `calls ledger.Book.Stamp, which calls time.Now`
	billing.Now()               // want `calls billing.Now, which uses time.Now`
	billing.Pause(ctx)          // want `calls billing.Pause, which calls time.Sleep`
	_ = billing.Currencies()[0] // want `calls billing.Currencies, which ranges over a map`

	billing.Traced()
	billing.Rate("EUR")
	names := billing.Currencies()
	slices.Sort(names)
}

func inLibraries(_ *flow.Context, group *errgroup.Group) {
	group.Wait() // want `calls errgroup.Group.Wait, which calls sync.WaitGroup.Wait`
}

func throughWrappers(ctx *flow.Context) (began time.Time) {
	billing.Do(ctx, func() error { return os.Remove("lock") })
	twice(ctx, 2, func() error {
		began = time.Now() // want `a step writes began`
		return nil
	})
	return began
}

func twice(ctx *flow.Context, times int, work func() error) {
	if billing.Do(ctx, work) != nil && times > 0 {
		twice(ctx, times-1, work)
	}
}

func even(n int) bool { return n == 0 || odd(n-1) }
func odd(n int) bool  { time.Sleep(1); return even(n - rand.IntN(2)) }

func recursive(*flow.Context) {
	even(4) // want `calls.even, which calls calls.odd, which calls time.Sleep` `which calls rand.IntN`
}

func fetch() { time.Sleep(1); os.ReadFile("rates") }

func oneCure(*flow.Context) {
	fetch() // want `calls calls.fetch, which calls os.ReadFile; move it into flow.Step`
}

func reportedOnce(ctx *flow.Context) { recursive(ctx) }

func dice() iter.Seq[int] {
	return func(yield func(int) bool) { yield(rand.IntN(6)) }
}

func byChance(a, b int) int { return rand.IntN(3) - 1 }

func remover(name string) func(context.Context) (int, error) {
	return func(context.Context) (int, error) { return 0, os.Remove(name) }
}

func functionValues(ctx *flow.Context, items []int) {
	for range dice() { // want `calls calls.dice, which calls rand.IntN`
	}
	slices.SortFunc(items, byChance) // want `uses calls.byChance, which calls rand.IntN`
	defer func() { time.Now() }()    // want `time.Now`

	var countdown func(int)
	countdown = func(n int) {
		time.Sleep(1) // want `time.Sleep`
		countdown(n - 1)
	}
	countdown(3)
	countdown(2)

	read := func() string { return os.Getenv("REGION") }
	flow.SideEffect(ctx, "region", read)
	flow.Step(ctx, "remove", remover("lock"))
	for _, work := range append([]func() error{func() error { return os.Remove("a") }}, func() error { return os.Remove("b") }) {
		billing.Do(ctx, work)
	}
}
