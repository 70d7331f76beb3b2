package flow_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/flow"
)

// whoAmI naps for as long as it is told, and returns the name of its worker.
var whoAmI = flow.Activity[time.Duration, string]{Name: "who-am-i", Retry: flow.Retry{Attempts: 5}}

func (w *world) host(name string, config flow.WorkerConfig) (stop func()) {
	config.StopTimeout = -1
	return w.serveWith(config, func(worker *flow.Worker) {
		whoAmI.Handle(worker, func(ctx context.Context, nap time.Duration) (string, error) {
			select {
			case <-time.After(nap):
				return name, nil
			case <-ctx.Done():
				return "", ctx.Err()
			}
		})
	})
}

func TestSessionKeepsItsActivitiesOnOneAbleWorker(t *testing.T) {
	inEachMode(t, func(w *world) {
		w.host("none", flow.WorkerConfig{Capabilities: []string{"gpu"}})
		w.host("plain", flow.WorkerConfig{MaxSessions: 5})
		w.host("a", flow.WorkerConfig{MaxSessions: 1, Capabilities: []string{"gpu"}})
		w.host("b", flow.WorkerConfig{MaxSessions: 1, Capabilities: []string{"gpu"}})
		w.settle()
		gpu := flow.SessionOptions{Requires: []string{"gpu"}, Concurrency: 2, Within: time.Minute}
		seen := run(w, func(ctx *flow.Context) (seen []string, _ error) {
			first, err := flow.OpenSession(ctx, gpu)
			second, err2 := flow.OpenSession(ctx, gpu)
			if err := errors.Join(err, err2, flow.Sleep(ctx, 10*time.Minute)); err != nil {
				return nil, err
			}
			began := ctx.Now()
			var calls []*flow.Future[string]
			for range 5 {
				calls = append(calls, whoAmI.In(first).Go(ctx, time.Minute))
			}
			err = first.Close(ctx)
			took := ctx.Now().Sub(began).Round(time.Minute)
			for _, call := range append(calls, whoAmI.In(second).Go(ctx, 0)) {
				name, _ := call.Get(ctx)
				seen = append(seen, name)
			}
			_, room := flow.OpenSession(ctx, gpu)
			_, full := flow.OpenSession(ctx, gpu)
			lost, _ := errors.AsType[*flow.SessionLostError](errOf(whoAmI.In(first).Call(ctx, 0)))
			return append(seen, fmt.Sprint(took, room, errors.Is(full, flow.ErrTimeout), " ", lost.Reason)), err
		})
		w.equal(slices.Sorted(slices.Values(slices.Compact(seen[:6:6]))), []string{"a", "b"})
		w.equal(seen[6], "3m0s <nil> true closed")

		// The run has closed, so both workers have room again.
		again := flow.Workflow[flow.None, bool]{Name: "again", Queue: "other"}
		w.serveWith(flow.WorkerConfig{Queue: "other"}, func(worker *flow.Worker) {
			again.Handle(worker, func(ctx *flow.Context, _ flow.None) (bool, error) {
				gpu.Queue = "default"
				return true, errors.Join(errOf(flow.OpenSession(ctx, gpu)), errOf(flow.OpenSession(ctx, gpu)))
			})
		})
		w.must(errOf(again.Start(w.ctx, w.client, "again", flow.None{})))
		w.must(errOf(again.Result(w.ctx, w.client, "again")))
	})
}

func TestSessionIsLostWithItsWorker(t *testing.T) {
	inEachMode(t, func(w *world) {
		stop := w.host("first", flow.WorkerConfig{MaxSessions: 1})
		w.serve(handler(func(ctx *flow.Context) (seen []string, _ error) {
			for {
				session, err := flow.OpenSession(ctx, flow.SessionOptions{})
				if err != nil {
					return nil, err
				}
				running, waiting := whoAmI.In(session).Go(ctx, time.Minute), whoAmI.In(session).Go(ctx, 0)
				name, err := running.Get(ctx)
				lost, isLost := errors.AsType[*flow.SessionLostError](err)
				if !isLost {
					return append(seen, name), errors.Join(err, waiting.Wait(ctx), session.Close(ctx))
				}
				seen = append(seen, lost.Reason, fmt.Sprint(lost.SessionID == session.ID(), errors.As(waiting.Wait(ctx), &lost), session.Close(ctx)))
			}
		}))
		w.start()
		w.pass(30 * time.Second)
		stop()
		w.pass(time.Minute)
		w.contains(w.describe().Detail, "no live worker for its session")
		w.host("second", flow.WorkerConfig{MaxSessions: 1})
		w.equal(result[[]string](w), []string{"worker_heartbeat_stale", "true true <nil>", "second"})
	})
}

func TestSessionEndsAtItsTTL(t *testing.T) {
	inOneWorld(t, func(w *world) {
		w.host("only", flow.WorkerConfig{MaxSessions: 1})
		w.contains(run(w, func(ctx *flow.Context) (string, error) {
			session, err := flow.OpenSession(ctx, flow.SessionOptions{TTL: time.Minute})
			if err != nil {
				return "", err
			}
			name, err := whoAmI.In(session).Call(ctx, 2*time.Minute)
			return fmt.Sprint(name, " ", errOf(whoAmI.In(session).Call(ctx, 0))), err
		}), "only session", "its time to live has passed")
	})
}

func TestCloseWaitsForAnActivityThatIsToBeRetried(t *testing.T) {
	inOneWorld(t, func(w *world) {
		w.host("only", flow.WorkerConfig{MaxSessions: 1})
		w.contains(run(w, func(ctx *flow.Context) (string, error) {
			session, err := flow.OpenSession(ctx, flow.SessionOptions{})
			if err != nil {
				return "", err
			}
			hasty := whoAmI.In(session)
			hasty.Timeouts.StartToClose = time.Second
			call := hasty.Go(ctx, time.Minute)
			err = session.Close(ctx)
			return fmt.Sprint(call.Ready(), errors.Is(call.Wait(ctx), flow.ErrTimeout)), err
		}), "true true")
	})
}
