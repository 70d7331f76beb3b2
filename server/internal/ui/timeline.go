package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/perdure-dev/perdure/internal/avro"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/kernel"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// maxBars bounds those of a row. A step may be retried without end.
const maxBars = 60

// A timeline is a run's history, folded into a row for each step and each message.
type timeline struct {
	*visit
	run     protocol.RunRef
	rows    []*row
	steps   map[int]*row
	updates map[string]*row
	forks   []anchor
	// now is the time of the commit being read, and before that of the one before.
	now, before history.Time
	began       history.Time // which for a fork is when its original did
}

type row struct {
	Step                   int // zero for a message
	Event                  int64
	Kind, Name, Site, Href string
	Outcome                string
	Attempts               int
	Until                  history.Time // when its wait or backoff ends
	Input, Result          *value
	Failure                *failure // of its last attempt
	Bars                   []bar
	// AtMost means that its start is only known to be after the commit before. A quick Step is recorded with its result.
	AtMost      bool
	cancelledAt history.Time
}

// A bar is one phase of a row.
type bar struct {
	Phase    string
	Attempt  int
	Error    string
	From, To history.Time // To is zero while it lasts
}

// The phases of a bar that has not taken its row's outcome.
const (
	queued  = "queued"
	running = "running"
	waiting = "waiting"
	backoff = "backoff"
)

func (v *visit) readTimeline(d protocol.Description) (*timeline, error) {
	t := &timeline{visit: v, run: d.RunRef, steps: map[int]*row{}, updates: map[string]*row{}}
	for e, err := range v.events(d, 0, 0) {
		if err != nil {
			return nil, err
		}
		if e.Time != t.now {
			t.now, t.before, t.began = e.Time, cmp.Or(t.now, e.Time), cmp.Or(t.began, e.Time)
		}
		if step := kernel.StepOpenedBy(e.Body); step.Step != 0 {
			t.open(step, e)
		} else if r := t.steps[kernel.StepEndedBy(e.Body)]; r != nil {
			t.end(r, e)
		} else {
			t.progress(e)
			t.message(e)
		}
	}
	t.closeAbandoned(d)
	return t, nil
}

func (t *timeline) add(r *row, e history.Event, phase string) *row {
	r.Event, r.Bars, t.rows = e.Seq, []bar{{Phase: phase, From: e.Time}}, append(t.rows, r)
	if r.Outcome != "open" {
		r.finish(r.Outcome, e.Time)
	}
	return r
}

func key(e history.Event) string { return "e" + strconv.FormatInt(e.Seq, 10) }

func (t *timeline) open(step protocol.PastStep, e history.Event) {
	r := t.add(&row{Step: step.Step, Kind: string(step.Kind), Name: step.Name, Outcome: step.Outcome}, e, waiting)
	t.steps[step.Step] = r
	switch body := e.Body.(type) {
	case *history.ActivityScheduled:
		r.Bars[0].Phase, r.Site, r.Input = queued, body.Site, t.arguments(key(e), body.Input, inRow)
		if r.Href, r.AtMost = topicLink(step.Kind, step.Name), body.Local; r.AtMost {
			r.Bars[0].From = t.before
		}
	case *history.ChildWorkflowScheduled:
		r.Site, r.Href, r.Input = body.Site, link("run", "id", body.WorkflowID), t.arguments(key(e), body.Input, inRow)
	case *history.MessageSent:
		r.Site, r.Href, r.Input = body.Site, link("run", "id", body.To), t.arguments(key(e), body.Input, inRow)
	case *history.ServiceCallStarted:
		r.Site, r.Input = body.Site, t.arguments(key(e), body.Input, inRow)
	case *history.ServiceCallFailed:
		r.Site, r.Failure = body.Site, t.failure(key(e), &body.Failure, 4*inRow)
	case *history.TimerScheduled:
		r.Site, r.Until, r.Name = body.Site, body.FireAt, duration(body.FireAt.Sub(body.SetAt))
	case *history.SignalWaitOpened:
		r.Site, r.Until = body.Site, body.Deadline
	case *history.ConditionWaitOpened:
		r.Site, r.Until = body.Site, body.Deadline
	case *history.SideEffectRecorded:
		r.Site, r.Result = body.Site, t.value(key(e), body.Result, inRow)
	case *history.VersionMarkerRecorded:
		r.Site, r.Result = body.Site, t.value(key(e), avro.Integer(int64(body.Version)), inRow)
	case *history.MemoUpserted:
		r.Site, r.Input = body.Site, t.value(key(e), body.Entries, inRow)
	case *history.SearchAttributesUpserted:
		r.Site, r.Input = body.Site, t.value(key(e), body.Attributes.Map(), inRow)
	case *history.StepCancelRequested:
		if target := t.steps[body.Target]; target != nil {
			target.cancelledAt = e.Time
		}
	}
}

func (t *timeline) progress(e history.Event) {
	switch body := e.Body.(type) {
	case *history.ActivityStarted:
		if r := t.steps[body.Step]; r != nil {
			if r.Until != 0 && r.Until < e.Time {
				r.turn(bar{Phase: queued, From: r.Until})
			}
			r.Attempts, r.Until = body.Attempt, 0
			r.turn(bar{Phase: running, Attempt: body.Attempt, From: e.Time})
		}
	case *history.ActivityRetryScheduled:
		if r := t.steps[body.Step]; r != nil {
			r.Failure, r.Until = t.failure(key(e), &body.Failure, 4*inRow), body.RetryAt
			r.last().Phase, r.last().Error = "failed", clip(200, body.Failure.Message)
			r.turn(bar{Phase: backoff, From: e.Time})
		}
	case *history.ChildRunStarted:
		if r := t.steps[body.Step]; r != nil {
			r.Href = runLink(body.WorkflowID, body.RunID)
		}
	}
}

