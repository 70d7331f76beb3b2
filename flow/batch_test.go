package flow_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/flow"
)

var region = flow.Attribute[string]{Name: "Region"}

// batch returns the workflow ids that it acted on, sorted.
func (w *world) batch(b flow.Batch) (ids []string) {
	w.Helper()
	for result, err := range w.client.Batch(w.ctx, b) {
		w.must(err)
		w.must(result.Refusal)
		ids = append(ids, result.WorkflowID)
	}
	w.settle()
	slices.Sort(ids)
	return ids
}

func (w *world) startIn(where string, ids ...string) {
	w.Helper()
	for _, id := range ids {
		w.must(errOf(collect.With(flow.Options{Attributes: []flow.AttributeValue{region.With(where)}}).Start(w.ctx, w.client, id, 2)))
	}
	w.settle()
}

func TestAnAttributeCanBeQueriedOnceItIsRegistered(t *testing.T) {
	t.Parallel()
	inMode(t, overHTTP, func(w *world) {
		query := flow.Filter{Query: region.Name + ` = "eu"`}
		refused := func() {
			w.Helper()
			var last error
			for _, last = range w.client.Runs(w.ctx, query) {
				continue
			}
			w.is(last, flow.ErrInvalid)
		}
		w.startIn("eu", "earlier")
		refused()
		w.must(region.Register(w.ctx, w.client))
		w.must(region.Register(w.ctx, w.client))
		w.is(flow.Attribute[int](region).Register(w.ctx, w.client), flow.ErrExists)
		w.startIn("eu", "later")
		w.startIn("us", "elsewhere")
		w.equal(w.listed(query), []string{"earlier", "later"})

		stray := flow.Options{Attributes: []flow.AttributeValue{flow.Attribute[int]{Name: "Stray"}.With(1)}}
		w.is(errOf(collect.With(stray).Start(w.ctx, w.client, "stray", 1)), flow.ErrInvalid)
		w.must(region.Unregister(w.ctx, w.client))
		w.must(region.Unregister(w.ctx, w.client))
		refused()
	})
}

func TestABatchActsOnTheRunsThatMatch(t *testing.T) {
	t.Parallel()
	inMode(t, overHTTP, func(w *world) {
		w.serve(handleCollect)
		w.must(region.Register(w.ctx, w.client))
		w.startIn("eu", "a", "b")
		w.startIn("us", id)
		both, eu := []string{"a", "b"}, flow.Filter{Query: region.Name + ` = "eu"`}
		for _, step := range []struct {
			action flow.BatchAction
			leaves flow.Status
		}{{flow.BatchTerminate, flow.StatusTerminated}, {flow.BatchRedrive, flow.StatusRunning}, {flow.BatchCancel, flow.StatusCancelled}} {
			eu := eu
			if step.leaves == flow.StatusRunning {
				w.equal(len(w.batch(flow.Batch{Filter: eu, Action: step.action})), 0) // they were stopped on purpose
				eu.Query += " AND Status = terminated"
			}
			before := w.describeID("a").Status
			w.equal(w.batch(flow.Batch{Filter: eu, Action: step.action, DryRun: true}), both)
			w.equal(w.describeID("a").Status, before)
			w.equal(w.batch(flow.Batch{Filter: eu, Action: step.action, Note: byAda}), both)
			w.equal([]flow.Status{w.describeID("a").Status, w.describeID("b").Status}, []flow.Status{step.leaves, step.leaves})
			w.equal(len(w.batch(flow.Batch{Filter: eu, Action: step.action})), 0)
		}
		for _, signal := range []flow.SignalValue{put.With(1).Once("k"), put.With(1).Once("k"), put.With(2)} {
			w.equal(w.batch(flow.Batch{Filter: flow.Filter{Workflow: collect.Name}, Action: flow.BatchSignal(signal)}), []string{id})
		}
		w.equal(w.collected(id), []int{1, 2})

		var last error
		for _, last = range w.client.Batch(w.ctx, flow.Batch{Action: flow.BatchTerminate}) {
			continue
		}
		w.is(last, flow.ErrInvalid)
	})
}

func TestABatchGoesAPageAtATime(t *testing.T) {
	inOneWorld(t, func(w *world) {
		for i := range 210 {
			w.carry(fmt.Sprint(i), "")
		}
		all := flow.Batch{Filter: flow.Filter{Statuses: []flow.Status{flow.StatusRunning}}, Action: flow.BatchTerminate}
		for _, err := range w.client.Batch(w.ctx, all) {
			w.must(err)
			break
		}
		left := w.listed(all.Filter)
		w.equal(len(left), 110)
		w.equal(w.batch(all), left)
	})
}

func TestABatchFollowsRunsThatContinueAsNew(t *testing.T) {
	spin := flow.Workflow[int, int]{Name: "spin"}
	inOneWorld(t, func(w *world) {
		w.serve(func(worker *flow.Worker) {
			spin.Handle(worker, func(ctx *flow.Context, n int) (int, error) {
				if err := flow.Sleep(ctx, time.Minute); err != nil {
					return 0, err
				}
				return spin.ContinueAsNew(ctx, n)
			})
		})
		for i := range 110 {
			w.must(errOf(spin.Start(w.ctx, w.client, fmt.Sprint(i), i)))
		}
		w.settle()
		done, open := 0, flow.Filter{Statuses: []flow.Status{flow.StatusRunning}}
		for _, err := range w.client.Batch(w.ctx, flow.Batch{Filter: open, Action: flow.BatchTerminate}) {
			if w.must(err); done == 0 {
				w.pass(90 * time.Second)
			}
			done++
		}
		w.equal([]int{done, len(w.listed(open))}, []int{110, 0})
	})
}
