package kernel

import (
	"cmp"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// An activity is a queued activity or Step that has no outcome yet.
type activity struct {
	*history.ActivityScheduled
	attempt   int          // the latest to have started
	forgiven  int          // how many of them were before the run was forked
	underWay  bool         // whether that attempt has yet to end
	retryAt   history.Time // if it has ended, when the next may start
	lastError string

	scheduledAt, startedAt history.Time
	progress               string // from the attempts before
	hasBeaten              bool   // whether this attempt has sent a heartbeat
	cancelling             bool
	cleansUp               bool // whether it came after a cancellation was delivered
}

func (t *transition) scheduleActivity(c *protocol.ScheduleActivity) {
	scheduled := c.ActivityScheduled
	if !scheduled.Local {
		scheduled.Queue = cmp.Or(scheduled.Queue, t.Run.Queue)
	}
	t.record(&scheduled)
	if c.Refusal != nil {
		t.record(&history.ActivityFailed{ActivityRef: c.ActivityRef, Failure: *c.Refusal})
	} else {
		t.beginAttempt(t.activities[c.Step])
	}
}

// beginAttempt offers the next attempt. A Step's belongs to the workflow task.
func (t *transition) beginAttempt(a *activity) {
	if a.Prepared {
		t.deadlines.remove(a.Step) // it is now due, and starts when its worker asks
	} else if a.Local {
		t.startAttempt(a)
	} else {
		t.putTask(Task{Step: a.Step, Name: a.Name, Queue: a.Queue, ReadyAt: t.now, Progress: a.progress})
	}
}

func (t *transition) startAttempt(a *activity) {
	t.record(&history.ActivityStarted{ActivityRef: a.ActivityRef, Attempt: a.attempt + 1})
	if a.Topic != "" {
		t.nextRound(a)
	}
}

// finishStep ignores a result for any attempt but the one under way, which is
// how a repeated request stays harmless.
func (t *transition) finishStep(c *protocol.FinishStep) {
	switch a := t.activities[c.Step]; {
	case a == nil || !a.Local || !a.underWay || a.attempt != c.Attempt:
	case c.Write == nil || c.Result.Failure != nil: // a Step that fails changes nothing
		missed := c.Round != 0 && t.awake[a.Step] && c.Round != -t.tasks[a.Step].Fence
		if t.endAttempt(a, c.Result); missed && t.activities[c.Step] != nil {
			t.startAttempt(a)
		}
	case a.Topic == c.Write.Topic():
		t.finishWithWrite(a, c)
	}
}

// Report ends a queued activity's attempt.
type Report struct {
	protocol.ReportRequest
}

func (in Report) apply(t *transition) error {
	if err := cmp.Or(t.requireLease(in.Lease), in.Result.Check()); err != nil {
		return err
	}
	if in.Step == workflowStep {
		return protocol.Invalid.Errorf("a result needs an activity task")
	}
	t.fireDeadlines()
	if in.Result.Progress == nil {
		in.Result.Progress = t.tasks[in.Step].progress()
	}
	t.removeTask(in.Step)
	t.endAttempt(t.activities[in.Step], in.Result)
	t.fireDeadlines() // a backoff of no length
	return nil
}

func (t *transition) endAttempt(a *activity, result protocol.Result) {
	if result.Failure == nil {
		t.record(&history.ActivityCompleted{ActivityRef: a.ActivityRef, Attempt: a.attempt, Result: result.Value, Schema: result.Schema})
	} else if a.cancelling {
		t.record(&history.ActivityCancelled{ActivityRef: a.ActivityRef, Attempt: a.attempt})
	} else if delay, again := a.retryDelay(t.Run.ID, a.attempt, result); again {
		t.record(&history.ActivityRetryScheduled{
			ActivityRef: a.ActivityRef, Attempt: a.attempt, Failure: *result.Failure, RetryAt: t.now.Add(delay), Progress: result.Progress,
		})
	} else {
		t.record(&history.ActivityFailed{ActivityRef: a.ActivityRef, Attempt: a.attempt, Failure: *result.Failure})
	}
	if a.Topic != "" && a.retryAt != 0 {
		t.lull(a, 0)
	} else if a.Topic != "" {
		t.removeTask(a.Step)
	}
}
