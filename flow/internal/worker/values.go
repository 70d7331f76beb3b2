package worker

import (
	"context"
	"errors"
	"slices"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// load waits out an outage, for as long as ctx lasts.
func (w *worker) load(ctx context.Context, payload history.Payload) (history.Payload, error) {
	return persist(ctx, w, nil, w.Load, payload)
}

// load parks the run only for a value that is damaged. Anything else just ends the task.
func (c *conversation) load(payload history.Payload) (history.Payload, error) {
	c.watchdog.exit()
	defer c.watchdog.enter(c.execution)
	value, err := c.w.load(c.lease.ctx, payload)
	if err != nil && !errors.Is(err, protocol.Damaged) {
		c.interrupted = unlessEnded(c.lease.ctx, err, errUnfinished)
	}
	return value, err
}

func unlessEnded(ctx context.Context, err, instead error) error {
	if ctx.Err() != nil {
		return instead
	}
	return err
}

// shed makes room after a refusal for size. The largest of the results becomes a failure, and makes
// no write, or if it is one loses its details. It reports false if none of them can be to blame.
func (w *worker) shed(refusal error, results ...*protocol.FinishStep) bool {
	if !errors.Is(refusal, protocol.TooLarge) || len(results) == 0 {
		return false
	}
	size := func(r *protocol.FinishStep) (largest int) {
		for _, value := range r.Values().All() {
			largest = max(largest, len(*value))
		}
		return largest
	}
	switch largest := slices.MaxFunc(results, func(a, b *protocol.FinishStep) int { return size(a) - size(b) }); {
	case size(largest) <= protocol.MaxInlineSize:
		return false
	case largest.Result.Failure != nil:
		largest.Result.Failure.Details = nil
	default:
		largest.Result, largest.Write = w.Failed(refusal), nil
	}
	return true
}

func resultsIn(commands []protocol.Command) (results []*protocol.FinishStep) {
	for _, command := range commands {
		if finish, ok := command.(*protocol.FinishStep); ok {
			results = append(results, finish)
		}
	}
	return results
}
