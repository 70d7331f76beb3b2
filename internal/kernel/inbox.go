package kernel

import (
	"slices"

	"github.com/perdure-dev/perdure/internal/history"
)

// holdsBackNews reports whether messages must wait in the inbox. On replay, an
// official worker takes a signal that precedes a task's events to have been seen
// by that task, and one that precedes an update's outcome to have come before it.
func (s *State) holdsBackNews() bool {
	task := s.tasks[workflowStep]
	return s.Run.Profile != Native && (task != nil && task.Leased() || len(s.updates) > 0) ||
		s.Run.Profile.has(Singly) && len(s.conditions) > 0 && s.lastMessage > s.Run.Seen
}

// cameInTime reports whether a wait's timeout must stand back for a message that waits its turn.
func (s *State) cameInTime(timer *history.TimerRef) bool {
	return s.Run.Profile.has(Singly) && timer.IsTimeout() && s.tasks[workflowStep] != nil && len(s.inbox.events) > 0 && s.inbox.events[0].Time < timer.FireAt
}

// deliver records a message, or keeps it until the code may be shown it.
func (t *transition) deliver(message history.Body) {
	if t.admitInbox(); t.holdsBackNews() {
		t.keep(message, t.now)
	} else {
		t.record(message)
	}
}

func (t *transition) keep(message history.Body, acceptedAt history.Time) {
	t.hold(history.Event{Seq: t.Run.Version + 1, Time: acceptedAt, Body: message})
	t.Run.Held++
}

func (s *State) hold(e history.Event) {
	s.inbox.events = append(s.inbox.events, e)
	s.inbox.bytes += e.Size()
	s.noteRequest(e.Body)
	if m, ok := e.Body.(*history.MessageReceived); ok {
		put(&s.inbox.streams, m.Stream, m.Position)
	} else if history.NewUpdate(e.Body) != nil {
		s.inbox.updates++
	}
}

// The inbox holds the messages that were accepted and are not yet in history.
type inbox struct {
	events  []history.Event
	bytes   int
	updates int
	streams map[string]int64 // the last position of each
}

// admitInbox records as many as the code may be shown. The store takes the inbox out
// whole, so the rest are put back.
func (t *transition) admitInbox() {
	if t.Run.Held == 0 || t.holdsBackNews() {
		return
	}
	held := t.inbox.events
	t.inbox, t.Run.Held = inbox{}, 0
	for _, e := range held {
		if t.holdsBackNews() {
			t.keep(e.Body, e.Time)
		} else {
			t.record(e.Body)
		}
	}
}

// releaseInbox records them all.
func (t *transition) releaseInbox() {
	for _, e := range t.inbox.events {
		t.record(e.Body)
	}
	t.inbox, t.Run.Held = inbox{}, 0
}

// HeldSince returns the messages in the inbox that came after a version of the
// run. The Seq of each is the version that it made.
func (s *State) HeldSince(version int64) []history.Event {
	held := s.inbox.events
	first := len(held)
	for first > 0 && held[first-1].Seq > version {
		first--
	}
	return slices.Clip(held[first:])
}
