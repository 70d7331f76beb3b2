package kernel

import (
	"slices"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// Advance records what workflow code decided. The workflow task ends with it,
// unless the code has more events to see or a Step under way.
type Advance struct {
	protocol.AdvanceRequest
	// Current says that the store which the commands write to is still at the write's revision.
	Current bool
}

func (in Advance) apply(t *transition) error {
	if err := t.checkCommands(in.Lease, in.Commands); err != nil {
		return err
	}
	if in.Seen > t.Run.Last {
		return protocol.Invalid.Errorf("commands cannot rest on event %d of %d", in.Seen, t.Run.Last)
	}
	t.Run.Seen = max(t.Run.Seen, in.Seen)
	commands := t.withinLimits(in.Commands)
	if in.Current && !slices.ContainsFunc(commands, endsTask) { // or no code would learn of it
		t.writable = WriteIn(commands)
	}
	switch ended := t.execute(commands); {
	case ended || in.More:
	case t.needsWorkflowTask():
		t.parkIfTooLong()
	default:
		t.Run.Seen = t.Run.Last
		t.removeTask(workflowStep)
	}
	return nil
}

// execute reports whether one of the commands ended the workflow task.
func (t *transition) execute(commands []protocol.Command) (ended bool) {
	parked := t.Run.Parked
	t.setParked(nil)
	t.fireDeadlines()
	for _, command := range commands {
		if step, opens := openedStep(command); opens && step <= t.lastStep {
			continue // a repeat, after a reply was lost
		}
		switch c := command.(type) {
		case *protocol.ScheduleActivity:
			t.scheduleActivity(c)
		case *protocol.FinishStep:
			t.finishStep(c)
		case *protocol.Doze:
			t.doze(c)
		case *protocol.StartTimer:
			t.startTimer(history.TimerRef{Step: c.Step, FireAt: t.resolve(c.Deadline), Groups: c.Groups}, c.Site)
		case *protocol.OpenSignalWait:
			t.openSignalWait(c)
		case *protocol.ApplySignal:
			t.applySignal(c)
		case *protocol.StartChild:
			t.startChild(c)
		case *protocol.CallService:
			t.callService(c)
		case *protocol.RecordSideEffect:
			t.record(new(c.SideEffectRecorded))
		case *protocol.RecordVersion:
			t.record(new(c.VersionMarkerRecorded))
		case *protocol.CancelStep:
			t.cancelStep(c)
		case *protocol.HandleFailure:
			if handled, ok := t.failures[c.Step]; ok {
				t.record(&handled)
			}
		case *LocalActivity:
			t.recordLocalActivity(c)
		case *CancelMember:
			t.cancelMember(c)
		case *protocol.CancelWorkflow:
			t.closeCancelled()
			return true
		case *protocol.CompleteWorkflow:
			t.close(protocol.Completed, &history.WorkflowCompleted{Result: c.Result})
			return true
		case *protocol.FailWorkflow:
			t.fail(c.Failure)
			return true
		case *protocol.ContinueAsNew:
			t.continueAsNew(c)
			return true
		case *protocol.Park:
			t.park(c.Fault, parked)
			return true
		default:
			t.executeMessage(command)
		}
	}
	t.fireDeadlines() // a wait of no length
	return false
}

// executeMessage takes the commands that are about messages, conditions and tags.
func (t *transition) executeMessage(command protocol.Command) {
	switch c := command.(type) {
	case *protocol.OpenConditionWait:
		t.openConditionWait(c)
	case *protocol.CloseConditionWait:
		t.closeConditionWait(c)
	case *protocol.AcceptUpdate:
		t.acceptUpdate(c.ID, c.At)
	case *protocol.RejectUpdate:
		t.rejectUpdate(c.ID, c.Failure)
	case *protocol.CompleteUpdate:
		t.completeUpdate(c)
	case *protocol.SendMessage:
		t.sendMessage(c)
	case *protocol.AdvanceCursor:
		t.advanceCursor(c)
	case *protocol.UpsertMemo:
		t.upsertMemo(c)
	case *protocol.UpsertAttributes:
		t.upsertAttributes(c)
	}
}

func (s *State) checkCommands(lease protocol.Lease, commands []protocol.Command) error {
	if err := s.requireLease(lease); err != nil {
		return err
	}
	if lease.Step != workflowStep {
		return protocol.Invalid.Errorf("commands need a workflow task")
	}
	last := s.lastStep
	for i, command := range commands {
		if command == nil {
			return protocol.Invalid.Errorf("command %d is empty", i)
		}
		if err := command.Check(); err != nil {
			return err
		}
		if _, cancels := command.(*protocol.CancelWorkflow); cancels && s.cancellation.Body == nil {
			return protocol.Invalid.Errorf("the run was not asked to cancel")
		}
		if cursor, ok := command.(*protocol.AdvanceCursor); ok {
			if err := s.checkCursor(cursor); err != nil {
				return err
			}
		}
		if endsTask(command) && i < len(commands)-1 {
			return protocol.Invalid.Errorf("command %d ends the task, yet others follow it", i)
		}
		if step, opens := openedStep(command); opens {
			if step < 1 || step > last+1 {
				return protocol.Invalid.Errorf("step %d cannot follow step %d", step, last)
			}
			last = max(last, step)
		}
	}
	return nil
}

func openedStep(command protocol.Command) (step int, opens bool) {
	if number, _ := stepOf(command); number != nil {
		return *number, true
	}
	return 0, false
}

// stepOf returns where a command holds the number of the step that it opens, or nil.
func stepOf(command protocol.Command) (*int, history.Groups) {
	switch c := command.(type) {
	case *protocol.ScheduleActivity:
		return &c.Step, c.Groups
	case *protocol.StartTimer:
		return &c.Step, c.Groups
	case *protocol.StartChild:
		return &c.Step, c.Groups
	case *LocalActivity:
		return &c.Step, c.Groups
	case *protocol.CallService:
		return &c.Step, nil
	case *protocol.OpenSignalWait:
		return &c.Step, nil
	case *protocol.RecordSideEffect:
		return &c.Step, nil
	case *protocol.RecordVersion:
		return &c.Step, nil
	case *protocol.CancelStep:
		return &c.Step, nil
	case *protocol.OpenConditionWait:
		return &c.Step, nil
	case *protocol.SendMessage:
		return &c.Step, nil
	case *protocol.UpsertMemo:
		return &c.Step, nil
	case *protocol.UpsertAttributes:
		return &c.Step, nil
	case *protocol.AdvanceCursor:
		if c.Step != 0 { // an official worker's is no step
			return &c.Step, nil
		}
	}
	return nil, nil
}

func endsTask(command protocol.Command) bool {
	switch command.(type) {
	case *protocol.CompleteWorkflow, *protocol.FailWorkflow, *protocol.CancelWorkflow, *protocol.ContinueAsNew, *protocol.Park:
		return true
	}
	return false
}

// resolve returns when a wait that opens now ends, as a time that history can show.
func (t *transition) resolve(deadline protocol.Deadline) history.Time {
	return min(deadline.From(t.now), history.MaxTime)
}

func (t *transition) startTimer(timer history.TimerRef, site string) {
	timer.SetAt = t.now
	t.record(&history.TimerScheduled{TimerRef: timer, Site: site})
}

// cancelTimer does nothing unless the step has one that is open.
func (t *transition) cancelTimer(step int) {
	if timer := t.timers[step]; timer != nil {
		t.record(&history.TimerCancelled{TimerRef: *timer})
	}
}
