package kernel

import (
	"errors"
	"fmt"
	"slices"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

func (l *ledger) count(is func(*entry) bool) int {
	return len(slices.DeleteFunc(l.pending(), func(s *entry) bool { return !is(s) }))
}

func isQueued(s *entry) bool { return s.kind == protocol.KindActivity }
func isChild(s *entry) bool  { return s.child != nil }
func isTimer(s *entry) bool  { return s.kind == protocol.KindTimer }

// isFullFor reports whether the command would pass a limit. What a batch closes
// makes room only for the next.
func (in *instance) isFullFor(command protocol.Command, x exchange) bool {
	reach := func(limit int, is func(*entry) bool) bool {
		for _, s := range in.ledger.steps {
			if is(s) && (s.closedBy == nil || s.endedAt > x.before.run.Last) && (s.firedAt == 0 || s.firedAt > x.before.run.Last) {
				limit--
			}
		}
		return limit <= 0
	}
	switch c := command.(type) {
	case *protocol.ScheduleActivity:
		return !c.Local && reach(in.env.Limits.PendingActivities, isQueued)
	case *protocol.StartChild:
		return reach(in.env.Limits.PendingChildren, isChild)
	case *protocol.StartTimer:
		return reach(in.env.Limits.PendingTimers, func(s *entry) bool { return isTimer(s) || s.hasTimeout })
	case *protocol.UpsertMemo:
		_, err := protocol.MergeMemo(in.ledger.tags.Memo, c.Entries)
		return err != nil
	}
	return false
}

// parkedAtLimit reports whether Go code was parked with a step yet to be recorded.
func parkedAtLimit(in *instance, x exchange) bool {
	advance, ok := x.input.(Advance)
	return ok && !x.refused() && in.stored.run.Parked != nil && slices.ContainsFunc(advance.Commands, func(c protocol.Command) bool {
		step, _ := openedStep(c)
		return step == len(in.ledger.steps)+1 && in.isFullFor(c, x)
	})
}

func limitsHold(in *instance, x exchange) error {
	l, limits := &in.ledger, in.env.Limits
	if l.count(isQueued) > limits.PendingActivities || l.count(isChild) > limits.PendingChildren || l.count(isTimer) > limits.PendingTimers {
		return fmt.Errorf("more is pending than %+v", limits)
	}
	if _, updated := x.input.(Update); updated && !x.refused() && len(in.state.Describe().Updates) > limits.PendingUpdates {
		return errors.New("too many updates are pending")
	}
	_, offered := in.stored.tasks[workflowStep]
	_, wasOffered := x.before.tasks[workflowStep]
	_, advanced := x.input.(Advance)
	_, signalled := x.input.(Signal)
	switch full := int64(limits.HistoryEvents); {
	case advanced && code(x.refusal) == protocol.OverLimit:
		return errors.New("a Go run is parked, not refused")
	case offered && !wasOffered && in.stored.run.Last >= full:
		return errors.New("code was woken to add to a full history")
	case !signalled || !changed(in, x):
		return nil
	case x.before.run.Last >= full:
		return errors.New("a signal was added to a full history")
	case x.before.run.Profile == Native && x.recorded(history.TypeSignalReceived) && len(in.state.Describe().Unhandled) > limits.PendingSignals,
		in.stored.run.Held > limits.PendingSignals:
		return errors.New("too many signals are pending")
	}
	return nil
}
