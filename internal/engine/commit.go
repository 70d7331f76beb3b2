package engine

import (
	"cmp"
	"errors"
	"slices"

	"github.com/perdure-dev/perdure/internal/engine/dispatch"
	"github.com/perdure-dev/perdure/internal/kernel"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/store"
)

// A commit is the transitions of one instance that go to the database together,
// and what must happen once they are there.
type commit struct {
	instance   *instance
	write      store.Write // of the current run
	earlier    []superseded
	guard      *store.Write // the one that stands for them all, once sealed
	sent       []store.Letter
	consumed   []int64
	stores     []*store.StoreWrite
	caps       []store.Cap
	observed   []observation
	scheduled  bool // whether a schedule may wait for it to close
	recalled   []protocol.Lease
	sessions   []string
	steps      []int // whose task changed; may repeat
	deliveries []delivery
	outcome    *protocol.Outcome // if the run is closed

	done chan struct{}
	err  error
}

type superseded struct {
	write   *store.Write
	outcome *protocol.Outcome
}

type delivery struct {
	to   *dispatch.Poller
	task protocol.Task
}

func newCommit(inst *instance, stored kernel.Run) *commit {
	return &commit{instance: inst, write: store.Write{Before: stored}, done: make(chan struct{})}
}

func (c *commit) add(change kernel.Change) {
	if previous := change.Previous; previous != nil {
		c.add(kernel.Change{Events: previous.Events, Tasks: previous.Tasks, Attributes: previous.Attributes})
		c.write.After, c.write.Requests = previous.Run, previous.Requests
		c.writeTasks(kernel.New(previous.Run.Key))
		c.earlier = append(c.earlier, superseded{new(c.write), &previous.Outcome})
		c.write, c.steps = store.Write{}, nil
	}
	c.write.Attributes = cmp.Or(change.Attributes, c.write.Attributes)
	c.recalled, c.sessions = append(c.recalled, change.Recalled...), append(c.sessions, change.Sessions...)
	for _, event := range change.Events {
		c.write.Events.Append(event)
	}
	c.steps = append(c.steps, change.Tasks...)
}

func (c *commit) writeTasks(state *kernel.State) {
	slices.Sort(c.steps)
	for _, step := range slices.Compact(c.steps) {
		task, exists := state.Task(step)
		task.Step = step
		c.write.Tasks = append(c.write.Tasks, store.TaskWrite{Task: task, Removed: !exists})
	}
}

// chooseGuard picks the run that was stored. If none was, it is the last, whose
// row takes the id.
func (c *commit) chooseGuard() {
	writes := make([]*store.Write, 0, len(c.earlier)+1)
	for _, run := range c.earlier {
		writes = append(writes, run.write)
	}
	if writes = append(writes, &c.write); writes[0].Before.Version == 0 {
		slices.Reverse(writes)
	}
	c.guard = writes[0]
	c.guard.Companions, c.guard.Sent, c.guard.Consumed, c.guard.Recalled = writes[1:], c.sent, c.consumed, c.recalled
	c.guard.Stores, c.guard.Caps = c.stores, c.caps
}

// seal closes the commit to further transitions and completes its write. It
// reports false if an earlier commit, on which this one builds, has failed.
func (c *commit) seal() bool {
	inst := c.instance
	inst.mu.Lock()
	defer inst.mu.Unlock()
	inst.pending = nil
	c.write.After, c.write.Held = inst.state.Run, inst.state.HeldSince(c.write.Before.Version)
	c.writeTasks(inst.state)
	c.chooseGuard()
	if !inst.state.Open() {
		c.outcome, c.scheduled = new(inst.state.Outcome()), inst.state.Scheduled()
	}
	return !inst.dead
}

// succeed tells everyone whom a durable commit concerns.
func (e *Engine) succeed(c *commit) {
	run := &c.write.After
	c.instance.losses = 0
	e.auditClaims(c.guard)
	e.freeCaps(&c.write)
	e.report(c.observed)
	for _, d := range c.deliveries {
		d.to.Deliver(d.task)
	}
	for _, task := range c.write.Tasks {
		if task.Waits() {
			e.dispatcher.Queued(store.LineOf(run, task.Task))
		}
	}
	for _, earlier := range c.earlier {
		e.freeCaps(earlier.write)
		e.watchers.Closed(earlier.write.After.ID.Key(), earlier.outcome)
		e.readers.Closed(earlier.write.After.ID.Key(), nil)
	}
	for _, write := range c.stores {
		e.wrote(write)
	}
	e.noteSessions(run.Namespace, c.sessions...)
	if len(c.sent) > 0 {
		signal(e.post.due)
	}
	for _, lease := range c.recalled {
		e.recalls.add(store.Recall{Namespace: run.Namespace, Lease: lease}, e.now())
	}
	if run.WakeAt != 0 {
		e.alarm.setBy(run.WakeAt)
	}
	if c.scheduled {
		e.schedules.setBy(e.now())
	}
	if c.outcome != nil {
		e.tenant(run.Namespace).census.closed()
		e.cache.drop(c.instance)
		e.watchers.Closed(run.ID.Key(), c.outcome)
		e.readers.Closed(run.ID.Key(), nil)
	} else if run.Last > c.write.Before.Last {
		e.watchers.Grew(run.ID.Key(), run.Last)
	}
	close(c.done)
}

// fail forgets the instance, whose state is ahead of the database or behind it.
func (e *Engine) fail(c *commit, err error) {
	c.instance.mu.Lock()
	if errors.Is(err, errStale) && !c.instance.dead {
		e.cache.replace(c.instance, e.successor(c.instance))
	}
	c.instance.dead = true
	e.cache.drop(c.instance)
	c.instance.mu.Unlock()
	for _, d := range c.deliveries {
		d.to.Refund()
	}
	c.err = err
	close(c.done)
}
