package kernel

import (
	"slices"
	"strings"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// beyondOneInstance are the events of a copy from one instance to another, and of a schedule. A seed has neither.
var beyondOneInstance = []history.Type{
	history.TypeServiceCallStarted, history.TypeServiceCallCompleted, history.TypeServiceCallFailed, history.TypeServiceCallCancelled,
	history.TypeCooperativeCancellationDelivered, history.TypeParentClosePolicyFailed,
	history.TypeWorkflowImported, history.TypeWorkflowForked, history.TypeForkStarted,
	history.TypeScheduleCreated, history.TypeSchedulePaused, history.TypeScheduleResumed, history.TypeScheduleUpdated,
	history.TypeScheduleTriggered, history.TypeScheduleTriggerSkipped, history.TypeScheduleDeleted,
}

// goals lists what the seeds must reach between them, lest they pass vacuously.
func goals() []string {
	all := []string{
		"Start accepted as a repeat", "Signal accepted as a repeat", "Advance accepted as a repeat",
		"Start: " + string(protocol.StartMismatch), "Start: " + string(protocol.Invalid),
		"Signal: " + string(protocol.NotFound), "Signal: " + string(protocol.RunClosed), "Signal: " + string(protocol.Invalid),
		"Advance: " + string(protocol.Invalid), "Report: " + string(protocol.Invalid), "Decide: " + string(protocol.Invalid),
		"Stop accepted as a repeat", "Stop: " + string(protocol.NotFound), "Stop: " + string(protocol.RunClosed), "Stop: " + string(protocol.Invalid),
		"Cancel accepted as a repeat", "Cancel: " + string(protocol.Unsupported), "Cancel: " + string(protocol.RunClosed), "Cancel: " + string(protocol.Invalid),
		"Heartbeat: " + string(protocol.Invalid), "Signal: " + string(protocol.OverLimit), "Decide: " + string(protocol.OverLimit),
		"Signal: " + string(protocol.StartMismatch), "Signal: " + string(protocol.UnknownName), "Append: " + string(protocol.Unsupported),
		"WithdrawUpdate made a change", "WithdrawUpdate accepted as a repeat", "Rouse accepted as a repeat",
		"Intervene accepted as a repeat", "Intervene: " + string(protocol.Inapplicable), "Intervene: " + string(protocol.RunClosed), "Intervene: " + string(protocol.Invalid),
	}
	for _, input := range []string{"Update", "Append"} {
		all = append(all, input+" made a change", input+" accepted as a repeat")
		for _, refusal := range []protocol.Code{protocol.Invalid, protocol.NotFound, protocol.RunClosed, protocol.KeyMismatch, protocol.UnknownName, protocol.OverLimit} {
			all = append(all, input+": "+string(refusal))
		}
	}
	for _, input := range []string{"Grant", "Advance", "Decide", "Report", "Renew", "Abandon", "Heartbeat"} {
		all = append(all, input+": "+string(protocol.LeaseLost))
	}
	for _, input := range []string{"Start", "Signal", "Stop", "Grant", "Advance", "Decide", "Report", "Renew", "Abandon", "Resume", "Reprieve", "Tick", "Heartbeat", "Cancel", "Message", "Rouse"} {
		all = append(all, input+" made a change")
	}
	for t := history.Type(1); t != 0; t++ {
		if !strings.HasPrefix(t.String(), "Type(") && !slices.Contains(beyondOneInstance, t) {
			all = append(all, t.String())
		}
	}
	for _, situation := range situations {
		all = append(all, situation.name)
	}
	return all
}

// situations are the rare turns that the simulation exists to reach.
var situations = slices.Concat(basicSituations, activitySituations, runSituations, messageSituations, groupSituations, talkSituations, watchSituations, repairSituations)

type situation struct {
	name  string
	arose func(*sim, exchange) bool
}

var basicSituations = []situation{
	{"an event while the clock is behind", func(_ *sim, x exchange) bool {
		return len(x.Events) > 0 && x.Events[0].Time > x.now
	}},
	{"a run is parked twice running", func(s *sim, _ exchange) bool {
		return s.stored.run.Parked != nil && s.stored.run.Parked.Failures > 1
	}},
	{"an attempt is redelivered", func(_ *sim, x exchange) bool {
		grant, ok := x.input.(Grant)
		return ok && grant.Step != workflowStep && len(x.Events) == 0
	}},
	{"a result beats the sweep", func(_ *sim, x exchange) bool {
		report, ok := x.input.(Report)
		return ok && x.before.tasks[report.Step].ExpiresAt <= x.now
	}},
	{"a signal is applied after its wait's timer fired", func(s *sim, x exchange) bool {
		return slices.ContainsFunc(x.Events, func(e history.Event) bool {
			applied, ok := e.Body.(*history.SignalApplied)
			return ok && s.ledger.steps[applied.Step-1].closedAt != 0
		})
	}},
	{"a start is rejected after the outcome", func(_ *sim, x exchange) bool {
		return x.before.run.ClosedAt != 0 && len(x.Events) > 0
	}},
	{"several signals wait in the inbox", func(s *sim, _ exchange) bool { return s.stored.run.Held > 1 }},
	{"a signal in the inbox is repeated", func(s *sim, x exchange) bool {
		signal, ok := x.input.(Signal)
		return ok && s.stored.run.Held == x.before.run.Held && signal.RequestID != "" &&
			slices.ContainsFunc(s.owed, func(p parcel) bool { return p.Key == signal.RequestID })
	}},
	{"a decision releases the inbox", releasedBy[Decide]},
	{"an abandoned lease releases the inbox", releasedBy[Abandon]},
	{"a stop releases the inbox", releasedBy[Stop]},
	{"a lapsed lease releases the inbox", func(s *sim, x exchange) bool { return releasedBy[Tick](s, x) && s.state.Open() }},
	{"a completion gives way to the inbox", func(s *sim, x exchange) bool {
		decide, ok := x.input.(Decide)
		return ok && x.Previous == nil && s.state.Open() && s.stored.run.Parked == nil && slices.ContainsFunc(decide.Commands, endsTask)
	}},
	{"news waits for a stepwise worker's open step", func(s *sim, _ exchange) bool {
		_, woken := s.stored.tasks[workflowStep]
		return s.state.Open() && s.stored.run.Parked == nil && s.ledger.news > s.stored.run.Seen && !woken
	}},
}

// releasedBy reports whether an input of that type moved the inbox into history.
func releasedBy[T Input](_ *sim, x exchange) bool {
	_, ok := x.input.(T)
	return ok && x.before.run.Held > 0 && x.recorded(history.TypeSignalReceived)
}
