package kernel

import (
	"errors"
	"fmt"
	"time"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

func (l *ledger) addActivity(e history.Event) error {
	switch b := e.Body.(type) {
	case *history.ActivityScheduled:
		s := entry{step: b.Step, kind: protocol.KindActivity, name: b.Name, topic: b.Topic, groups: b.Groups, timeouts: b.Timeouts, scheduledAt: e.Time}
		if b.Local {
			s.kind, s.timeouts = protocol.KindStep, history.Timeouts{}
		}
		return l.open(s)
	case *history.ActivityStarted:
		return l.update(b.Step, func(s *entry) error {
			if s.underWay || s.cancelling || b.Attempt != s.attempt+1 || e.Time < s.due && s.topic == "" && !s.hurried {
				return fmt.Errorf("the attempt is early or out of turn: %+v", *s)
			}
			if e.Time < s.due && !s.hurried {
				s.earlyAt = e.Seq
			}
			s.attempt, s.underWay, s.due, s.startedAt, s.beaten = b.Attempt, true, 0, e.Time, false
			if b.Local && b.Attempt > 1 {
				l.news = e.Seq
			}
			return nil
		})
	case *history.ActivityHeartbeatRecorded:
		return l.update(b.Step, func(s *entry) error {
			if s.beaten || !s.underWay || b.Attempt != s.attempt {
				return fmt.Errorf("it is not the attempt's first: %+v", *s)
			}
			s.beaten = true
			return nil
		})
	case *history.ActivityRetryScheduled:
		return l.update(b.Step, func(s *entry) error {
			if s.cancelling || b.Timeout == history.ScheduleToClose {
				return errors.New("it must not be retried")
			}
			if s.due, s.hurried = b.RetryAt, false; b.Timeout == history.ScheduleToStart && !s.underWay { // that counts as an attempt
				s.attempt, s.underWay = s.attempt+1, true
			}
			return s.endAttempt(b.Attempt)
		})
	case *history.ActivityCompleted:
		return l.close(b.Step, func(s *entry) error { return s.endAttempt(b.Attempt) })
	case *history.ActivityFailed:
		return l.close(b.Step, func(s *entry) error { s.failed = true; return s.endAttempt(b.Attempt) })
	case *history.ActivityTimedOut:
		return l.close(b.Step, func(s *entry) error { s.failed = true; return differ("the attempt", s.attempt, b.Attempt) })
	case *history.ActivityCancelled:
		return l.close(b.Step, func(s *entry) error {
			if !s.cancelling && s.kind != protocol.KindStep { // an official worker cancels a local one itself
				return errors.New("nothing cancelled it")
			}
			s.cancelling = true
			return differ("the attempt", s.attempt, b.Attempt)
		})
	}
	return l.addChild(e)
}

// endAttempt accepts attempt zero for an activity that never started.
func (s *entry) endAttempt(attempt int) error {
	if attempt != s.attempt || s.underWay != (attempt > 0) {
		return fmt.Errorf("attempt %d is not under way: %+v", attempt, *s)
	}
	s.underWay = false
	return nil
}

// expiry returns when that timeout ends for an activity with that task, or zero.
func (s *entry) expiry(kind history.TimeoutKind, task Task) history.Time {
	var limit time.Duration
	var from history.Time
	switch kind {
	case history.ScheduleToClose:
		from, limit = s.scheduledAt, s.timeouts.ScheduleToClose
	case history.ScheduleToStart:
		from, limit = task.ReadyAt, s.timeouts.ScheduleToStart
	case history.StartToClose:
		from, limit = s.startedAt, s.timeouts.StartToClose
	case history.Heartbeat:
		from, limit = task.HeartbeatAt, s.timeouts.Heartbeat
	}
	if from == 0 || limit == 0 {
		return 0
	}
	return from.Add(limit)
}

// expiries returns when each timeout that is running ends.
func (s *entry) expiries(task Task) (times []history.Time) {
	kinds := []history.TimeoutKind{history.ScheduleToClose, history.ScheduleToStart}
	if task.isHeld() {
		kinds = kinds[:1]
	} else if s.underWay {
		kinds = []history.TimeoutKind{history.ScheduleToClose, history.StartToClose, history.Heartbeat}
	}
	for _, kind := range kinds {
		if at := s.expiry(kind, task); at != 0 {
			times = append(times, at)
		}
	}
	return times
}
