package kernel

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/perdure-dev/perdure/internal/protocol"
)

// Profile is how a worker runs workflow code. What the official SDKs need and
// Go workers do not is in this file, errand.go, inbox.go, group.go, local.go, delivery.go and prepared.go.
//
// An official worker is shown the whole history once for each task, replays it,
// and answers with one batch of commands that carry no step numbers.
type Profile uint8

// The profiles. Their numbers are stored.
const (
	// Native workers hold a conversation, with [Advance].
	Native Profile = iota
	// Official workers answer with [Decide].
	Official
	// Stepwise workers are Official ones that, woken while a step is open, would
	// send its command again.
	Stepwise
	// Receiving workers are Official ones that take a signal only by waiting for it.
	Receiving
)

// These may be added to Official.
const (
	// Singly is for workers that, on replay, give a condition wait only the first message that follows it.
	// They are given one for each task, and a wait that they open again is a new one.
	Singly Profile = 4 << iota
	// Cooperative is for workers whose code can be asked to cancel.
	Cooperative
	// Counting is for workers that number steps as well, and take a wait that is opened again for the same step.
	Counting
)

const traits = Singly | Cooperative | Counting

// Known reports whether it is one of these.
func (p Profile) Known() bool { return p <= Receiving || p&^traits == Official }

func (p Profile) has(trait Profile) bool { return p&trait != 0 }

func (p Profile) cleansUp() bool { return p == Native || p.has(Cooperative) }

// readsAllSignals reports whether the code has handled every signal that it was shown.
func (p Profile) readsAllSignals() bool { return p&^traits == Official || p == Stepwise }

// adopt notes what kind of worker was granted the workflow task.
func (t *transition) adopt(task *Task, terms Terms) {
	was := t.Run.Profile
	if t.Run.Profile = terms.Profile; terms.Profile != Native {
		task.Progress = t.chooseUpdate(task, terms.Contracts)
		t.Run.Seen = t.Run.Last
	} else if was != Native {
		task.Progress = ""
		t.setTimeouts(true)
	}
}

func (s *State) mayWake() bool {
	if s.Run.Profile != Stepwise {
		return !s.backsOff() || s.awaitsDelivery()
	}
	for _, timer := range s.timers {
		if !timer.IsTimeout() {
			return false
		}
	}
	return len(s.activities)+len(s.children)+len(s.calls) == 0
}

// Decide records an official worker's commands, and ends its workflow task.
// With none, the code is waiting for what it has already started.
type Decide struct {
	Lease    protocol.Lease
	Commands []protocol.Command
}

func (in Decide) apply(t *transition) error {
	commands := numbered(in.Commands, t.lastStep)
	if err := t.checkCommands(in.Lease, commands); err != nil {
		return err
	}
	err, tally := cmp.Or(checkGroups(commands), t.checkUpdates(commands)), t.tally()
	for _, command := range commands {
		err = cmp.Or(err, tally.add(command))
	}
	if err != nil {
		return err
	}
	if id := t.tasks[workflowStep].Progress; id != "" {
		commands = t.answerUpdate(id, commands)
	} else {
		commands = t.underCancellation(t.requireResumed(commands))
		if t.Run.Profile.has(Singly) { // a wait that the code has passed must end before the next message
			commands = t.putOffCompletion(t.closeWaits(commands))
		} else {
			commands = t.closeWaits(t.putOffCompletion(commands))
		}
	}
	if ended := t.execute(commands); !ended {
		if t.removeTask(workflowStep); len(commands) > 0 && t.awaitsDelivery() { // the code has yet to reach the call that it interrupts
			t.offerWorkflowTask()
		}
		t.suspendTimeouts()
		if held := t.inbox.events; len(held) == 0 || held[0].Time >= t.deadlines.next() { // or else a message came in time
			t.fireDeadlines()
		}
	}
	return nil
}

// putOffCompletion gives the code another task, to see the messages that it missed.
func (t *transition) putOffCompletion(commands []protocol.Command) []protocol.Command {
	return slices.DeleteFunc(commands, func(c protocol.Command) bool {
		_, completes := c.(*protocol.CompleteWorkflow)
		return completes && len(t.inbox.events)+len(t.updates) > 0
	})
}

// numbered returns copies of the commands, whose steps follow last.
func numbered(commands []protocol.Command, last int) []protocol.Command {
	commands = slices.Clone(commands)
	for i, command := range commands {
		if _, opens := openedStep(command); opens {
			copied := reflect.New(reflect.TypeOf(command).Elem())
			copied.Elem().Set(reflect.ValueOf(command).Elem())
			commands[i] = copied.Interface().(protocol.Command)
			step, _ := stepOf(commands[i])
			last++
			*step = last
		}
	}
	return commands
}
