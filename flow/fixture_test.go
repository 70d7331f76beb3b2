package flow_test

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/internal/history"
)

// The histories in testdata must replay for good. Do not change a tour, or record one again.

var record = flag.Bool("record", false, "record the histories that testdata lacks")

var (
	tourTenant = flow.Key[string]{Name: "tenant"}
	tourSignal = flow.Signal[int]{Name: "amount"}
	tourEcho   = flow.Activity[string, string]{Name: "echo"}
	tourHang   = flow.Activity[flow.None, flow.None]{Name: "hang", Timeouts: flow.Timeouts{Heartbeat: time.Second}, Retry: flow.Retry{Attempts: 2}}
	tourChild  = flow.Workflow[string, string]{Name: "child"}
)

// tour uses each thing that workflow code can do, and returns all that it saw.
func tour(ctx *flow.Context) (seen []string, _ error) {
	see := func(value any, err error) { seen = append(seen, fmt.Sprint(value, " ", err, " ", ctx.Now())) }
	see(tourTenant.Get(ctx))
	see(flow.Step(ctx, "step", func(context.Context) (int, error) { return 1, os.ErrNotExist }, flow.Retry{Attempts: 2}))
	see(tourEcho.Call(ctx, "activity"))
	tourEcho.OnFailure(ctx, "undo")
	see(tourHang.Call(ctx, flow.None{}))
	see([]any{flow.NewUUID(ctx), flow.NewUUIDv7(ctx), ctx.Rand().Uint64(), flow.GetVersion(ctx, "a", 1, 3), flow.Patched(ctx, "b")}, nil)
	see(tourChild.Call(ctx, "child"))
	see(tourChild.Call(ctx, ""))
	see(tourChild.Detach(ctx, "detached", "joined"))
	see(tourChild.Join(ctx, "detached"))
	hanging := tourHang.Go(ctx, flow.None{})
	winner, err := flow.Race(ctx, hanging, tourSignal.Go(ctx), flow.After(ctx, time.Hour), flow.After(ctx, time.Millisecond))
	see(winner, cmp.Or(err, hanging.Wait(ctx)))
	see(flow.All(ctx, flow.Each(ctx, 2, []string{"a", "b", "c"}, tourEcho.Call)...))
	see(tourSignal.ReceiveWithin(ctx, time.Second))
	amount, err := tourSignal.Receive(ctx)
	if see(amount, err); amount < 0 {
		err = errors.New("a negative amount")
	}
	return seen, err
}

func handleTour(worker *flow.Worker) {
	handler(tour)(worker)
	tourEcho.Handle(worker, func(_ context.Context, text string) (string, error) { return text, nil })
	tourHang.Handle(worker, func(ctx context.Context, none flow.None) (flow.None, error) {
		err := flow.Heartbeat(ctx, 1)
		<-ctx.Done()
		return none, cmp.Or(err, ctx.Err())
	})
	tourChild.Handle(worker, func(_ *flow.Context, text string) (string, error) {
		if text == "" {
			return "", os.ErrInvalid
		}
		return text, nil
	})
}

type storedHistory struct {
	Run   history.Run
	Last  int64
	Batch []byte
}

func TestRecordedHistoriesReplay(t *testing.T) {
	for name, end := range map[string]func(*world) (flow.RunRef, error){
		"completed": func(w *world) (flow.RunRef, error) { return tourSignal.Send(w.ctx, w.client, id, 5) },
		"failed":    func(w *world) (flow.RunRef, error) { return tourSignal.Send(w.ctx, w.client, id, -5) },
		"cancelled": func(w *world) (flow.RunRef, error) {
			return w.client.Cancel(w.ctx, id, flow.CancelOptions{Reason: "enough"})
		},
	} {
		path := filepath.Join("testdata", name+".history")
		if *record {
			inMode(t, cached, func(w *world) {
				w.recordTour(handleTour, []string{path}, func() {
					w.pass(time.Minute)
					w.must(errOf(end(w)))
				})
			})
		}
		t.Run(name, replays(path, handleTour))
	}
}

func replays(path string, handle func(*flow.Worker)) func(*testing.T) {
	return func(t *testing.T) {
		var stored storedHistory
		file, err := os.ReadFile(path)
		err = cmp.Or(err, cbor.Unmarshal(file, &stored))
		events, damage := history.DecodeBatch(stored.Batch, stored.Last)
		if err := cmp.Or(err, damage); err != nil {
			t.Fatal(err)
		}
		recording{run: stored.Run, events: events}.decisions(t, codeOf(handle), func() (int, bool) { return len(events), false })
	}
}

// recordTour writes the history of each run to one of the paths.
func (w *world) recordTour(handle func(*flow.Worker), paths []string, drive func()) {
	if _, err := os.Stat(paths[0]); err == nil {
		return
	}
	w.serve(handle)
	first := w.startWith(flow.Options{Context: []flow.KeyValue{tourTenant.With("acme")}})
	drive()
	w.pass(time.Minute)
	for i, recorded := range w.recordings(first) {
		var batch history.Batch
		for _, e := range recorded.events {
			batch.Append(e)
		}
		file, err := cbor.Marshal(storedHistory{recorded.run, int64(len(recorded.events)), batch.Bytes()})
		w.must(err)
		w.must(os.WriteFile(paths[i], file, 0o600))
	}
}
