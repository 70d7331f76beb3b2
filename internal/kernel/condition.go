package kernel

import (
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A condition is an open wait for one.
type condition struct {
	*history.ConditionWaitOpened
	position       int64
	openedAt       history.Time
	messagesBefore int
}

func (t *transition) openConditionWait(c *protocol.OpenConditionWait) {
	wait := &history.ConditionWaitOpened{
		ConditionRef: history.ConditionRef{Step: c.Step, Condition: c.Condition}, Streams: c.Streams, Site: c.Site, Reported: t.Run.Profile == Native,
	}
	if c.Deadline != nil {
		wait.Deadline = t.resolve(*c.Deadline)
	}
	t.record(wait)
	if c.Deadline != nil {
		t.startTimer(history.TimerRef{Step: c.Step, FireAt: wait.Deadline, Condition: &wait.Condition}, "")
	}
}

// closeConditionWait ignores a repeat.
func (t *transition) closeConditionWait(c *protocol.CloseConditionWait) {
	wait, open := t.conditions[c.Step]
	if !open {
		return
	}
	if t.cancelTimer(c.Step); c.TimedOut {
		t.record(&history.ConditionWaitTimedOut{ConditionRef: wait.ConditionRef})
	} else {
		t.record(&history.ConditionWaitSatisfied{ConditionRef: wait.ConditionRef})
	}
}
