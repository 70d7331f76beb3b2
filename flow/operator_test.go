package flow_test

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/perdure-dev/perdure/flow"
)

var byAda = flow.Note{By: "ada", Reason: "ticket 7"}

func (w *world) pause(id string) {
	w.Helper()
	w.must(errOf(w.client.Pause(w.ctx, id, byAda)))
	w.settle()
}

func (w *world) resume(id string) {
	w.Helper()
	w.must(errOf(w.client.Resume(w.ctx, id, byAda)))
	w.settle()
}

func (w *world) terminate(id string) {
	w.Helper()
	w.must(errOf(w.client.Terminate(w.ctx, id, flow.Note{Reason: "no longer wanted"})))
	w.settle()
}

func (w *world) proceedID(id string) {
	w.Helper()
	w.must(errOf(proceed.Send(w.ctx, w.client, id, flow.None{})))
	w.settle()
}

func (w *world) redrive(id string, options flow.ForkOptions) flow.Fork {
	w.Helper()
	fork, err := w.client.Redrive(w.ctx, id, options)
	w.must(err)
	w.settle()
	return fork
}

func (w *world) fork(id string, step int, options flow.ForkOptions) flow.Fork {
	w.Helper()
	fork, err := w.client.Fork(w.ctx, id, step, options)
	w.must(err)
	w.settle()
	return fork
}

func (w *world) export(id string) []byte {
	w.Helper()
	bundle, err := w.client.Export(w.ctx, id, flow.ExportOptions{})
	w.must(err)
	return bundle
}

func (w *world) runs(filter flow.Filter) (runs []flow.Summary) {
	w.Helper()
	for run, err := range w.client.Runs(w.ctx, filter) {
		w.must(err)
		runs = append(runs, run)
	}
	return runs
}

// listed returns the workflow ids of the runs that match, sorted.
func (w *world) listed(filter flow.Filter) (ids []string) {
	w.Helper()
	for _, run := range w.runs(filter) {
		ids = append(ids, run.WorkflowID)
	}
	slices.Sort(ids)
	return ids
}

// openFor checks the reason for which a run is open, as both a description and a list give it.
func (w *world) openFor(id string, reason flow.Reason, details ...string) {
	w.Helper()
	d := w.describeID(id)
	w.equal(d.Reason, reason)
	w.contains(d.Detail, details...)
	runs := w.runs(flow.Filter{WorkflowID: id, Reasons: []flow.Reason{reason}})
	w.equal(len(runs), 1)
	w.equal(runs[0].Reason, reason)
	w.contains(runs[0].Detail, details...)
}

func (w *world) interventions(id string) (done []string) {
	w.Helper()
	for _, i := range w.describeID(id).Interventions {
		done = append(done, i.By+" "+i.What)
	}
	return done
}

// A service fails every call until it is mended.
type service struct {
	mended atomic.Bool
	keys   journal[string]
}

func (s *service) call(ctx context.Context) (string, error) {
	if s.keys.add(flow.AttemptOf(ctx).IdempotencyKey); !s.mended.Load() {
		return "", fmt.Errorf("calling the service: %w", errLine)
	}
	return "served", nil
}

var serviceCall = flow.Activity[flow.None, string]{Name: "call"}

func (s *service) handle(worker *flow.Worker) {
	serviceCall.Handle(worker, func(ctx context.Context, _ flow.None) (string, error) { return s.call(ctx) })
}

// saw checks how many calls it has had, and under how many idempotency keys.
func (s *service) saw(w *world, calls, keys int) {
	w.Helper()
	all := s.keys.all()
	w.equal([]int{len(all), len(slices.Compact(slices.Sorted(slices.Values(all))))}, []int{calls, keys})
}
