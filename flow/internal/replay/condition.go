package replay

import (
	"slices"

	"github.com/perdure-dev/perdure/flow/internal/coroutine"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A condition is a wait for the code's own state to change.
type condition struct {
	*Step
	holds    func() bool
	deadline *protocol.Deadline
}

// Condition starts a wait, and fills in the command's step number. Its outcome is a
// TimerFired if the deadline passes first.
func (x *Execution) Condition(scope *Scope, command *protocol.OpenConditionWait, holds func() bool) *Step {
	if step := x.refused(scope); step != nil {
		return step
	}
	command.Step = x.nextStep()
	step := x.open(scope, label{protocol.KindCondition, command.Condition.Key}, command.Site, command, true)
	x.conditions = append(x.conditions, condition{step, holds, command.Deadline})
	return step
}

// satisfyCondition ends the oldest wait whose condition holds, and reports whether there
// was one. One at a time, so that each still holds when its code goes on.
func (x *Execution) satisfyCondition() (found bool) {
	x.conditions = slices.DeleteFunc(x.conditions, func(c condition) bool { return c.Done.IsOpen() })
	for _, c := range x.conditions {
		if c.deadline != nil && c.deadline.At != 0 && x.now >= c.deadline.At {
			continue // too late, though its timer may not be on record yet
		}
		if crash := coroutine.Try(func() { found = c.holds() }); crash != nil {
			x.fail(faultOf(crash))
			return false
		}
		if found {
			x.closeCondition(c.Step, history.Event{})
			return true
		}
	}
	return false
}

func (x *Execution) closeCondition(step *Step, timeout history.Event) {
	if step != nil && !step.Done.IsOpen() {
		x.decideWait(step, &protocol.CloseConditionWait{Step: step.number, TimedOut: timeout.Body != nil}, true)
		x.resolve(step, timeout)
	}
}

// decideWait adds the command that says how a wait ended.
func (x *Execution) decideWait(wait *Step, command protocol.Command, urgent bool) {
	d := &decision{command: command, urgent: urgent}
	put(&x.endings, wait.number, d)
	x.outbox.add(d)
}

func (x *Execution) matchCondition(recorded history.ConditionRef, timedOut bool) {
	d := x.endings[recorded.Step]
	if d == nil || d.command.(*protocol.CloseConditionWait).TimedOut != timedOut {
		how := " being satisfied"
		if timedOut {
			how = " timing out"
		}
		x.failMissing(label{protocol.KindCondition, recorded.Key}.describe(recorded.Step, "") + how)
		return
	}
	x.outbox.confirm(d)
	delete(x.endings, recorded.Step)
}

// put adds to a map that is made on first use, as most runs need few of them.
func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}
