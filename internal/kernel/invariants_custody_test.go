package kernel

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// custody is what senders have been told. It outlasts a run.
type custody struct {
	owed      []parcel            // acknowledged and not yet in the run's history, in order
	keyed     map[Request]parcel  // each message that had a key
	positions map[string]int64    // the last of each stream
	archive   map[Request]Receipt // what a database remembers of earlier runs
}

func (p parcel) request() Request {
	switch p.Kind {
	case protocol.SignalMessage:
		return SignalRequest(p.Key)
	case protocol.UpdateMessage:
		return UpdateRequest(p.Key)
	default:
		return StreamRequest(p.Name, p.Key)
	}
}

// offered returns the message in an input, if it has one.
func offered(input Input) (parcel, bool) {
	switch in := input.(type) {
	case Signal:
		return parcel{
			Kind: protocol.SignalMessage, Name: in.Name, Key: in.RequestID, Input: string(in.Input),
			Pinned: !in.RunID.IsZero(), Restarts: in.Start != nil && in.Start.AgainIfClosed,
		}, true
	case Update:
		return parcel{Kind: protocol.UpdateMessage, Name: in.Name, Key: in.ID, Input: string(in.Input), Pinned: !in.RunID.IsZero(), Accepted: in.Trusted}, true
	case Append:
		return parcel{Kind: protocol.StreamMessage, Name: in.Stream, Key: in.ID, Input: string(in.Input)}, true
	case Message:
		if m := in.Send; m != nil && m.Envelope != nil {
			return parcel{Kind: protocol.StreamMessage, Name: m.Name, Key: m.Envelope.ID, Input: string(m.Input)}, true
		} else if m != nil {
			return parcel{Kind: protocol.SignalMessage, Name: m.Name, Input: string(m.Input)}, true
		}
	}
	return parcel{}, false
}

// atDoor looks the message's key up among those of earlier runs, as an engine does.
func (c *custody) atDoor(input Input) Input {
	p, _ := offered(input)
	earlier, found := c.archive[p.request()]
	if !found {
		return input
	}
	switch in := input.(type) {
	case Signal:
		in.Earlier = &earlier
		return in
	case Update:
		in.Earlier = &earlier
		return in
	case Append:
		in.Earlier = &earlier
		return in
	case Message:
		in.Door.Earlier = &earlier
		return in
	}
	return input
}

// answer returns what the sender of a message was told.
func (in *instance) answer(x exchange) (refusal protocol.Code, position int64) {
	switch input := x.input.(type) {
	case Message:
		delivered := x.Sent[len(x.Sent)-1].Delivered
		return protocol.Code(delivered.Refusal), delivered.Position
	case Append:
		position = input.Reply(in.state).Position
	}
	return code(x.refusal), position
}

// keysAreTakenOnce adds each new message that was acknowledged to custody.owed.
func keysAreTakenOnce(in *instance, x exchange) error {
	p, ok := offered(x.input)
	if !ok {
		return nil
	}
	refusal, position := in.answer(x)
	first, repeated := in.keyed[p.request()]
	switch {
	case refusal == protocol.Invalid, !in.state.Exists():
		return nil
	case repeated && p.Kind != protocol.SignalMessage && (first.Name != p.Name || first.Input != p.Input):
		return differ("the answer to a key's second use", protocol.KeyMismatch, refusal)
	case repeated:
		return cmp.Or(differ("the answer to a repeat", "", refusal), differ("its position", first.Position, position))
	case refusal == protocol.KeyMismatch:
		return errors.New("the key was free")
	case len(refusal) > 0:
		return nil
	case p.Kind == protocol.StreamMessage:
		p.Position = in.positions[p.Name] + 1
		put(&in.positions, p.Name, p.Position)
	}
	if x.recorded(history.TypeWorkflowStarted) {
		p.Restarts = false // it has had its run
	}
	if in.owed = append(in.owed, p); p.Key != "" {
		put(&in.keyed, p.request(), p)
	}
	return differ("its position", p.Position, position)
}

func messagesEnterInOrder(in *instance, x exchange) error {
	entered := parcelsIn(x.Events)
	if err := differ("-acknowledged +in history or the inbox", slices.Concat(in.owed), slices.Concat(entered, parcelsIn(in.stored.inbox))); err != nil {
		return err
	}
	in.owed = in.owed[len(entered):]
	return differ("the row's count of the inbox", len(in.owed), in.stored.run.Held)
}

func parcelsIn(events []history.Event) (parcels []parcel) {
	for _, e := range events {
		if p, ok := parcelOf(e.Body); ok {
			parcels = append(parcels, p)
		}
	}
	return parcels
}

// The ledger refuses a second outcome.
func updatesHaveAnOutcome(in *instance, x exchange) error {
	if open := in.ledger.openUpdates(); in.ledger.closed && len(open) > 0 {
		return fmt.Errorf("the run closed on %+v", *open[0])
	}
	for _, e := range x.Events {
		id := ""
		switch b := e.Body.(type) {
		case *history.UpdateRejected:
			id = b.ID
		case *history.UpdateCompleted:
			id = b.ID
		}
		if at := in.state.Receipts()[UpdateRequest(id)].Position; id != "" && at != e.Seq {
			return fmt.Errorf("the outcome of %q is at %d, and is looked for at %d", id, e.Seq, at)
		}
	}
	return nil
}

