package billing

import (
	"context"
	"sync"
	"time"

	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/flowvet/testdata/calls/ledger"
)

var Now = time.Now

func Invoice() time.Time { return stamp() }
func stamp() time.Time   { return Book().Stamp() }
func Traced() time.Time  { return ledger.Trace() }

func Book() *ledger.Book[int] { return new(ledger.Book[int]) }

var (
	mu    sync.Mutex
	rates map[string]int
)

func Rate(currency string) int {
	mu.Lock()
	defer mu.Unlock()
	return rates[currency]
}

func Currencies() (names []string) {
	for name := range rates {
		names = append(names, name)
	}
	return names
}

// Do is a program's own way to take a step.
func Do(ctx *flow.Context, work func() error) error {
	_, err := flow.Step(ctx, "do", func(context.Context) (flow.None, error) { return flow.None{}, work() })
	return err
}

func Pause(*flow.Context) {
	time.Sleep(1) // want `^workflow code calls time.Sleep`
}
