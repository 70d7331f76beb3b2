package kernel

import (
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// actions is all that can happen in a simulation. A feature joins it with a row
// here or in decisions, a rule in the ledger for each new event, and its goals.
var actions = []weighted[func(*sim)]{
	{4, (*sim).start},
	{8, (*sim).signal},
	{18, (*sim).grant},
	{20, (*sim).answer},
	{3, (*sim).answerMalformed},
	{2, (*sim).stop},
	{8, (*sim).report},
	{3, (*sim).renew},
	{2, (*sim).abandon},
	{2, func(s *sim) { s.send(Resume{}) }},
	{6, func(s *sim) { s.send(Tick{}) }},
	{3, func(s *sim) { s.send(Reprieve{s.now.Add(time.Second)}) }},
	{10, (*sim).moveClock},
	{12, (*sim).deliverLate},
	{3, (*sim).catchUp},
	{2, (*sim).signalInTransaction},
	{5, (*sim).heartbeat},
	{2, (*sim).cancel},
	{3, (*sim).callFromOutside},
	{6, (*sim).deliverMail},
	{1, (*sim).raiseLimits},
	{3, (*sim).sendUpdate},
	{3, func(s *sim) { s.send(WithdrawUpdate{s.anyUpdate()}) }},
	{3, (*sim).appendMessage},
	{2, (*sim).sendFromOutside},
	{5, (*sim).rouse},
	{4, (*sim).intervene},
}

var tightLimits = protocol.Limits{PendingActivities: 2, PendingChildren: 1, PendingTimers: 2, PendingSignals: 4, PendingUpdates: 2, HistoryEvents: 30}

func (s *sim) raiseLimits() {
	if s.stored.run.Parked != nil && s.oneIn(2) {
		s.env.Limits = protocol.Limits{}.WithDefaults()
		s.send(Resume{})
	}
}

var notAvro = history.Payload("not avro")

func (s *sim) start() {
	if s.oneIn(8) {
		in := start("order", text("a"))
		pick(s,
			func() { in.Workflow = "" },
			func() { in.Input = pick(s, notAvro, nil) },
			func() { in.Memo = text("not a map") },
			func() { in.IfTaken = protocol.Reject + 1 },
			func() { in.RunTimeout = -time.Second },
		)()
		s.post(message{in, true})
		return
	}
	in := start(pick(s, "order", "order", "refund"), text(pick(s, "a", "a", "b")))
	in.RunID = history.NewRunID(history.FirstKey(s.now), s.Uint64())
	in.IfTaken = pick(s, protocol.JoinSame, protocol.JoinSame, protocol.JoinOpen, protocol.Reject)
	in.Terms, in.RequestID = s.terms(), pick(s, "", "r1", "r1", "r2")
	s.send(in)
}

func (s *sim) terms() history.Terms {
	terms := history.Terms{AgainIfClosed: s.oneIn(4)}
	if s.oneIn(4) {
		terms.RunTimeout, terms.ExecutionTimeout = pick(s, 0, time.Minute, time.Hour), pick(s, 0, time.Minute, time.Hour)
	}
	if s.oneIn(6) {
		terms.Delay = pick(s, time.Second, time.Minute)
	}
	if s.oneIn(3) {
		terms.Retry = &history.RetryPolicy{Attempts: pick(s, -1, 2), Delay: pick(s, 0, time.Second, time.Minute), MaxDelay: time.Minute, Factor: 2}
	}
	return terms
}

// cancel mostly spares an open run, as stop does.
func (s *sim) cancel() {
	if s.state.Open() && s.ledger.cancelBy == 0 && !s.oneIn(6) {
		return
	}
	in := Cancel{CancelRequest: protocol.CancelRequest{Reason: pick(s, "", "enough"), Cleanup: pick(s, 0, time.Second, 1000*time.Hour, -1)}}
	in.RunID = pick(s, history.RunID{}, s.stored.run.ID, s.stored.run.ID, testRun)
	s.post(message{in, in.Cleanup < 0})
}

// stop mostly spares an open run, so that it has time to get somewhere, but less
// so one with signals in its inbox.
func (s *sim) stop() {
	if s.state.Open() && s.stored.run.Held == 0 && !s.oneIn(16) {
		return
	}
	in := Stop{StopRequest: protocol.StopRequest{As: pick(s, protocol.Cancelled, protocol.Terminated), Reason: pick(s, "", "enough"), RequestID: pick(s, "", "r1", "r1")}}
	in.RunID = pick(s, history.RunID{}, s.stored.run.ID, s.stored.run.ID, testRun)
	malformed := s.oneIn(10)
	if malformed {
		in.As = protocol.Completed
	}
	for range 1 + s.IntN(2) { // a closed run has few turns left in which to meet a repeat
		s.post(message{in, malformed})
	}
}

func (s *sim) signalName() string { return pick(s, "approve", "approve", "cancel") }

func (s *sim) signal() {
	in := Signal{protocol.SignalRequest{Name: s.signalName(), Input: text(strconv.Itoa(len(s.trace))), RequestID: pick(s, "", "", "r1", "r2", "r3", s.fresh())}, s.door()}
	in.RunID = pick(s, history.RunID{}, history.RunID{}, s.stored.run.ID, s.stored.run.ID, testRun)
	if s.oneIn(4) {
		in.Start = new(start(pick(s, "order", "order", "refund"), text("a")).StartRequest)
		in.WorkflowID, in.RunID, in.Start.Terms = testKey.WorkflowID, history.RunID{}, s.terms()
	}
	malformed := s.oneIn(10)
	if malformed {
		in.Input = notAvro
	}
	s.post(message{in, malformed})
}

// catchUp is what an engine does when it has lost a guard. The checkpoint lasts,
// so anything that it shared with an earlier state would show.
func (s *sim) catchUp() { s.state = s.stored.restoreFrom(&s.checkpoint) }

// signalInTransaction changes the rows behind the kernel's back, as the store does.
func (s *sim) signalInTransaction() {
	if !s.state.Open() {
		return
	}
	signal := &history.SignalReceived{Name: s.signalName(), Input: text(strconv.Itoa(len(s.trace)))}
	run := &s.stored.run
	run.Version, run.Held, run.WakeAt = run.Version+1, run.Held+1, s.now
	s.stored.inbox, s.owed = append(s.stored.inbox, history.Event{Seq: run.Version, Time: s.now, Body: signal}), append(s.owed, parcel{Kind: protocol.SignalMessage, Name: signal.Name, Input: string(signal.Input)})
	s.catchUp()
	next := pick[Input](s, Tick{}, Signal{SignalRequest: protocol.SignalRequest{Name: "approve", Input: text("later")}})
	if s.env.Limits == tightLimits { // a signal might be refused, and leave the inbox to the Tick
		next = Tick{}
	}
	s.deliver(message{input: next})
}

func (s *sim) grant() {
	steps := append(slices.Sorted(maps.Keys(s.stored.tasks)), workflowStep)
	if !s.oneIn(8) {
		steps = slices.DeleteFunc(steps, func(step int) bool { return step != workflowStep && s.stored.tasks[step].Leased() })
	}
	terms := Terms{Holder: Holder{Worker: pick(s, "w1", "w2")}, Term: protocol.LeaseTerm, Profile: pick(s, s.profiles...), Contracts: validating}
	s.send(Grant{Step: pick(s, steps...), Terms: terms})
}

// A worker holds one lease, and never learns that it has lost it.
type worker struct {
	protocol.Lease
	profile  Profile
	outbox   []protocol.Command // all sent again each time, as if no reply came
	lastStep int
	awake    []protocol.Watch // as it was last told
}

// worker returns a worker with one of those kinds of task. Its lease is usually
// current, and otherwise stale or never granted.
func (s *sim) worker(kinds ...protocol.TaskKind) (*worker, bool) {
	if s.oneIn(30) {
		step := s.IntN(3)
		return &worker{profile: s.stored.run.Profile, Lease: pick(s,
			protocol.Lease{RunID: s.stored.run.ID, Step: step},
			protocol.Lease{RunID: testRun, Step: step, Fence: s.stored.tasks[step].Fence},
		)}, true
	}
	stale := s.oneIn(6)
	var found []*worker
	for _, w := range s.workers {
		if slices.Contains(kinds, Task{Step: w.Step}.Kind()) && stale != (s.stored.tasks[w.Step].Fence == w.Fence) {
			found = append(found, w)
		}
	}
	if len(found) == 0 {
		return nil, false
	}
	return pick(s, found...), true
}

// answer ends or continues a workflow task, in the way of its worker's profile.
func (s *sim) answer() {
	if w, ok := s.worker(protocol.WorkflowTask); ok && w.profile == Native {
		s.advance(w)
	} else if ok {
		s.decide(w)
	}
}

func (s *sim) answerMalformed() {
	if w, ok := s.worker(protocol.WorkflowTask, protocol.ActivityTask); ok && w.profile == Native {
		s.advanceMalformed(w)
	} else if ok {
		s.decideMalformed(w)
	}
}

func (s *sim) result() protocol.Result {
	if s.oneIn(2) {
		return protocol.Result{Value: text("done"), Schema: pick(s, nil, &history.SchemaVerdict{}, &history.SchemaVerdict{Accepted: true})}
	}
	return protocol.Result{Failure: s.failure(), RetryAfter: pick(s, 0, 0, -time.Second, 3*time.Second)}
}

func (s *sim) failure() *history.Failure {
	return &history.Failure{
		Type: pick(s, "", "Busy", "Declined"), Message: pick(s, "declined", "", "\x00\xff"), Details: pick(s, nil, text("why")), NonRetryable: s.oneIn(8),
	}
}

func (s *sim) report() {
	kind := protocol.ActivityTask
	if s.oneIn(15) {
		kind = protocol.WorkflowTask
	}
	if w, ok := s.worker(kind); ok {
		in, garbled := Report{protocol.ReportRequest{Lease: w.Lease, Result: s.result()}}, s.oneIn(12)
		if in.Result.Failure != nil && s.oneIn(4) {
			in.Result.Progress = text("at the end")
		}
		if garbled {
			in.Result = pick(s, protocol.Result{}, protocol.Result{Failure: &history.Failure{Details: notAvro}})
		}
		s.post(message{in, garbled || w.Step == workflowStep})
	}
}

func (s *sim) heartbeat() {
	if w, ok := s.worker(pick(s, protocol.ActivityTask, protocol.ActivityTask, protocol.ActivityTask, protocol.WorkflowTask)); ok {
		in, garbled := Heartbeat{protocol.HeartbeatRequest{Lease: w.Lease, Progress: pick(s, nil, text(strconv.Itoa(len(s.trace))))}, protocol.LeaseTerm}, s.oneIn(12)
		if garbled {
			in.Progress = notAvro
		}
		s.post(message{in, garbled || w.Step == workflowStep})
	}
}

func (s *sim) renew() {
	if w, ok := s.worker(protocol.WorkflowTask, protocol.ActivityTask); ok {
		s.send(Renew{Lease: w.Lease, Term: protocol.LeaseTerm})
	}
}

func (s *sim) abandon() {
	if w, ok := s.worker(protocol.WorkflowTask, protocol.ActivityTask); ok {
		s.send(Abandon{Lease: w.Lease})
	}
}

// moveClock favours the instants on either side of the next alarm.
func (s *sim) moveClock() {
	if wake := s.stored.run.WakeAt; wake != 0 && wake < history.MaxTime && s.oneIn(2) {
		s.now = wake - history.Time(s.IntN(2))
		return
	}
	s.now = s.now.Add(pick(s, time.Microsecond, 300*time.Millisecond, time.Second, 11*time.Second, 30*24*time.Hour, -time.Second, -time.Minute))
}

func (s *sim) deliverLate() {
	if len(s.inFlight) > 0 {
		i := s.IntN(len(s.inFlight))
		m := s.inFlight[i]
		s.inFlight = slices.Delete(s.inFlight, i, i+1)
		s.post(m)
	}
}
