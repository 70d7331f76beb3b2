package kernel

import (
	"slices"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// Signal delivers a signal to the run, which it may start.
type Signal struct {
	protocol.SignalRequest
	Door
}

func (Signal) needsNoRun() {}

func (in Signal) apply(t *transition) error {
	if err := in.Check(); err != nil {
		return err
	}
	if repeated, _ := t.repeats(SignalRequest(in.RequestID), 0, in.Door); repeated {
		return nil
	}
	message := in.Message()
	if start := in.Start; start != nil {
		switch {
		case in.Refusal != nil:
			return in.Refusal
		case !t.Exists() || !t.Open() && start.AgainIfClosed:
			t.begin(Start{StartRequest: *start, RunID: t.env.NewRunID(t.now), Signals: 1, By: in.By})
			message.Restart = nil
			t.record(message)
			return nil
		}
		if err := t.CheckWorkflow(start.Workflow); err != nil {
			return err
		}
	}
	if err := t.admit(in.RunID, in.Door, message); err != nil {
		return err
	}
	t.fireDeadlines()
	t.deliver(message)
	return nil
}

// Message returns the event that the signal becomes.
func (in Signal) Message() *history.SignalReceived {
	message := &history.SignalReceived{Name: in.Name, Input: in.Input, RequestID: in.RequestID, Routing: history.Routing{Pinned: !in.RunID.IsZero(), By: in.By}}
	if s := in.Start; s != nil && s.AgainIfClosed {
		message.Restart = &history.Restart{Workflow: s.Workflow, Queue: s.Queue, Input: s.Input, Terms: s.Terms, Tags: s.Tags}
	}
	return message
}

func (t *transition) openSignalWait(c *protocol.OpenSignalWait) {
	wait := &history.SignalWaitOpened{Step: c.Step, Name: c.Name, Site: c.Site}
	if c.Deadline != nil {
		wait.Deadline = t.resolve(*c.Deadline)
	}
	t.record(wait)
	if c.Deadline != nil {
		t.startTimer(history.TimerRef{Step: c.Step, FireAt: wait.Deadline, Signal: c.Name}, "")
	}
}

// applySignal records what the worker decided from the order of history. It
// ignores a pairing that history does not allow, such as a repeated one.
func (t *transition) applySignal(c *protocol.ApplySignal) {
	signal, unconsumed := t.unhandled[c.Signal].(*history.SignalReceived)
	if !unconsumed || !t.canConsume(c.Step, signal.Name, c.Signal) {
		return
	}
	t.cancelTimer(c.Step)
	applied := &history.SignalApplied{Step: c.Step, Name: signal.Name, Signal: c.Signal, Unreadable: c.Unreadable}
	if t.Run.Profile != Native {
		applied.Value = signal.Input
	}
	t.record(applied)
}

// canConsume reports whether step is a wait for that name which was still open
// when the signal came. Its timer may have fired since, which changes nothing.
func (s *State) canConsume(step int, name string, signal int64) bool {
	if wait := s.waits[step]; wait != nil {
		return wait.Name == name
	}
	return signal < s.backlogs[name].timeouts[step]
}

// A backlog exists while signals of one name are unconsumed.
type backlog struct {
	signals  []int64       // their positions
	timeouts map[int]int64 // the position at which each wait for them timed out, by step
}

func (s *State) signalReceived(position int64, name string) {
	if s.backlogs[name] == nil {
		put(&s.backlogs, name, &backlog{})
	}
	s.backlogs[name].signals = append(s.backlogs[name].signals, position)
}

func (s *State) waitTimedOut(position int64, timer history.TimerRef) {
	delete(s.waits, timer.Step)
	if b := s.backlogs[timer.Signal]; b != nil {
		put(&b.timeouts, timer.Step, position)
	}
}

func (s *State) signalApplied(applied *history.SignalApplied) {
	delete(s.waits, applied.Step)
	delete(s.backlogs[applied.Name].timeouts, applied.Step)
	s.signalGone(applied.Signal, applied.Name)
}

func (s *State) signalGone(position int64, name string) {
	s.handled(position)
	b := s.backlogs[name]
	i, _ := slices.BinarySearch(b.signals, position)
	copy(b.signals[1:i+1], b.signals[:i]) // it is nearly always the first
	if b.signals = b.signals[1:]; len(b.signals) == 0 {
		delete(s.backlogs, name)
	}
}
