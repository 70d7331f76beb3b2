package flow

import (
	"time"

	"github.com/perdure-dev/perdure/flow/internal/replay"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// Await waits until condition holds. That must only read the workflow's own state, which
// handlers and other coroutines change. name says what is waited for, to an operator.
//
// It still holds when Await returns. If it holds at once, nothing is recorded.
func Await(ctx *Context, name string, condition func() bool) error {
	return ctx.await(conditionWait(name, nil, replay.CallerSite()), condition)
}

// AwaitWithin is [Await] that gives up after d with [ErrTimeout].
func AwaitWithin(ctx *Context, name string, d time.Duration, condition func() bool) error {
	return ctx.await(conditionWait(name, &protocol.Deadline{After: d}, replay.CallerSite()), condition)
}

// AwaitUntil is [Await] that gives up at t with [ErrTimeout].
func AwaitUntil(ctx *Context, name string, t time.Time, condition func() bool) error {
	return ctx.await(conditionWait(name, new(deadlineAt(t)), replay.CallerSite()), condition)
}

func conditionWait(name string, deadline *protocol.Deadline, site string) *protocol.OpenConditionWait {
	return &protocol.OpenConditionWait{Condition: history.Condition{Key: name}, Deadline: deadline, Site: site}
}

func (c *Context) await(command *protocol.OpenConditionWait, condition func() bool) error {
	if err := c.Err(); err != nil || condition() {
		return err
	}
	step := c.execution.Condition(c.scope, command, condition)
	if c.execution.Wait(&step.Done); step.Outcome.Body != nil {
		return ErrTimeout
	}
	return cancelledError(step.Cancelled)
}
