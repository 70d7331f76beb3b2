package flow_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/flow"
)

var (
	tourUpdate    = flow.Update[int, int]{Name: "add"}
	tourStream    = flow.Stream[int]{Name: "readings"}
	tourMemo      = flow.Memo[[]string]{Name: "seen"}
	tourAttribute = flow.Attribute[time.Time]{Name: "continued"}
)

// messageTour is a tour of messages, in two runs. The memo takes what the first saw to the second.
func messageTour(ctx *flow.Context) ([]string, error) {
	seen, firstRun := tourMemo.Get(ctx)
	see := func(value any, err error) { seen = append(seen, fmt.Sprint(value, " ", err, " ", ctx.Now())) }
	total := 0
	tourUpdate.HandleIf(ctx, func(n int) error {
		if n < 0 {
			return os.ErrInvalid
		}
		return nil
	}, func(ctx *flow.Context, n int) (int, error) {
		if total += n; n == 0 {
			return 0, os.ErrNotExist
		}
		return total, flow.Sleep(ctx, time.Second)
	})
	see("added", flow.Await(ctx, "added", func() bool { return total > 0 }))
	see("never", flow.AwaitWithin(ctx, "never", time.Minute, func() bool { return false }))
	see(tourSignal.Receive(ctx))
	see(tourStream.ReceiveBatch(ctx, 2))
	see([]any{total, tourStream.Cursor(ctx), tourStream.Pending(ctx), ctx.Budget().Events}, nil)
	if firstRun == nil {
		see(tourAttribute.Get(ctx))
		see(tourStream.Receive(ctx))
		return seen, nil
	}
	see(tourSignal.SendFrom(ctx, ctx.WorkflowID(), 2))
	see(tourSignal.SendFrom(ctx, "nobody", 2))
	see(tourStream.AppendFrom(ctx, ctx.WorkflowID(), flow.Message[int]{Value: 5, Key: "k", CorrelationID: "c", Reference: "r"}))
	flow.FinishUpdates(ctx)
	err := errors.Join(flow.UpsertMemo(ctx, tourMemo.With(seen)), flow.UpsertAttributes(ctx, tourAttribute.With(ctx.Now())), flow.Sleep(ctx, time.Minute))
	if err != nil {
		return nil, err
	}
	return script[[]string]().ContinueAsNew(ctx, flow.None{})
}

func TestRecordedHistoriesOfMessagesReplay(t *testing.T) {
	paths := []string{filepath.Join("testdata", "continued.history"), filepath.Join("testdata", "continuing.history")}
	if *record {
		inMode(t, cached, func(w *world) { w.recordTour(handler(messageTour), paths, w.driveMessageTour) })
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), replays(path, handler(messageTour)))
	}
}

func (w *world) driveMessageTour() {
	for n := -1; n <= 1; n++ {
		_, err := tourUpdate.Call(w.ctx, w.client, id, "", n)
		w.equal(err == nil, n > 0)
	}
	w.must(errOf(tourSignal.Send(w.ctx, w.client, id, 1)))
	for _, m := range []flow.Message[int]{{Value: 1, ExpiresAt: time.Now().Add(time.Second)}, {Value: 2}, {Value: 3}} {
		w.must(errOf(tourStream.Append(w.ctx, w.client, id, m)))
	}
	w.must(errOf(flow.Stream[string](tourStream).Append(w.ctx, w.client, id, flow.Message[string]{Value: "four"})))
	w.pass(90 * time.Second)
	w.must(errOf(tourUpdate.Call(w.ctx, w.client, id, "carried", 2)))
	result[[]string](w)
}
