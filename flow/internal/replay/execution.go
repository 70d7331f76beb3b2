// Package replay runs workflow code against a history.
//
// The code observes committed events one at a time, in order, and runs until it
// blocks after each. A first run is a replay whose history is still growing, so
// how events arrive can never change what the code decides.
package replay

import (
	"sync/atomic"
	"time"

	"github.com/perdure-dev/perdure/flow/internal/coroutine"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A Workflow is the code for one workflow name.
type Workflow struct {
	// Main runs in the first coroutine, and returns the command that closes the run.
	Main func(x *Execution, input history.Payload) protocol.Command
	Site string
}

// An Execution is workflow code that has been fed part of one run's history.
// It is a function of those events alone.
type Execution struct {
	Run  history.Run
	Name string

	workflow  Workflow
	scheduler coroutine.Scheduler
	fed       int64 // the position of the last event
	now       history.Time
	replaying bool
	lastSite  atomic.Pointer[string] // where the code last took a step

	steps      map[int]*Step // until each is both recorded and done
	lastStep   int
	unresolved int // steps that have no outcome
	signals    map[string]*mailbox
	endings    map[int]*decision // of waits, by step, until history confirms each
	calls      map[string]int    // how many Steps have had each name
	attempts   []*Step           // Steps that became due for an attempt
	outbox     outbox
	ending     protocol.Command
	fault      *protocol.Fault

	root       Scope
	branches   map[int]branch
	branched   int
	interrupts []int        // Steps whose cancellation has been recorded
	failures   []int        // the steps whose failures the code has been given since its last step
	handled    map[int]bool // those that it has gone on from, until history says so

	foreseen        map[int]history.Body                     // side effects and versions, by step
	recordedThrough int                                      // the last step that history is known to have
	versions        map[string]history.VersionMarkerRecorded // as the code asked, with the run's answer
	drawing         bool                                     // whether a side effect's function is running

	conditions []condition // some may have ended
	streams    map[string]stream
	updates    updates
	queries    map[string]QueryHandler
	stalled    bool

	// Started is the first event.
	Started   *history.WorkflowStarted
	StartedAt history.Time
	// Tags and Budget are as the code sees them.
	Tags   history.Tags
	Budget history.Budget
	// Paused says that no Step may start.
	Paused bool
	// MovedTo is the build that an operator has pinned the run to, if any.
	MovedTo string
	// Changed, if set, is told of each step whose arguments are not the ones recorded.
	Changed func(protocol.Fault)
	// ReadAhead makes the execution a reader, whose commands go nowhere. It is called
	// where the code needs a record that history lacks, and reports whether it has
	// given Foresee more.
	ReadAhead func() bool
	// Load fetches a value that is stored outside history.
	Load func(history.Payload) (history.Payload, error)
}

// New returns an execution that has been fed nothing.
func New(name string, workflow Workflow, run history.Run) *Execution {
	x := &Execution{Run: run, Name: name, workflow: workflow, steps: map[int]*Step{}, root: Scope{root: true}}
	x.lastSite.Store(&x.workflow.Site)
	return x
}

// Fed returns the position of the last event that was fed.
func (x *Execution) Fed() int64 { return x.fed }

// Fault returns why the code cannot go on, if it cannot.
func (x *Execution) Fault() *protocol.Fault { return x.fault }

// Ended reports whether the workflow function has returned.
func (x *Execution) Ended() bool { return x.ending != nil }

// Ending returns the command with which it has.
func (x *Execution) Ending() protocol.Command { return x.ending }

// LastSite returns where the code last took a step. Any goroutine may call it.
func (x *Execution) LastSite() string { return *x.lastSite.Load() }

// Close ends the execution. It returns nil, or a function that unwinds what is
// left of the code and may block. Nothing that the code does then is recorded.
func (x *Execution) Close() (unwind func()) { return x.scheduler.Stop() }

// Feed shows the code the next event, and runs it until it blocks. replaying
// says that the code has been shown this event before, here or elsewhere.
func (x *Execution) Feed(e history.Event, replaying bool) {
	if x.fault != nil {
		return
	}
	if x.matchOpening(e.Body); x.stalled { // even a reader that has stopped has taken the recorded steps
		return
	}
	x.Budget.Add(e)
	x.fed, x.now, x.replaying = e.Seq, max(x.now, e.Time), replaying
	switch body := e.Body.(type) {
	case *history.WorkflowStarted:
		x.Started, x.StartedAt, x.Tags, x.now = body, e.Time, body.Tags, max(x.now, body.BeginAt)
	case *history.WorkflowCompleted, *history.WorkflowFailed, *history.WorkflowContinuedAsNew:
		x.matchEnding(body)
	case *history.CooperativeCancellationRequested:
		x.Paused = false
		x.cancelScope(&x.root, body.Cancellation)
	case *history.WorkflowPaused:
		x.Paused = true
	case *history.WorkflowResumed:
		x.Paused = false
	case *history.WorkflowMoved:
		x.MovedTo = body.To
	case *history.ForkStarted:
		x.Paused, x.MovedTo = false, ""
	case *history.StepCancelRequested:
		if target := x.steps[body.Target]; target != nil && target.work != nil {
			target.interrupted, x.interrupts = true, append(x.interrupts, body.Target)
		}
	case *history.FailureHandled:
		delete(x.handled, body.Step)
	case *history.ChildRunStarted:
		step := x.steps[body.Step]
		step.Child = history.Run{WorkflowID: body.WorkflowID, RunID: body.RunID}
		if x.scheduler.Open(&step.Begun); body.Relation == history.Detached {
			x.resolve(step, e)
		}

	case *history.ActivityStarted:
		if step := x.steps[body.Step]; body.Local && step.attempt != body.Attempt {
			x.wantAttempt(step, body.Attempt)
		}
	case *history.ActivityRetryScheduled:
		x.steps[body.Step].attempt = 0

	default:
		switch step := x.steps[history.Ends(body).Step]; {
		case step == nil: // it ends no step, or a wait that has ended otherwise
			x.feedMessage(e)
		case step.kind == protocol.KindCondition:
			x.closeCondition(step, e)
		default:
			x.resolve(step, e)
		}
	}
	if x.fed == 1+x.Started.Preloaded {
		x.scheduler.Go(x.main)
	}
	x.run(isArrival(e.Body))
	if x.unresolved == 0 && x.ending == nil && x.fed > x.Started.Preloaded && !x.stalled {
		x.fail(protocol.Fault{Reason: "deadlock: the workflow's coroutines wait only for each other", Site: x.LastSite()})
	}
}

func (x *Execution) main() {
	x.ending = x.workflow.Main(x, x.Value(x.Started.Input))
	switch x.ending.(type) {
	case *protocol.CompleteWorkflow, *protocol.ContinueAsNew:
		x.goOn()
	}
	x.scheduler.Halt()
}

// run lets the code go on until nothing more can. Conditions are looked at only after a
// message or after code has run, since no worker is woken for any other event.
func (x *Execution) run(stirred bool) {
	for {
		stirred = stirred || x.scheduler.HasReady()
		if crash := x.scheduler.Run(); crash != nil {
			x.fail(faultOf(crash))
		}
		if more := !x.scheduler.Halted() && (stirred && x.satisfyCondition() || x.startUpdate()); !more {
			return
		}
	}
}

func faultOf(crash *coroutine.Crash) protocol.Fault {
	return protocol.Fault{Reason: crash.Reason, Site: formatSite(crash.Frame.File, crash.Frame.Line), Stack: crash.Stack}
}

// Fail is for a fault that a Step has found.
func (x *Execution) Fail(fault protocol.Fault) { x.fail(fault) }

func (x *Execution) fail(fault protocol.Fault) {
	if x.fault == nil {
		fault.Reason, fault.Attempted, fault.Stack = protocol.Clip(fault.Reason), protocol.Clip(fault.Attempted), protocol.Clip(fault.Stack)
		x.fault = &fault
	}
	x.scheduler.Halt()
}

// What follows is for workflow code, which runs inside Feed.

// Now returns the time of the event that the code is reacting to.
func (x *Execution) Now() time.Time { return x.now.Std() }

// Identity returns the ids that the code goes by. Until a fork has retaken the steps that it
// kept, they are the ones that its original saw.
func (x *Execution) Identity() history.Run { return x.Started.Lineage.Owner(x.lastStep+1, x.Run) }

// Replaying reports whether the code has been here before, or is being unwound.
func (x *Execution) Replaying() bool { return x.scheduler.Stopping() || x.replaying }

// Park gives up on the run until the code changes. It does not return.
func (x *Execution) Park(fault protocol.Fault) {
	x.enter()
	x.fail(fault)
	x.scheduler.Wait(new(coroutine.Gate))
}

// Value returns the payload itself, or what it refers to. If that cannot be had, the
// execution is at fault, and only a caller outside any coroutine is returned to, with nil.
func (x *Execution) Value(payload history.Payload) history.Payload {
	if !payload.IsReference() {
		return payload
	}
	value, err := x.Load(payload)
	if err != nil {
		if x.fail(protocol.Fault{Reason: err.Error(), Site: x.LastSite()}); x.scheduler.Inside() {
			x.scheduler.Wait(new(coroutine.Gate))
		}
	}
	return value
}

func (x *Execution) enter() {
	if x.drawing && !x.scheduler.Stopping() {
		x.drawing = false
		panic("flow: the workflow's Context was used in a side effect, whose function is not called on replay")
	}
	if !x.scheduler.Inside() {
		panic("flow: the workflow's Context was used outside workflow code, such as in a step or a goroutine")
	}
}
