package kernel

import (
	"math"
	"slices"
	"time"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// decisions is what simulated workflow code may do next.
var decisions = []weighted[func(*sim, *worker)]{
	{35, (*sim).openStep},
	{30, (*sim).finishStep},
	{25, (*sim).applySignal},
	{6, (*sim).applyAnySignal},
	{14, (*sim).cancelStep},
	{8, (*sim).handleFailure},
	{15, (*sim).handleUpdate},
	{8, (*sim).closeCondition},
	{8, func(s *sim, w *worker) { w.add(s.consume(s.nextStep(w))) }},
	{3, func(s *sim, w *worker) { w.add(s.upsert(s.nextStep(w))) }},
	{3, func(s *sim, w *worker) { w.add(s.continueAsNew()) }},
	{5, func(s *sim, w *worker) { w.add(s.marker(s.nextStep(w))) }},
	{6, func(s *sim, w *worker) {
		if s.ledger.cancelBy != 0 {
			w.add(&protocol.CancelWorkflow{})
		}
	}},
	{4, func(_ *sim, w *worker) { w.add(&protocol.Park{Fault: protocol.Fault{Reason: "mismatch"}}) }},
	{2, func(s *sim, w *worker) {
		w.add(pick[protocol.Command](s, &protocol.CompleteWorkflow{Result: text("done")}, &protocol.FailWorkflow{Failure: *s.failure()}))
	}},
}

// openers make each command that opens a step.
var openers = []weighted[func(s *sim, step int) protocol.Command]{
	{5, func(s *sim, step int) protocol.Command {
		c := &protocol.ScheduleActivity{}
		c.ActivityRef = history.ActivityRef{Step: step, Name: "charge", Local: s.oneIn(2)}
		if !c.Local {
			c.Queue, c.Input, c.Timeouts = pick(s, "", "billing"), text("card"), s.timeouts()
		}
		if !s.oneIn(4) {
			c.Retry = &history.RetryPolicy{Attempts: pick(s, -1, 0, 2, 3), Delay: pick(s, 0, time.Second), MaxDelay: time.Minute, Factor: 2, Jitter: pick(s, 0, 0.5)}
		}
		if s.oneIn(12) {
			c.Refusal = s.failure()
		}
		return c
	}},
	{2, func(s *sim, step int) protocol.Command {
		return &protocol.StartTimer{Step: step, Deadline: s.deadline()}
	}},
	{3, func(s *sim, step int) protocol.Command {
		return &protocol.OpenSignalWait{Step: step, Name: s.signalName(), Deadline: pick(s, nil, new(s.deadline()), new(s.deadline()))}
	}},
	{2, func(s *sim, step int) protocol.Command {
		c := s.startChild(step, pick(s, history.Child, history.Child, history.Detached, history.Joined))
		c.Wakes = true
		return c
	}},
	{2, (*sim).conditionWait},
	{3, (*sim).watch},
	{1, func(s *sim, step int) protocol.Command { return &protocol.SendMessage{MessageSent: s.letter(step)} }},
}

func (s *sim) timeouts() history.Timeouts {
	if s.oneIn(2) {
		return history.Timeouts{}
	}
	some := func() time.Duration { return pick(s, 0, 0, 0, 1, time.Second, 5*time.Second, time.Minute) }
	return history.Timeouts{ScheduleToStart: some(), StartToClose: some(), ScheduleToClose: 4 * some(), Heartbeat: some()}
}

func (s *sim) marker(step int) protocol.Command {
	if s.oneIn(2) {
		return &protocol.RecordSideEffect{SideEffectRecorded: history.SideEffectRecorded{Step: step, Result: text("drawn")}}
	}
	return &protocol.RecordVersion{VersionMarkerRecorded: history.VersionMarkerRecorded{Step: step, ChangeID: "gift-wrap", Version: 1, Max: 1}}
}

func (s *sim) deadline() protocol.Deadline {
	if s.oneIn(3) {
		return protocol.Deadline{At: pick(s, -1, s.now-1, s.now.Add(time.Second), s.now.Add(time.Hour), math.MaxInt64)}
	}
	return protocol.Deadline{After: pick(s, -time.Second, 0, 1, time.Second, 5*time.Second, time.Hour)}
}

func (w *worker) add(c protocol.Command) {
	if len(w.outbox) == 0 || !endsTask(w.outbox[len(w.outbox)-1]) {
		w.outbox = append(w.outbox, c)
	}
}

func (s *sim) advance(w *worker) {
	s.checkWatchers(w)
	for range s.IntN(4) {
		choose(s, decisions)(s, w)
	}
	if len(s.ledger.pending()) == 0 {
		s.openStep(w) // code that has not returned is waiting for something
	}
	seen := s.stored.run.Last
	if s.oneIn(5) {
		seen = s.Int64N(seen + 1)
	}
	in := Advance{AdvanceRequest: protocol.AdvanceRequest{Lease: w.Lease, Seen: seen, Commands: slices.Clone(w.outbox), More: s.oneIn(8)}, Current: !s.oneIn(4)}
	if s.post(message{in, w.Step != workflowStep}); s.state.Holds(w.Lease) && !s.oneIn(4) {
		w.awake = s.state.Awake()
	}
}

// advanceMalformed puts sound commands ahead of the fault, so that a kernel
// which checks too late leaves a trace.
func (s *sim) advanceMalformed(w *worker) {
	next := len(s.ledger.steps) + 1
	in := Advance{AdvanceRequest: protocol.AdvanceRequest{Lease: w.Lease, Seen: s.stored.run.Last, Commands: []protocol.Command{choose(s, openers)(s, next)}}}
	activity := func(input history.Payload, retry *history.RetryPolicy) protocol.Command {
		return &protocol.ScheduleActivity{ActivityScheduled: history.ActivityScheduled{
			ActivityRef: history.ActivityRef{Step: next + 1, Name: "charge"}, Input: input, Retry: retry,
		}}
	}
	switch {
	case w.Step != workflowStep: // the lease is the fault
	case s.oneIn(10):
		in.Seen++
	case s.oneIn(10) && s.ledger.cancelBy == 0:
		in.Commands = append(in.Commands, &protocol.CancelWorkflow{})
	default:
		in.Commands = append(in.Commands, pick(s, [][]protocol.Command{
			{nil},
			{&protocol.StartTimer{Step: next + 2}},
			{&protocol.StartTimer{Step: 0}},
			{&protocol.OpenSignalWait{Step: next + 1}},
			{activity(notAvro, nil)},
			{activity(text("card"), &history.RetryPolicy{Factor: math.NaN()})},
			{&protocol.FinishStep{Step: next, Attempt: 1}},
			{&protocol.CompleteWorkflow{Result: notAvro}},
			{&protocol.FailWorkflow{Failure: history.Failure{Details: notAvro}}},
			{&protocol.StartChild{}},
			{&protocol.Doze{Until: -1}},
			{&protocol.FinishStep{Step: next, Attempt: 1, Result: protocol.Result{Value: written}, Write: writeTo("", false)}},
			{&protocol.SendMessage{MessageSent: history.MessageSent{Step: next + 1, To: "parcel", Name: history.StreamSignal, Input: text("x")}}},
			{&protocol.AdvanceCursor{MessageCursorAdvanced: history.MessageCursorAdvanced{Step: next + 1, Stream: "orders", Through: s.ledger.lasts["orders"] + 1}}},
			{&protocol.UpsertMemo{Step: next + 1, Entries: text("not a map")}},
			{&protocol.CompleteUpdate{ID: s.anyUpdate()}},
			{&protocol.ContinueAsNew{Input: notAvro}},
			{&protocol.ContinueAsNew{}, &protocol.StartTimer{Step: next + 1}},
			{s.startChild(next+1, history.Joined+1)},
			{&protocol.RecordSideEffect{SideEffectRecorded: history.SideEffectRecorded{Step: next + 1, Result: notAvro}}},
			{&protocol.RecordVersion{VersionMarkerRecorded: history.VersionMarkerRecorded{Step: next + 1, ChangeID: "gift-wrap", Version: 1}}},
			{&protocol.CancelWorkflow{}, &protocol.StartTimer{Step: next + 1}},
			{&protocol.Park{}, &protocol.StartTimer{Step: next + 1}},
		}...)...)
	}
	s.deliver(message{in, true}) // at once, as a gap may close later
}

func (s *sim) nextStep(w *worker) int {
	w.lastStep = max(w.lastStep, len(s.ledger.steps)) + 1
	return w.lastStep
}

func (s *sim) openStep(w *worker) { w.add(choose(s, openers)(s, s.nextStep(w))) }

// cancelStep favours work that is under way, then what is open, then any number.
func (s *sim) cancelStep(w *worker) {
	c := &protocol.CancelStep{}
	c.Step = s.nextStep(w)
	c.Target = s.IntN(c.Step + 2)
	if open := s.ledger.pending(); len(open) > 0 && !s.oneIn(4) {
		c.Target = pick(s, open...).step
		if i := slices.IndexFunc(open, func(e *entry) bool { return isQueued(e) && e.underWay }); i >= 0 {
			c.Target = open[i].step
		}
	}
	w.add(c)
	s.openStep(w)
}

func (s *sim) handleFailure(w *worker) {
	c := &protocol.HandleFailure{Step: s.IntN(len(s.ledger.steps) + 2)}
	if i := slices.IndexFunc(s.ledger.steps, func(e *entry) bool { return e.failed && !e.handled }); i >= 0 && !s.oneIn(4) {
		c.Step = i + 1
	}
	w.add(c)
}

// finishStep usually reports an attempt that is under way, and sometimes any.
func (s *sim) finishStep(w *worker) {
	c := &protocol.FinishStep{Step: s.IntN(len(s.ledger.steps) + 2), Attempt: s.IntN(3), Result: s.result()}
	for _, step := range s.ledger.pending() {
		if step.kind == protocol.KindStep && !s.oneIn(4) {
			c.Step, c.Attempt = step.step, step.attempt
		}
	}
	w.add(c)
}

func (s *sim) applySignal(w *worker) {
	for _, step := range s.ledger.steps {
		if i := slices.IndexFunc(s.ledger.signals, step.accepts); i >= 0 {
			w.add(&protocol.ApplySignal{Step: step.step, Signal: s.ledger.signals[i].position, Unreadable: s.oneIn(8)})
			s.openStep(w)
			return
		}
	}
}

// applyAnySignal pairs a signal and a step with no regard for history.
func (s *sim) applyAnySignal(w *worker) {
	if len(s.ledger.signals) > 0 {
		w.add(&protocol.ApplySignal{Step: s.IntN(max(w.lastStep, len(s.ledger.steps)) + 1), Signal: pick(s, s.ledger.signals...).position})
		s.openStep(w)
	}
}
