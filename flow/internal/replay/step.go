package replay

import (
	"cmp"
	"context"
	"fmt"

	"github.com/perdure-dev/perdure/flow/internal/coroutine"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// Work runs one attempt of a Step or activity.
type Work func(context.Context) protocol.Result

// A Step is something numbered that workflow code has started: a Step proper,
// an activity, a child, a timer or a wait.
type Step struct {
	Done    coroutine.Gate
	Outcome history.Event // the event that ended it, once Done is open
	// Cancelled is why the code cancelled it. If that ended it, Outcome is zero.
	Cancelled *history.Cancellation

	Begun coroutine.Gate // opens once a child has started, or never will
	Child history.Run

	label
	number      int
	site        string
	topic       string
	opening     decision
	work        Work
	call        int // of the Steps with its name, from 1
	attempt     int // the attempt that work should be making, or zero
	scope       *Scope
	steadfast   bool // whether its work is never interrupted
	wasPlain    bool // whether history has it without its topic
	interrupted bool
	tentative   bool // whether it has a signal that the code has yet to take
	timed       bool // whether it is a wait for a signal that has a timer
}

// A label is what must agree between a step in the code and one in history.
type label struct {
	kind protocol.StepKind
	name string
}

func (l label) describe(number int, site string) string {
	text := fmt.Sprintf("#%d %s", number, l.kind)
	if l.name != "" {
		text += fmt.Sprintf(" %q", l.name)
	}
	if site != "" {
		text += " at " + site
	}
	return text
}

func (s *Step) String() string { return s.describe(s.number, s.site) }

// Name returns the name of the Step, activity or signal.
func (s *Step) Name() string { return s.name }

// Site returns the file:line that started it.
func (s *Step) Site() string { return s.site }

func activityKind(local bool) protocol.StepKind {
	if local {
		return protocol.KindStep
	}
	return protocol.KindActivity
}

// refused returns a step that is over, and takes no number, if the scope is cancelled.
func (x *Execution) refused(scope *Scope) *Step {
	x.enter()
	why := scope.Cancelled()
	if why == nil {
		return nil
	}
	step := &Step{Cancelled: why}
	x.scheduler.Open(&step.Done)
	x.scheduler.Open(&step.Begun)
	return step
}

// Activity starts a queued activity or, given work, a Step. It fills in the
// command's step number.
func (x *Execution) Activity(scope *Scope, command *protocol.ScheduleActivity, work Work) *Step {
	if step := x.refused(scope); step != nil {
		return step
	}
	command.Step, command.Local = x.nextStep(), work != nil
	// A Step does not wait for its command, which can ride with its result.
	step := x.open(scope, label{activityKind(command.Local), command.Name}, command.Site, command, !command.Local)
	if step.work, step.topic = work, command.Topic; command.Local {
		step.call = x.countCall(command.Name)
		x.wantAttempt(step, 1)
	}
	return step
}

// RecordedStep starts a Step whose work waits until history has it, and is not
// interrupted by a cancellation.
func (x *Execution) RecordedStep(scope *Scope, command *protocol.ScheduleActivity, work Work) *Step {
	if step := x.refused(scope); step != nil {
		return step
	}
	command.Step, command.Local = x.nextStep(), true
	step := x.open(scope, label{protocol.KindStep, command.Name}, command.Site, command, true)
	step.work, step.steadfast, step.call, step.topic = work, true, x.countCall(command.Name), command.Topic
	return step
}

func (x *Execution) countCall(name string) int {
	put(&x.calls, name, x.calls[name]+1)
	return x.calls[name]
}

// Timer starts a timer.
func (x *Execution) Timer(scope *Scope, deadline protocol.Deadline, site string) *Step {
	if step := x.refused(scope); step != nil {
		return step
	}
	return x.open(scope, label{kind: protocol.KindTimer}, site, &protocol.StartTimer{Step: x.nextStep(), Deadline: deadline, Site: site}, true)
}

// Workflow starts or joins another. It fills in the command's step number, and the
// id if that is empty.
func (x *Execution) Workflow(scope *Scope, command *protocol.StartChild) *Step {
	if step := x.refused(scope); step != nil {
		return step
	}
	command.Step, command.Wakes = x.nextStep(), true
	if command.WorkflowID == "" && command.Relation != history.Joined {
		command.WorkflowID = x.Started.Lineage.Owner(command.Step, x.Run).RunID.StepID(command.Step)
	}
	step := x.open(scope, label{protocol.KindOf(command.Relation), command.Workflow}, command.Site, command, true)
	step.Child.WorkflowID = command.WorkflowID
	return step
}

// Call starts a step that calls an operation. It fills in the command's step number, and the key if that is empty.
func (x *Execution) Call(scope *Scope, command *protocol.CallService) *Step {
	if step := x.refused(scope); step != nil {
		return step
	}
	command.Step = x.nextStep()
	command.Key = cmp.Or(command.Key, x.Started.Lineage.Owner(command.Step, x.Run).RunID.StepID(command.Step))
	step := x.open(scope, callLabel(&command.CallRef), command.Site, command, true)
	step.steadfast = command.Detached()
	return step
}

func callLabel(c *history.CallRef) label {
	if c.Detached() {
		return label{protocol.KindCall, c.Operation.String() + " (detached)"}
	}
	return label{protocol.KindCall, c.Operation.String()}
}

func (x *Execution) nextStep() int {
	x.enter()
	x.refuseDuringPanic()
	x.goOn()
	return x.number()
}

// NextID returns an id for the next step, which is the same in any fork that keeps it.
func (x *Execution) NextID() string { return x.Identity().RunID.StepID(x.lastStep + 1) }

func (x *Execution) number() int {
	x.skipDeprecated("")
	x.lastStep++
	return x.lastStep
}

// Such a step would be recorded, and then corrected code could not match it.
func (x *Execution) refuseDuringPanic() {
	if crash := coroutine.Unwinding(); crash != nil {
		x.Park(faultOf(crash))
	}
}

// Failed notes that the code has been given the step's failure.
func (x *Execution) Failed(step *Step) {
	if step.kind != protocol.KindSignal { // history has no failure for it
		x.failures = append(x.failures, step.number)
	}
}

// goOn takes the failures that the code has been given to have been handled.
func (x *Execution) goOn() {
	for _, number := range x.failures {
		if x.handled == nil {
			x.handled = map[int]bool{}
		}
		x.handled[number] = true
	}
	x.failures = nil
}

func (x *Execution) open(scope *Scope, l label, site string, command protocol.Command, urgent bool) *Step {
	step := &Step{label: l, number: x.lastStep, site: site, opening: decision{command: command, urgent: urgent}}
	if err := command.Check(); err != nil {
		x.Park(protocol.Fault{Reason: err.Error(), Attempted: step.String(), Site: site})
	}
	x.steps[step.number] = step
	x.unresolved++
	if scope.add(step); site != "" {
		x.lastSite.Store(&step.site)
	}
	x.outbox.add(&step.opening)
	return step
}

func (x *Execution) resolve(step *Step, outcome history.Event) {
	if step.Done.IsOpen() { // a wait that ended some other way first
		return
	}
	x.unresolved--
	step.Outcome, step.attempt, step.work = outcome, 0, nil
	step.leaveScope()
	x.scheduler.Open(&step.Begun)
	x.scheduler.Open(&step.Done)
	x.forgetIfOver(step)
}

func (x *Execution) forgetIfOver(step *Step) {
	if step.opening.recorded && step.Done.IsOpen() {
		delete(x.steps, step.number)
	}
}

// An Attempt is a run of a Step's function that history is waiting for.
type Attempt struct {
	Step, Number int
	Name         string
	Call         int // of the Steps with that name, from 1
	Work         Work
	Interrupted  bool  // whether it has been cancelled already
	Steadfast    bool  // whether its context outlasts that
	Watches      bool  // whether it has a topic
	Round        int64 // zero until it is recorded
}

func (s *Step) due(round int64) Attempt {
	return Attempt{s.number, s.attempt, s.name, s.call, s.work, s.interrupted, s.steadfast, s.topic != "", round}
}

func (x *Execution) wantAttempt(step *Step, attempt int) {
	step.attempt = attempt
	x.attempts = append(x.attempts, step)
}

// TakeAttempts returns the attempts that have become due since it was last
// called and still have no result. One may be listed twice. Call it only once
// all known events have been fed, as a later one may hold the result.
//
// Once a Step with a topic is recorded, it is due only when the engine says that it is awake.
func (x *Execution) TakeAttempts(awake []protocol.Watch) []Attempt {
	var due []Attempt
	for _, watch := range awake {
		if step := x.steps[watch.Step]; step != nil && step.attempt > 0 {
			due = append(due, step.due(watch.Round))
		}
	}
	held := x.attempts[:0]
	for _, step := range x.attempts {
		if step.wasPlain && step.attempt > 0 { // the engine would never say that it is awake
			x.fail(protocol.Fault{Reason: mismatch, Recorded: step.describe(step.number, ""), Attempted: step.topic, Site: step.site})
			return nil
		}
		if !step.opening.recorded && x.outbox.urgent > 0 {
			// It may rest on a side effect that a crash would draw again, or follow a
			// command that a limit will refuse.
			held = append(held, step)
		} else if step.attempt > 0 && (step.topic == "" || !step.opening.recorded) {
			due = append(due, step.due(0))
		}
	}
	if len(due) > 0 {
		x.outbox.actedOn = x.outbox.made
	}
	clear(x.attempts[len(held):])
	x.attempts = held
	return due
}

// TakeInterrupts returns the Steps whose work should now be cancelled.
func (x *Execution) TakeInterrupts() (steps []int) {
	steps, x.interrupts = x.interrupts, nil
	return steps
}
