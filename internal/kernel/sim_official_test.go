package kernel

import (
	"fmt"
	"slices"
	"time"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// fleets are the kinds of worker that one seed may meet.
var fleets = [][]Profile{{Native}, {Native}, {Native}, {Official}, {Stepwise}, {Receiving}, {Native, Official, Stepwise, Receiving}}

// decide answers as an official worker does: once, and without step numbers.
func (s *sim) decide(w *worker) {
	if s.state.Holds(w.Lease) && w.Step == workflowStep {
		if b := s.state.Assignment(workflowStep).Briefing; b != nil && b.Update != nil {
			s.send(Decide{Lease: w.Lease, Commands: s.answerErrand(b)})
			return
		}
	}
	var commands []protocol.Command
	// Groups name the steps that their worker foresaw, and Go code knows none.
	if s.state.Holds(w.Lease) && !slices.Contains(s.profiles, Native) && s.oneIn(3) {
		commands = s.group(len(s.ledger.steps) + 1)
	}
	for range s.IntN(3) {
		commands = append(commands, pick(s, s.unnumberedStep(nil), s.unnumberedStep(nil), s.marker(0)))
	}
	if s.oneIn(2) {
		wait := &protocol.OpenSignalWait{Name: s.signalName(), Deadline: pick(s, nil, new(s.deadline()))}
		commands = append(commands, pick[protocol.Command](s, wait, s.conditionWait(0), s.consume(0), s.upsert(0)))
	}
	for _, step := range s.ledger.steps {
		if step.groups != nil && step.groups[0].Member != nil && s.oneIn(6) {
			commands = append(commands, &CancelMember{history.Selected{Group: step.groups[0]}})
		}
	}
	switch {
	case s.oneIn(12) || s.stored.run.Held > 0 && s.oneIn(4):
		done := &protocol.CompleteWorkflow{Result: text("done")}
		commands = append(commands, pick[protocol.Command](s, done, done, s.continueAsNew(), &protocol.FailWorkflow{Failure: *s.failure()}))
	case s.oneIn(12):
		commands = append(commands, &protocol.Park{Fault: protocol.Fault{Reason: "mismatch"}})
	}
	s.post(message{Decide{Lease: w.Lease, Commands: commands}, w.Step != workflowStep})
}

// decideMalformed puts a sound command ahead of the fault.
func (s *sim) decideMalformed(w *worker) {
	fault := pick(s, [][]protocol.Command{
		{nil},
		{&protocol.ScheduleActivity{}},
		{&LocalActivity{}},
		{&CancelMember{}},
		{&protocol.CompleteUpdate{ID: "unknown", Result: s.result()}},
		{s.unnumberedStep(history.Groups{{ID: "elsewhere", Base: 1, Size: 1}})},
		{s.unnumberedStep(history.Groups{{ID: "incomplete", Base: 1, Size: 100_000}})},
		{&protocol.CompleteWorkflow{Result: notAvro}},
		{&protocol.CompleteWorkflow{Result: text("done")}, &protocol.StartTimer{}},
	}...)
	s.post(message{Decide{Lease: w.Lease, Commands: append([]protocol.Command{s.unnumberedStep(nil)}, fault...)}, true})
}

// group returns three steps that are all waited for, or of which the first races
// the other two.
func (s *sim) group(base int) []protocol.Command {
	whole := history.Group{ID: fmt.Sprint("calls:", base), Base: base, Size: 3}
	pair := history.Group{ID: fmt.Sprint("pair:", base), Base: base + 1, Size: 2}
	first, second := whole, whole
	if s.oneIn(2) {
		first.Member = &history.Member{Key: text("one"), Base: base, Size: 1, Kind: "activity"}
		second.Member = &history.Member{Key: text("two"), Index: 1, Base: pair.Base, Size: pair.Size, Kind: "group"}
	}
	return []protocol.Command{s.unnumberedStep(history.Groups{first}), s.unnumberedStep(history.Groups{second, pair}), s.unnumberedStep(history.Groups{second, pair})}
}

func (s *sim) unnumberedStep(groups history.Groups) protocol.Command {
	activity := history.ActivityScheduled{ActivityRef: history.ActivityRef{Name: "charge", Groups: groups}, Input: text("card")}
	if s.oneIn(2) {
		activity.Retry = &history.RetryPolicy{Attempts: 3, Delays: []time.Duration{0, time.Second}, FinalTypes: []string{"Declined"}}
	}
	switch s.IntN(8) {
	case 0, 1, 2:
		return &protocol.StartTimer{Deadline: protocol.Deadline{After: pick(s, 0, time.Second, time.Minute)}, Groups: groups}
	case 3:
		c := s.startChild(0, history.Child)
		c.Groups = groups
		return c
	case 4:
		return &LocalActivity{
			ActivityScheduled: activity, Retried: pick(s, nil, []history.Failure{*s.failure()}), Result: s.result(),
			Timeout: pick(s, "", "", "", history.StartToClose), Cancelled: s.oneIn(8),
		}
	}
	activity.Timeouts = s.timeouts()
	return &protocol.ScheduleActivity{ActivityScheduled: activity}
}
