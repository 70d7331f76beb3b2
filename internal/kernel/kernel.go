// Package kernel holds the rules of one workflow instance. It has no clock,
// random source, goroutine or SQL: [State.Apply] takes an input and the time,
// and returns what changed or a refusal.
package kernel

import (
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// An Input is something that happens to an instance.
type Input interface {
	// apply checks everything before it changes anything.
	apply(*transition) error
}

// A Change is what one input did. The caller stores it, with [State.Run], in
// one commit.
type Change struct {
	Events []history.Event
	Tasks  []int // the steps whose task was created, changed or removed; may repeat

	Sent     []Message
	Sessions []string         // whose tasks may need placing; may repeat
	Recalled []protocol.Lease // of activities whose workers should stop, and a workflow task with a watcher roused

	Write      *protocol.StoreWrite // which must still be at its revision
	Attributes *history.Attributes  // the run's, if they changed
	// Previous is set if the input gave the id a new run, to which Events and Tasks
	// then belong.
	Previous *Superseded
}

// Superseded is the last change to a run that another has followed.
type Superseded struct {
	Run     Run
	Events  []history.Event
	Tasks   []int // all removed
	Outcome protocol.Outcome

	Attributes *history.Attributes
	Requests   map[Request]Receipt // for the database to remember
}

// An Env is what the kernel needs from outside, besides the time.
type Env struct {
	NewRunID func(now history.Time) history.RunID
	Limits   protocol.Limits
	// BuildFor, if set, returns the build that a new run is pinned to. before is that of the run it follows.
	BuildFor func(namespace, queue, before string) string
}

// Apply changes the state in place. An input that changes anything raises the
// run's version by one. A refusal, which is a *protocol.Error, changes nothing.
func (s *State) Apply(in Input, now history.Time, env *Env) (Change, error) {
	if _, ok := in.(interface{ needsNoRun() }); !ok && !s.Exists() {
		return Change{}, s.Run.Is(history.RunID{})
	}
	before := s.Run
	t := transition{State: s, env: env, now: max(now, s.lastTime)}
	if err := in.apply(&t); err != nil {
		return Change{}, err
	}
	t.settle()
	if s.Run != before || len(t.Tasks) > 0 {
		s.Run.Version++
	}
	return t.Change, nil
}

// A transition is one input being applied.
type transition struct {
	*State
	Change
	env *Env
	now history.Time

	writable *protocol.StoreWrite // the one among the commands that may take effect
	atLimit  bool                 // whether that is why the run is being parked
}

// record appends an event to history.
func (t *transition) record(body history.Body) {
	event := history.Event{Seq: t.Run.Last + 1, Time: t.now, Body: body}
	t.copy(event)
	if ending := history.Ends(body); ending.Groups != nil && !t.interrupts(ending.Step) {
		t.resolveSelection(event, ending)
	}
}

// copy appends one that is whole already.
func (t *transition) copy(e history.Event) {
	t.Run.Last, t.Events = e.Seq, append(t.Events, e)
	t.fold(e)
}

// settle keeps the promise that an open run always has something to wake it.
func (t *transition) settle() {
	t.closeHost()
	t.settleLostAttempt()
	t.admitInbox()
	if t.Open() && t.tasks[workflowStep] == nil && t.needsWorkflowTask() && !t.isDelayed(t.now) && !t.parkIfTooLong() {
		t.offerWorkflowTask()
	}
	t.retimeChanged()
	t.suspendTimeouts()
	t.Run.WakeAt = t.nextAlarm()
	t.Run.Reason, t.Run.Detail = t.reason()
}

func (t *transition) offerWorkflowTask() {
	t.putTask(Task{Step: workflowStep, Name: t.Run.Workflow, Queue: t.Run.Queue, ReadyAt: t.now})
}

func (s *State) needsWorkflowTask() bool {
	if s.Run.Parked != nil {
		return s.Run.Parked.RetryAt == 0
	}
	return s.lastNews > s.Run.Seen && s.mayWake() && !s.isHost() || s.stepsUnderWay+len(s.awake) > 0 || s.hasErrand()
}

// Tick does whatever has come due by now.
type Tick struct{}

func (Tick) apply(t *transition) error {
	if deadline := t.runDeadline(); deadline != 0 && deadline <= t.now {
		t.expire()
	}
	t.fireDeadlines()
	t.fireTimeouts()
	t.fireDeadlines() // a backoff of no length
	t.expireLeases()
	return nil
}

// fireDeadlines also runs before an input that workflow code will see, so that
// history puts a deadline ahead of what missed it, however late the Tick is.
func (t *transition) fireDeadlines() {
	for step := range t.deadlines.due(t.now) {
		switch {
		case step == workflowStep:
			t.retryParked()
		case t.timers[step] != nil && t.cameInTime(t.timers[step]):
		case t.timers[step] != nil:
			t.record(&history.TimerFired{TimerRef: *t.timers[step]})
		case t.activities[step].Topic != "":
			t.rouse(t.activities[step])
		default:
			t.beginAttempt(t.activities[step])
		}
	}
}
