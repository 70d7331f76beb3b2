package kernel

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A Fork starts a run that has another's history up to a cut. [PlanFork] makes one.
type Fork struct {
	protocol.ForkRequest
	Plan protocol.ForkReply

	original Run
	kept     []history.Event
	through  int            // the last step that they open
	sequel   []history.Body // what it is given at once
}

// ErrOriginalMoved means that a [Fork] must be planned again.
var ErrOriginalMoved = errors.New("the run has changed since its fork was planned")

func (*Fork) needsNoRun() {}

// Admit refuses the instance that the copy would belong to.
func (f *Fork) Admit(s *State) error {
	switch {
	case f.As != "" && s.Exists():
		return protocol.StartMismatch.Errorf("%q has already been started", f.As)
	case f.As == "" && s.Run.ID != f.original.ID:
		return protocol.Inapplicable.Errorf("workflow %q has had a later run, so this one can only be forked under another id", f.WorkflowID)
	case f.As == "" && (s.Run.Last != f.original.Last || s.Run.Held != f.original.Held):
		return ErrOriginalMoved
	}
	return nil
}

func (f *Fork) apply(t *transition) error {
	if err := f.Admit(t.State); err != nil {
		return err
	}
	t.now = max(t.now, f.kept[len(f.kept)-1].Time)
	id, joiners := t.env.NewRunID(t.now), []history.Link(nil)
	if f.As == "" {
		if t.Open() {
			joiners = t.joiners
			f.replace(t, id)
		}
		t.record(f.Mark(id))
	}
	f.copyInto(t, id)
	t.record(&history.ForkStarted{Fork: f.tie(f.original.WorkflowID, f.original.ID)})
	for _, body := range f.sequel {
		if _, isMessage := body.(history.Message); isMessage {
			t.deliver(body)
		} else {
			t.record(body)
		}
	}
	for _, link := range joiners {
		t.record(&history.JoinRequested{Link: link})
	}
	if t.Previous != nil {
		maps.DeleteFunc(t.Previous.Requests, func(r Request, _ Receipt) bool { _, taken := t.requests[r]; return taken })
	}
	t.restartOpenSteps(f.kept)
	return nil
}

func (f *Fork) tie(workflowID string, other history.RunID) history.Fork {
	return history.Fork{Intervention: f.Intervention, WorkflowID: workflowID, RunID: other, Step: f.Plan.Step, Redrive: f.isRedrive()}
}

// Mark returns the event that tells the original of its copy.
func (f *Fork) Mark(id history.RunID) *history.WorkflowForked {
	return &history.WorkflowForked{Fork: f.tie(f.Plan.WorkflowID, id)}
}

// MarkForked records that in an original whose copy has another workflow id.
type MarkForked struct {
	Original history.RunID
	Event    *history.WorkflowForked
}

func (in MarkForked) apply(t *transition) error {
	if t.Run.ID == in.Original { // or else its history is closed to all writing
		t.record(in.Event)
	}
	return nil
}

// replace ends an open original. Its parent hears only of the copy, and so do the children that it keeps.
func (f *Fork) replace(t *transition, id history.RunID) {
	maps.DeleteFunc(t.children, func(step int, _ child) bool { return step <= f.through })
	t.end(protocol.Terminated, &history.WorkflowTerminated{Reason: cmp.Or(f.Reason, "a fork has taken its place"), Next: id})
}

// copyInto keeps each event's position and time, and renews only the deadlines.
func (f *Fork) copyInto(t *transition, id history.RunID) {
	started := *f.kept[0].Body.(*history.WorkflowStarted)
	started.Lineage = started.Lineage.With(history.Run{WorkflowID: f.original.WorkflowID, RunID: f.original.ID}, f.through)
	from := max(t.now, started.BeginAt)
	started.Deadlines = history.Deadlines{Run: deadline(from, started.Terms.RunTimeout), Execution: deadline(from, started.Terms.ExecutionTimeout)}
	if f.As == "" {
		started.ContinuedFrom = f.original.ID
	} else {
		started.Parent, started.RequestID = nil, ""
	}
	t.makeWay(id, &started, "")
	alias := knownAs(f.original.Profile, &started)
	for i, e := range f.kept {
		if request, ok := e.Body.(*history.CooperativeCancellationRequested); ok {
			e.Body = &history.CooperativeCancellationRequested{Cancellation: request.Cancellation, Deadline: t.now.Add(request.Deadline.Sub(e.Time)), By: request.By, KnownAs: alias}
		} else if delivery, ok := e.Body.(*history.CooperativeCancellationDelivered); ok {
			delivery = new(*delivery)
			delivery.KnownAs, e.Body = alias, delivery
		} else if i == 0 {
			e.Body = &started
		}
		t.copy(e)
	}
	t.Run.Profile, t.Run.Seen = f.original.Profile, min(f.original.Seen, t.Run.Last)
	t.noteAttributes()
}

func (t *transition) noteAttributes() {
	if len(t.tags.Attributes) > 0 {
		t.Attributes = new(t.tags.Attributes)
	}
}

// forkStarted gives each open activity its retries and timeouts afresh.
func (s *State) forkStarted(e history.Event, body *history.ForkStarted) {
	s.fork, s.joiners, s.pause, s.importedAs, s.lastNews = body, nil, nil, "", e.Seq
	s.troubled, s.lastTroubled = nil, 0
	for _, a := range s.activities {
		s.attemptEnded(a)
		a.forgiven, a.scheduledAt, a.retryAt, a.lastError = a.attempt, e.Time, 0, ""
		s.deadlines.remove(a.Step)
	}
}

// ForkOf returns the event that began the run's own history, if it is a fork.
func (s *State) ForkOf() *history.ForkStarted { return s.fork }

func (t *transition) restartOpenSteps(events []history.Event) {
	for _, step := range slices.Sorted(maps.Keys(t.activities)) {
		if a := t.activities[step]; a.cancelling {
			t.cancelActivity(a)
		} else if a.Prepared { // or its worker would take the copied attempt for one that is under way
			t.record(&history.ActivityRetryScheduled{ActivityRef: a.ActivityRef, Attempt: a.attempt, Failure: lostAttempt, RetryAt: t.now})
		} else {
			t.beginAttempt(a)
		}
	}
	t.resend(events, true)
}

// resend repeats the messages of open steps, whose answers would go to another run or database.
// An import only asks the outcome of what has already started.
func (t *transition) resend(events []history.Event, forked bool) {
	for _, e := range events {
		switch body := e.Body.(type) {
		case *history.ChildWorkflowScheduled:
			if c, open := t.children[body.Step]; open && (forked || c.RunID.IsZero() && c.Relation != history.Joined) {
				t.sendStart(*body)
			} else if open {
				t.Sent = append(t.Sent, Message{To: c.WorkflowID, Link: t.link(c.Step), Inquiry: true})
			}
		case *history.ServiceCallStarted:
			if c, open := t.calls[body.Step]; open {
				t.rejoinCall(c, forked)
			}
		case *history.MessageSent:
			if _, open := t.sends[body.Step]; open {
				t.post(body)
			}
		}
	}
}
