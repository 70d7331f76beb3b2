package kernel

import (
	"fmt"
	"maps"
	"slices"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// An official worker does not say how its waits ended, and needs a task of its own for
// each update. The kernel works those out for it.

// hasErrand reports whether such code needs a task, whatever news there is.
func (s *State) hasErrand() bool {
	return s.Run.Profile != Native && (len(s.updates) > 0 || s.mayWake() && (s.lastUpdateEnd > s.Run.Seen || s.signalDue() != nil || s.attemptDue()))
}

// chooseUpdate returns the id of the update that the task is for, if it is for one. The
// code first gets an ordinary task for what came before, or the handler would see a
// state that replay does not give it.
func (t *transition) chooseUpdate(task *Task, contracts []protocol.Contract) string {
	open := t.openUpdates()
	if len(open) == 0 {
		return ""
	}
	u := open[0]
	unfinished := t.Run.Parked != nil || task.HeartbeatAt != 0 && task.Progress == ""
	if t.mayWake() && (unfinished || max(u.newsBefore, t.lastUpdateEnd) > t.Run.Seen) {
		return ""
	}
	if !slices.ContainsFunc(contracts, func(c protocol.Contract) bool {
		h := c.Handler(protocol.UpdateMessage, u.Name)
		return c.Workflow == t.Run.Workflow && h != nil && h.Validated
	}) {
		t.acceptUpdate(u.ID, 0)
	}
	return u.ID
}

// dropIdleTask is for a task whose update has gone, and which code with a step open must not get.
func (t *transition) dropIdleTask() {
	if len(t.updates) == 0 && !t.mayWake() {
		t.removeTask(workflowStep)
		t.setParked(nil)
	}
}

func (s *State) briefing() *protocol.Briefing {
	if s.Run.Profile == Native {
		return nil
	}
	b := &protocol.Briefing{Budget: s.budget, Cancellation: s.CancelNotice()}
	if u, ok := s.updates[s.tasks[workflowStep].Progress]; ok {
		b.Update, b.Validate = u.UpdateCall, !u.accepted
	} else if due := s.signalDue(); due != nil {
		b.Signal = s.unhandled[due.Signal].(*history.SignalReceived)
	}
	return b
}

// ErrBadUpdate refuses a batch.
var ErrBadUpdate = protocol.Invalid.Errorf("a command names an update that is not waiting for it")

// Validation is an official worker's verdict on the update that its task is for.
type Validation struct {
	Rejection *history.Failure // nil to approve
}

// Values implements [history.Carrier].
func (v *Validation) Values() history.Values { return history.Values{history.DetailsOf(v.Rejection)} }

// Check implements [protocol.Command].
func (v *Validation) Check() error {
	if v.Rejection == nil {
		return nil
	}
	return protocol.Result{Failure: v.Rejection}.Check()
}

func (s *State) checkUpdates(commands []protocol.Command) error {
	for _, command := range commands {
		switch c := command.(type) {
		case *protocol.CompleteUpdate:
			if !s.updates[c.ID].accepted {
				return fmt.Errorf("%w: %.80q", ErrBadUpdate, c.ID)
			}
		case *Validation:
			if u, open := s.updates[s.tasks[workflowStep].Progress]; !open || u.accepted {
				return ErrBadUpdate
			}
		}
	}
	return nil
}

// answerUpdate returns what to execute for a task that was for one update.
func (s *State) answerUpdate(id string, commands []protocol.Command) []protocol.Command {
	for _, command := range commands {
		switch c := command.(type) {
		case *protocol.CompleteUpdate, *protocol.Park:
			return commands
		case *Validation:
			if s.lastNews > s.Run.Seen { // it judged a state that has since moved, so it is asked again
				return nil
			} else if c.Rejection != nil {
				return []protocol.Command{&protocol.RejectUpdate{ID: id, Failure: *c.Rejection}}
			}
			return []protocol.Command{&protocol.AcceptUpdate{ID: id}}
		}
	}
	return []protocol.Command{&protocol.Park{Fault: protocol.Fault{Reason: fmt.Sprintf("the worker did not answer update %q", id)}}}
}

// signalDue pairs the first open wait that has a signal with that signal, or returns nil.
func (s *State) signalDue() *protocol.ApplySignal {
	for _, step := range slices.Sorted(maps.Keys(s.waits)) {
		if b := s.backlogs[s.waits[step].Name]; b != nil {
			return &protocol.ApplySignal{Step: step, Signal: b.signals[0]}
		}
	}
	return nil
}

// closeWaits puts the end of each wait that the code has passed ahead of its commands,
// and takes out one that only opens the same wait again.
func (t *transition) closeWaits(commands []protocol.Command) []protocol.Command {
	var endings, steps []protocol.Command
	closes := false
	for _, command := range commands {
		if _, parks := command.(*protocol.Park); parks {
			return commands
		}
		if _, opens := openedStep(command); opens {
			steps = append(steps, command)
		}
		closes = closes || endsTask(command)
	}
	if due := t.signalDue(); due != nil {
		endings = append(endings, due)
	} else if len(steps) == 1 && !closes && t.reopens(steps[0]) {
		return slices.DeleteFunc(commands, func(c protocol.Command) bool { return c == steps[0] })
	}
	if len(steps) > 0 && t.wouldMoveMessages(steps[0]) {
		const reason = "the SDK would replay the messages of one condition wait in the next; put a step, such as a side effect, between the two waits"
		return []protocol.Command{&protocol.Park{Fault: protocol.Fault{Reason: reason}}}
	}
	if closes || len(steps) > 0 {
		for _, step := range slices.Sorted(maps.Keys(t.conditions)) {
			endings = append(endings, &protocol.CloseConditionWait{Step: step})
		}
	}
	return append(endings, commands...)
}

// wouldMoveMessages reports whether the command opens a wait straight after one that had to keep several messages.
func (s *State) wouldMoveMessages(next protocol.Command) bool {
	if _, waits := next.(*protocol.OpenConditionWait); !waits || !s.Run.Profile.has(Counting) {
		return false
	}
	return slices.ContainsFunc(slices.Collect(maps.Values(s.conditions)), func(wait condition) bool { return s.messages-wait.messagesBefore > 1 })
}

// reopens reports whether the command is for a wait that is open. A Stepwise worker that has
// seen a message sends the same for a loop's next wait, so then it must count as new.
func (s *State) reopens(command protocol.Command) bool {
	switch c := command.(type) {
	case *protocol.OpenSignalWait:
		for _, wait := range s.waits {
			if wait.Name == c.Name {
				return true
			}
		}
	case *protocol.OpenConditionWait:
		for _, wait := range s.conditions {
			sameTimeout := c.Deadline == nil && wait.Deadline == 0 || c.Deadline != nil && wait.Deadline == c.Deadline.From(wait.openedAt)
			if s.Run.Profile&(Singly|Counting) == Singly && max(s.lastMessage, s.lastUpdateEnd) > wait.position {
				return false
			} else if wait.Condition == c.Condition && (wait.Occurrence != "" || sameTimeout && (s.Run.Profile != Stepwise || s.lastMessage < wait.position)) {
				return true
			}
		}
	}
	return false
}

// suspendTimeouts keeps a wait from timing out while the code has a task. It may be
// about to pass the wait, and on replay would find that it had not.
func (s *State) suspendTimeouts() {
	if s.Run.Profile != Native {
		s.setTimeouts(s.tasks[workflowStep] == nil)
	}
}

func (s *State) setTimeouts(running bool) {
	set := func(step int) {
		if timer := s.timers[step]; timer != nil && running {
			s.deadlines.set(step, timer.FireAt)
		} else {
			s.deadlines.remove(step)
		}
	}
	for step := range s.waits {
		set(step)
	}
	for step := range s.conditions {
		set(step)
	}
}
