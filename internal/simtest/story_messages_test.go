package simtest

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/perdure-dev/perdure/flow"
)

// A letter is large now and then.
type letter struct {
	Number  int
	Padding string
}

type mail struct{ Signals, Messages []int }

var (
	collector = flow.Workflow[mail, mail]{Name: "collector"}
	counter   = flow.Workflow[int, int]{Name: "counter"}
	speaker   = flow.Workflow[flow.None, flow.None]{Name: "speaker"}

	post      = flow.Signal[letter]{Name: "post"}
	conveyor  = flow.Stream[letter]{Name: "conveyor"}
	increment = flow.Update[flow.None, int]{Name: "increment"}
	reading   = flow.Query[flow.None, int]{Name: "reading"}
	words     = flow.Output[letter]{Name: "words"}
)

const letters = 6

func (st *staff) handleMessages() {
	collector.Handle(st.Worker, func(ctx *flow.Context, got mail) (mail, error) {
		signal, err := post.ReceiveWithin(ctx, 20*time.Second)
		if st.saw(ctx, "the signal", signal.Number, err); err == nil {
			message, err := conveyor.Receive(ctx)
			st.saw(ctx, "the message", message.Position, err)
			got = mail{append(got.Signals, signal.Number), append(got.Messages, message.Value.Number)}
		}
		if len(got.Signals) == letters {
			return got, errOf(proceed.Receive(ctx))
		}
		return collector.ContinueAsNew(ctx, got)
	})
	counter.Handle(st.Worker, func(ctx *flow.Context, count int) (int, error) {
		began := count
		reading.Handle(ctx, func(flow.None) (int, error) { return count, nil })
		increment.Handle(ctx, func(ctx *flow.Context, _ flow.None) (int, error) {
			_, err := flow.Step(ctx, "think", st.labour)
			count++
			return count, err
		})
		if count == letters {
			return count, errOf(proceed.Receive(ctx))
		}
		err := flow.Await(ctx, "a change", func() bool { return count > began })
		if flow.FinishUpdates(ctx); err != nil {
			return 0, err
		}
		return counter.ContinueAsNew(ctx, count)
	})
	speaker.Handle(st.Worker, func(ctx *flow.Context, _ flow.None) (none flow.None, err error) {
		for n := 0; n < letters && err == nil; n++ {
			padding, _ := flow.Step(ctx, "think", st.labour)
			err = words.AppendFrom(ctx, letter{n, padding})
		}
		return none, err
	})
}

// messages sends each one again after any error, and some even after none.
func (t *teller) messages() {
	start(t, collector, mail{})
	send := func(n int, l letter) {
		do(t, func(c *flow.Client) (flow.RunRef, error) { return post.SendOnce(t.ctx, c, t.id, fmt.Sprint(n), l) })
		position := do(t, func(c *flow.Client) (int64, error) {
			return conveyor.Append(t.ctx, c, t.id, flow.Message[letter]{Value: l, Key: fmt.Sprint(n)})
		})
		t.equal(position, int64(n+1))
	}
	var sent []letter
	for n := range letters {
		t.pause()
		sent = append(sent, letter{n, t.token()})
		send(n, sent[n])
		again := t.below(n + 1)
		send(again, sent[again])
	}
	t.proceed()
	t.equal(result(t, collector), mail{upTo(letters), upTo(letters)})
	t.equal(len(t.describe().UnhandledSignals), 0)
}

func (t *teller) counter() {
	start(t, counter, 0)
	counts := make([]int, letters)
	var calling sync.WaitGroup
	for n := range counts {
		t.pause()
		calling.Go(func() {
			call := func(c *flow.Client) (int, error) { return increment.Call(t.ctx, c, t.id, fmt.Sprint(n), flow.None{}) }
			count := do(t, call)
			read := do(t, func(c *flow.Client) (int, error) { return reading.Ask(t.ctx, c, t.id, flow.None{}) })
			if counts[n] = count - 1; read < count {
				t.Errorf("%s: a query read %d after an update had made it %d", t.id, read, count)
			}
			t.equal(do(t, call), count)
		})
	}
	calling.Wait()
	t.proceed()
	t.equal([]any{slices.Sorted(slices.Values(counts)), result(t, counter)}, []any{upTo(letters), letters})
}

func (t *teller) output() {
	start(t, speaker, flow.None{})
	var heard []int
	do(t, func(c *flow.Client) (flow.None, error) {
		items, err := collect(words.Read(t.ctx, c, flow.RunRef{WorkflowID: t.id}, int64(len(heard))))
		for _, item := range items {
			heard = append(heard, item.Value.Number)
		}
		return flow.None{}, err
	})
	t.equal(heard, upTo(letters))
}
