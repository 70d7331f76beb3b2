package kernel

import (
	"errors"
	"fmt"
	"slices"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

func cancelledWorkEnds(in *instance, x exchange) error {
	for _, s := range in.ledger.pending() {
		if s.cancelling && s.child == nil && !in.stored.tasks[s.step].Leased() && (s.kind != protocol.KindStep || !s.underWay) {
			return fmt.Errorf("no worker has %+v", *s)
		}
	}
	if report, ok := x.input.(Report); ok && !x.refused() && report.Result.Failure == nil && !x.recorded(history.TypeActivityCompleted) {
		return errors.New("a success did not stand")
	}
	if _, ok := x.input.(Advance); ok && !in.ledger.closed {
		for step, old := range x.before.tasks {
			if step != workflowStep && old.Leased() && !in.stored.tasks[step].Leased() {
				return fmt.Errorf("step %d was not waited for", step)
			}
		}
	}
	return nil
}

func unwantedWorkIsRecalled(in *instance, x exchange) error {
	var want, got []int
	_, reported := x.input.(Report)
	for step, old := range x.before.tasks {
		_, kept := in.stored.tasks[step]
		cancelled := slices.ContainsFunc(x.Events, func(e history.Event) bool {
			request, ok := e.Body.(*history.StepCancelRequested)
			return ok && request.Target == step
		})
		if step != workflowStep && old.Leased() && (cancelled || timeoutOf(x, step) != "" || !kept && !reported) {
			want = append(want, step)
		}
	}
	for _, lease := range x.Recalled {
		if lease.RunID != x.before.run.ID || lease.Fence != x.before.tasks[lease.Step].Fence {
			return fmt.Errorf("no worker has %s", show(lease))
		}
		if lease.Step != workflowStep { // which rousesBeginRounds checks
			got = append(got, lease.Step)
		}
	}
	slices.Sort(want)
	slices.Sort(got)
	return differ("the steps recalled", want, slices.Compact(got))
}

// timeoutOf returns how the input timed out a queued activity, if it did.
func timeoutOf(x exchange, step int) history.TimeoutKind {
	for _, e := range x.Events {
		if b, ok := e.Body.(*history.ActivityTimedOut); ok && b.Step == step && !b.Local {
			return b.Kind
		}
		if b, ok := e.Body.(*history.ActivityRetryScheduled); ok && b.Step == step {
			return b.Timeout
		}
	}
	return ""
}

func timeoutsAreDue(in *instance, x exchange) error {
	_, ticked := x.input.(Tick)
	if asked, ok := x.input.(Intervene); ok {
		ticked = asked.Action == protocol.Repair // which does whatever has come due
	}
	for _, s := range in.ledger.steps {
		if kind := timeoutOf(x, s.step); kind != "" {
			if at := s.expiry(kind, x.before.tasks[s.step]); !ticked || at == 0 || at > in.ledger.last.Time {
				return fmt.Errorf("the %s timeout of step %d ends at %v", kind, s.step, at)
			}
		}
	}
	if beat, ok := x.input.(Heartbeat); ok && !x.refused() {
		if task := in.stored.tasks[beat.Step]; task.HeartbeatAt < x.now || task.ExpiresAt < x.now.Add(beat.Term) || !in.ledger.steps[beat.Step-1].beaten {
			return fmt.Errorf("the heartbeat left %+v", task)
		}
	}
	return nil
}

// A lapsed heartbeat is not forgiven if another timeout has also passed.
func reprieveCoversHeartbeats(in *instance, x exchange) error {
	now := max(x.now, in.ledger.last.Time)
	if reprieve, ok := x.input.(Reprieve); !ok || reprieve.Until <= now {
		return nil
	}
	for _, s := range in.ledger.pending() {
		task := in.stored.tasks[s.step]
		lapsed := slices.DeleteFunc(s.expiries(task), func(at history.Time) bool { return at > now })
		if len(lapsed) == 1 && s.underWay && lapsed[0] == s.expiry(history.Heartbeat, task) {
			return fmt.Errorf("the heartbeat of step %d is still overdue", s.step)
		}
	}
	return nil
}

// progressIsKept keeps instance.progress.
func progressIsKept(in *instance, x exchange) error {
	if x.refused() {
		return nil
	}
	switch input := x.input.(type) {
	case Heartbeat:
		if input.Progress != nil {
			put(&in.progress, input.Step, input.Progress)
		}
	case Report:
		if input.Result.Progress != nil {
			put(&in.progress, input.Step, input.Result.Progress)
		}
	case Grant:
		if input.Step != workflowStep && in.ledger.steps[input.Step-1].kind == protocol.KindActivity {
			return differ("the progress", in.progress[input.Step], in.state.Assignment(input.Step).Progress)
		}
	}
	return nil
}
