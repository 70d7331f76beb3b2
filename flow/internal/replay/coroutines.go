package replay

import (
	"cmp"
	"maps"
	"slices"

	"github.com/perdure-dev/perdure/flow/internal/coroutine"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A branch is a coroutine that has not returned.
type branch struct {
	scope *Scope
	done  *coroutine.Gate
}

// Go runs body in a new coroutine, and returns a gate that opens when it returns.
func (x *Execution) Go(scope *Scope, body func()) *coroutine.Gate {
	x.enter()
	return x.branch(scope, body)
}

func (x *Execution) branch(scope *Scope, body func()) *coroutine.Gate {
	x.branched++
	id, done := x.branched, new(coroutine.Gate)
	put(&x.branches, id, branch{scope, done})
	x.scheduler.Go(func() {
		body()
		delete(x.branches, id)
		x.scheduler.Open(done)
	})
	return done
}

// Drain cancels whatever is not shielded, and returns once no work is under way.
// A child is left to its close policy, unless a cancelled coroutine started it.
func (x *Execution) Drain(why history.Cancellation) {
	x.updates.paused = true
	for _, id := range slices.Sorted(maps.Keys(x.branches)) {
		if scope := x.branches[id].scope; !scope.Shielded() {
			x.Cancel(scope, why)
		}
	}
	x.root.why = cmp.Or(x.root.why, &why)
	for _, number := range slices.Sorted(maps.Keys(x.root.open)) {
		if step := x.root.open[number]; step.kind != protocol.KindChild {
			x.cancelStep(step, why)
		}
	}
	for waiting := x.underWay(); len(waiting) > 0; waiting = x.underWay() {
		for _, done := range waiting {
			x.Wait(done)
		}
	}
}

func (x *Execution) underWay() (gates []*coroutine.Gate) {
	for _, id := range slices.Sorted(maps.Keys(x.branches)) {
		gates = append(gates, x.branches[id].done)
	}
	for _, number := range slices.Sorted(maps.Keys(x.steps)) {
		step := x.steps[number]
		if !step.Done.IsOpen() && (step.Cancelled != nil || step.kind == protocol.KindStep || step.kind == protocol.KindActivity) {
			gates = append(gates, &step.Done)
		}
	}
	return gates
}

// Wait blocks the calling coroutine until the gate opens.
func (x *Execution) Wait(gate *coroutine.Gate) {
	x.enter()
	x.scheduler.Wait(gate)
}

// Open lets the gate's coroutines go on.
func (x *Execution) Open(gate *coroutine.Gate) { x.scheduler.Open(gate) }
