package kernel

import (
	"math"
	"slices"
	"time"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

func (s *sim) anyWrite() *protocol.StoreWrite {
	return writeTo(pick(s, "a", "a", "a", "a", "b"), s.oneIn(2))
}

func (s *sim) watch(step int) protocol.Command {
	c := &protocol.ScheduleActivity{}
	c.ActivityRef, c.Topic = history.ActivityRef{Step: step, Name: "check", Local: true}, s.anyWrite().Topic()
	if s.oneIn(2) {
		c.Retry = &history.RetryPolicy{Attempts: pick(s, -1, 2), Delay: pick(s, 0, time.Second, time.Minute), MaxDelay: time.Minute, Factor: 1}
	}
	return c
}

// checkWatchers answers the rounds that the worker was told of, which may be over.
func (s *sim) checkWatchers(w *worker) {
	if len(w.awake) > 0 && w.lastStep <= len(s.ledger.steps) && s.oneIn(2) {
		w.outbox = nil // the reply came, so an earlier write is not ahead of the next
	}
	for _, watch := range w.awake {
		if watch.Step > len(s.ledger.steps) { // of an earlier run
			continue
		}
		finish := &protocol.FinishStep{Step: watch.Step, Attempt: s.ledger.steps[watch.Step-1].attempt, Result: protocol.Result{Value: written}, Write: s.anyWrite(), Round: watch.Round}
		if s.oneIn(4) {
			finish.Result = protocol.Result{Failure: s.failure()}
		}
		doze := &protocol.Doze{Watch: watch, Until: pick(s, 0, 0, s.now, s.now.Add(time.Second), math.MaxInt64)}
		w.add(pick[protocol.Command](s, finish, doze))
	}
	w.awake = nil
}

// rouse usually names a watcher and its topic.
func (s *sim) rouse() {
	in := Rouse{Step: s.IntN(len(s.ledger.steps) + 2), Topic: pick(s, "", s.anyWrite().Topic())}
	if open := s.ledger.watchers(); len(open) > 0 && !s.oneIn(6) {
		watcher := pick(s, open...)
		in = Rouse{watcher.step, watcher.topic}
	}
	s.send(in)
}

// woken reports whether an input of that type began a round for a watcher with such a row.
func woken[T Input](was func(*sim, Task) bool) func(*sim, exchange) bool {
	return func(s *sim, x exchange) bool {
		_, ok := x.input.(T)
		return ok && slices.ContainsFunc(x.Tasks, func(step int) bool {
			old := x.before.tasks[step]
			return old.isWatch() && s.stored.tasks[step].Fence < old.Fence && was(s, old)
		})
	}
}

var watchSituations = []situation{
	{"a watcher is roused while awake", woken[Rouse](func(_ *sim, old Task) bool { return !old.dozes() })},
	{"a watcher is roused from a doze", woken[Rouse](func(_ *sim, old Task) bool { return old.dozes() })},
	{"a watcher is roused in a parked run", woken[Rouse](func(s *sim, _ Task) bool { return s.stored.run.Parked != nil })},
	{"a rouse ends a backoff", caused[Rouse](history.TypeActivityStarted)},
	{"a doze reaches its deadline", woken[Tick](func(_ *sim, old Task) bool { return old.ExpiresAt != 0 })},
	{"a write is put off", woken[Advance](func(s *sim, old Task) bool { return s.ledger.steps[old.Step-1].attempt == 1 })},
	{"a take is committed", func(_ *sim, x exchange) bool { return x.Write != nil && x.Write.Takes }},
	{"a watcher is cancelled", recorded(func(_ *history.ActivityCancelled, s *entry) bool { return s.topic != "" })},
	{"a doze names an old round", func(s *sim, x exchange) bool {
		advance, _ := x.input.(Advance)
		return slices.ContainsFunc(advance.Commands, func(command protocol.Command) bool {
			c, ok := command.(*protocol.Doze)
			return ok && s.stored.tasks[c.Step].ReadyAt != 0 && c.Round < -s.stored.tasks[c.Step].Fence
		})
	}},
}
