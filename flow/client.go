package flow

import (
	"context"
	"encoding/json"
	"iter"
	"time"

	"github.com/perdure-dev/perdure/flow/internal/stored"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// Client reaches the workflows of an engine. Starting and signalling are methods
// of [Workflow] and [Signal], which know the types. It is safe for concurrent use.
type Client struct {
	engine protocol.Engine
	values *stored.Cache

	plain        protocol.Engine // without the interceptors
	interceptors []Interceptor
}

// NewClient is how package perdure makes a Client. Applications get theirs from
// Engine.Client or [Dial].
func NewClient(engine protocol.Engine) *Client {
	fetch := func(ctx context.Context, r history.Reference) (history.Payload, error) { return engine.Fetch(ctx, r) }
	return &Client{engine: engine, values: stored.NewCache(fetch), plain: engine}
}

// load fetches an outcome's value, or its failure's details, if that is stored outside history.
func (c *Client) load(ctx context.Context, outcome protocol.Result) (_ protocol.Result, err error) {
	if outcome.Failure == nil {
		outcome.Value, err = c.values.Load(ctx, outcome.Value)
	} else {
		outcome.Failure = new(*outcome.Failure)
		outcome.Failure.Details, err = c.values.Load(ctx, outcome.Failure.Details)
	}
	return outcome, err
}

// Terminate closes the workflow's run at once, without telling its code. Steps and
// activities that are under way have their contexts cancelled, and nothing more
// of theirs is recorded. A run that has closed refuses it with [ErrRunClosed].
func (c *Client) Terminate(ctx context.Context, workflowID string, note Note) (RunRef, error) {
	reply, err := c.engine.Stop(ctx, protocol.StopRequest{RunRef: protocol.RunRef{WorkflowID: workflowID}, As: protocol.Terminated, Reason: note.Reason, By: note.By})
	return RunRef{workflowID, reply.RunID.Text()}, err
}

// CancelOptions adjust a cancellation. The zero value works.
type CancelOptions struct {
	// By and Reason are as in a [Note]. The code sees the reason in its [*CancelledError].
	By, Reason string
	// Cleanup is how long the code has before the run is closed regardless: ten minutes if zero.
	Cleanup time.Duration
}

// Cancel asks the workflow's code to clean up and end: its [Context] is cancelled.
// A repeat changes nothing. A run whose SDK cannot clean up refuses it with [ErrUnsupported].
func (c *Client) Cancel(ctx context.Context, workflowID string, options CancelOptions) (RunRef, error) {
	reply, err := c.engine.Cancel(ctx, protocol.CancelRequest{
		RunRef: protocol.RunRef{WorkflowID: workflowID}, Reason: options.Reason, Cleanup: options.Cleanup, By: options.By,
	})
	return RunRef{workflowID, reply.RunID.Text()}, err
}

// Event is one entry of a run's history, in its frozen public form.
type Event struct {
	Sequence int64           `json:"sequence"` // from 1
	Type     string          `json:"event_type"`
	Time     time.Time       `json:"timestamp"`
	Payload  json.RawMessage `json:"payload"`
}

// History yields the events that the workflow has recorded so far, oldest
// first. It reads them a page at a time, and ends after an error.
func (c *Client) History(ctx context.Context, workflowID string) iter.Seq2[Event, error] {
	return c.RunHistory(ctx, RunRef{WorkflowID: workflowID})
}

// RunHistory is [Client.History] for one run, which another may have followed.
func (c *Client) RunHistory(ctx context.Context, run RunRef) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		ref, err := run.parse()
		if err != nil {
			yield(Event{}, err)
			return
		}
		request := protocol.HistoryRequest{RunRef: ref}
		for last := int64(1); request.After < last; {
			page, err := c.engine.History(ctx, request)
			if err != nil {
				yield(Event{}, err)
				return
			}
			if request.After == 0 {
				request.RunID, last = page.RunID, page.Last
			}
			for _, e := range page.Events {
				payload := e.PublicPayload(history.Run{WorkflowID: run.WorkflowID, RunID: page.RunID})
				if !yield(Event{e.Seq, e.Body.Type().String(), e.Time.Std(), payload}, nil) {
					return
				}
				request.After = e.Seq
			}
		}
	}
}
