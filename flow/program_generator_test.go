package flow_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/perdure-dev/perdure/flow"
)

// A program is random workflow code. It notes all that it sees, and returns the notes.
type program func(*flow.Context, *notes) (string, error)

type notes []string

// A serial is a program for each run. Each hands its notes to the next.
type serial []program

type episode struct {
	Number int
	Seen   notes
}

var (
	serialized = flow.Workflow[episode, notes]{Name: "script"}
	notesSoFar = flow.Query[flow.None, notes]{Name: "notes"}
	pokes      = []flow.Update[string, string]{{Name: "poke"}, {Name: "prod"}}
)

func (s serial) handle(worker *flow.Worker) {
	serialized.Handle(worker, func(ctx *flow.Context, e episode) (notes, error) {
		notesSoFar.Handle(ctx, func(flow.None) (notes, error) { return e.Seen, nil })
		_, _ = s[e.Number](ctx, &e.Seen)
		if e.Number++; e.Number == len(s) {
			return e.Seen, nil
		}
		flow.FinishUpdates(ctx)
		return serialized.ContinueAsNew(ctx, e)
	})
	choreActivity.Handle(worker, func(ctx context.Context, c chore) (string, error) { return c.do(ctx) })
	choreChild.Handle(worker, func(ctx *flow.Context, c chore) (string, error) { return choreActivity.Call(ctx, c) })
}

// A chore is the work of a step, activity or child.
type chore struct {
	Takes    time.Duration
	Fails    bool
	Stubborn bool   // whether it ignores cancellation
	Load     string // which comes back in its result or error
}

var (
	choreActivity = flow.Activity[chore, string]{Name: "chore", Retry: flow.Retry{Attempts: 2, Delay: beat}, Timeouts: flow.Timeouts{StartToClose: 3 * beat}}
	choreChild    = flow.Workflow[chore, string]{Name: "chore"}
	nudge         = flow.Signal[string]{Name: "nudge"}
)

// All times are a few beats, so that things often happen at once.
const beat = 100 * time.Millisecond

func (c chore) do(ctx context.Context) (string, error) {
	if c.Stubborn {
		ctx = context.WithoutCancel(ctx)
	}
	select {
	case <-time.After(c.Takes):
	case <-ctx.Done():
		return "", ctx.Err()
	}
	if c.Fails {
		return "", errors.New("the chore failed" + c.Load)
	}
	return c.Takes.String() + c.Load, nil
}

type generator struct {
	*rand.Rand
	made int
}

func (g *generator) beats() time.Duration { return time.Duration(g.IntN(5)) * beat }

// load is what makes one value in three too large for history.
func (g *generator) load() string {
	if g.IntN(3) == 0 {
		return large("")
	}
	return ""
}

func (g *generator) serial() (s serial) {
	for depth := range 1 + g.IntN(3) {
		s = append(s, g.program(4-depth))
	}
	return s
}

func (g *generator) program(depth int) program {
	g.made++
	name := fmt.Sprint("p", g.made)
	body := g.leaf(name)
	if depth > 0 {
		parts := make([]program, 2+g.IntN(2))
		for i := range parts {
			parts[i] = g.program(g.IntN(depth))
		}
		body = g.compound(parts)
	}
	return func(ctx *flow.Context, seen *notes) (string, error) {
		value, err := body(ctx, seen)
		*seen = append(*seen, fmt.Sprint(name, " ", ctx.Now().UnixMicro(), " ", ctx.Rand().IntN(100), " ", value, " ", err))
		return value, err
	}
}

