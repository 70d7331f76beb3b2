package callbacks

import (
	"context"
	"database/sql"
	"encoding/json"
	"os"
	"time"

	"github.com/perdure-dev/perdure/flow"
)

func now(context.Context) (time.Time, error) { return time.Now(), nil }

func anythingGoes(ctx *flow.Context, db *flow.DB[*sql.Tx]) {
	flow.Step(ctx, "named", now)
	flow.GoStep(ctx, "literal", func(ctx context.Context) (n int, err error) {
		done := make(chan int)
		go func() { n++; done <- os.Getpid() }()
		return <-done, ctx.Err()
	})
	flow.TxStep(ctx, "sql", db, func(ctx context.Context, tx *sql.Tx) (n int, err error) {
		return n, tx.QueryRowContext(ctx, "SELECT 1").Scan(&n)
	})
	flow.SideEffect(ctx, "now", time.Now)
	flow.SideEffect(ctx, os.Getenv("NAME"), os.Getpid) // want `os.Getenv`
	flow.Effect[int, int]{Perform: func(context.Context, string, int) (int, error) { return os.Getpid(), nil }}.Call(ctx, "id", 1)
}

func contextInAStep(ctx *flow.Context, all []*flow.Future[int]) {
	timer := flow.After(ctx, time.Hour)
	nap := func() { flow.Sleep(ctx, 1) } // want `a step uses the workflow's context ctx`
	flow.Step(ctx, "a", func(context.Context) (bool, error) {
		nap()
		ctx.Logger().Info("late") // want `^a step uses the workflow's context ctx; do that before or after it`
		all[0].Ready()            // want `a step uses the future all`
		return timer.Ready(), nil // want `a step uses the future timer; call Get first`
	})
	flow.SideEffect(ctx, "b", func() time.Time { return ctx.Now() }) // want `a side effect uses the workflow's context`
}

type order struct{ Total int }

func writesInAStep(ctx *flow.Context, o *order, seen map[string]bool) (count int) {
	var reply order
	body := func(context.Context) (int, error) {
		count++                     // want `^a step writes count, which it captures; return the value instead`
		o.Total = 7                 // want `writes o.Total`
		seen["a"] = true            // want `writes seen\["a"\]`
		delete(seen, "b")           // want `writes seen,`
		json.Unmarshal(nil, &reply) // want `writes reply`
		for count = range 3 {       // want `writes count`
		}

		json.Marshal(&reply)
		count, own := 1, *o
		own.Total, _ = count, 0
		return own.Total, nil
	}
	flow.Step(ctx, "a", body)

	var charge flow.Effect[int, int]
	charge.Lookup = func(context.Context, string, int) (int, error) { count = 1; return 0, nil } // want `an effect writes count`
	return count
}

type service struct {
	ctx         *flow.Context
	hits, total int
}

func (s *service) add(context.Context) (string, error) {
	s.hits++
	s.total++                 // want `a step writes s.total`
	return s.ctx.RunID(), nil // want `a step uses the workflow's context s.ctx`
}

func (s *service) run() (done bool) {
	flow.Step(s.ctx, "add", s.add)
	flow.SideEffect(s.ctx, "done", func() bool { done = true; return done }) // want `a side effect writes done`
	return s.total > 0
}

func fakeBank() flow.Effect[int, int] {
	charges := 0
	return flow.Effect[int, int]{Perform: func(context.Context, string, int) (int, error) { charges++; return charges, nil }}
}

var stock = flow.Store[int64]{
	Validate: func(int64) error { time.Sleep(1); return nil }, // want `time.Sleep`
}

func late() bool { return time.Now().IsZero() }

func stillWorkflowCode(ctx *flow.Context) {
	flow.Go(ctx, func(*flow.Context) (bool, error) { return late(), nil })                // want `time.Now`
	flow.Each(ctx, 1, nil, func(*flow.Context, int) (bool, error) { return late(), nil }) // want `time.Now`
	flow.OnFailure(ctx, func(*flow.Context) error { late(); return nil })                 // want `time.Now`
	flow.Await(ctx, "late", late)                                                         // want `uses callbacks.late, which calls time.Now`
	flow.SchemaStep(ctx, "s", now, func(time.Time) (bool, error) { return late(), nil })  // want `time.Now`
	flow.When(ctx, stock, func(int64) (int, bool) { return 0, late() })                   // want `time.Now`
}

func handlers(ctx *flow.Context) {
	count := 0
	flow.Query[int, time.Time]{}.Handle(ctx, func(int) (time.Time, error) {
		count++ // want `a query's handler writes count, which it captures; it must only read`
		return ctx.Now(), nil
	})
	flow.Update[int, int]{}.HandleIf(ctx,
		func(n int) error { count = n; return nil }, // want `a validator writes count`
		func(_ *flow.Context, n int) (int, error) { count = n; return n, nil })
	flow.Await(ctx, "c", func() bool { count--; return true }) // want `a condition writes count`
	stock.Update(ctx, func(n *int64) error {
		*n = ctx.Now().Unix() // want `a store's function uses the workflow's context`
		count = int(*n)       // want `a store's function writes count, which it captures; return the value from flow.Take`
		return nil
	})
}
