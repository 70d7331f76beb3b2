package worker

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/perdure-dev/perdure/flow/internal/replay"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A conversation is one workflow task. The worker sends commands and receives
// new events, again and again, for as long as the code has work of its own.
type conversation struct {
	w     *worker
	task  protocol.Task
	lease *lease
	done  chan struct{}

	execution   *replay.Execution
	events      []history.Event // all so far, kept only when there is no cache
	steps       steps
	watchdog    watchdog
	interrupted error // why a value could not be fetched, unless that parks the run
}

func (w *worker) startConversation(task protocol.Task, l *lease) {
	c := &conversation{w: w, task: task, lease: l, done: make(chan struct{})}
	c.steps.init()
	c.watchdog.stuck = make(chan struct{})
	previous := w.runs.enter(c)
	w.leases.setInspector(l, c.inspect)
	go func() {
		growStack()
		var keep *replay.Execution
		if c.follow(previous) {
			keep = c.run()
		}
		w.runs.leave(c, keep)
		close(c.done)
		w.leases.end(l.Lease)
	}()
}

// follow waits for the run's previous conversation, which has usually just
// ended its task and is about to cache the execution.
func (c *conversation) follow(previous *conversation) bool {
	switch {
	case previous == nil:
		return true
	case previous.task.Fence >= c.task.Fence:
		return false
	}
	c.w.leases.end(previous.lease.Lease)
	select {
	case <-previous.done:
		return true
	case <-previous.watchdog.stuck:
		c.park(previous.watchdog.fault) // running it again would only strand another goroutine
	case <-time.After(renewEvery):
		return true
	case <-c.lease.lost:
	}
	return false
}

// run returns the execution if it is worth caching.
func (c *conversation) run() *replay.Execution {
	if c.execution = c.w.runs.take(c.task.RunID); c.execution == nil {
		c.execution = c.newExecution()
	}
	c.execution.Load = c.load
	idle, err := c.converse()
	c.steps.stopWatching()
	if idle {
		return c.execution
	}
	c.w.runs.discard(c.execution)
	switch {
	case errors.Is(err, errUnfinished):
		c.w.giveUp(c.lease, nil)
	case errors.Is(err, protocol.Invalid), errors.Is(err, protocol.TooLarge):
		c.park(protocol.Fault{Reason: err.Error(), Site: c.execution.LastSite()})
	case err != nil:
		c.w.giveUp(c.lease, err)
	}
	return nil
}

func (c *conversation) newExecution() *replay.Execution {
	return replay.New(c.task.Name, c.w.Workflows[c.task.Name], history.Run{WorkflowID: c.task.WorkflowID, RunID: c.task.RunID})
}

var errUnfinished = errors.New("the task has Steps that this worker will not run")

// converse returns once the task has ended. idle means that the run is open and
// the execution has seen all of its history.
func (c *conversation) converse() (idle bool, err error) {
	news, awake := c.task.Recent, c.task.Awake
	for first := true; ; first = false {
		if err := cmp.Or(c.catchUp(news), c.interrupted); err != nil {
			return false, err
		}
		x := c.execution
		c.steps.interrupt(x.TakeInterrupts())
		if x.Fault() == nil && !x.Ended() && (!first || !x.Urgent()) { // a run over a limit is about to be parked again
			c.launch(x.TakeAttempts(awake))
			awake = nil
		}
		if x.Fault() != nil {
			c.awaitAllSteps()
		}
		results, running, fault := c.steps.collect()
		if fault != nil && x.Fault() == nil {
			x.Fail(*fault)
			c.awaitAllSteps()
			later, _, _ := c.steps.collect()
			results = append(results, later...)
		}
		if len(results) == 0 && !x.Urgent() {
			if running == 0 && c.steps.skipped {
				return false, errUnfinished
			}
			if running > 0 {
				var report bool
				if news, report, err = c.awaitSteps(); err != nil {
					return false, err
				} else if !report {
					continue
				}
			}
		}
		reply, err := c.advance(x.Fed(), x.Commands(results))
		switch x.Sent(); {
		case err != nil:
			return false, err
		case reply.Parked != nil:
			c.logParked(*reply.Parked)
			return false, nil
		case x.Ended() && x.Fault() == nil && c.w.Ended != nil:
			c.w.Ended(context.WithValue(c.w.calling, attemptKey{}, &Attempt{Run: x.Run, Context: x.Started.Terms.Context, Root: x.Started.Terms.Root}), x)
			return false, nil
		case x.Ended() || x.Fault() != nil:
			return false, nil
		case !reply.Held:
			err := c.catchUp(reply.Recent)
			return err == nil && c.execution.Fault() == nil, nil
		}
		news, awake = reply.Recent, reply.Awake
	}
}

func (c *conversation) advance(seen int64, commands []protocol.Command) (protocol.AdvanceReply, error) {
	for {
		reply, err := persist(c.w.calling, c.w, c.lease.lost, c.w.Engine.Advance, protocol.AdvanceRequest{Lease: c.lease.Lease, Seen: seen, Commands: commands})
		if err == nil || !c.w.shed(err, resultsIn(commands)...) {
			return reply, err
		}
	}
}

func (c *conversation) park(fault protocol.Fault) {
	if _, err := c.advance(0, []protocol.Command{&protocol.Park{Fault: fault}}); err != nil {
		c.w.giveUp(c.lease, err)
	} else {
		c.logParked(fault)
	}
}

func (c *conversation) logParked(fault protocol.Fault) {
	attributes := []any{"workflow", c.task.Name, "workflow_id", c.task.WorkflowID, "run_id", c.task.RunID.String(), "reason", fault.Reason, "site", fault.Site}
	if fault.Recorded != "" {
		attributes = append(attributes, "recorded", fault.Recorded, "attempted", fault.Attempted)
	}
	c.w.Logger.Error(protocol.ParkedMessage, attributes...)
}
