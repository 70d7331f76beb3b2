package kernel

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A ledger reads history without the kernel's help, forgets nothing, and
// refuses an event that could not follow the ones before it.
type ledger struct {
	paused, archived bool

	steps               []*entry // in order, from step 1
	signals             []*receipt
	last                history.Event
	news                int64 // the last event that workflow code must be shown
	started             *history.WorkflowStarted
	startedAt, deadline history.Time // of the run
	cancelBy            history.Time
	next                history.Type // of the event that must come next, if one must
	stopRequest         string
	status              protocol.Status
	closed              bool
	closedAt            int64
	successor           history.RunID

	messages       []*receipt       // of every kind
	cursors, lasts map[string]int64 // by stream
	updateEnd      int64            // the last outcome of an update
	carriedTo      history.RunID
	tags           history.Tags

	joiners []history.Link
	toStop  []*entry        // the children whose close policy is yet to be recorded
	letters []letter        // that the events so far call for
	won     map[string]bool // by the id of a selection
}

// An entry is one step.
type entry struct {
	step     int
	kind     protocol.StepKind
	name     string
	topic    string // of a watcher
	attempt  int
	underWay bool
	due      history.Time // when its timer fires or its backoff ends
	closedBy history.Body
	closedAt int64 // unless a signal or a cancellation ended it
	endedAt  int64
	firedAt  int64 // of a wait that outlasts its timer
	lastNews int64 // before its outcome
	earlyAt  int64 // the last start of a watcher that cut its backoff short

	hasTimeout, reported                bool         // of a wait
	until                               history.Time // the deadline of a wait for a condition
	timeouts                            history.Timeouts
	scheduledAt, startedAt              history.Time
	beaten, cancelling, failed, handled bool
	hurried                             bool // whether an operator cut its backoff short

	groups      history.Groups
	child       *history.ChildWorkflowScheduled
	childRun    history.RunID
	childStatus protocol.Status
}

func (l *ledger) isHost() bool { return l.started != nil && l.started.Activity != "" }

// pending returns the steps that have no outcome.
func (l *ledger) pending() []*entry {
	var open []*entry
	for _, s := range l.steps {
		if s.closedBy == nil && !l.closed {
			open = append(open, s)
		}
	}
	return open
}

// awaitsResult reports whether an activity, a child or a timer is open.
func (l *ledger) awaitsResult() bool {
	return slices.ContainsFunc(l.pending(), func(s *entry) bool { return !s.isWait() && s.kind != protocol.KindSend })
}

var afterOutcome = []history.Type{
	history.TypeStartRejected, history.TypeMessagesCarried, history.TypeUpdateCompleted, history.TypeArchiveRequested, history.TypeWorkflowArchived,
}

func (l *ledger) add(e history.Event) error {
	switch {
	case len(l.toStop) > 0 != (e.Body.Type() == history.TypeParentClosePolicyApplied):
		return errors.New("each close policy is recorded once, right after the outcome")
	case l.closed && !slices.Contains(afterOutcome, e.Body.Type()) && len(l.toStop) == 0:
		return errors.New("only an audit event may follow the outcome")
	case l.next != 0 && e.Body.Type() != l.next:
		return fmt.Errorf("%v must come first", l.next)
	case e.Seq != l.last.Seq+1:
		return fmt.Errorf("it follows event %d", l.last.Seq)
	case e.Time < l.last.Time:
		return fmt.Errorf("time went back from %v to %v", l.last.Time, e.Time)
	case (e.Seq == 1) != (e.Body.Type() == history.TypeWorkflowStarted):
		return errors.New("a run starts once, with its first event")
	}
	required := l.next != 0
	l.last, l.next = e, 0

	switch b := e.Body.(type) {
	case *history.WorkflowStarted:
		l.startedAt = e.Time
		l.started, l.news, l.status, l.deadline = b, e.Seq, protocol.Running, b.Run
		if l.tags = b.Tags; b.Run == 0 || b.Execution != 0 && b.Execution < b.Run {
			l.deadline = b.Execution
		}
		return nil
	case *history.StartAccepted, *history.StartRejected:
		return nil
	case *history.ArchiveRequested:
		if !l.closed || l.archived {
			return errors.New("only a closed run is archived, and only once")
		}
		l.next, l.archived = history.TypeWorkflowArchived, true
		return nil
	case *history.WorkflowArchived:
		return nil
	case intervention:
		return l.addIntervention(e)
	case *history.CancelRequested:
		l.next, l.stopRequest = history.TypeWorkflowCancelled, b.RequestID
		return nil
	case *history.TerminateRequested:
		l.next, l.stopRequest = history.TypeWorkflowTerminated, b.RequestID
		return nil
	case *history.WorkflowCompleted:
		return l.end(protocol.Completed, true)
	case *history.WorkflowContinuedAsNew:
		l.successor = b.Next
		return l.end(protocol.Continued, b.Step == len(l.steps)+1)
	case *history.WorkflowFailed:
		l.successor = b.Next
		return l.end(protocol.Failed, true)
	case *history.WorkflowCancelled:
		return l.end(protocol.Cancelled, required || l.cancelBy != 0)
	case *history.WorkflowTerminated:
		return l.end(protocol.Terminated, required)
	case *history.WorkflowTimedOut:
		l.successor = b.Next
		return l.end(protocol.TimedOut, l.deadline != 0 && l.deadline <= e.Time && b.First() == l.deadline)
	case *history.CooperativeCancellationRequested:
		if l.cancelBy != 0 || b.Deadline <= e.Time && b.Deadline < history.MaxTime && e.Time > l.startedAt {
			return errors.New("it is a second request, or leaves no time")
		}
		l.cancelBy, l.news, l.paused = b.Deadline, e.Seq, false
		return nil

	case *history.SideEffectRecorded:
		return l.mark(b.Step, protocol.KindSideEffect)
	case *history.VersionMarkerRecorded:
		return l.mark(b.Step, protocol.KindVersion)
	case *history.StepCancelRequested:
		l.cancel(b.Target)
		return l.mark(b.Step, protocol.KindCancel)
	case *history.FailureHandled:
		s := l.steps[b.Step-1]
		if !s.failed || s.handled || s.closedAt != b.Failure || (s.child != nil) != (b.Child != nil) {
			return fmt.Errorf("there is no such failure to handle: %+v", *s)
		}
		s.handled = true
		return nil
	case *history.SelectionResolved:
		return l.resolve(b, required)
	case *history.SelectionOperationCancelled:
		return l.cancelMember(b.Group.Member)

	case *history.TimerScheduled:
		if b.FireAt < e.Time || b.FireAt > history.MaxTime {
			return fmt.Errorf("it cannot fire at %v", b.FireAt)
		}
		if !b.IsTimeout() {
			return l.open(entry{step: b.Step, kind: protocol.KindTimer, due: b.FireAt, groups: b.Groups})
		}
		return l.update(b.Step, func(s *entry) error { s.due, s.hasTimeout = b.FireAt, true; return nil })
	case *history.TimerFired:
		if s := l.steps[b.Step-1]; s.reported && s.due != 0 && e.Time >= s.due { // the code says how that wait ends
			return l.update(b.Step, func(*entry) error { s.due, s.firedAt, l.news = 0, e.Seq, e.Seq; return nil })
		}
		return l.close(b.Step, func(s *entry) error {
			if s.due == 0 || e.Time < s.due {
				return fmt.Errorf("the timer fired early: %+v", *s)
			}
			return nil
		})
	case *history.TimerCancelled:
		return l.update(b.Step, func(s *entry) error {
			if s.due = 0; s.cancelling {
				s.closedBy = b
			} else if s.kind == protocol.KindTimer {
				return errors.New("nothing cancelled it")
			}
			return nil
		})

	case *history.SignalWaitOpened:
		return l.open(entry{step: b.Step, kind: protocol.KindSignal, name: b.Name})
	case *history.SignalApplied:
		return l.applySignal(b)
	}
	return l.addActivity(e)
}

