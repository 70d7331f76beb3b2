package flow_test

import (
	"context"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/flow"
)

func TestAnActivityRunsByItself(t *testing.T) {
	t.Parallel()
	inMode(t, overHTTP, func(w *world) {
		var attempts journal[int]
		work := flow.Activity[string, string]{Name: "work", Queue: "works", Retry: flow.Retry{Attempts: 2}}
		w.serveWith(flow.WorkerConfig{Queue: work.Queue}, func(worker *flow.Worker) {
			work.Handle(worker, func(ctx context.Context, in string) (string, error) {
				attempts.add(flow.AttemptOf(ctx).Number)
				return reply(in)
			})
		})
		call := func(id, in string) string {
			started, err := work.Start(w.ctx, w.client, id, in)
			w.must(err)
			return textOf(started.Result(w.ctx))
		}
		w.equal([]string{call("a", "x"), call("a", "x"), call("b", "!y")}, []string{"re x", "re x", "error of re !y"})
		w.equal(attempts.all(), []int{1, 1, 2})
		w.is(errOf(work.Start(w.ctx, w.client, "a", "another input")), flow.ErrIDTaken)
	})
}

func TestDispatchIsInherited(t *testing.T) {
	inOneWorld(t, func(w *world) {
		work := flow.Activity[string, string]{Name: "work", Queue: "works"}
		w.serve(func(worker *flow.Worker) {
			carryChild.Handle(worker, work.Call)
			carry.Handle(worker, func(ctx *flow.Context, in string) (string, error) {
				if in == "urgent" {
					return "", flow.Wait(ctx, work.With(flow.Dispatch{Priority: new(9)}).Go(ctx, "overridden"), work.Go(ctx, "activity"), carryChild.Go(ctx, "child"))
				}
				return "", flow.Wait(ctx, work.Go(ctx, in), work.Go(ctx, in))
			})
		})
		for _, start := range []struct {
			id string
			flow.Dispatch
		}{{"a", flow.Dispatch{Key: "a"}}, {"b", flow.Dispatch{Key: "b"}}, {"urgent", flow.Dispatch{Priority: new(0)}}} {
			w.must(errOf(carry.With(flow.Options{Dispatch: start.Dispatch}).Start(w.ctx, w.client, start.id, start.id)))
			w.pass(time.Second)
		}
		queues, err := w.client.Queues(w.ctx)
		w.must(err)
		w.equal(queues[len(queues)-1], flow.Queue{Name: work.Queue, Activities: flow.Backlog{Waiting: 7, Oldest: midnight}})

		var ran journal[string]
		w.serveWith(flow.WorkerConfig{Queue: work.Queue, MaxActivities: 1}, func(worker *flow.Worker) {
			work.Handle(worker, func(_ context.Context, in string) (string, error) {
				ran.add(in)
				return "", nil
			})
		})
		w.pass(time.Second)
		w.equal(ran.all(), []string{"activity", "child", "a", "b", "a", "b", "overridden"})
		w.is(errOf(carry.With(flow.Options{Dispatch: flow.Dispatch{Priority: new(10)}}).Start(w.ctx, w.client, id, "")), flow.ErrInvalid)
	})
}
