package kernel

import (
	"cmp"
	"fmt"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A caution is something that a fork would do and its operator may not expect.

// heed refuses a fork that has one, unless it is forced or is a dry run.
func (f *Fork) heed(caution string) error {
	if f.Plan.Caution = cmp.Or(f.Plan.Caution, caution); caution != "" && !f.Force && !f.DryRun {
		return protocol.Inapplicable.Errorf("%s; force it if you mean that", caution)
	}
	return nil
}

func (f *Fork) caution(events []history.Event) string {
	open := f.original.Status == protocol.Running
	if open && f.As == "" {
		return fmt.Sprintf("workflow %q is still open, and a fork under its id terminates its run", f.original.WorkflowID)
	}
	for _, e := range events[len(f.kept):] {
		if earlier, ok := e.Body.(*history.WorkflowForked); ok && earlier.Redrive && f.isRedrive() {
			return fmt.Sprintf("the run has already been redriven as workflow %q, and its later steps would be done twice", earlier.WorkflowID)
		}
	}
	for _, step := range f.Plan.Again {
		switch kept := step.Step <= f.through; {
		case open && kept && step.Kind == protocol.KindStore:
			return fmt.Sprintf("the original is still in step %d (store %s), and the copy would compete with it", step.Step, step.Name)
		case f.isRedrive() && !kept && hasEffects(step.Kind):
			return fmt.Sprintf("the run went on to take step %d (%s %q), which may have undone its earlier work, and a redrive forgets that", step.Step, step.Kind, step.Name)
		}
	}
	return ""
}

// KeptChildren returns the ids of those that the copy goes on waiting for.
func (f *Fork) KeptChildren() (ids []string) {
	for _, step := range f.Plan.Again {
		if step.Step <= f.through && step.Kind == protocol.KindChild {
			ids = append(ids, step.Name)
		}
	}
	return ids
}

// HeedChild is given the last run of one of them.
func (f *Fork) HeedChild(child Run) error {
	if child.ID.IsZero() || child.Status == protocol.Running || child.Status == protocol.Completed {
		return nil
	}
	return f.heed(fmt.Sprintf("child %q is %s, and would start again from its first step unless it is redriven first", child.WorkflowID, child.Status))
}
