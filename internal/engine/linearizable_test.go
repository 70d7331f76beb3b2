package engine_test

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/internal/store"
)

var seed = flag.Uint64("seed", 1, "chooses the operations on the store")

// A shelf is a queue. Each operation has a number of its own, which is also the item that it
// adds, so no two revisions are alike but for new ones.
type shelf struct {
	Items      []int
	LastWriter int
}

type shelfOp struct {
	Kind string
	N    int
	From flow.Snapshot[shelf] // what its caller last saw
}

type shelfReply struct {
	Now     flow.Snapshot[shelf]
	Applied bool
	Item    int
}

var (
	shelves   = flow.Store[shelf]{Name: "shelf"}.At("only")
	shelfUser = flow.Workflow[shelfOp, shelfReply]{Name: "shelf-user"}
)

func (op shelfOp) add(s *shelf) error {
	*s = shelf{append(slices.Clone(s.Items), op.N), op.N}
	return nil
}

func (op shelfOp) take(s *shelf) (item int, found bool) {
	if found = len(s.Items) > 0; found {
		item, *s = s.Items[0], shelf{s.Items[1:], op.N}
	}
	return item, found
}

func useShelf(ctx *flow.Context, op shelfOp) (r shelfReply, err error) {
	switch op.Kind {
	case "get":
		r.Now, err = shelves.Get(ctx)
	case "update":
		err = shelves.Update(ctx, op.add)
	case "update-from":
		r.Applied, err = shelves.CompareAndUpdate(ctx, op.From, op.add)
	case "take":
		r.Item, err = flow.Take(ctx, shelves, op.take)
	}
	return r, err
}

func (op shelfOp) perform(ctx context.Context, client *flow.Client) (r shelfReply, err error) {
	switch op.Kind {
	case "read":
		if r.Now, err = shelves.Read(ctx, client, "only"); errors.Is(err, flow.ErrNoSuchStore) {
			r.Now, err = newShelf, nil
		}
	case "change":
		r.Now, err = shelves.Change(ctx, client, "only", op.add)
	case "delete":
		err = shelves.Delete(ctx, client, "only")
	default:
		if _, err = shelfUser.Start(ctx, client, fmt.Sprint(op.N), op); err == nil {
			r, err = shelfUser.Result(ctx, client, fmt.Sprint(op.N))
		}
	}
	return r, err
}

// newShelf also stands for none, since an operation may create the store well before it takes effect.
var newShelf = flow.Snapshot[shelf]{Version: 1}

func sameShelf(a, b flow.Snapshot[shelf]) bool {
	return a.Version == b.Version && a.State.LastWriter == b.State.LastWriter && slices.Equal(a.State.Items, b.State.Items)
}

var shelfModel = porcupine.Model{
	Init:  func() any { return newShelf },
	Equal: func(a, b any) bool { return sameShelf(a.(flow.Snapshot[shelf]), b.(flow.Snapshot[shelf])) },
	Step: func(state, input, output any) (bool, any) {
		now, op, reply := state.(flow.Snapshot[shelf]), input.(shelfOp), output.(shelfReply)
		next := now
		next.Version++
		switch op.Kind {
		case "read", "get":
			return sameShelf(now, reply.Now), now
		case "delete":
			return true, newShelf
		case "take":
			item, found := op.take(&next.State)
			return found && item == reply.Item, next
		}
		_ = op.add(&next.State)
		switch {
		case op.Kind != "update-from":
			return op.Kind == "update" || sameShelf(next, reply.Now), next
		case reply.Applied:
			return sameShelf(now, op.From), next
		}
		return !sameShelf(now, op.From) || now.Version == 1, now // a new one may be of another instance
	},
}

func TestStoreOperationsAreLinearizable(t *testing.T) {
	const callers, rounds = 6, 40
	kinds := []string{"read", "read", "get", "get", "change", "update", "update-from", "update-from", "delete"}
	run(t, func(t *testing.T, f *fixture) {
		engines := []*fixture{f, open(t, f.where)}
		for _, e := range engines {
			work(t, e.client(), cachedRuns, func(w *flow.Worker) { shelfUser.Handle(w, useShelf) })
		}
		var mu sync.Mutex
		var history []porcupine.Operation
		var clock atomic.Int64 // the virtual one stands still while they race
		outcomes := map[string]int{}
		do := func(e *fixture, op shelfOp) shelfReply {
			op.N = int(clock.Add(1))
			reply, err := op.perform(f.ctx, e.client())
			returned := clock.Add(1)
			if err != nil {
				t.Errorf("%+v: %v", op, err)
			}
			mu.Lock()
			defer mu.Unlock()
			history = append(history, porcupine.Operation{Input: op, Call: int64(op.N), Output: reply, Return: returned})
			outcomes[fmt.Sprint(op.Kind, " ", reply.Applied)]++
			return reply
		}
		var busy atomic.Int64
		for caller := range callers {
			busy.Add(1)
			go func() {
				defer busy.Add(-1)
				random, from := rand.New(rand.NewPCG(*seed, uint64(caller))), newShelf
				for range rounds {
					op := shelfOp{Kind: kinds[random.IntN(len(kinds))], From: from}
					if caller < 2 && random.IntN(2) == 0 {
						op.Kind = "take"
					}
					if reply := do(engines[random.IntN(2)], op); reply.Now.Version > 0 {
						from = reply.Now
					}
					time.Sleep(time.Duration(random.IntN(3)) * time.Millisecond / 2)
				}
			}()
		}
		// Meanwhile the engines hear of each other, and the last takers are fed.
		for tick := 0; busy.Load() > 0; tick++ {
			if time.Sleep(time.Millisecond); tick > 20_000 {
				t.Fatal("some operation never ended")
			}
			for _, e := range engines {
				(*e.db.listener.Load()).Hear(store.News{Anything: true})
			}
			if tick%10 == 0 {
				do(f, shelfOp{Kind: "change"})
			}
		}
		do(f, shelfOp{Kind: "read"})

		if !porcupine.CheckOperations(shelfModel, history) {
			slices.SortFunc(history, func(a, b porcupine.Operation) int { return cmp.Compare(a.Call, b.Call) })
			for _, op := range history {
				t.Logf("%d to %d: %+v gave %+v", op.Call, op.Return, op.Input, op.Output)
			}
			t.Errorf("with seed %d, no order of these explains them", *seed)
		}
		if t.Log(outcomes); outcomes["update-from false"] == 0 || outcomes["take false"] == 0 {
			t.Error("this run shows too little")
		}
	})
}
