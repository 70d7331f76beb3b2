package kernel

import (
	"errors"
	"fmt"
	"slices"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A parcel is the gist of a signal, an update or a stream's message.
type parcel struct {
	Kind                      protocol.MessageKind
	Name, Key, Input          string
	Position                  int64
	Pinned, Carried, Restarts bool
	Accepted                  bool // of an update
}

// parcelOf returns false unless the event brings a message to its run.
func parcelOf(body history.Body) (p parcel, ok bool) {
	switch b := body.(type) {
	case *history.SignalReceived:
		p = parcel{Kind: protocol.SignalMessage, Name: b.Name, Key: b.RequestID, Input: string(b.Input), Restarts: b.Restart != nil}
	case *history.MessageReceived:
		p = parcel{Kind: protocol.StreamMessage, Name: b.Stream, Key: b.ID, Input: string(b.Input), Position: b.Position}
	case *history.UpdateRequested:
		p = parcel{Kind: protocol.UpdateMessage, Name: b.Name, Key: b.ID, Input: string(b.Input)}
	case *history.UpdateAccepted:
		p = parcel{Kind: protocol.UpdateMessage, Name: b.Name, Key: b.ID, Input: string(b.Input), Accepted: true}
		if b.Requested {
			return p, false
		}
	default:
		return p, false
	}
	route := body.(history.Message).Route()
	p.Pinned, p.Carried = route.Pinned, route.Carried
	return p, true
}

// A receipt is one message in history.
type receipt struct {
	parcel
	position              int64
	expiresAt             history.Time
	applied, carried      bool
	closed, failedByClose bool // of an update
}

func (l *ledger) find(is func(*receipt) bool) []*receipt {
	return slices.DeleteFunc(slices.Clone(l.messages), func(r *receipt) bool { return !is(r) })
}

func (l *ledger) openUpdates() []*receipt {
	return l.find(func(r *receipt) bool { return r.Kind == protocol.UpdateMessage && !r.closed && !r.carried })
}

// isLeftOver reports whether the message waits for code, or did when the run closed.
func (r *receipt) isLeftOver(run Run) bool {
	read := r.Kind == protocol.SignalMessage && r.position <= run.Seen && (run.Profile == Official || run.Profile == Stepwise)
	return !r.applied && !r.closed && !read
}

// hasErrand reports whether an official worker's code needs a task that no news calls for.
func (l *ledger) hasErrand(run Run, mustWait bool) bool {
	signalDue := slices.ContainsFunc(l.pending(), func(s *entry) bool { return slices.ContainsFunc(l.signals, s.accepts) })
	return run.Profile != Native && (len(l.openUpdates()) > 0 || !mustWait && (signalDue || l.updateEnd > run.Seen))
}

func (l *ledger) addMessage(e history.Event) error {
	if p, ok := parcelOf(e.Body); ok {
		return l.receive(e, p)
	}
	switch b := e.Body.(type) {
	case *history.UpdateAccepted:
		return l.moveUpdate(b.ID, func(r *receipt) bool { was := r.Accepted; r.Accepted = true; return !was })
	case *history.UpdateApplied:
		return l.moveUpdate(b.ID, func(r *receipt) bool { was := r.applied; r.applied = true; return r.Accepted && !was })
	case *history.UpdateRejected:
		l.updateEnd = e.Seq
		return l.moveUpdate(b.ID, func(r *receipt) bool { r.closed = true; return !r.applied })
	case *history.UpdateCompleted:
		l.updateEnd = e.Seq
		return l.moveUpdate(b.ID, func(r *receipt) bool {
			if r.closed = true; l.closed {
				r.failedByClose = true
				return b.Failure != nil && b.RunStatus == string(l.status)
			}
			return r.Accepted && b.RunStatus == "" && (r.applied || b.Failure != nil)
		})

	case *history.MessageCursorCarried:
		if l.cursors[b.Stream] != 0 || l.lasts[b.Stream] != 0 || e.Seq > 1+l.started.Preloaded {
			return errors.New("the stream has already begun")
		}
		put(&l.cursors, b.Stream, b.Through)
		put(&l.lasts, b.Stream, b.Through)
		l.news = e.Seq
		return nil
	case *history.MessageCursorAdvanced:
		return l.advanceCursor(b)
	case *history.MessagesCarried:
		carried := l.find(func(r *receipt) bool {
			return slices.Contains(b.Events, r.position) && !r.applied && !r.closed && !r.carried
		})
		for _, r := range carried {
			r.carried = true
		}
		if l.carriedTo = b.To; !l.closed || len(carried) != len(b.Events) {
			return errors.New("only what a closed run left unhandled can be carried")
		}
		return nil

	case *history.MessageSent:
		l.owe("send", b.To, b.Step)
		return l.open(entry{step: b.Step, kind: protocol.KindSend, name: b.To})
	case *history.MessageDelivered:
		return l.close(b.Step, func(s *entry) error { return differ("the step", protocol.KindSend, s.kind) })

	case *history.ConditionWaitOpened:
		s := entry{step: b.Step, kind: protocol.KindCondition, name: b.Key, reported: b.Reported, until: b.Deadline}
		if b.Reported && len(b.Streams) > 0 {
			s.kind = protocol.KindReceive
		}
		return l.open(s)
	case *history.ConditionWaitSatisfied:
		return l.closeCondition(b.Step)
	case *history.ConditionWaitTimedOut:
		return l.closeCondition(b.Step)

	case *history.MemoUpserted:
		l.tags.Memo = b.Merged
		return l.mark(b.Step, protocol.KindMemo)
	case *history.SearchAttributesUpserted:
		l.tags.Attributes = b.Merged
		return l.mark(b.Step, protocol.KindAttributes)
	}
	return errors.New("the ledger has no rule for it")
}

func (l *ledger) receive(e history.Event, p parcel) error {
	r := &receipt{parcel: p, position: e.Seq}
	switch b := e.Body.(type) {
	case *history.SignalReceived:
		l.signals = append(l.signals, r)
	case *history.MessageReceived:
		if b.Position != l.lasts[b.Stream]+1 {
			return fmt.Errorf("the stream was at %d", l.lasts[b.Stream])
		}
		if b.Carried != (e.Seq <= 1+l.started.Preloaded) {
			return errors.New("the preloaded events are not those that bring the streams")
		}
		put(&l.lasts, b.Stream, b.Position)
		r.expiresAt = b.ExpiresAt
	}
	l.messages, l.news = append(l.messages, r), e.Seq
	return nil
}

func (l *ledger) moveUpdate(id string, allowed func(*receipt) bool) error {
	for _, r := range l.openUpdates() {
		if was := *r; r.Key == id {
			if !allowed(r) {
				return fmt.Errorf("the update was %+v", was)
			}
			return nil
		}
	}
	return fmt.Errorf("update %q is not open", id)
}

func (l *ledger) advanceCursor(b *history.MessageCursorAdvanced) error {
	if b.From != l.cursors[b.Stream] || b.Through > l.lasts[b.Stream] {
		return fmt.Errorf("the cursor was at %d of %d", l.cursors[b.Stream], l.lasts[b.Stream])
	}
	for _, r := range l.messages {
		r.applied = r.applied || r.Kind == protocol.StreamMessage && r.Name == b.Stream && r.Position <= b.Through
	}
	if b.Through > b.From {
		put(&l.cursors, b.Stream, b.Through)
	}
	if b.Step == 0 {
		return nil
	}
	return l.mark(b.Step, protocol.KindReceive)
}

func (l *ledger) closeCondition(step int) error {
	return l.update(step, func(s *entry) error {
		if s.closedBy = l.last.Body; !s.isWait() || s.kind == protocol.KindSignal || s.due != 0 {
			return fmt.Errorf("it is no condition, or its timer still runs: %+v", *s)
		}
		return nil
	})
}

func (s *entry) isWait() bool {
	return s.kind == protocol.KindSignal || s.kind == protocol.KindCondition || s.kind == protocol.KindReceive
}
