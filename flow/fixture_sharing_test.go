package flow_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/flow"
)

var (
	tourStore  = flow.Store[int]{Name: "count"}
	tourEffect = flow.Effect[string, string]{
		Name: "charge", Interval: time.Second, Attempts: 2,
		Perform: func(_ context.Context, id, _ string) (string, error) {
			switch id {
			case "paid":
				return "performed", nil
			case "declined":
				return "", flow.Definite(os.ErrPermission)
			}
			return "", os.ErrClosed
		},
		Lookup: func(_ context.Context, id, _ string) (string, error) {
			if id == "found" {
				return "looked up", nil
			}
			return "", flow.ErrNotPerformed
		},
	}
)

// sharingTour is a tour of effects and stores.
func sharingTour(ctx *flow.Context) (seen []string, _ error) {
	see := func(value any, err error) { seen = append(seen, fmt.Sprint(value, " ", err, " ", ctx.Now())) }
	for _, id := range []string{"paid", "paid", "declined", "found", "unknown", ""} {
		see(tourEffect.Call(ctx, id, "input"))
	}
	see(tourEffect.Call(ctx, "paid", "another input"))

	add := func(n *int) error { *n++; return nil }
	takeAll := func(n *int) (was int, _ bool) { was, *n = *n, 0; return was, was > 0 }
	first, err := tourStore.Get(ctx)
	see(first, err)
	see(tourStore.CompareAndUpdate(ctx, first, add))
	see(tourStore.CompareAndDelete(ctx, first))
	see("refused", tourStore.Update(ctx, func(*int) error { return os.ErrInvalid }))
	see("added", tourStore.At("other").Update(ctx, add))
	see(flow.Extract(ctx, tourStore, func(n int) int { return -n }))
	see(flow.When(ctx, tourStore, func(n int) (int, bool) { return n, n > 1 }))
	see(flow.Take(ctx, tourStore, takeAll))
	loser := flow.GoTake(ctx, tourStore, takeAll)
	see(flow.Race(ctx, loser, flow.After(ctx, time.Second)))
	see(loser.Get(ctx))
	return seen, nil
}

func TestRecordedHistoryOfEffectsAndStoresReplays(t *testing.T) {
	path := filepath.Join("testdata", "sharing.history")
	if *record {
		inMode(t, cached, func(w *world) {
			w.recordTour(handler(sharingTour), []string{path}, func() {
				w.pass(time.Minute)
				w.must(errOf(tourStore.Change(w.ctx, w.client, id, func(n *int) error { *n = 5; return nil })))
			})
		})
	}
	replays(path, handler(sharingTour))(t)
}
