package cli_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/server"
)

// shows wants the output to have each part.
func (o outcome) shows(parts ...string) {
	o.t.Helper()
	for _, part := range parts {
		if !strings.Contains(o.succeeds(), part) {
			o.t.Errorf("%q: want %q in\n%s", o.args, part, o.stdout)
		}
	}
}

// sell starts a worker for a workflow whose second step fails until it is mended.
func (s *site) sell() (mended *atomic.Bool) {
	mended = new(atomic.Bool)
	worker := flow.NewWorker(s.client, flow.WorkerConfig{Logger: quiet})
	flow.Workflow[flow.None, string]{Name: "sell"}.Handle(worker, func(ctx *flow.Context, _ flow.None) (string, error) {
		_, _ = flow.Step(ctx, "reserve", func(context.Context) (int, error) { return 1, nil })
		return flow.Step(ctx, "charge", func(context.Context) (string, error) {
			if !mended.Load() {
				return "", errors.New("declined")
			}
			return "paid", nil
		})
	})
	var running sync.WaitGroup
	running.Go(func() { worker.Run(s.t.Context()) })
	s.t.Cleanup(running.Wait)
	return mended
}

func TestPauseResumeAndMove(t *testing.T) {
	bothWays(t, func(_ *testing.T, s *site) {
		s.workflow("start", "await", "--id=a").succeeds()
		s.workflow("resume", "a").prints("a: not paused (run RUN)")
		s.workflow("pause", "a", "--by=ada", "--reason=an incident").prints("a: paused (run RUN)")
		s.workflow("pause", "a").prints("a: already paused (run RUN)")
		s.workflow("describe", "a").shows("paused", "ada", "an incident")
		s.workflow("resume", "a").prints("a: resumed (run RUN)")
		s.workflow("pause", "absent").fails(5, "absent")
		s.workflow("retry", "a").fails(6, "is not parked")
		s.workflow("retry", "a", "--step=2").fails(6, "step 2")

		s.workflow("move", "a").fails(2, "unpin")
		s.workflow("move", "a", "--build=v1", "--unpin").fails(2, "unpin")
		s.workflow("move", "a", "--build=v1").prints("a: moved (run RUN)")
		s.workflow("move", "a", "--build=v1").prints("a: already there (run RUN)")
		s.workflow("move", "a", "--unpin").prints("a: moved (run RUN)")
	})
}

func TestRedrive(t *testing.T) {
	s := newSite(t, server.Config{})
	mended := s.sell()
	s.workflow("start", "sell", "--id=a", "--wait").fails(8, "declined")
	mended.Store(true)
	s.workflow("redrive", "a", "--dry-run").prints("ID         a", "Outcome    dry run", "Original   RUN", "From step  2", "Not kept   #2 step charge (failed)")
	s.workflow("redrive", "a", "--json").prints(`{"outcome":"redriven","workflow_id":"a","run_id":"RUN","original_run_id":"RUN","step":2,` +
		`"steps_run_again":[{"step":2,"kind":"step","name":"charge","outcome":"failed"}],"messages_delivered_again":0}`)
	s.workflow("result", "a").prints(`"paid"`)
	s.workflow("redrive", "a").fails(6, "is completed")

	s.workflow("fork", "a", "--step=2", "--as=b", "--json").has("steps_run_again", `[{"step":2,"kind":"step","name":"charge","outcome":"completed"}]`)
	s.workflow("result", "b").prints(`"paid"`)
}

func TestForkEndsAnOpenRunOnlyIfForced(t *testing.T) {
	bothWays(t, func(_ *testing.T, s *site) {
		s.workflow("start", "await", "--id=a").succeeds()
		s.workflow("fork", "a").fails(2, "step")
		s.workflow("fork", "a", "--step=0").fails(2, "counts from 1")
		s.workflow("fork", "a", "--step=2").fails(6, "has taken 0 steps")
		s.workflow("fork", "a", "--step=1").fails(6, "still open")
		s.workflow("fork", "a", "--step=1", "--dry-run").shows("dry run", "Caution", "still open")
		s.workflow("fork", "a", "--step=1", "--force", "--json").has("outcome", `"forked"`)
		s.workflow("list", "--json").has("status", `"running"`, `"terminated"`)
	})
}
