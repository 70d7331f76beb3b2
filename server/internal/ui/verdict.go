package ui

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/perdure-dev/perdure/internal/protocol"
)

// A verdict is a run's state in a sentence, and what to do about it.
type verdict struct {
	Sentence, Advice string
	Link             anchor
	remedy           string // the action that is most likely wanted
}

func (v *visit) verdictOn(d protocol.Description) verdict {
	if !isOpen(d) {
		return closedVerdict(d)
	}
	found := openVerdict(d)
	if d.CancelBy != 0 {
		found.Advice += " It has been asked to cancel, and closes regardless " + relative(d.CancelBy) + "."
	}
	return found
}

func closedVerdict(d protocol.Description) (found verdict) {
	took := duration(d.ClosedAt.Sub(d.StartedAt))
	switch d.Status {
	case protocol.Completed:
		found.Sentence = "Completed in " + took + "."
	case protocol.Continued:
		found.Sentence = "Continued as a new run after " + took + "."
	default:
		found.Sentence = badgeOf(string(d.Status)).Text + " after " + took
		if f := d.Outcome.Failure; f != nil {
			found.Sentence += ": " + clip(300, f.Message)
		}
		if d.Current && slices.Contains(failures, d.Status) {
			found.Advice, found.remedy = "Once the cause is fixed, a redrive goes on from the step that failed, and keeps those before it.", "redrive"
		}
	}
	if next := d.Outcome.Next; !next.IsZero() {
		found.Link = anchor{Text: "See the next run", Href: runLink(d.WorkflowID, next)}
	} else if !d.Current {
		found.Link = anchor{Text: "See the workflow's latest run", Href: link("run", "id", d.WorkflowID)}
	}
	return found
}

func openVerdict(d protocol.Description) verdict {
	step := d.Awaited()
	switch {
	case d.Reason == protocol.Paused:
		return verdict{Sentence: "Paused " + d.Detail, Advice: "No worker is given its work until it is resumed.", remedy: "resume"}
	case d.Reason == protocol.Parked:
		return parkedVerdict(d)
	case d.Reason == protocol.AtLimit:
		return verdict{Sentence: "Parked at a limit: " + d.Detail, Advice: "Nothing is lost. It goes on when there is room, or the limit is raised."}
	case d.Reason == protocol.Unserved:
		return verdict{Sentence: "Stuck: " + d.Detail + ".", Advice: "Start one that does, and it goes on by itself.", Link: anchor{Text: "See the workers", Href: "workers"}}
	case step == nil && d.Reason == protocol.OnSignal:
		return verdict{Sentence: "Waiting for a signal or an update.", remedy: "signal"}
	case step == nil:
		return verdict{Sentence: "Its code is running, or due to."}
	}
	return stepVerdict(d.Reason, *step)
}

func parkedVerdict(d protocol.Description) verdict {
	found := verdict{Sentence: "Parked: " + d.Detail, Advice: "Nothing is lost. Deploy corrected code or roll back, and it resumes by itself."}
	if d.Parked.Recorded != "" || d.Parked.Stack != "" {
		return found
	}
	found.Advice, found.remedy = "Nothing is lost. It resumes once that is put right, in its code or its data.", "retry"
	for _, p := range d.Pending {
		if href := topicLink(p.Kind, p.Name); href != "" {
			found.Link = anchor{Text: "See the " + string(p.Kind), Href: href}
		}
	}
	return found
}

func stepVerdict(reason protocol.Reason, step protocol.PendingStep) verdict {
	what := strings.TrimSpace(fmt.Sprintf("%s %s", step.Kind, step.Name))
	found, until := verdict{Sentence: "Waiting for " + what + "."}, ""
	if step.Until != 0 {
		until = relative(step.Until)
	}
	switch {
	case reason == protocol.Retrying:
		found = verdict{Sentence: "Retrying " + what + ": " + step.LastError, Advice: fmt.Sprintf("Attempt %d is under way.", step.Attempt), remedy: "retry"}
		if until != "" {
			found.Advice = fmt.Sprintf("It has had %s, and the next is due %s.", plural(step.Attempt, "attempt"), until)
		}
	case reason == protocol.OnTimer:
		found = verdict{Sentence: "Sleeping until " + step.Until.Std().Format(time.DateTime) + " UTC.", Advice: "It wakes " + until + "."}
	case reason == protocol.OnChild:
		found.Link = anchor{Text: "See that run", Href: link("run", "id", step.Name)}
	case reason == protocol.OnSignal && until != "":
		found.Advice = "The wait times out " + until + "."
	}
	if href := topicLink(step.Kind, step.Name); href != "" {
		found.Link = anchor{Text: "See the " + string(step.Kind), Href: href}
	} else if step.Kind == protocol.KindSignal {
		found.remedy = "signal"
	}
	return found
}
