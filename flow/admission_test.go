package flow_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/perdure-dev/perdure"
	"github.com/perdure-dev/perdure/flow"
)

// monitorStorage restarts the world with an admission file, and returns what rewrites it.
func (w *world) monitorStorage() (report func(state string)) {
	file := filepath.Join(w.TempDir(), "admission.json")
	report = func(state string) {
		const form = `{"schema": "durable-workflow.storage-pressure.v1", "source": "test", "observed_at": %d, "state": %q}`
		w.must(os.WriteFile(file+".new", fmt.Appendf(nil, form, time.Now().Unix(), state), 0o600))
		w.must(os.Rename(file+".new", file))
	}
	report("normal")
	w.config.Admission = perdure.Admission{File: file, Source: "test", MaxAge: 24 * time.Hour}
	w.lowerThreshold()
	return report
}

func TestStoragePressureDelaysARunAndLosesNothing(t *testing.T) {
	for state, recorded := range map[string]int{"draining": 1, "fenced": 0} {
		t.Run(state, func(t *testing.T) {
			inEachMode(t, func(w *world) {
				report := w.monitorStorage()
				var ran journal[string]
				w.serve(func(worker *flow.Worker) {
					carryWork.Handle(worker, func(_ context.Context, in string) (string, error) { ran.add("activity"); return reply(in) })
					handler(func(ctx *flow.Context) (string, error) {
						out, err := flow.Step(ctx, "step", func(context.Context) (string, error) {
							ran.add("step")
							time.Sleep(2 * time.Second)
							return reply(large("input"))
						})
						if err != nil {
							return "", err
						}
						return carryWork.Call(ctx, out)
					})(worker)
				})
				w.start()
				report(state)
				w.is(errOf(proceed.Send(w.ctx, w.client, id, flow.None{})), flow.ErrUnavailable)
				w.onlyWaits()
				w.equal([]any{len(w.payloads("ActivityCompleted")), ran.all()}, []any{recorded, []string{"step"}})
				report("normal")
				w.ferried(&ran)
			})
		})
	}
}
