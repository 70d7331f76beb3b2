package engine_test

import (
	"sync"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/flow"
)

func TestEachOccurrenceFiresOnceAcrossEngines(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		other, report := f.beside(), flow.Workflow[flow.None, flow.None]{Name: "report"}
		var declaring sync.WaitGroup
		for _, at := range []*fixture{f, other} {
			declaring.Go(func() {
				wantError(t, nil, report.Schedule(f.ctx, at.client(), flow.Schedule{ID: "s", Every: time.Minute, Overlap: flow.OverlapAllowAll}, flow.None{}))
			})
		}
		declaring.Wait()
		pass(5 * time.Minute)
		must(t, f.engine.Close())
		pass(2 * time.Minute)
		s, err := other.client().DescribeSchedule(f.ctx, "s")
		must(t, err)
		equal(t, "fired, skipped and stored", []int64{7, 0, 7}, []int64{s.Fired, s.Skipped, int64(other.rowsOf("perdure_runs"))})
	})
}
