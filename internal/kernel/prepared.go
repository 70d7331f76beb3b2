package kernel

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A prepared local activity is an official worker's Step. Each attempt is recorded before it runs, and
// belongs to the lease of one workflow task. A run has one open at a time.

var lostAttempt = history.Failure{Type: "LocalActivityLost", Message: "the worker that ran the attempt did not report it"}

// The refusals of the inputs below.
var (
	ErrOutOfStep       = protocol.Invalid.Errorf("that is not the run's next step, or its attempt")
	ErrCancelRequested = protocol.Invalid.Errorf("the run has been asked to cancel, and its code has yet to be told")
)

// backsOff reports whether the code must not be woken, as it would make the next attempt at once.
func (s *State) backsOff() bool {
	_, waits := s.deadlines.position[s.prepared]
	return s.prepared != 0 && waits
}

func (s *State) attemptDue() bool {
	a := s.activities[s.prepared]
	return a != nil && !a.underWay
}

// requireResumed parks a run whose worker does not know prepared activities. It would take the task again and
// again, or record the activity a second time.
func (s *State) requireResumed(commands []protocol.Command) []protocol.Command {
	parks := slices.ContainsFunc(commands, func(c protocol.Command) bool { _, is := c.(*protocol.Park); return is })
	if s.activities[s.prepared] == nil || parks || len(commands) == 0 && (!s.attemptDue() || s.backsOff() || s.isUnaware()) {
		return commands
	}
	reason := fmt.Sprintf("the worker did not go on with local activity %q; it needs the capability prepared_local_activities", s.activities[s.prepared].Name)
	return []protocol.Command{&protocol.Park{Fault: protocol.Fault{Reason: reason}}}
}

// A LocalAttempt is the one that is under way. Each deadline is zero if there is none.
type LocalAttempt struct {
	Step, Number                             int
	StartToClose, ScheduleToClose, Heartbeat history.Time
	CleansUp                                 bool
}

// LocalAttempt returns nil if there is none.
func (s *State) LocalAttempt() *LocalAttempt {
	a := s.activities[s.prepared]
	if a == nil || !a.underWay {
		return nil
	}
	beatAt := a.startedAt
	if task := s.tasks[workflowStep]; task != nil {
		beatAt = max(beatAt, task.HeartbeatAt)
	}
	l := &LocalAttempt{
		a.Step, a.attempt, deadline(a.startedAt, a.Timeouts.StartToClose), deadline(a.scheduledAt, a.Timeouts.ScheduleToClose), deadline(beatAt, a.Timeouts.Heartbeat), a.cleansUp,
	}
	if by := s.cancelBy(); l.CleansUp {
		l.StartToClose, l.ScheduleToClose, l.Heartbeat = min(l.StartToClose, by), min(l.ScheduleToClose, by), history.Earliest(l.Heartbeat, by)
	}
	return l
}

// Nonce returns what its worker called the last attempt.
func (s *State) Nonce() string { return s.nonce }

// First returns the deadline that comes first, or zero.
func (l *LocalAttempt) First() (history.TimeoutKind, history.Time) {
	switch at := history.Earliest(l.ScheduleToClose, history.Earliest(l.StartToClose, l.Heartbeat)); at {
	case l.ScheduleToClose:
		return history.ScheduleToClose, at
	case l.StartToClose:
		return history.StartToClose, at
	default:
		return history.Heartbeat, at
	}
}

// settleLostAttempt ends an attempt whose lease has, so that the next worker has nothing to recover.
func (t *transition) settleLostAttempt() {
	l := t.LocalAttempt()
	if task := t.tasks[workflowStep]; l == nil || task != nil && task.Leased() {
		return
	}
	a, result := t.activities[l.Step], protocol.Result{Failure: &lostAttempt}
	if kind, at := l.First(); at != 0 && at <= t.now {
		result.Failure = new(kind.Failure(a.Name))
		if _, again := a.retryDelay(t.Run.ID, a.attempt, result); !again || kind == history.ScheduleToClose {
			t.record(&history.ActivityTimedOut{ActivityRef: a.ActivityRef, Attempt: a.attempt, Kind: kind})
			return
		}
	}
	t.endAttempt(a, result)
	if t.fireDeadlines(); t.backsOff() && !t.awaitsDelivery() && t.tasks[workflowStep] != nil {
		t.removeTask(workflowStep)
	}
}

// holdFor makes the lease last for term, or until just after the attempt's first deadline. Its worker gives up then, and says nothing.
func (t *transition) holdFor(term time.Duration) {
	task, until := *t.tasks[workflowStep], t.now.Add(term)
	if l := t.LocalAttempt(); l != nil {
		if _, at := l.First(); at != 0 {
			until = min(until, at.Add(time.Second))
		}
	}
	if until < task.ExpiresAt || until > task.ExpiresAt && task.ExpiresAt.Sub(t.now) < term/2 { // and not with a commit each second
		task.ExpiresAt = until
		t.putTask(task)
	}
}

