package replay

import (
	"maps"
	"slices"
	"strconv"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A Scope is work that is cancelled together. The zero value is one that only
// [Execution.Cancel] of itself reaches.
type Scope struct {
	parent *Scope
	root   bool
	why    *history.Cancellation
	open   map[int]*Step // in it, or in any scope within it
}

// Within returns a scope that is cancelled whenever s is.
func (s *Scope) Within() *Scope { return &Scope{parent: s} }

// Cancelled returns why it is, or nil.
func (s *Scope) Cancelled() *history.Cancellation {
	for ; s != nil; s = s.parent {
		if s.why != nil {
			return s.why
		}
	}
	return nil
}

// Shielded reports whether the run's cancellation cannot reach it.
func (s *Scope) Shielded() bool {
	for s.parent != nil {
		s = s.parent
	}
	return !s.root
}

func (s *Scope) add(step *Step) {
	for step.scope = s; s != nil; s = s.parent {
		if s.open == nil {
			s.open = map[int]*Step{}
		}
		s.open[step.number] = step
	}
}

func (step *Step) leaveScope() {
	for s := step.scope; s != nil; s = s.parent {
		delete(s.open, step.number)
	}
}

// Root returns the scope that a request to cancel the run cancels.
func (x *Execution) Root() *Scope { return &x.root }

// Cancel cancels the scope's open steps, oldest first, and any that it would start.
func (x *Execution) Cancel(s *Scope, why history.Cancellation) {
	x.enter()
	x.cancelScope(s, why)
}

func (x *Execution) cancelScope(s *Scope, why history.Cancellation) {
	if s.Cancelled() != nil || x.ending != nil {
		return
	}
	s.why = &why
	for _, number := range slices.Sorted(maps.Keys(s.open)) {
		x.cancelStep(s.open[number], why)
	}
}

// CancelStep does nothing to a step that has its outcome, unless that is a signal
// which the code has not taken.
func (x *Execution) CancelStep(step *Step, why history.Cancellation) {
	x.enter()
	x.cancelStep(step, why)
}

// cancelStep ends a mere wait at once. Work goes on until history says how it ended.
func (x *Execution) cancelStep(step *Step, why history.Cancellation) {
	if step.Done.IsOpen() && !step.tentative || step.Cancelled != nil || step.kind == protocol.KindDetach || step.kind == protocol.KindSend ||
		step.kind == protocol.KindCall && step.steadfast {
		return
	}
	step.Cancelled = &why
	command := &protocol.CancelStep{StepCancelRequested: history.StepCancelRequested{Step: x.number(), Target: step.number}}
	x.resolve(x.open(nil, cancelLabel(step.number), "", command, true), history.Event{})
	switch step.kind {
	case protocol.KindSignal:
		x.resolve(step, history.Event{})
		x.giveBack(step)
	case protocol.KindTimer, protocol.KindCondition, protocol.KindJoin:
		x.resolve(step, history.Event{})
	default:
	}
}

func cancelLabel(target int) label { return label{protocol.KindCancel, "#" + strconv.Itoa(target)} }