// inheritance works out from a closed run's history what the next must be given.
func (in *instance) inheritance() (parcels []parcel) {
	handsOver := !in.ledger.successor.IsZero()
	if status := in.ledger.status; status == protocol.Cancelled || status == protocol.Terminated {
		return nil
	}
	for _, r := range in.ledger.messages {
		due := *r
		due.closed = r.closed && !r.failedByClose
		if due.isLeftOver(in.stored.run) && (handsOver && !r.Pinned || r.Restarts) {
			parcels = append(parcels, r.parcel)
			parcels[len(parcels)-1].Carried = true
		}
	}
	if !handsOver && len(parcels) > 0 {
		parcels[0].Restarts = false
	}
	later := func(p parcel) int { return map[bool]int{false: 1}[p.Kind == protocol.StreamMessage] }
	slices.SortStableFunc(parcels, func(a, b parcel) int { return later(a) - later(b) })
	return parcels
}

// passOn returns the custody with which the next run begins.
func (in *instance) passOn(x exchange) custody {
	next := custody{keyed: in.keyed, archive: maps.Clone(in.archive)}
	if x.before.run.Status == protocol.Running {
		next.owed = in.inheritance()
	}
	if !in.ledger.successor.IsZero() {
		next.positions = in.positions
	}
	for request, receipt := range x.Previous.Requests {
		put(&next.archive, request, receipt)
	}
	return next
}

func leftoversAreCarried(in *instance, x exchange) error {
	if x.before.run.Status != protocol.Running || !in.ledger.closed {
		return nil
	}
	carried := in.ledger.find(func(r *receipt) bool { return r.carried })
	if want := in.inheritance(); len(want) != len(carried) || len(want) > 0 && in.ledger.carriedTo.Key() != in.stored.run.Successor {
		return fmt.Errorf("%d messages went to %v, of %+v", len(carried), in.ledger.carriedTo, want)
	}
	return nil
}

// Besides the code's own commands, only a handover moves a cursor.
func onlyExpiredMessagesAreDropped(in *instance, x exchange) error {
	var commands []protocol.Command
	switch input := x.input.(type) {
	case Advance:
		commands = input.Commands
	case Decide:
		commands = input.Commands
	}
	for _, e := range x.Events {
		b, ok := e.Body.(*history.MessageCursorAdvanced)
		if !ok || slices.ContainsFunc(commands, func(command protocol.Command) bool {
			c, ok := command.(*protocol.AdvanceCursor)
			return ok && c.Stream == b.Stream && c.Through == b.Through
		}) {
			continue
		}
		if live := in.ledger.find(func(r *receipt) bool {
			return r.Name == b.Stream && r.Position > b.From && r.Position <= b.Through && (r.expiresAt == 0 || r.expiresAt > e.Time)
		}); len(live) > 0 {
			return fmt.Errorf("%+v was passed over", *live[0])
		}
	}
	return nil
}

// A store indexes only what a Change gives it.
func changedAttributesAreReported(in *instance, x exchange) error {
	var want *history.Attributes
	if x.recorded(history.TypeSearchAttributesUpserted) || x.recorded(history.TypeWorkflowStarted) && in.ledger.tags.Attributes != nil {
		want = &in.ledger.tags.Attributes
	}
	return differ("the attributes", want, x.Attributes)
}

func messagesAreDescribed(in *instance, _ exchange) error {
	if !in.state.Exists() {
		return nil
	}
	var want, got protocol.Description
	waiting := in.ledger.find(func(r *receipt) bool {
		return !r.carried && (r.isLeftOver(in.stored.run) || r.Kind == protocol.UpdateMessage && !r.closed)
	})
	for _, p := range in.owed {
		waiting = append(waiting, &receipt{parcel: p})
	}
	for _, r := range waiting {
		switch r.Kind {
		case protocol.SignalMessage:
			want.Unhandled = append(want.Unhandled, r.Name)
		case protocol.UpdateMessage:
			want.Updates = append(want.Updates, describeUpdate(history.UpdateRef{ID: r.Key, Name: r.Name}, r.Accepted))
		default:
		}
	}
	for _, name := range slices.Sorted(maps.Keys(in.positions)) {
		want.Streams = append(want.Streams, protocol.Stream{Name: name, Cursor: in.ledger.cursors[name], Last: in.positions[name]})
	}
	want.Memo, want.Attributes = in.ledger.tags.Memo, in.ledger.tags.Attributes
	d := in.state.Describe()
	got.Unhandled, got.Updates, got.Memo, got.Attributes = d.Unhandled, d.Updates, d.Memo, d.Attributes
	for _, stream := range d.Streams {
		if stream.WaitingSince = 0; stream.Last > 0 {
			got.Streams = append(got.Streams, stream)
		}
	}
	return differ("-history +described", want, got)
}
