package kernel

import (
	"cmp"
	"slices"
	"time"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// An activity times out only on a Tick, as a lease lapses. A result that comes
// first is kept, since the work has been done.

// nextTimeout returns the activity's earliest, or zero.
func (s *State) nextTimeout(a *activity) (kind history.TimeoutKind, at history.Time) {
	consider := func(k history.TimeoutKind, from history.Time, limit time.Duration) {
		if limit != 0 && (at == 0 || from.Add(limit) < at) {
			kind, at = k, from.Add(limit)
		}
	}
	consider(history.ScheduleToClose, a.scheduledAt, a.Timeouts.ScheduleToClose)
	switch task := s.tasks[a.Step]; {
	case task == nil || task.isHeld():
	case a.underWay:
		consider(history.StartToClose, a.startedAt, a.Timeouts.StartToClose)
		consider(history.Heartbeat, task.HeartbeatAt, a.Timeouts.Heartbeat)
	default:
		consider(history.ScheduleToStart, task.ReadyAt, a.Timeouts.ScheduleToStart)
	}
	return kind, at
}

func (s *State) retime(step int) {
	if a := s.activities[step]; a != nil && !a.Local {
		if _, at := s.nextTimeout(a); at != 0 {
			s.timeouts.set(step, at)
			return
		}
	}
	s.timeouts.remove(step)
}

// retimeChanged relies on every change to a queued activity touching its task.
func (t *transition) retimeChanged() {
	for _, step := range t.Tasks {
		t.retime(step)
	}
}

func (t *transition) fireTimeouts() {
	t.retimeChanged()
	for step := range t.timeouts.due(t.now) {
		t.timeOut(t.activities[step])
		t.retime(step)
	}
}

func (t *transition) timeOut(a *activity) {
	kind, _ := t.nextTimeout(a)
	task, _ := t.Task(a.Step)
	attempt, failure := a.attempt, kind.Failure(a.Name)
	if kind == history.ScheduleToStart {
		attempt++ // or an activity that no worker takes would be retried for good
	}
	t.recall(a.Step)
	t.removeTask(a.Step)
	if kind != history.ScheduleToClose && !a.cancelling {
		if delay, again := a.retryDelay(t.Run.ID, attempt, protocol.Result{Failure: &failure}); again {
			t.record(&history.ActivityRetryScheduled{
				ActivityRef: a.ActivityRef, Attempt: attempt, Failure: failure, RetryAt: t.now.Add(delay), Timeout: kind, Progress: task.progress(),
			})
			return
		}
	}
	t.record(&history.ActivityTimedOut{ActivityRef: a.ActivityRef, Attempt: a.attempt, Kind: kind})
}

func (t *transition) reprieveHeartbeats(until history.Time) {
	for _, step := range slices.Collect(t.timeouts.due(t.now)) {
		a := t.activities[step]
		if kind, at := t.nextTimeout(a); kind == history.Heartbeat {
			task := *t.tasks[step]
			task.HeartbeatAt += until - at
			t.putTask(task)
		}
		t.retime(step)
	}
}

// Heartbeat shows that an attempt is alive, and extends its lease.
type Heartbeat struct {
	protocol.HeartbeatRequest
	Term time.Duration
}

func (in Heartbeat) apply(t *transition) error {
	if err := cmp.Or(t.requireLease(in.Lease), protocol.CheckProgress(in.Progress)); err != nil {
		return err
	}
	a := t.activities[in.Step]
	if a == nil {
		return protocol.Invalid.Errorf("a heartbeat needs an activity task")
	}
	task := *t.tasks[in.Step]
	task.HeartbeatAt, task.ExpiresAt = max(task.HeartbeatAt, t.now), max(task.ExpiresAt, t.now.Add(in.Term))
	task.Progress = cmp.Or(string(in.Progress), task.Progress)
	if task != *t.tasks[in.Step] {
		t.putTask(task)
	}
	if !a.hasBeaten {
		t.record(&history.ActivityHeartbeatRecorded{ActivityRef: a.ActivityRef, Attempt: a.attempt, Progress: in.Progress})
	}
	return nil
}
