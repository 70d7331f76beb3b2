package kernel

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// handover stands in for the input, in the run that the input was not meant for.
type handover struct{ Input }

// supersede checks an input that touched two runs as an exchange with each, so that
// every invariant holds for both.
func (in *instance) supersede(x exchange) error {
	last, next, current := x, x, in.state
	last.Events, last.Tasks, last.Attributes = x.Previous.Events, x.Previous.Tasks, x.Previous.Attributes
	wasOpen := x.before.run.Status == protocol.Running
	if wasOpen {
		next.input, next.Sent, next.Recalled = handover{}, nil, nil
	} else {
		last.input, last.Sent = handover{}, nil
	}

	in.state = &State{Run: x.Previous.Run}
	if err := in.commit(last.Change); err != nil {
		return err
	}
	in.state = in.stored.restore()
	if err := cmp.Or(in.checkInvariants(last), differ("the outcome of the last run", in.state.Outcome(), x.Previous.Outcome)); err != nil {
		return err
	}

	old := *in
	*in = *newInstance()
	in.state, in.env, in.latest, in.stored.run.Version = current, old.env, old.latest, x.before.run.Version
	if in.custody = old.passOn(x); !old.ledger.successor.IsZero() {
		in.first = old.firstStart()
	}
	next.before = in.stored
	if err := in.check(next); err != nil {
		return err
	}
	switch was, run := old.stored.run, in.stored.run; {
	case !old.ledger.closed || run.ID == was.ID || was.Successor != run.ID.Key() || run.Number != was.Number+1:
		return fmt.Errorf("%s cannot follow %s", show(run), show(was))
	case !old.ledger.successor.IsZero():
		return takesOver(&old, in)
	case wasOpen:
		return differ("whether a signal asked for the run", true, len(old.inheritance()) > 0)
	case !in.ledger.started.Terms.AgainIfClosed || in.ledger.started.RequestID != "" && in.ledger.started.RequestID == old.ledger.started.RequestID:
		return errors.New("a closed workflow was started again unasked")
	}
	return nil
}

func (in *instance) firstStart() *history.WorkflowStarted { return cmp.Or(in.first, in.ledger.started) }

func takesOver(old, in *instance) error {
	err := cmp.Or(differ("the run that the outcome names", in.stored.run.ID, old.ledger.successor), differ("the joiners", old.ledger.joiners, in.ledger.joiners),
		differ("the cursors", old.ledger.cursors, in.ledger.cursors), differ("the time to clean up", old.ledger.cancelBy, in.ledger.cancelBy))
	if old.ledger.status != protocol.Continued {
		return cmp.Or(err, retryCarriesOn(old, in))
	}
	got, last := in.ledger.started, old.ledger.started
	return cmp.Or(err, differ("the run before", old.stored.run.ID, got.ContinuedFrom), differ("the tags", old.ledger.tags, got.Tags),
		differ("the parent", last.Parent, got.Parent), differ("the terms", last.Terms, got.Terms), differ("the deadline", last.Execution, got.Execution))
}

func retryCarriesOn(old, in *instance) error {
	got, want := *in.ledger.started, *old.ledger.started
	want.Retries, want.RetryOf, want.BeginAt, want.Run = want.Retries+1, old.stored.run.ID, got.BeginAt, 0
	want.ContinuedFrom, want.Preloaded, want.EventBudget = history.RunID{}, got.Preloaded, got.EventBudget
	if timeout := want.Terms.RunTimeout; timeout != 0 {
		want.Run = got.BeginAt.Add(timeout)
	}
	switch policy := want.Terms.Retry; {
	case policy == nil || policy.Attempts >= 0 && got.Retries >= policy.Attempts || old.ledger.cancelBy != 0:
		return errors.New("the run should not have been retried")
	case got.BeginAt < old.ledger.last.Time || got.Execution != 0 && got.BeginAt >= got.Execution:
		return fmt.Errorf("the retry cannot begin at %v", got.BeginAt)
	}
	return differ("the start", want, got)
}

// A store finds the outcome by asking this of each event.
func onlyOutcomesClose(in *instance, x exchange) error {
	for _, e := range x.Events {
		if _, closes := in.stored.run.OutcomeIn(e.Body); closes != (e.Seq == in.ledger.closedAt) {
			return fmt.Errorf("event %d is taken for the outcome: %v", e.Seq, closes)
		}
	}
	if in.ledger.successor != (history.RunID{}) && x.Previous == nil {
		return errors.New("the outcome names a retry that did not start")
	}
	return nil
}
