package kernel

import (
	"cmp"
	"maps"
	"slices"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// This file is about what one run of a workflow id hands to the next.

func (t *transition) continueAsNew(c *protocol.ContinueAsNew) {
	last := t.started
	next := &history.WorkflowStarted{
		Workflow: cmp.Or(c.Workflow, last.Workflow), Queue: cmp.Or(c.Queue, last.Queue), Input: last.Input, Tags: t.tags,
		Deadlines: history.Deadlines{Run: deadline(t.now, last.Terms.RunTimeout), Execution: last.Execution},
		Terms:     last.Terms, Parent: last.Parent, RequestID: last.RequestID, ContinuedFrom: t.Run.ID, Origin: last.Origin, Occurrence: last.Occurrence,
	}
	if c.Input != nil {
		next.Input = c.Input
	}
	if next.Origin == nil {
		next.Origin = &history.Origin{Workflow: last.Workflow, Digest: history.Digest(last.Workflow, last.Input)}
	}
	id := t.env.NewRunID(t.now)
	t.handOver(protocol.Continued, &history.WorkflowContinuedAsNew{Step: t.lastStep + 1, Next: id, Number: t.Run.Number + 1}, id, next)
}

// handOver ends the run and opens one that takes its place. Whoever waits for the
// workflow hears only of that.
func (t *transition) handOver(status protocol.Status, outcome history.Body, id history.RunID, next *history.WorkflowStarted) {
	t.releaseInbox()
	t.dropExpired()
	t.end(status, outcome)
	last, joiners, cancellation, pause := t.Run, t.joiners, t.cancellation.Body, t.pause
	preloaded := t.cursors()
	var rest []history.Message
	for _, message := range t.passOn(id, func(m history.Message) bool { return !m.Route().Pinned }) {
		if message.Type() == history.TypeMessageReceived {
			preloaded = append(preloaded, message)
		} else {
			rest = append(rest, message)
		}
	}
	t.failOpenUpdates()
	for last.Profile == Native && len(rest) > 0 && rest[0].Type() == history.TypeSignalReceived { // none may pass an update
		preloaded, rest = append(preloaded, rest[0]), rest[1:]
	}

	next.Preloaded = int64(len(preloaded))
	t.open(id, next, last.BuildOn(next.Queue))
	if next.Workflow == last.Workflow && next.Queue == last.Queue {
		t.Run.Profile = last.Profile
	}
	for _, body := range preloaded {
		t.record(body)
	}
	for _, message := range rest {
		t.deliver(message)
	}
	for _, link := range joiners {
		t.record(&history.JoinRequested{Link: link})
	}
	if request, ok := cancellation.(*history.CooperativeCancellationRequested); ok {
		carried := *request
		carried.KnownAs = history.RunID{}
		t.record(&carried)
	}
	if pause != nil {
		t.record(pause)
	}
}

// dropExpired moves each cursor past the messages at its front that have expired, or a
// stream that the code never reads would be carried for good.
func (t *transition) dropExpired() {
	for _, name := range t.streamNames() {
		st := t.streams[name]
		through := st.cursor
		for _, position := range st.pending {
			if !t.unhandled[position].(*history.MessageReceived).Expired(t.now) {
				break
			}
			through++
		}
		t.advanceCursor(&protocol.AdvanceCursor{MessageCursorAdvanced: history.MessageCursorAdvanced{Stream: name, Through: through}})
	}
}

// cursors returns the events that carry them.
func (t *transition) cursors() (carried []history.Body) {
	for _, name := range t.streamNames() {
		if cursor := t.streams[name].cursor; cursor > 0 {
			carried = append(carried, &history.MessageCursorCarried{Stream: name, Through: cursor})
		}
	}
	return carried
}

// restartForSignals starts a run for the signals that would have started one, had they
// come just after this one closed. The first of them spends its right to, so this ends.
func (t *transition) restartForSignals() {
	restarts := func(m history.Message) bool {
		signal, ok := m.(*history.SignalReceived)
		return ok && signal.Restart != nil
	}
	if !slices.ContainsFunc(t.leftovers(), func(position int64) bool { return restarts(t.unhandled[position]) }) {
		return
	}
	id := t.env.NewRunID(t.now)
	signals := t.passOn(id, restarts)
	first := signals[0].(*history.SignalReceived)
	r := first.Restart
	first.Restart = nil
	t.begin(Start{RunID: id, Signals: len(signals), StartRequest: protocol.StartRequest{Workflow: r.Workflow, Queue: r.Queue, Input: r.Input, Terms: r.Terms, Tags: r.Tags}})
	for _, signal := range signals {
		t.record(signal)
	}
}

// passOn takes the wanted messages out of a run that has ended, and returns them in order.
func (t *transition) passOn(to history.RunID, wanted func(history.Message) bool) (messages []history.Message) {
	positions := slices.DeleteFunc(t.leftovers(), func(position int64) bool { return !wanted(t.unhandled[position]) })
	for _, position := range positions {
		messages = append(messages, t.unhandled[position].Carry())
	}
	if len(positions) > 0 {
		t.record(&history.MessagesCarried{To: to, Events: positions})
	}
	return messages
}

// leftovers returns the positions of the messages that the code has not taken, in order.
func (s *State) leftovers() []int64 {
	if len(s.unhandled) == 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.unhandled)), func(position int64) bool {
		return position <= s.Run.Seen && s.Run.Profile.readsAllSignals() && s.unhandled[position].Type() == history.TypeSignalReceived
	})
}

func (s *State) messagesCarried(positions []int64) {
	for _, position := range positions {
		message := s.unhandled[position]
		request, _ := requestOf(message)
		delete(s.requests, request)
		if call := history.NewUpdate(message); call != nil {
			delete(s.updates, call.ID)
		}
		if signal, ok := message.(*history.SignalReceived); ok {
			s.signalGone(position, signal.Name)
		}
		s.handled(position)
	}
}
