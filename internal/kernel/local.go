package kernel

import (
	"cmp"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A LocalActivity is an official worker's report of one that it ran within its
// workflow task.
type LocalActivity struct {
	history.ActivityScheduled
	Retried   []history.Failure // the attempts before the last
	Result    protocol.Result
	Timeout   history.TimeoutKind // if that is how the last failed
	Cancelled bool
}

// Values implements [history.Carrier]. The attempts before the last have no details.
func (c *LocalActivity) Values() history.Values {
	return history.Values{&c.Input, &c.Result.Value, history.DetailsOf(c.Result.Failure)}
}

// Check implements [protocol.Command].
func (c *LocalActivity) Check() error {
	err := cmp.Or((&protocol.ScheduleActivity{ActivityScheduled: c.ActivityScheduled}).Check(), c.Result.Check())
	for _, failure := range c.Retried {
		err = cmp.Or(err, protocol.Result{Failure: &failure}.Check())
	}
	return err
}

func (t *transition) recordLocalActivity(c *LocalActivity) {
	scheduled := c.ActivityScheduled
	scheduled.Local, scheduled.Retry = true, nil // the worker has made every attempt
	t.record(&scheduled)
	a := t.activities[c.Step]
	for _, failure := range c.Retried {
		t.startAttempt(a)
		t.record(&history.ActivityRetryScheduled{ActivityRef: a.ActivityRef, Attempt: a.attempt, Failure: failure, RetryAt: t.now})
	}
	t.startAttempt(a)
	switch {
	case c.Cancelled:
		t.cancelActivity(a)
	case c.Timeout != "":
		t.record(&history.ActivityTimedOut{ActivityRef: a.ActivityRef, Attempt: a.attempt, Kind: c.Timeout})
	default:
		t.endAttempt(a, c.Result)
	}
}
