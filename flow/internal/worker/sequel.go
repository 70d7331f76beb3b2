package worker

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// This file is what the Steps of stores, effects and outputs may do, besides return a result.

// A sequel is what such a Step asks for.
type sequel struct {
	write *protocol.StoreWrite
	dozes bool
	until history.Time
	fault *protocol.Fault

	unwanted atomic.Bool
}

// Unwanted reports whether a Step has been cancelled, if that does not end its context.
func (a *Attempt) Unwanted() bool { return a.unwanted.Load() }

// Write has the result recorded together with a write to a store, or else the work done again.
func (a *Attempt) Write(w *protocol.StoreWrite) { a.write = w }

// Doze has the work done again when its topic changes, or at a time unless that is zero.
func (a *Attempt) Doze(until history.Time) protocol.Result {
	a.dozes, a.until = true, until
	return protocol.Result{}
}

// Park leaves the attempt without a result, until other code may be there to make it.
func (a *Attempt) Park(fault protocol.Fault) protocol.Result {
	a.fault = &fault
	return protocol.Result{}
}

// Persist repeats a call to the engine through any outage, for as long as ctx and the lease last.
func (a *Attempt) Persist(ctx context.Context, call func(context.Context) error) error {
	return a.worker.repeat(ctx, ctx.Done(), call)
}

// Emit adds to a stream of the attempt's run, through any outage. The items' keys begin with key.
func (a *Attempt) Emit(ctx context.Context, r protocol.EmitRequest, key string) error {
	r.RunRef, r.Items = protocol.RunRef(a.Run), slices.Clone(r.Items)
	for i := range r.Items {
		r.Items[i].Key, r.Items[i].Attempt = fmt.Sprint(key, "-", i), a.Number
	}
	_, err := persist(ctx, a.worker, ctx.Done(), a.worker.Engine.Emit, r)
	return err
}

// Insist is Persist for what is worth reporting even after the lease is lost.
func (a *Attempt) Insist(call func(context.Context) error) error {
	return a.worker.repeat(a.worker.calling, a.worker.calling.Done(), call)
}

func (w *worker) repeat(ctx context.Context, lost <-chan struct{}, call func(context.Context) error) error {
	_, err := persist(ctx, w, lost, func(ctx context.Context, none protocol.None) (protocol.None, error) { return none, call(ctx) }, protocol.None{})
	return err
}

// command returns what to tell the engine of an attempt that has ended without a fault.
func (a *Attempt) command(round int64, result protocol.Result) protocol.Command {
	if a.dozes {
		return &protocol.Doze{Watch: protocol.Watch{Step: a.Step, Round: round}, Until: a.until}
	}
	return &protocol.FinishStep{Step: a.Step, Attempt: a.Number, Result: result, Write: a.write, Round: round}
}
