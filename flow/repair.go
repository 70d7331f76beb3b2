package flow

import (
	"context"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A Note says who did something to a run, and why. It goes in the run's history.
type Note struct {
	By, Reason string
}

func (n Note) intervention() history.Intervention {
	return history.Intervention{By: n.By, Reason: n.Reason}
}

func (c *Client) intervene(ctx context.Context, workflowID string, note Note, r protocol.InterveneRequest) (RunRef, error) {
	r.WorkflowID, r.Intervention = workflowID, note.intervention()
	reply, err := c.engine.Intervene(ctx, r)
	return RunRef{workflowID, reply.RunID.Text()}, err
}

// Pause keeps workers from starting any more of the run's steps and activities. Those under way
// finish. It still takes messages, and its timers and deadlines still run. A repeat changes nothing.
func (c *Client) Pause(ctx context.Context, workflowID string, note Note) (RunRef, error) {
	return c.intervene(ctx, workflowID, note, protocol.InterveneRequest{Action: protocol.Pause})
}

// Resume ends a pause, as [Client.Cancel] also does.
func (c *Client) Resume(ctx context.Context, workflowID string, note Note) (RunRef, error) {
	return c.intervene(ctx, workflowID, note, protocol.InterveneRequest{Action: protocol.Resume})
}

// RetryNow cuts short the backoff of the step with that number or, for zero, of all the run's
// steps and of its parked code. If none is backing off, its error is [ErrInapplicable].
func (c *Client) RetryNow(ctx context.Context, workflowID string, step int, note Note) (RunRef, error) {
	return c.intervene(ctx, workflowID, note, protocol.InterveneRequest{Action: protocol.Retry, Step: step})
}

// Move pins an open run to another build or, if that is empty, to none.
func (c *Client) Move(ctx context.Context, workflowID, build string, note Note) (RunRef, error) {
	return c.intervene(ctx, workflowID, note, protocol.InterveneRequest{Action: protocol.Move, Build: build})
}

// Archive keeps a closed run past its namespace's retention, for good. An open one is [ErrInapplicable].
func (c *Client) Archive(ctx context.Context, workflowID string, note Note) (RunRef, error) {
	return c.intervene(ctx, workflowID, note, protocol.InterveneRequest{Action: protocol.Archive})
}

// ForkOptions adjust a fork or a redrive. The zero value works.
type ForkOptions struct {
	Note
	// As is a workflow id for the new run, which then leaves the original alone. If it is
	// empty, the new run follows the original under the same id.
	As string
	// DryRun starts nothing, and only says what would run again.
	DryRun bool
	// Force goes ahead despite a [Fork.Caution], which is otherwise an [ErrInapplicable].
	Force bool
}

// A Fork is a run that begins with a copy of another's history.
type Fork struct {
	RunRef                  // a dry run has no run id
	Original string         // the id of the run that it was copied from
	Step     int            // the first that runs again
	Again    []RepeatedStep // the original's steps whose outcomes it does not keep
	Messages int            // how many later signals, updates and messages it is given again
	// Caution is set if the new run would do something that you may not expect: terminate an open
	// original, forget a compensation, start a failed child from its beginning, or repeat a redrive.
	Caution string
}

// A RepeatedStep is a step that a [Fork] takes afresh, if its code comes to it.
type RepeatedStep struct {
	Step    int
	Kind    string // as in [Pending], or "side effect", "version", "memo" or "search attributes"
	Name    string
	Outcome string // in the original: "open", "completed", "failed" or "cancelled"
}

// Redrive starts a run that goes on from the step that made the last one fail, or from where that
// was stopped. The step gets its retries afresh, with the input and the idempotency key that it had.
func (c *Client) Redrive(ctx context.Context, workflowID string, options ForkOptions) (Fork, error) {
	return c.fork(ctx, workflowID, 0, options)
}

// Fork starts a run that keeps the outcomes of the steps before the one with that number, and
// takes the rest afresh, under new idempotency keys.
func (c *Client) Fork(ctx context.Context, workflowID string, step int, options ForkOptions) (Fork, error) {
	if step < 1 {
		return Fork{}, protocol.Invalid.Errorf("steps count from 1")
	}
	return c.fork(ctx, workflowID, step, options)
}

func (c *Client) fork(ctx context.Context, workflowID string, step int, o ForkOptions) (Fork, error) {
	reply, err := c.engine.Fork(ctx, protocol.ForkRequest{
		RunRef: protocol.RunRef{WorkflowID: workflowID}, Intervention: o.intervention(), Step: step, As: o.As, Force: o.Force, DryRun: o.DryRun,
	})
	if err != nil {
		return Fork{}, err
	}
	fork := Fork{RunRef{reply.WorkflowID, reply.RunID.Text()}, reply.Original.String(), reply.Step, nil, reply.Messages, reply.Caution}
	for _, s := range reply.Again {
		fork.Again = append(fork.Again, RepeatedStep{s.Step, string(s.Kind), s.Name, s.Outcome})
	}
	return fork, nil
}
