package kernel

import (
	"slices"
	"strconv"
	"time"

	"github.com/perdure-dev/perdure/internal/avro"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// Clients' and other workflows' side of updates and streams, and then the code's.

func (s *sim) streamName() string { return pick(s, "orders", "orders", "notes") }

// key is mostly new, and otherwise one of a few.
func (s *sim) key() string { return pick(s, "k1", "k2", s.fresh(), s.fresh(), s.fresh(), s.fresh()) }

func (s *sim) fresh() string { return strconv.Itoa(len(s.trace)) }

func (s *sim) door() Door {
	if s.oneIn(20) {
		return Door{Refusal: protocol.UnknownName.Errorf("it is not declared")}
	}
	return Door{Trusted: s.oneIn(3)}
}

func (s *sim) sendUpdate() {
	in := Update{protocol.UpdateRequest{ID: s.key(), Name: pick(s, "add", "checked"), Input: text(s.fresh())}, s.door()}
	in.RunID = pick(s, history.RunID{}, history.RunID{}, history.RunID{}, s.stored.run.ID, testRun)
	malformed := s.oneIn(15)
	if malformed {
		in.ID = ""
	}
	s.post(message{in, malformed})
}

func (s *sim) anyUpdate() string {
	if open := s.ledger.openUpdates(); len(open) > 0 && !s.oneIn(8) {
		return pick(s, open[0], pick(s, open...)).Key
	}
	return "k1"
}

func (s *sim) envelope() history.Envelope {
	return history.Envelope{ID: pick(s, "", s.key()), ExpiresAt: pick(s, 0, 0, s.now.Add(time.Second))}
}

func (s *sim) appendMessage() {
	in := Append{protocol.AppendRequest{Stream: s.streamName(), Input: text(s.fresh()), Envelope: s.envelope()}, s.door()}
	malformed := s.oneIn(15)
	if malformed {
		in.Input = notAvro
	}
	s.post(message{in, malformed})
}

func (s *sim) letter(step int) history.MessageSent {
	if s.oneIn(2) {
		return history.MessageSent{Step: step, To: "parcel", Name: s.signalName(), Input: text(s.fresh())}
	}
	return history.MessageSent{Step: step, To: "parcel", Name: s.streamName(), Input: text(s.fresh()), Envelope: new(s.envelope())}
}

func (s *sim) sendFromOutside() {
	link := history.Link{WorkflowID: "batch", RunID: testRun, Step: len(s.trace) + 1}
	s.deliver(message{input: Message{Link: link, Send: new(s.letter(link.Step)), Door: s.door()}})
}

func (s *sim) conditionWait(step int) protocol.Command {
	return &protocol.OpenConditionWait{
		Step: step, Condition: history.Condition{Key: pick(s, "paid", "packed"), Occurrence: pick(s, "", "", "1")},
		Deadline: pick(s, nil, new(s.deadline())), Streams: pick(s, nil, []string{s.streamName()}),
	}
}

func (s *sim) upsert(step int) protocol.Command {
	value := pick(s, text(s.fresh()), history.Payload(avro.NullFrame))
	if name := pick(s, "tier", "region"); s.oneIn(2) {
		return &protocol.UpsertAttributes{Step: step, Attributes: history.Attributes{{Name: name, Value: value}}}
	}
	return &protocol.UpsertMemo{Step: step, Entries: avro.MapOf(map[string][]byte{pick(s, "tier", "region"): value})}
}

func (s *sim) consume(step int) protocol.Command {
	name := s.streamName()
	through := min(s.ledger.cursors[name]+s.Int64N(3), s.ledger.lasts[name])
	return &protocol.AdvanceCursor{MessageCursorAdvanced: history.MessageCursorAdvanced{Step: step, Stream: name, Through: through}}
}

func (s *sim) continueAsNew() protocol.Command {
	return &protocol.ContinueAsNew{Workflow: pick(s, "", "", "", "refund"), Queue: pick(s, "", "", "", "billing"), Input: pick(s, nil, text("next"))}
}

func (s *sim) closeCondition(w *worker) {
	c := &protocol.CloseConditionWait{Step: s.IntN(len(s.ledger.steps) + 2), TimedOut: s.oneIn(3)}
	for _, step := range s.ledger.pending() {
		if step.reported && !s.oneIn(4) {
			c.Step = step.step
		}
	}
	w.add(c)
	s.openStep(w)
}

// handleUpdate takes any turn with an update, in or out of order.
func (s *sim) handleUpdate(w *worker) {
	id := s.anyUpdate()
	accept, complete := &protocol.AcceptUpdate{ID: id, At: s.stored.run.Last}, &protocol.CompleteUpdate{ID: id, Result: s.result()}
	for _, c := range pick(s, [][]protocol.Command{{accept}, {accept, complete}, {complete}, {&protocol.RejectUpdate{ID: id, Failure: *s.failure()}}}...) {
		w.add(c)
	}
}

// validating is the contract of an official worker, which validates one of its updates.
var validating = []protocol.Contract{{Workflow: "order", Handlers: []protocol.Handler{{Kind: protocol.UpdateMessage, Name: "checked", Validated: true}}}}

// answerErrand returns an official worker's commands for a task that is for an update.
func (s *sim) answerErrand(b *protocol.Briefing) []protocol.Command {
	switch {
	case s.oneIn(10):
		return pick(s, nil, []protocol.Command{&protocol.Park{Fault: protocol.Fault{Reason: "mismatch"}}})
	case b.Validate:
		return []protocol.Command{&Validation{Rejection: pick(s, nil, nil, s.failure())}}
	}
	return []protocol.Command{&protocol.CompleteUpdate{ID: b.Update.ID, Result: s.result()}}
}

func carried(kind protocol.MessageKind, status protocol.Status, handsOver bool) func(*sim, exchange) bool {
	return func(s *sim, x exchange) bool {
		return x.Previous != nil && x.Previous.Run.Status == status && x.Previous.Outcome.Next.IsZero() != handsOver &&
			slices.ContainsFunc(parcelsIn(x.Events), func(p parcel) bool { return p.Kind == kind && p.Carried })
	}
}

func completedUpdate(events []history.Event, is func(*history.UpdateCompleted) bool) bool {
	return slices.ContainsFunc(events, func(e history.Event) bool {
		b, ok := e.Body.(*history.UpdateCompleted)
		return ok && is(b)
	})
}

func failedByClose(b *history.UpdateCompleted) bool { return b.RunStatus != "" }

var talkSituations = []situation{
	{"a signal is carried to a continued run", carried(protocol.SignalMessage, protocol.Continued, true)},
	{"an update is carried to a continued run", carried(protocol.UpdateMessage, protocol.Continued, true)},
	{"a stream's message is carried to a continued run", carried(protocol.StreamMessage, protocol.Continued, true)},
	{"a signal is carried to a retry", carried(protocol.SignalMessage, protocol.Failed, true)},
	{"a signal starts a completed workflow again", carried(protocol.SignalMessage, protocol.Completed, false)},
	{"a signal starts the workflow", caused[Signal](history.TypeWorkflowStarted)},
	{"a cursor is carried", caused[Advance](history.TypeMessageCursorCarried)},
	{"a cancellation is carried", caused[Advance](history.TypeCooperativeCancellationRequested)},
	{"a new run begins with an inbox", func(s *sim, x exchange) bool { return x.Previous != nil && s.stored.run.Held > 0 }},
	{"an earlier run's key is repeated", func(s *sim, x exchange) bool {
		p, ok := offered(x.input)
		_, archived := s.archive[p.request()]
		return ok && archived
	}},
	{"a close fails an update", func(_ *sim, x exchange) bool { return completedUpdate(x.Events, failedByClose) }},
	{"a handover fails an update", func(_ *sim, x exchange) bool {
		return x.Previous != nil && completedUpdate(x.Previous.Events, failedByClose)
	}},
	{"the inbox is admitted up to an update", func(s *sim, x exchange) bool {
		return x.before.run.Held > s.stored.run.Held && s.stored.run.Held > 0
	}},
	{"an official worker approves an update", caused[Decide](history.TypeUpdateAccepted)},
	{"an official worker rejects an update", caused[Decide](history.TypeUpdateRejected)},
	{"an official worker applies an update", caused[Decide](history.TypeUpdateApplied)},
	{"an official worker passes a condition", caused[Decide](history.TypeConditionWaitSatisfied)},
	{"an official worker's wait takes a signal", caused[Decide](history.TypeSignalApplied)},
	{"a stepwise worker gets an update while a step is open", func(s *sim, x exchange) bool {
		task := s.stored.tasks[workflowStep]
		return s.stored.run.Profile == Stepwise && task.Leased() && task.Progress != "" && s.ledger.awaitsResult()
	}},
	{"a withdrawal takes a stepwise worker's task away", func(s *sim, x exchange) bool {
		return caused[WithdrawUpdate](history.TypeUpdateRejected)(s, x) && slices.Contains(x.Tasks, workflowStep)
	}},
	{"another workflow adds to a stream", caused[Message](history.TypeMessageReceived)},
	{"another workflow's message is refused", sent(func(m Message) bool { return m.Delivered != nil && m.Delivered.Refusal != "" })},
}
