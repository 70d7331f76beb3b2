package crashtest

import (
	"context"
	"errors"
	"fmt"

	"github.com/perdure-dev/perdure/flow"
)

// The tally is one workflow that lasts through every life. Round n sends it n as a
// message, a signal and an update, and it continues as new every few rounds.

const roundsPerRun = 3

// counts are how many of each it has had.
type counts struct {
	Messages, Signals, Updates int
	Strays                     []string // those that were out of turn
}

var (
	tally      = flow.Workflow[counts, counts]{Name: "tally"}
	noteStream = flow.Stream[int]{Name: "notes"}
	noteUpdate = flow.Update[int, int]{Name: "note"}
)

func keepTally(ctx *flow.Context, c counts) (counts, error) {
	count := func(what string, counter *int, n int) int {
		if n != *counter {
			c.Strays = append(c.Strays, fmt.Sprintf("%s %d in place of %d", what, n, *counter))
		}
		*counter++
		return *counter
	}
	noteUpdate.Handle(ctx, func(ctx *flow.Context, n int) (int, error) {
		total := count("update", &c.Updates, n)
		return flow.Step(ctx, "answer", func(context.Context) (int, error) { return total, nil })
	})
	for range roundsPerRun {
		n, err := note.Receive(ctx)
		for err == nil && noteStream.Pending(ctx) > 0 {
			var m flow.Message[int]
			m, err = noteStream.Receive(ctx)
			count("message", &c.Messages, m.Value)
		}
		if err != nil || n == endOfSignals {
			return c, err
		}
		count("signal", &c.Signals, n)
	}
	flow.FinishUpdates(ctx)
	return tally.ContinueAsNew(ctx, c)
}

// playRounds repeats the last round that was acknowledged, and the one that a kill may
// have cut short. Unless this is the last life, it then goes on.
func (c *child) playRounds(ctx context.Context) error {
	for n := max(c.Rounds-1, 0); n <= c.Rounds || !c.Last; n++ {
		key := fmt.Sprint(n)
		_, startErr := tally.Start(ctx, c.client, tally.Name, counts{})
		position, appendErr := noteStream.Append(ctx, c.client, tally.Name, flow.Message[int]{Value: n, Key: key})
		_, sendErr := note.SendOnce(ctx, c.client, tally.Name, key, n)
		total, updateErr := noteUpdate.Call(ctx, c.client, tally.Name, key, n)
		if err := errors.Join(startErr, appendErr, sendErr, updateErr); err != nil {
			return err
		}
		if position != int64(n+1) || total != n+1 {
			return fmt.Errorf("round %d was message %d and update %d", n, position, total)
		}
		c.report(entry{Kind: played, N: n})
	}
	if _, err := note.Send(ctx, c.client, tally.Name, endOfSignals); err != nil {
		return err
	}
	got, err := tally.Result(ctx, c.client, tally.Name)
	if want := c.Rounds + 1; err == nil && (got.Messages != want || got.Signals != want || got.Updates != want || len(got.Strays) > 0) {
		return fmt.Errorf("after %d rounds the tally is %+v", want, got)
	}
	return err
}
