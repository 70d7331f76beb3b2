package replay

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A mailbox pairs the signals of one name with the waits for it, both in order.
type mailbox struct {
	signals []history.Event
	waits   []signalWait // some may have timed out
}

type signalWait struct {
	*Step
	deadline *protocol.Deadline
}

// missedBy reports whether the signal came too late for a wait that is not yet
// recorded. For one that is, history has the timeout ahead of such a signal.
func (w signalWait) missedBy(signal history.Event) bool {
	return !w.opening.recorded && isPast(w.deadline, signal)
}

func isPast(deadline *protocol.Deadline, signal history.Event) bool {
	return deadline != nil && deadline.At != 0 && cmp.Or(signal.Body.(*history.SignalReceived).AcceptedAt, signal.Time) >= deadline.At
}

func (x *Execution) mailbox(name string) *mailbox {
	if x.signals[name] == nil {
		put(&x.signals, name, new(mailbox))
	}
	box := x.signals[name]
	for len(box.waits) > 0 && box.waits[0].Done.IsOpen() {
		box.waits = box.waits[1:]
	}
	return box
}

// Signal starts a wait for the next signal of a name. Its outcome is that
// signal's event or, once the deadline passes, a TimerFired. The signal is only
// set aside for it until [Execution.Take].
func (x *Execution) Signal(scope *Scope, name string, deadline *protocol.Deadline, site string) *Step {
	if step := x.refused(scope); step != nil {
		return step
	}
	command := &protocol.OpenSignalWait{Step: x.nextStep(), Name: name, Site: site}
	box, l := x.mailbox(name), label{protocol.KindSignal, name}
	if len(box.signals) > 0 && !isPast(deadline, box.signals[0]) {
		step := x.open(scope, l, site, command, false)
		x.apply(step, box.signals[0])
		box.signals[0] = history.Event{}
		box.signals = box.signals[1:]
		return step
	}
	command.Deadline = deadline
	step := x.open(scope, l, site, command, true)
	if step.timed = deadline != nil; len(box.signals) == 0 {
		box.waits = append(box.waits, signalWait{step, deadline})
	}
	return step
}

func (x *Execution) receive(name string, signal history.Event) {
	box := x.mailbox(name)
	for len(box.waits) > 0 && (box.waits[0].Done.IsOpen() || box.waits[0].missedBy(signal)) {
		box.waits = box.waits[1:]
	}
	if len(box.waits) > 0 && x.ending == nil {
		x.apply(box.waits[0].Step, signal)
		return
	}
	i, _ := slices.BinarySearchFunc(box.signals, signal.Seq, func(e history.Event, seq int64) int { return cmp.Compare(e.Seq, seq) })
	box.signals = slices.Insert(box.signals, i, signal) // at the end, unless it was given back
}

func (x *Execution) apply(wait *Step, signal history.Event) {
	wait.tentative = true
	x.resolve(wait, signal)
}

// Take consumes the signal that a wait has. unreadable says that it does not decode.
func (x *Execution) Take(wait *Step, unreadable bool) {
	wait.tentative = false
	// Its record also cancels the wait's timer, if there is one.
	x.decideWait(wait, &protocol.ApplySignal{Step: wait.number, Signal: wait.Outcome.Seq, Unreadable: unreadable}, wait.timed)
}

// giveBack leaves the signal of a wait that was cancelled for the next.
func (x *Execution) giveBack(wait *Step) {
	if signal := wait.Outcome; wait.tentative {
		wait.tentative, wait.Outcome = false, history.Event{}
		x.receive(wait.name, signal)
	}
}

func (x *Execution) matchApplied(recorded *history.SignalApplied) {
	d := x.endings[recorded.Step]
	if d == nil || d.command.(*protocol.ApplySignal).Signal != recorded.Signal {
		wait := label{protocol.KindSignal, recorded.Name}.describe(recorded.Step, "")
		x.failMissing(fmt.Sprintf("%s receiving event %d", wait, recorded.Signal))
		return
	}
	if d.command.(*protocol.ApplySignal).Unreadable != recorded.Unreadable {
		x.fail(protocol.Fault{
			Reason:   fmt.Sprintf("the type of signal %q has changed, and with it whether event %d decodes", recorded.Name, recorded.Signal),
			Recorded: label{protocol.KindSignal, recorded.Name}.describe(recorded.Step, ""), Site: x.LastSite(),
		})
	}
	x.outbox.confirm(d)
	delete(x.endings, recorded.Step)
}