func (t *timeline) end(r *row, e history.Event) {
	outcome := kernel.StepOutcome(e.Body)
	var failed *history.Failure
	switch body := e.Body.(type) {
	case *history.ActivityCompleted:
		r.Result = t.value(key(e), body.Result, inRow)
	case *history.ChildRunCompleted:
		r.Result = t.value(key(e), body.Result, inRow)
	case *history.ServiceCallCompleted:
		r.Result = t.value(key(e), body.Result, inRow)
	case interface{ Unsuccessful() *history.CallFailure }:
		failed = &body.Unsuccessful().Failure
	case *history.ActivityFailed:
		failed = &body.Failure
	case *history.ActivityTimedOut:
		outcome, failed = "timed_out", new(body.Kind.Failure(body.Name))
	case interface{ Failed() *history.ChildFailure }:
		failed = &body.Failed().Failure
	case *history.MessageDelivered:
		if body.Refusal != "" {
			failed = &history.Failure{Type: body.Refusal, Message: body.Reason}
		}
	case *history.TimerFired:
		if body.IsTimeout() {
			outcome = "expired"
		}
	}
	if r.Failure = t.failure(key(e), failed, 4*inRow); failed != nil {
		r.last().Error = clip(200, failed.Message)
	}
	r.finish(outcome, e.Time)
}

// message takes what comes from outside the run's code.
func (t *timeline) message(e history.Event) {
	if call := history.NewUpdate(e.Body); call != nil {
		t.updates[call.ID] = t.add(&row{Kind: "update", Name: call.Name, Outcome: "open", Input: t.arguments(key(e), call.Input, inRow)}, e, waiting)
	}
	closeUpdate := func(id, outcome string, result history.Payload, failed *history.Failure) {
		if r := t.updates[id]; r != nil {
			r.Result, r.Failure = t.value(key(e), result, inRow), t.failure(key(e), failed, 4*inRow)
			r.finish(outcome, e.Time)
		}
	}
	switch body := e.Body.(type) {
	case *history.SignalReceived:
		t.add(&row{Kind: "received", Name: body.Name, Outcome: "received", Input: t.arguments(key(e), body.Input, inRow)}, e, waiting)
	case *history.MessageReceived:
		t.add(&row{Kind: "received", Name: body.Stream, Outcome: "received", Input: t.arguments(key(e), body.Input, inRow)}, e, waiting)
	case *history.UpdateRejected:
		closeUpdate(body.ID, "rejected", nil, &body.Failure)
	case *history.UpdateCompleted:
		if body.Failure != nil {
			closeUpdate(body.ID, "failed", nil, body.Failure)
		} else {
			closeUpdate(body.ID, "completed", body.Result, nil)
		}
	case *history.WorkflowForked:
		t.forks = append(t.forks, forkLink(body.Fork, "as"))
	case *history.ForkStarted:
		t.forks = append(t.forks, forkLink(body.Fork, "from"))
		t.takeOver()
	}
}

// takeOver leaves out of each open row the time between the original's last kept event and the fork.
func (t *timeline) takeOver() {
	for _, r := range t.rows {
		if r.Outcome == "open" {
			again := bar{Phase: queued, From: t.now}
			if r.last().Phase == waiting {
				again.Phase = waiting
			}
			r.last().Phase, r.last().To, r.Until = "in the original", max(t.before, r.last().From), 0
			r.Bars = append(r.Bars, again)
		}
	}
	t.before = t.now
}

func forkLink(f history.Fork, relation string) anchor {
	verb := "Forked"
	if f.Redrive {
		verb = "Redriven"
	}
	return anchor{Text: fmt.Sprintf("%s %s %s, at step %d", verb, relation, f.WorkflowID, f.Step), Href: runLink(f.WorkflowID, f.RunID)}
}

// closeAbandoned ends the rows that have no last event: waits that were cancelled, and all that a closed run left open.
func (t *timeline) closeAbandoned(d protocol.Description) {
	pending := map[int]bool{0: true}
	for _, p := range d.Pending {
		pending[p.Step] = true
	}
	for _, r := range t.rows {
		switch {
		case r.Outcome != "open" || isOpen(d) && pending[r.Step]:
		case r.cancelledAt != 0:
			r.finish("cancelled", r.cancelledAt)
		default:
			r.finish("abandoned", cmp.Or(d.ClosedAt, t.now))
		}
	}
}

func (r *row) last() *bar { return &r.Bars[len(r.Bars)-1] }

func (r *row) turn(next bar) {
	r.last().To = next.From
	if r.Bars = append(r.Bars, next); len(r.Bars) > maxBars {
		r.Bars[1] = bar{Phase: "earlier attempts", From: r.Bars[0].From, To: r.Bars[1].To}
		r.Bars = slices.Delete(r.Bars, 0, 1)
	}
}

func (r *row) finish(outcome string, at history.Time) {
	r.Outcome, r.Until, r.last().To = outcome, 0, at
	if phase := &r.last().Phase; *phase != backoff && (*phase != waiting || outcome != "completed" || r.Href != "") {
		*phase = outcome
	}
}