// Interim records the commands that come before a local activity, and keeps the lease.
type Interim struct {
	Lease    protocol.Lease
	First    int // the step of the first
	Commands []protocol.Command
}

func (in Interim) apply(t *transition) error {
	commands := numbered(in.Commands, in.First-1)
	if err := t.requireLease(in.Lease); err != nil || in.First+len(commands)-1 == t.lastStep && t.lastMark == t.lastStep {
		return err // or else it is a repeat
	} else if in.First != t.lastStep+1 {
		return ErrOutOfStep
	} else if t.isUnaware() {
		return ErrCancelRequested
	}
	err, tally := t.checkCommands(in.Lease, commands), t.tally()
	for _, command := range commands {
		switch command.(type) {
		case *protocol.RecordSideEffect, *protocol.RecordVersion, *protocol.UpsertMemo, *protocol.UpsertAttributes:
			err = cmp.Or(err, tally.add(command))
		default:
			return protocol.Invalid.Errorf("a checkpoint has only side effects, versions and upserts")
		}
	}
	if err != nil {
		return err
	}
	t.passWaitsBefore(in.First)
	t.execute(commands)
	t.Run.Seen = t.Run.Last
	return nil
}

// Prepare starts an attempt, and with the first opens its step.
type Prepare struct {
	Renew
	history.ActivityScheduled
	Nonce string
}

func (in *Prepare) apply(t *transition) error {
	command := &protocol.ScheduleActivity{ActivityScheduled: in.ActivityScheduled}
	command.Local, command.Prepared = true, true
	a := t.activities[t.prepared]
	switch err := cmp.Or(t.requireLease(in.Lease), command.Check()); {
	case err != nil:
		return err
	case a != nil && (a.Step != in.Step || a.Name != in.Name), a == nil && in.Step != t.lastStep+1:
		return ErrOutOfStep
	case a != nil && a.underWay:
		return nil
	case t.awaitsDelivery():
		return ErrCancelRequested
	case a == nil:
		t.passWaitsBefore(in.Step)
		t.execute([]protocol.Command{command})
		a = t.activities[in.Step]
	}
	t.setParked(nil)
	t.record(&history.ActivityStarted{ActivityRef: a.ActivityRef, Attempt: a.attempt + 1, Nonce: in.Nonce})
	t.Run.Seen = t.Run.Last
	if _, at := t.LocalAttempt().First(); at != 0 && at <= t.now {
		t.requeue(workflowStep) // which times it out
	} else {
		t.holdFor(in.Term)
	}
	return nil
}

// Attend is how a worker asks, again and again, whether its attempt may go on. It may not once the run is asked to cancel.
type Attend struct {
	Renew
	Step, Attempt int
	Beats         bool
	Progress      history.Payload
}

func (in Attend) apply(t *transition) error {
	if err := cmp.Or(t.requireLease(in.Lease), protocol.CheckProgress(in.Progress)); err != nil {
		return err
	}
	l := t.LocalAttempt()
	if l == nil || l.Step != in.Step || l.Number != in.Attempt {
		return nil
	}
	a := t.activities[l.Step]
	if _, at := l.First(); at != 0 && at <= t.now {
		t.requeue(workflowStep)
		return nil
	} else if t.awaitsDelivery() {
		t.Run.Seen = t.Run.Last
	} else if task := *t.tasks[workflowStep]; in.Beats {
		task.HeartbeatAt = t.now
		if t.putTask(task); !a.hasBeaten {
			t.record(&history.ActivityHeartbeatRecorded{ActivityRef: a.ActivityRef, Attempt: a.attempt, Progress: in.Progress})
		}
	}
	t.holdFor(in.Term)
	return nil
}

// Conclude ends an attempt. If another is to follow, it ends the workflow task too.
type Conclude struct {
	Renew
	Step, Attempt int
	Result        *protocol.Result // nil if it was stopped for a request to cancel
}

func (in Conclude) apply(t *transition) error {
	switch l, err := t.LocalAttempt(), t.requireLease(in.Lease); {
	case err != nil || l == nil || l.Step != in.Step || l.Number != in.Attempt: // which may be a repeat
		return err
	case in.Result == nil && !t.awaitsDelivery():
		return protocol.Invalid.Errorf("the attempt has not been asked to stop")
	case in.Result == nil:
		t.cancelActivity(t.activities[in.Step])
	case in.Result.Check() != nil:
		return in.Result.Check()
	default:
		t.endAttempt(t.activities[in.Step], *in.Result)
	}
	if t.attemptDue() {
		t.removeTask(workflowStep)
		t.fireDeadlines()
	} else if t.isUnaware() { // its worker would find the request in history, and give up a task that did not mention it
		t.requeue(workflowStep)
	} else {
		t.Run.Seen = t.Run.Last
		t.holdFor(in.Term)
	}
	return nil
}
