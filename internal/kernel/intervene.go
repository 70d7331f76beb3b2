package kernel

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// heldFence marks a task of a paused run, which is in no line.
const heldFence = math.MinInt64

func (t Task) isHeld() bool { return t.Fence == heldFence }

// Intervene is an operator's action on a run.
type Intervene struct {
	protocol.InterveneRequest
}

func (in Intervene) apply(t *transition) error {
	if err := cmp.Or(in.Check(), t.Run.Is(in.RunID)); err != nil || t.HadIntervention(in.RequestID) {
		return err
	}
	if in.Action == protocol.Archive {
		return t.archive(in.Intervention)
	} else if err := t.requireOpen(); err != nil {
		return err
	}
	switch in.Action {
	case protocol.Pause:
		return t.pauseBy(in.Intervention)
	case protocol.Retry:
		return t.retryNow(in.Intervention, in.Step)
	case protocol.Resume:
		if t.pause != nil {
			t.record(&history.WorkflowResumed{Intervention: in.Intervention})
			t.requeueAll(Task.isHeld)
		}
	case protocol.Move:
		t.move(in.Intervention, in.Build)
	case protocol.Repair:
		t.repair(in.Intervention)
	}
	return nil
}

// pauseBy refuses a run that is cleaning up, whose deadline would pass meanwhile.
func (t *transition) pauseBy(i history.Intervention) error {
	if t.cancellation.Body != nil {
		return protocol.Inapplicable.Errorf("workflow %q is being cancelled, and has only until %v to clean up", t.Run.WorkflowID, t.cancelBy())
	}
	if t.pause == nil {
		t.record(&history.WorkflowPaused{Intervention: i})
		t.requeueAll(Task.Waits)
	}
	return nil
}

// requeueAll puts tasks that no worker has at the back of their lines, or holds them.
func (t *transition) requeueAll(which func(Task) bool) {
	for _, step := range slices.Sorted(maps.Keys(t.tasks)) {
		if task := *t.tasks[step]; which(task) {
			task.Fence, task.ReadyAt = 0, t.now
			if step != workflowStep {
				task.HeartbeatAt = t.now
			}
			t.putTask(task)
		}
	}
}

func (t *transition) retryNow(i history.Intervention, only int) error {
	var steps []int
	if parked := t.Run.Parked; parked != nil && only == workflowStep {
		steps = append(steps, workflowStep)
	}
	for _, step := range slices.Sorted(maps.Keys(t.troubled)) {
		if a := t.activities[step]; !a.underWay && (a.Local || t.tasks[step] == nil) && cmp.Or(only, step) == step {
			steps = append(steps, step)
		}
	}
	switch {
	case len(steps) == 0 && only != 0:
		return protocol.Inapplicable.Errorf("step %d of workflow %q is not waiting to be retried", only, t.Run.WorkflowID)
	case len(steps) == 0:
		return protocol.Inapplicable.Errorf("workflow %q is not parked, and has no step that is waiting to be retried", t.Run.WorkflowID)
	}
	for _, step := range steps {
		t.record(&history.RetryRequested{Intervention: i, Step: step})
		t.deadlines.set(step, t.now)
	}
	t.fireDeadlines()
	return nil
}

func (t *transition) move(i history.Intervention, build string) {
	if build == t.Run.Build {
		return
	}
	t.record(&history.WorkflowMoved{Intervention: i, From: t.Run.Build, To: build})
	t.Run.Build = build
	t.Tasks = append(t.Tasks, slices.Sorted(maps.Keys(t.tasks))...) // each row names its build
	_ = Resume{}.apply(t)                                           // it never refuses
}

// repair seldom finds anything, as a run's wake-up is committed with its state.
func (t *transition) repair(i history.Intervention) {
	parked := t.Run.Parked
	_ = cmp.Or(Tick{}.apply(t), Resume{}.apply(t)) // neither refuses
	if t.Previous == nil && t.Open() {
		t.record(&history.RepairRequested{Intervention: i, Dispatched: len(t.Events)+len(t.Tasks) > 0 || t.Run.Parked != parked})
	}
}

// ArchivedDetail is the [Run.Detail] of a closed run that retention leaves alone.
const ArchivedDetail = "archived"

func (t *transition) archive(i history.Intervention) error {
	if t.Open() {
		return protocol.Inapplicable.Errorf("workflow %q is still open, and only a closed run can be archived", t.Run.WorkflowID)
	}
	if !t.archived {
		t.record(&history.ArchiveRequested{Intervention: i})
		t.record(&history.WorkflowArchived{Reason: i.Reason})
	}
	return nil
}

// maxInterventions is how many a description shows. History has them all.
const maxInterventions = 20

// HadIntervention reports whether one of the latest had the request id.
func (s *State) HadIntervention(requestID string) bool {
	return requestID != "" && slices.ContainsFunc(s.interventions, func(e history.Event) bool { return interventionIn(e).RequestID == requestID })
}

// LastIntervention returns the latest event of an operator's doing, or nil.
func (s *State) LastIntervention() history.Body {
	if len(s.interventions) == 0 {
		return nil
	}
	return s.interventions[len(s.interventions)-1].Body
}

type intervention interface{ Intervened() *history.Intervention }

func interventionIn(e history.Event) *history.Intervention { return e.Body.(intervention).Intervened() }

func (s *State) foldIntervention(e history.Event) {
	kept := s.interventions[max(0, len(s.interventions)+1-maxInterventions):]
	s.interventions = append(slices.Clip(kept), e)
	switch body := e.Body.(type) {
	case *history.WorkflowPaused:
		s.pause = body
	case *history.WorkflowResumed:
		s.pause = nil
	case *history.ArchiveRequested:
		s.archived = true
	case *history.WorkflowImported:
		s.importedAs = body.RequestID
	case *history.ForkStarted:
		s.forkStarted(e, body)
	}
}

func describeIntervention(e history.Event) protocol.Intervention {
	var what string
	switch body := e.Body.(type) {
	case *history.WorkflowPaused:
		what = "paused"
	case *history.WorkflowResumed:
		what = "resumed"
	case *history.WorkflowImported:
		what = "imported"
	case *history.ArchiveRequested:
		what = "archived"
	case *history.RepairRequested:
		what = "asked to repair"
	case *history.RetryRequested:
		if what = "retried"; body.Step != workflowStep {
			what = fmt.Sprint("retried step ", body.Step)
		}
	case *history.WorkflowMoved:
		if what = "unpinned"; body.To != "" {
			what = "moved to build " + body.To
		}
	case *history.WorkflowForked:
		what = describeFork(body.Fork, "as")
	case *history.ForkStarted:
		what = describeFork(body.Fork, "from")
	}
	return protocol.Intervention{At: e.Time, What: what, By: interventionIn(e).By, Reason: excerpt(interventionIn(e).Reason)}
}

func describeFork(f history.Fork, relation string) string {
	verb := "forked"
	if f.Redrive {
		verb = "redriven"
	}
	return fmt.Sprintf("%s at step %d %s %s (run %v)", verb, f.Step, relation, f.WorkflowID, f.RunID)
}
