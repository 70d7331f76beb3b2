package kernel

import (
	"maps"
	"slices"
	"time"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// workflowStep stands in for a step number in the run's one workflow task.
const workflowStep = 0

// A Task is the row for work that a worker may take, or has taken. watch.go has another use for it.
type Task struct {
	Step    int
	Name    string
	Queue   string
	ReadyAt history.Time

	HeartbeatAt history.Time // or when it was last leased; zero if it never was
	Progress    string       // an activity's payload, or the id of the update that an official worker's task is for

	Placement history.Placement // follows from history
	Session   string            // and so does this
	Pin       string            // a session's task waits in this line, in place of its build's

	// These are zero while the task is waiting for a worker.
	Holder    Holder
	Fence     int64 // the version that the lease made, so no two leases share one
	ExpiresAt history.Time
}

// A Holder is a worker with a lease.
type Holder struct {
	Worker string
	Node   string // the engine whose process the worker is in, if it is in one
	Poll   string // the id of the official worker's poll that took the task, if it had one
}

// Kind returns what the task runs.
func (t Task) Kind() protocol.TaskKind {
	if t.Step == workflowStep {
		return protocol.WorkflowTask
	}
	return protocol.ActivityTask
}

func (t Task) progress() history.Payload {
	if t.Progress == "" {
		return nil
	}
	return history.Payload(t.Progress)
}

// Leased reports whether a worker has the task.
func (t Task) Leased() bool { return t.Fence > 0 }

// Waits reports whether it is left for a worker to take.
func (t Task) Waits() bool { return t.Fence == 0 }

// Task returns the task for a step, if it has one.
func (s *State) Task(step int) (Task, bool) {
	if task := s.tasks[step]; task != nil {
		return *task, true
	}
	return Task{}, false
}

// WaitingTasks returns those that are left for a worker to take, in order.
func (s *State) WaitingTasks() (tasks []Task) {
	for _, step := range slices.Sorted(maps.Keys(s.tasks)) {
		if task := *s.tasks[step]; task.Waits() {
			tasks = append(tasks, task)
		}
	}
	return tasks
}

// Assignment returns a leased task as its worker is given it, without events.
func (s *State) Assignment(step int) protocol.Task {
	task := s.tasks[step]
	given := protocol.Task{
		Lease: s.lease(step),
		Name:  task.Name, ExpiresAt: task.ExpiresAt,
	}
	if a := s.activities[step]; a != nil {
		given.Input, given.Attempt, given.Context = a.Input, a.attempt, s.started.Terms.Context
		given.Progress, given.HeartbeatTimeout = task.progress(), a.Timeouts.Heartbeat
		given.Root, given.Session = s.started.Terms.Root, a.Session
		given.Ancestor = s.started.Lineage.Owner(step, history.Run{}).RunID
	} else {
		given.Seen, given.Briefing, given.Awake = s.Run.Seen, s.briefing(), s.Awake()
	}
	return given
}

func (s *State) lease(step int) protocol.Lease {
	return protocol.Lease{WorkflowID: s.Run.WorkflowID, RunID: s.Run.ID, Step: step, Fence: s.tasks[step].Fence}
}

// Holds reports whether the lease is still good. One that is past its time is,
// until a Tick takes it away.
func (s *State) Holds(lease protocol.Lease) bool {
	task := s.tasks[lease.Step]
	return lease.RunID == s.Run.ID && task != nil && task.Leased() && task.Fence == lease.Fence
}

func (s *State) requireLease(lease protocol.Lease) error {
	if !s.Holds(lease) {
		return protocol.LeaseLost.Errorf("the task of workflow %q is finished or was given to another worker", s.Run.WorkflowID)
	}
	return nil
}

// Terms say to whom a task is leased, and for how long.
type Terms struct {
	Holder  Holder
	Term    time.Duration
	Profile Profile
	// Contracts are an official worker's, which say whether it validates an update.
	Contracts []protocol.Contract
}

// Grant leases a waiting task to a worker.
type Grant struct {
	Step int
	Terms
}

func (in Grant) apply(t *transition) error {
	task, ok := t.Task(in.Step)
	if !ok || !task.Waits() {
		return protocol.LeaseLost.Errorf("workflow %q has no such task waiting", t.Run.WorkflowID)
	}
	t.now = max(t.now, task.ReadyAt) // a clock that is behind must not cut a backoff short
	task.Holder, task.Fence, task.ExpiresAt = in.Holder, t.Run.Version+1, t.now.Add(in.Term)
	if in.Step == workflowStep {
		t.adopt(&task, in.Terms)
	}
	task.HeartbeatAt = t.now
	t.putTask(task)
	// Delivering an attempt again, after a lease was lost, is not a new attempt.
	if a := t.activities[in.Step]; a != nil && !a.underWay {
		t.startAttempt(a)
	}
	return nil
}

// Renew extends a lease.
type Renew struct {
	Lease protocol.Lease
	Term  time.Duration
}

func (in Renew) apply(t *transition) error {
	if err := t.requireLease(in.Lease); err != nil {
		return err
	}
	if task, until := *t.tasks[in.Lease.Step], t.now.Add(in.Term); until > task.ExpiresAt {
		task.ExpiresAt = until
		t.putTask(task)
	}
	return nil
}

// Reprieve extends the leases and heartbeats that have lapsed, because their
// workers had no way to renew them.
type Reprieve struct {
	Until history.Time
}

func (in Reprieve) apply(t *transition) error {
	if in.Until <= t.now {
		return nil
	}
	for step := range t.leases.due(t.now) {
		task := *t.tasks[step]
		task.ExpiresAt = in.Until
		t.putTask(task)
	}
	t.reprieveHeartbeats(in.Until)
	return nil
}

// Abandon ends a lease and leaves its task for another worker.
type Abandon struct {
	Lease protocol.Lease
}

func (in Abandon) apply(t *transition) error {
	if err := t.requireLease(in.Lease); err != nil {
		return err
	}
	t.requeue(in.Lease.Step)
	return nil
}

func (t *transition) expireLeases() {
	for step := range t.leases.due(t.now) {
		if t.tasks[step].isWatch() {
			t.rouse(t.activities[step])
		} else {
			t.requeue(step)
		}
	}
}

// requeue keeps the task's place in line.
func (t *transition) requeue(step int) {
	if a := t.activities[step]; a != nil && a.cancelling {
		t.fireDeadlines()
		t.cancelActivity(a)
		return
	}
	task := *t.tasks[step]
	task.Holder, task.Fence, task.ExpiresAt = Holder{}, 0, 0
	t.putTask(task)
}

func (t *transition) putTask(task Task) {
	if t.pause != nil && task.Waits() {
		task.Fence = heldFence
	}
	if session := t.SessionOf(task.Step); session != nil && !task.Leased() {
		if t.Sessions = append(t.Sessions, session.ID); task.Pin == "" || task.isHeld() {
			task.Pin = Unplaced
		}
	}
	t.setTask(task)
	t.Tasks = append(t.Tasks, task.Step)
}

func (s *State) setTask(task Task) {
	if task.Placement = s.started.Terms.Placement; s.activities[task.Step] != nil {
		task.Placement = s.activities[task.Step].Placement.Or(task.Placement)
	}
	if session := s.SessionOf(task.Step); session != nil {
		task.Session = session.ID
	}
	put(&s.tasks, task.Step, &task)
	if delete(s.awake, task.Step); !task.isWatch() {
		s.deadlines.remove(task.Step) // history does not record that a backoff has ended
	} else if !task.dozes() {
		put(&s.awake, task.Step, true)
	}
	if task.ExpiresAt != 0 {
		s.leases.set(task.Step, task.ExpiresAt)
	} else {
		s.leases.remove(task.Step)
	}
}

// recall tells an activity's worker, if it has one, to stop.
func (t *transition) recall(step int) {
	if task := t.tasks[step]; step != workflowStep && task != nil && task.Leased() {
		t.Recalled = append(t.Recalled, t.lease(step))
	}
}

func (t *transition) removeTask(step int) {
	if task := t.tasks[step]; task != nil && task.Session != "" {
		t.Sessions = append(t.Sessions, task.Session)
	}
	delete(t.tasks, step)
	delete(t.awake, step)
	t.leases.remove(step)
	t.Tasks = append(t.Tasks, step)
}