func (l *ledger) end(status protocol.Status, warranted bool) error {
	if !warranted {
		return fmt.Errorf("nothing warrants the status %s", status)
	}
	l.oweForClosing()
	l.status, l.closed, l.closedAt = status, true, l.last.Seq
	return nil
}

func (l *ledger) open(s entry) error {
	if s.step != len(l.steps)+1 {
		return fmt.Errorf("step %d follows step %d", s.step, len(l.steps))
	}
	l.steps = append(l.steps, &s)
	return nil
}

// mark adds a step that has its outcome at once.
func (l *ledger) mark(step int, kind protocol.StepKind) error {
	return l.open(entry{step: step, kind: kind, closedBy: l.last.Body})
}

// cancel ends a mere wait. Anything else needs an event of its own.
func (l *ledger) cancel(step int) {
	_ = l.update(step, func(s *entry) error { // a step that is not open is left alone
		s.cancelling = s.kind != protocol.KindSend // which cannot be called back
		switch {
		case s.kind == protocol.KindChild:
			l.owe("stop", s.child.WorkflowID, step)
		case s.kind == protocol.KindJoin, s.isWait() && s.due == 0:
			s.closedBy = l.last.Body
		case s.groups == nil && (s.kind == protocol.KindTimer || s.isWait()):
			l.next = history.TypeTimerCancelled
		}
		return nil
	})
}

func (l *ledger) update(step int, change func(*entry) error) error {
	if step < 1 || step > len(l.steps) || l.steps[step-1].closedBy != nil {
		return fmt.Errorf("step %d is not open", step)
	}
	s := l.steps[step-1]
	err := change(s)
	if s.closedBy != nil {
		s.endedAt = l.last.Seq
	}
	return err
}

func (l *ledger) close(step int, check func(*entry) error) error {
	return l.update(step, func(s *entry) error {
		s.closedBy, s.closedAt, s.lastNews = l.last.Body, l.last.Seq, l.news
		err := check(s)
		if !l.waitsWithOthers(s) {
			l.news = l.last.Seq
		}
		l.expectWinner(s)
		return err
	})
}

func (l *ledger) applySignal(b *history.SignalApplied) error {
	for _, s := range l.steps {
		for _, signal := range l.signals {
			if s.step == b.Step && signal.position == b.Signal && s.accepts(signal) && (s.due == 0 || s.closedBy != nil) {
				s.closedBy, s.endedAt, signal.applied = b, cmp.Or(s.endedAt, l.last.Seq), true
				return nil
			}
		}
	}
	return fmt.Errorf("step %d cannot take the signal at %d, or left its timer running", b.Step, b.Signal)
}

// accepts allows for a timeout that was recorded after the signal, since the
// signal is then what workflow code saw first.
func (s *entry) accepts(signal *receipt) bool {
	_, timedOut := s.closedBy.(*history.TimerFired)
	return s.kind == protocol.KindSignal && s.name == signal.Name && !signal.applied &&
		(s.closedBy == nil || timedOut && signal.position < s.closedAt)
}