func (g *generator) leaf(name string) program {
	c := chore{g.beats(), g.IntN(4) == 0, g.IntN(3) == 0, g.load()}
	leaves := []program{
		func(ctx *flow.Context, _ *notes) (string, error) { return flow.Step(ctx, name, c.do) },
		func(ctx *flow.Context, _ *notes) (string, error) {
			return flow.Step(ctx, name, c.do, choreActivity.Retry)
		},
		func(ctx *flow.Context, _ *notes) (string, error) { return choreActivity.Call(ctx, c) },
		func(ctx *flow.Context, _ *notes) (string, error) { return choreChild.Call(ctx, c) },
		func(ctx *flow.Context, _ *notes) (string, error) { return "slept", flow.Sleep(ctx, c.Takes) },
		func(ctx *flow.Context, _ *notes) (string, error) { return nudge.ReceiveWithin(ctx, c.Takes) },
		func(ctx *flow.Context, _ *notes) (string, error) {
			return nudge.ReceiveUntil(ctx, ctx.Now().Add(c.Takes))
		},
		func(ctx *flow.Context, _ *notes) (string, error) { return fmt.Sprint(flow.Patched(ctx, name)), nil },
		func(ctx *flow.Context, _ *notes) (string, error) {
			return flow.SideEffect(ctx, name, func() string { return c.Takes.String() + c.Load })
		},
	}
	leaves = slices.Concat(leaves, g.messageLeaves(name), g.sharingLeaves(c))
	return leaves[g.IntN(len(leaves))]
}

func (g *generator) messageLeaves(name string) []program {
	wait, more, load := g.beats(), g.IntN(3), g.load()
	grown := func(seen *notes) func() bool {
		enough := len(*seen) + more
		return func() bool { return len(*seen) >= enough }
	}
	return []program{
		func(ctx *flow.Context, seen *notes) (string, error) {
			return "met", flow.AwaitWithin(ctx, name, wait, grown(seen))
		},
		func(ctx *flow.Context, seen *notes) (string, error) {
			return "met", flow.AwaitUntil(ctx, name, ctx.Now().Add(wait), grown(seen))
		},
		func(ctx *flow.Context, _ *notes) (string, error) {
			m, err := numbers.ReceiveWithin(ctx, wait)
			return fmt.Sprint(m.Position, numbers.Cursor(ctx)), err
		},
		func(ctx *flow.Context, _ *notes) (string, error) {
			if err := flow.AwaitWithin(ctx, name, wait, func() bool { return numbers.Pending(ctx) > more }); err != nil {
				return valuesOf(numbers.Peek(ctx, more)), err
			}
			return valuesOf(numbers.ReceiveBatch(ctx, more)), nil
		},
		func(ctx *flow.Context, _ *notes) (string, error) {
			return "sent", errOf(nudge.SendFrom(ctx, id, name+load))
		},
		func(ctx *flow.Context, _ *notes) (string, error) {
			position, err := numbers.AppendFrom(ctx, id, number{Value: more, ExpiresAt: ctx.Now().Add(wait)})
			return fmt.Sprint(position), err
		},
		func(ctx *flow.Context, _ *notes) (string, error) {
			memo, attribute := flow.Memo[string]{Name: "last"}, flow.Attribute[int64]{Name: "events"}
			before := fmt.Sprint(memo.Get(ctx)) + fmt.Sprint(attribute.Get(ctx))
			return before, errors.Join(flow.UpsertMemo(ctx, memo.With(name)), flow.UpsertAttributes(ctx, attribute.With(ctx.Budget().Events)))
		},
	}
}

type tally struct {
	Put, Taken int
	Load       string
}

var tallied = flow.Store[tally]{Name: "tally"}

