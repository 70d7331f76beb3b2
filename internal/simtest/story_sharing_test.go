package simtest

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/perdure-dev/perdure/flow"
)

type stock struct {
	Items   []int
	Visits  int
	Padding string
}

var (
	payer      = flow.Workflow[string, string]{Name: "payer"}
	taker      = flow.Workflow[string, []int]{Name: "taker"}
	bookkeeper = flow.Workflow[flow.None, flow.None]{Name: "bookkeeper", Queue: embeddedQueue}

	shelf = flow.Store[stock]{Name: "shelf"}
)

const visits = 5

func (st *staff) handleSharing() {
	charge := flow.Effect[flow.None, string]{Name: "charge", Perform: st.charge, Lookup: st.findCharge, Timeout: 5 * time.Second, Interval: time.Second}
	payer.Handle(st.Worker, func(ctx *flow.Context, bill string) (string, error) { return charge.Call(ctx, bill, flow.None{}) })
	taker.Handle(st.Worker, func(ctx *flow.Context, id string) (taken []int, _ error) {
		for range visits {
			if err := shelf.At(id).Update(ctx, func(s *stock) error { s.Visits++; return nil }); err != nil {
				return nil, err
			}
		}
		for len(taken) < 2 {
			take := flow.GoTake(ctx, shelf.At(id), func(s *stock) (item int, ok bool) {
				if ok = len(s.Items) > 0; ok {
					item, s.Items = s.Items[0], s.Items[1:]
				}
				return item, ok
			})
			if winner, _ := flow.Race(ctx, take, flow.After(ctx, 15*time.Second)); winner == 0 {
				item, _ := take.Get(ctx)
				taken = append(taken, item)
			}
		}
		return taken, nil
	})
}

// charge is a bank that takes no notice of repeats, unless a clock has jumped: an
// effect's timeout then no longer bounds how long a call is in flight.
func (st *staff) charge(ctx context.Context, id string, _ flow.None) (string, error) {
	sleep(ctx, time.Second)
	receipt, err := st.toil(ctx)
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return "", err
	}
	first, again := st.sim.first.LoadOrStore("the receipt of "+id, receipt)
	if again && !st.sim.jumped.Load() {
		st.sim.Errorf("%s was charged twice", id)
	}
	return first.(string), errOf(st.toil(ctx))
}

func (st *staff) findCharge(ctx context.Context, id string, _ flow.None) (string, error) {
	if receipt, found := st.sim.first.Load("the receipt of " + id); found {
		return receipt.(string), errOf(st.toil(ctx))
	}
	return "", flow.ErrNotPerformed
}

// several tells the story at once under a few ids.
func (t *teller) several(count int, tell func(*teller)) {
	var telling sync.WaitGroup
	for n := range count {
		each := *t
		each.id = fmt.Sprint(t.id, "-", n)
		telling.Go(func() { tell(&each) })
	}
	telling.Wait()
}

func (t *teller) payment() {
	bill := t.id
	t.several(3, func(t *teller) {
		start(t, payer, bill)
		t.agree("the receipt of "+bill, result(t, payer))
	})
}

func (t *teller) shelf() {
	id, taken := t.id, make(chan []int, 3)
	var putting sync.WaitGroup
	putting.Go(func() {
		for n := range 2 * cap(taken) {
			t.pause()
			padding := t.token()
			do(t, func(c *flow.Client) (flow.Snapshot[stock], error) {
				return shelf.ChangeOnce(t.ctx, c, id, fmt.Sprint(n), func(s *stock) error {
					s.Items, s.Padding = append(s.Items, n), padding
					return nil
				})
			})
		}
	})
	t.several(cap(taken), func(t *teller) {
		start(t, taker, id)
		taken <- result(t, taker)
	})
	putting.Wait()
	left := do(t, func(c *flow.Client) (flow.Snapshot[stock], error) { return shelf.Read(t.ctx, c, id) })
	t.equal(slices.Sorted(slices.Values(slices.Concat(<-taken, <-taken, <-taken, left.State.Items))), upTo(2*cap(taken)))
	t.equal(left.State.Visits, visits*cap(taken))
	do(t, func(c *flow.Client) (flow.None, error) { return flow.None{}, shelf.Delete(t.ctx, c, id) })
}

// The application has a table of its own beside the engine's.
type application struct{ sql *sql.DB }

func (st *staff) keepBooks(ctx *flow.Context, _ flow.None) (none flow.None, err error) {
	db, id := flow.SQL(st.client, st.sim.app.sql), ctx.WorkflowID()
	for n := 0; n < 3 && err == nil; n++ {
		_, err = flow.TxStep(ctx, "enter", db, func(_ context.Context, tx *sql.Tx) (flow.None, error) {
			return none, errOf(tx.Exec(`INSERT INTO books VALUES ($1)`, id))
		})
		err = errors.Join(err, flow.Sleep(ctx, time.Second))
	}
	return none, errors.Join(err, errOf(proceed.Receive(ctx)))
}

// books starts and signals its run in transactions, each after one that is rolled back.
func (t *teller) books() {
	for _, send := range []func(flow.Sender) error{
		func(via flow.Sender) error { return errOf(bookkeeper.Start(t.ctx, via, t.id, flow.None{})) },
		func(via flow.Sender) error { return errOf(proceed.Send(t.ctx, via, t.id, flow.None{})) },
	} {
		for _, end := range []func(*sql.Tx) error{(*sql.Tx).Rollback, (*sql.Tx).Commit} {
			t.pause()
			do(t, func(*flow.Client) (none flow.None, _ error) {
				tx, err := t.app.sql.Begin()
				if err != nil {
					return none, err
				}
				defer tx.Rollback()
				if err := send(flow.SQL(t.anyNode().client(home), t.app.sql).In(tx)); err != nil {
					return none, err
				}
				return none, end(tx)
			})
		}
	}
	result(t, bookkeeper)
	var entries int
	t.expect(t.app.sql.QueryRow(`SELECT count(*) FROM books WHERE workflow = $1`, t.id).Scan(&entries))
	t.equal([]int{entries, t.count("SignalReceived")}, []int{3, 1})
}
