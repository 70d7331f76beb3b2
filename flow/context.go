package flow

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"time"

	"github.com/perdure-dev/perdure/flow/internal/replay"
)

// Context is a workflow's link to its run. It is deliberately not a
// [context.Context], so that workflow code cannot pass it to a database or
// network call. It must not be used inside a step or another goroutine.
type Context struct {
	*runState
	scope *replay.Scope
}

// runState is what all the Contexts of one execution share.
type runState struct {
	execution *replay.Execution
	client    *Client // the worker's
	base      *slog.Logger
	logger    *slog.Logger
	random    *rand.Rand
	saga      saga
}

func (c *Context) in(scope *replay.Scope) *Context { return &Context{c.runState, scope} }

// WorkflowID returns the id that the workflow was started with. In a fork, it and
// [Context.RunID] give the original's until the code has retaken the steps that were kept.
func (c *Context) WorkflowID() string { return c.execution.Identity().WorkflowID }

// RunID returns the id that the engine gave this run.
func (c *Context) RunID() string { return c.execution.Identity().RunID.String() }

// Now returns, in UTC, when the event that the workflow last woke for was
// recorded. It is the same on every replay.
func (c *Context) Now() time.Time { return c.execution.Now() }

// Logger returns the worker's logger, labelled with the run. It is silent while
// the workflow replays, so a line is written once, or again after a crash.
func (c *Context) Logger() *slog.Logger {
	if c.logger == nil {
		c.logger = slog.New(replayAware{c.base.Handler(), c.execution}).
			With("workflow", c.execution.Name, "workflow_id", c.execution.Run.WorkflowID, "run_id", c.execution.Run.RunID.String())
	}
	return c.logger
}

type replayAware struct {
	slog.Handler
	execution *replay.Execution
}

func (h replayAware) Enabled(ctx context.Context, level slog.Level) bool {
	return !h.execution.Replaying() && h.Handler.Enabled(ctx, level)
}

func (h replayAware) WithAttrs(attrs []slog.Attr) slog.Handler {
	return replayAware{h.Handler.WithAttrs(attrs), h.execution}
}

func (h replayAware) WithGroup(name string) slog.Handler {
	return replayAware{h.Handler.WithGroup(name), h.execution}
}