func (g *generator) sharingLeaves(c chore) []program {
	effectID, wait := fmt.Sprint(g.IntN(4)), g.beats() // few ids, so that calls meet
	do := func(ctx context.Context, _ string, c chore) (string, error) { return c.do(ctx) }
	effect := flow.Effect[chore, string]{Name: "chore", Perform: do, Lookup: do, Timeout: 3 * beat, Interval: beat, Attempts: 2}
	add := func(t *tally) error { t.Put, t.Load = t.Put+1, c.Load; return nil }
	within := func(ctx *flow.Context, f *flow.Future[int]) (string, error) {
		winner, _ := flow.Race(ctx, f, flow.After(ctx, wait))
		n, err := f.Get(ctx)
		return fmt.Sprint(winner, n), err
	}
	return []program{
		func(ctx *flow.Context, _ *notes) (string, error) { return effect.Call(ctx, effectID, c) },
		func(ctx *flow.Context, _ *notes) (string, error) {
			return effect.Call(ctx, "shared", chore{Takes: 2 * beat})
		},
		func(ctx *flow.Context, _ *notes) (string, error) { return "put", tallied.Update(ctx, add) },
		func(ctx *flow.Context, _ *notes) (string, error) {
			now, _ := tallied.Get(ctx)
			_ = flow.Sleep(ctx, wait)
			same, err := tallied.CompareAndUpdate(ctx, now, add)
			return fmt.Sprint(now.Version, same), err
		},
		func(ctx *flow.Context, _ *notes) (string, error) {
			return within(ctx, flow.GoWhen(ctx, tallied, func(t tally) (int, bool) { return t.Put, t.Put > t.Taken }))
		},
		func(ctx *flow.Context, _ *notes) (string, error) {
			return within(ctx, flow.GoTake(ctx, tallied, func(t *tally) (int, bool) { t.Taken++; return t.Taken, t.Taken <= t.Put }))
		},
	}
}

func (g *generator) compound(parts []program) program {
	each := func(ctx *flow.Context, seen *notes, limit int) []*flow.Future[string] {
		return flow.Each(ctx, limit, parts, func(ctx *flow.Context, p program) (string, error) { return p(ctx, seen) })
	}
	sequence := func(ctx *flow.Context, seen *notes) (value string, err error) {
		for _, p := range parts {
			value, err = p(ctx, seen)
		}
		return value, err
	}
	limit, wait := g.IntN(3), g.beats()
	handling := func(u flow.Update[string, string]) program {
		return func(ctx *flow.Context, seen *notes) (string, error) {
			u.HandleIf(ctx, func(string) error {
				if len(*seen)%4 == 3 {
					return errSoldOut
				}
				return nil
			}, func(ctx *flow.Context, text string) (string, error) {
				*seen = append(*seen, text)
				return parts[0](ctx, seen)
			})
			return parts[1](ctx, seen)
		}
	}
	compounds := []program{
		sequence,
		handling(pokes[0]),
		handling(pokes[1]),
		func(ctx *flow.Context, seen *notes) (string, error) { return sequence(flow.Shield(ctx), seen) },
		func(ctx *flow.Context, seen *notes) (string, error) {
			return flow.First(ctx, each(ctx, seen, limit)...)
		},
		func(ctx *flow.Context, seen *notes) (string, error) {
			values, err := flow.All(ctx, each(ctx, seen, limit)...)
			return fmt.Sprint(values), err
		},
		func(ctx *flow.Context, seen *notes) (string, error) {
			futures := each(ctx, seen, 0)
			winner, err := flow.Race(ctx, futures[0], futures[1], nudge.Go(ctx), flow.After(ctx, wait))
			return fmt.Sprint(winner), err
		},
		func(ctx *flow.Context, seen *notes) (order string, _ error) {
			inner, cancel := flow.WithCancel(ctx)
			futures := each(inner, seen, limit)
			err := flow.Sleep(ctx, wait)
			cancel()
			for i := range flow.InOrder(ctx, futures...) {
				order += fmt.Sprint(i)
			}
			return order, err
		},
		func(ctx *flow.Context, seen *notes) (string, error) {
			for _, p := range parts {
				flow.OnFailure(ctx, func(ctx *flow.Context) error { return errOf(p(ctx, seen)) })
			}
			return "undone", flow.Compensate(ctx)
		},
	}
	return compounds[g.IntN(len(compounds))]
}
