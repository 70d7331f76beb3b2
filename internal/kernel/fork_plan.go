package kernel

import (
	"cmp"
	"slices"
	"strings"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// PlanFork works out the copy that a request asks for. events are all of the original's, then
// those in its inbox.
func PlanFork(request protocol.ForkRequest, original Run, events []history.Event) (*Fork, error) {
	if err := request.Check(); err != nil {
		return nil, err
	}
	f := &Fork{ForkRequest: request, original: original}
	if !f.isRedrive() && events[0].Body.(*history.WorkflowStarted).IsHost() {
		return nil, protocol.Unsupported.Errorf("a standalone activity or a service call can be redriven, but has no steps to fork at")
	}
	choose := f.cutAtStep
	if f.isRedrive() {
		choose = f.cutAtFailure
	}
	cut, err := choose(events)
	if err != nil {
		return nil, err
	}
	f.kept = events[:cut]
	f.through = lastStepIn(f.kept)
	f.Plan.Step = cmp.Or(f.Plan.Step, f.through+1)
	f.Plan.WorkflowID, f.Plan.Original = cmp.Or(f.As, original.WorkflowID), original.ID
	f.chooseSequel(events[cut:])
	f.listRepeats(events)
	if err := f.heed(f.caution(events)); err != nil {
		return nil, err
	}
	return f, nil
}

func (f *Fork) isRedrive() bool { return f.Step == 0 }

func lastStepIn(events []history.Event) (last int) {
	for _, e := range events {
		taken := stepsTakenBy(e.Body)
		last = max(last, taken.First+taken.Count-1)
	}
	return last
}

func stepsTakenBy(body history.Body) history.Steps {
	if delivery, ok := body.(*history.CooperativeCancellationDelivered); ok {
		return delivery.Call
	}
	step, _ := history.Opens(body)
	return history.Steps{First: step, Count: 1}
}

// endOf returns the index of the first event that is part of the run's closing.
func endOf(events []history.Event) int {
	for i, e := range events {
		_, closes := new(Run).OutcomeIn(e.Body)
		if kind := e.Body.Type(); closes || kind == history.TypeCancelRequested || kind == history.TypeTerminateRequested {
			return i
		}
	}
	return len(events)
}

func (f *Fork) cutAtStep(events []history.Event) (int, error) {
	events, step := events[:endOf(events[:f.original.Last])], f.Step
	if last := lastStepIn(events); step == last+1 {
		return len(events), nil
	} else if step > last {
		return 0, protocol.Inapplicable.Errorf("the run has taken %d steps, so it cannot be forked at step %d", last, step)
	}
	opening := func(e history.Event) bool { return stepsTakenBy(e.Body).Has(step) }
	if _, groups := history.Opens(events[slices.IndexFunc(events, opening)].Body); len(groups) > 0 {
		step = groups[0].Base // an official worker opens a group whole
	}
	return slices.IndexFunc(events, opening), nil
}

// cutAtFailure blames the last step whose error the run's own repeats. If there is none, the
// code failed by itself, or was stopped, and goes on from where it was.
func (f *Fork) cutAtFailure(events []history.Event) (int, error) {
	switch status := f.original.Status; status {
	case protocol.Running, protocol.Completed, protocol.Continued:
		return 0, protocol.Inapplicable.Errorf("workflow %q is %s, and only a run that has failed or been stopped can be redriven", f.original.WorkflowID, status)
	}
	end := endOf(events)
	failed, ok := events[end].Body.(*history.WorkflowFailed)
	if !ok {
		if i := slices.IndexFunc(events[:end], func(e history.Event) bool { return e.Body.Type() == history.TypeCooperativeCancellationRequested }); i >= 0 {
			return i, nil
		}
		return end, nil
	}
	unexplained := -1
	for i, e := range slices.Backward(events[:end]) {
		failure := failureIn(e.Body)
		if failure == nil {
			continue
		}
		step := history.Ends(e.Body).Step
		if failure.Message != "" && strings.Contains(failed.Failure.Message, failure.Message) {
			f.Plan.Step = step
			return i, nil
		}
		if unexplained < 0 && !slices.ContainsFunc(events[i:end], func(later history.Event) bool { step, _ := history.Opens(later.Body); return step != 0 }) {
			unexplained = i
		}
	}
	if unexplained < 0 {
		return end, nil
	}
	f.Plan.Step = history.Ends(events[unexplained].Body).Step // the last thing that the code was told
	return unexplained, nil
}

// failureIn returns the error of a step that was not cancelled by the code.
func failureIn(body history.Body) *history.Failure {
	switch e := body.(type) {
	case *history.ActivityFailed:
		return &e.Failure
	case *history.ActivityTimedOut:
		return new(e.Kind.Failure(e.Name))
	case *history.ChildRunFailed:
		return &e.Failure
	case *history.ServiceCallFailed:
		return &e.Failure
	case *history.ChildRunTerminated:
		return &e.Failure
	}
	return nil
}

// chooseSequel picks what came to the original after the cut and stays true of the copy: the
// outcomes of the steps that it keeps, and the messages whose senders were told that they arrived.
func (f *Fork) chooseSequel(later []history.Event) {
	refused := map[string]bool{}
	for _, e := range later {
		if rejected, ok := e.Body.(*history.UpdateRejected); ok {
			refused[rejected.ID] = true
		} else if completed, ok := e.Body.(*history.UpdateCompleted); ok && completed.RunStatus != "" {
			refused[completed.ID] = true
		}
	}
	for _, e := range later {
		ending, call := history.Ends(e.Body), history.NewUpdate(e.Body)
		switch body := e.Body.(type) {
		case *history.SignalReceived:
			signal := body.Carry().(*history.SignalReceived)
			signal.AcceptedAt, signal.Restart = cmp.Or(signal.AcceptedAt, e.Time), nil
			f.redeliver(signal)
		case history.Message:
			if body.Type() == history.TypeMessageReceived || call != nil && !refused[call.ID] {
				f.redeliver(body.Carry())
			}
		case *history.ChildRunStarted:
			if body.Step <= f.through {
				f.sequel = append(f.sequel, body)
			}
		default:
			if ending.Step != 0 && ending.Step <= f.through && (ending.Succeeded || !f.isRedrive() && StepOutcome(body) == "failed") {
				f.sequel = append(f.sequel, body)
			}
		}
	}
}

func (f *Fork) redeliver(message history.Message) {
	f.sequel = append(f.sequel, message)
	f.Plan.Messages++
}

func (f *Fork) listRepeats(events []history.Event) {
	var copied []history.Event
	for _, body := range f.sequel {
		copied = append(copied, history.Event{Body: body})
	}
	inCopy := PastSteps(slices.Concat(f.kept, copied))
	for i, step := range PastSteps(events) {
		if step.Kind != protocol.KindCancel && (i >= len(inCopy) || inCopy[i].Outcome == "open" && hasEffects(step.Kind)) {
			f.Plan.Again = append(f.Plan.Again, step)
		}
	}
}

func hasEffects(kind protocol.StepKind) bool {
	return slices.Contains([]protocol.StepKind{
		protocol.KindStep, protocol.KindActivity, protocol.KindEffect, protocol.KindStore, protocol.KindChild, protocol.KindDetach, protocol.KindSend, protocol.KindCall,
	}, kind)
}
