package ui_test

import (
	"testing"
	"time"

	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/sqlite"
)

// BenchmarkLongRun renders both pages of a run with 30,000 events.
func BenchmarkLongRun(b *testing.B) {
	s := open(b, sqlite.File(b.TempDir()+"/perdure.db"), byRole)
	defer s.stop()
	s.work(handleLoop)
	start(s, loop, "a", 10_000)
	for run := (flow.Description{}); run.Reason != flow.ReasonSignal; time.Sleep(100 * time.Millisecond) {
		var err error
		run, err = s.client.Describe(s.ctx, "a")
		s.must(err)
	}
	g := s.signIn("operator")
	g.get("run?id=a").says("30,003 events", "s10000")
	for _, page := range []string{"run", "history"} {
		b.Run(page, func(b *testing.B) {
			for b.Loop() {
				g.get(page + "?id=a").is(200)
			}
		})
	}
}
