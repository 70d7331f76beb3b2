package flow_test

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/internal/dbtest"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// An app is an application with a table of its own beside the engine's.
type app struct {
	*world
	*flow.DB[*sql.Tx]
	sql *sql.DB
}

func inApp(t *testing.T, test func(*app)) {
	t.Parallel()
	for _, m := range []mode{cached, evicted} {
		inMode(t, m, func(w *world) {
			a := &app{world: w, sql: w.db.SQL(w)}
			a.DB = flow.SQL(w.client, a.sql)
			_, err := a.sql.Exec(`CREATE TABLE ledger (amount integer UNIQUE)`)
			w.must(err)
			test(a)
		})
	}
}

// inTx commits if write returns no error, and then lets the engine find out.
func (a *app) inTx(write func(flow.Sender) error) error {
	a.Helper()
	tx, err := a.sql.Begin()
	a.must(err)
	defer a.pass(time.Second)
	if err := write(a.In(tx)); err != nil {
		a.must(tx.Rollback())
		return err
	}
	return tx.Commit()
}

func (a *app) ledger() (amounts []int) {
	a.Helper()
	rows, err := a.sql.Query(`SELECT amount FROM ledger ORDER BY amount`)
	a.must(err)
	defer rows.Close()
	for rows.Next() {
		amounts = append(amounts, 0)
		a.must(rows.Scan(&amounts[len(amounts)-1]))
	}
	a.must(rows.Err())
	return amounts
}

func book(ctx context.Context, tx *sql.Tx, amount int) (int, error) {
	_, err := tx.ExecContext(ctx, `INSERT INTO ledger VALUES ($1)`, amount)
	return amount, err
}

var (
	errChangedMind = errors.New("changed my mind")
	collect        = flow.Workflow[int, []int]{Name: "collect"}
)

func handleCollect(worker *flow.Worker) {
	collect.Handle(worker, func(ctx *flow.Context, count int) (got []int, _ error) {
		for range count {
			n, err := put.Receive(ctx)
			if err != nil {
				return nil, err
			}
			got = append(got, n)
		}
		return got, nil
	})
}

func TestStartsAndSignalsHappenOnlyIfTheirTransactionCommits(t *testing.T) {
	inApp(t, func(a *app) {
		a.serve(handleCollect)
		a.settle()
		var run *flow.Run[[]int]
		startWith := func(n int, end error) error {
			return a.inTx(func(tx flow.Sender) (err error) {
				run, err = collect.Start(a.ctx, tx, id, 2)
				return errors.Join(err, errOf(put.Send(a.ctx, tx, id, n)), end)
			})
		}
		a.is(startWith(1, errChangedMind), errChangedMind)
		_, err := a.client.Describe(a.ctx, id)
		a.is(err, flow.ErrNotFound)

		a.must(startWith(2, nil))
		a.is(startWith(3, errChangedMind), errChangedMind)
		a.equal(len(a.payloads("SignalApplied")), 1)
		a.must(startWith(4, nil))
		a.equal(a.describe().Status, flow.StatusCompleted)
		got, err := run.Result(a.ctx)
		a.must(err)
		a.equal(got, []int{2, 4})
	})
}

func TestSignalsKeepTheirOrderInAndOutOfTransactions(t *testing.T) {
	inApp(t, func(a *app) {
		a.serve(handleCollect)
		run, err := collect.Start(a.ctx, a.client, id, 6)
		a.must(err)
		for n := 0; n < 6; n += 2 {
			a.settle()
			tx, err := a.sql.Begin()
			a.must(err)
			a.must(errOf(put.SendOnce(a.ctx, a.In(tx), id, string(rune('a'+n)), n)))
			a.must(errOf(put.SendOnce(a.ctx, a.In(tx), id, "a", -1)))
			a.must(tx.Commit())
			a.must(errOf(put.Send(a.ctx, a.client, id, n+1))) // before the engine has looked
		}
		got, err := run.Result(a.ctx)
		a.must(err)
		a.equal(got, []int{0, 1, 2, 3, 4, 5})
	})
}

func TestRefusalsLeaveATransactionUsable(t *testing.T) {
	inApp(t, func(a *app) {
		_, err := collect.Start(a.ctx, a.client, "closed", 1)
		a.must(errors.Join(err, errOf(a.client.Terminate(a.ctx, "closed", flow.Note{}))))
		a.must(a.inTx(func(tx flow.Sender) error {
			a.is(errOf(put.Send(a.ctx, tx, "absent", 1)), flow.ErrNotFound)
			a.is(errOf(put.Send(a.ctx, tx, "closed", 1)), flow.ErrRunClosed)
			a.is(errOf(put.Send(a.ctx, tx, "", 1)), flow.ErrInvalid)
			_, err := collect.Start(a.ctx, tx, "closed", 2)
			refused, _ := errors.AsType[*flow.StartError](err)
			a.equal(refused.Code, flow.StartRequestMismatch)
			_, err = collect.Start(a.ctx, tx, id, 1)
			return err
		}))
		a.equal(a.describe().Status, flow.StatusRunning)
	})
}

func TestARemoteClientCannotJoinATransaction(t *testing.T) {
	inMode(t, overHTTP, func(w *world) {
		db := flow.SQL(w.client, nil)
		w.is(errOf(put.Send(w.ctx, db.In(nil), id, 1)), flow.ErrInvalid)
		w.serve(handler(func(ctx *flow.Context) (int, error) {
			return flow.TxStep(ctx, "book", db, func(context.Context, *sql.Tx) (int, error) { return 1, nil })
		}))
		w.start()
		w.contains(w.describe().Parked.Reason, "an engine in this process")
	})
}

func TestTxStepTakesEffectOnceThoughItsResultIsLost(t *testing.T) {
	inApp(t, func(a *app) {
		var calls journal[bool]
		heal := make(chan func(), 1)
		code := handler(func(ctx *flow.Context) (int, error) {
			return flow.TxStep(ctx, "book", a.DB, func(ctx context.Context, tx *sql.Tx) (int, error) {
				calls.add(true)
				heal <- a.inject(func(func() error) error { return errDisk })
				return book(ctx, tx, len(calls.all()))
			})
		})
		stop := a.serve(code)
		a.start()
		stop()
		(<-heal)()
		a.equal(a.eventTypes(), []string{"WorkflowStarted", "ActivityScheduled", "ActivityStarted"})
		a.serve(code)
		a.equal([]any{result[int](a.world), a.ledger(), len(calls.all())}, []any{1, []int{1}, 1})
	})
}

func TestFailedTxStepIsRolledBackAndRetried(t *testing.T) {
	inApp(t, func(a *app) {
		got := run(a.world, func(ctx *flow.Context) (int, error) {
			return flow.TxStep(ctx, "book", a.DB, func(ctx context.Context, tx *sql.Tx) (int, error) {
				n, err := book(ctx, tx, flow.AttemptOf(ctx).Number)
				switch n {
				case 1:
					return 0, errChangedMind
				case 2:
					panic("half way")
				case 3:
					return book(ctx, tx, n) // breaks the constraint
				}
				return n, err
			}, flow.Retry{Attempts: 4})
		})
		a.equal([]any{got, a.ledger()}, []any{4, []int{4}})
	})
}

// A worker whose lease has gone can still reach the database.
func TestTxStepThatFailedCannotBeCommittedByALateWorker(t *testing.T) {
	inApp(t, func(a *app) {
		late := make(chan func(), 1)
		code := func(db *flow.DB[*sql.Tx], end error) func(*flow.Worker) {
			return handler(func(ctx *flow.Context) (int, error) {
				_, err := flow.TxStep(ctx, "book", db, func(ctx context.Context, tx *sql.Tx) (int, error) {
					_, err := book(context.WithoutCancel(ctx), tx, 1)
					return 0, errors.Join(err, end)
				})
				_, _ = proceed.Receive(ctx)
				return 0, err
			})
		}
		stop := a.serve(code(a.stalled(late), nil))
		a.start()
		stop()
		a.serve(code(a.DB, errChangedMind))
		a.settle()
		a.equal(len(a.payloads("ActivityFailed")), 1)
		(<-late)()
		a.settle()
		a.equal(a.ledger(), []int(nil))
	})
}

// stalled returns a DB whose transactions ignore cancellation, and begin only when
// the test lets them.
func (a *app) stalled(release chan<- func()) *flow.DB[*sql.Tx] {
	return flow.NewDB(a.client, func(context.Context) (*sql.Tx, error) {
		released := make(chan struct{})
		release <- func() { close(released) }
		<-released
		return a.sql.Begin()
	}, func(tx *sql.Tx) protocol.Tx { return heedless{tx} })
}

type heedless struct{ tx *sql.Tx }

func (h heedless) QueryRow(_ context.Context, query string, args ...any) protocol.Row {
	return h.tx.QueryRow(query, args...)
}

func (h heedless) Commit(context.Context) error   { return h.tx.Commit() }
func (h heedless) Rollback(context.Context) error { return h.tx.Rollback() }

func TestTxStepThatEndsItsOwnTransactionFails(t *testing.T) {
	inApp(t, func(a *app) {
		failures := run(a.world, func(ctx *flow.Context) (failures []string, _ error) {
			for _, end := range []func(*sql.Tx) error{(*sql.Tx).Commit, (*sql.Tx).Rollback} {
				_, err := flow.TxStep(ctx, "book", a.DB, func(_ context.Context, tx *sql.Tx) (int, error) { return 0, end(tx) })
				failures = append(failures, err.Error())
			}
			return failures, nil
		})
		a.contains(failures[0], "committed the transaction itself")
		a.contains(failures[1], "already been committed or rolled back")
	})
}

func TestRepeatedSignalIsAcknowledgedInATransactionAfterTheRunHasClosed(t *testing.T) {
	inApp(t, func(a *app) {
		a.serve(handleCollect)
		_, err := collect.Start(a.ctx, a.client, id, 1)
		a.must(err)
		for range 2 {
			a.must(a.inTx(func(tx flow.Sender) error { return errOf(put.SendOnce(a.ctx, tx, id, "only", 1)) }))
			a.equal(a.describe().Status, flow.StatusCompleted)
		}
	})
}

func TestAnOpenTransactionHoldsUpOnlyItsOwnRuns(t *testing.T) {
	inApp(t, func(a *app) {
		if a.db.Kind == dbtest.SQLite || a.evicted {
			a.Skip("on SQLite it holds up every run, and the worker's cache plays no part")
		}
		var began journal[string]
		nap := flow.Workflow[time.Duration, flow.None]{Name: "nap"}
		start := func(id string, step time.Duration) *flow.Run[flow.None] {
			run, err := nap.Start(a.ctx, a.client, id, step)
			a.must(err)
			return run
		}
		serve := func(limit int) {
			a.serveWith(flow.WorkerConfig{MaxWorkflows: limit}, func(worker *flow.Worker) {
				nap.Handle(worker, func(ctx *flow.Context, step time.Duration) (flow.None, error) {
					_, err := flow.Step(ctx, "work", func(ctx context.Context) (flow.None, error) {
						began.add(flow.AttemptOf(ctx).WorkflowID)
						time.Sleep(step)
						return flow.None{}, nil
					})
					return flow.None{}, errors.Join(err, flow.Sleep(ctx, time.Second))
				})
			})
			a.settle()
		}
		start("leased", 12*time.Second)
		start("sleeping", 0)
		free := start("free", 13*time.Second)
		serve(2)
		start("queued", 0)

		tx, err := a.sql.Begin()
		a.must(err)
		for _, id := range []string{"leased", "sleeping", "queued"} {
			a.must(errOf(put.Send(a.ctx, a.In(tx), id, 1)))
		}
		serve(1)
		for _, run := range []*flow.Run[flow.None]{start("later", 0), free} {
			ctx, cancel := context.WithTimeout(a.ctx, 20*time.Second)
			_, err := run.Result(ctx)
			cancel()
			a.must(err)
		}
		a.must(tx.Commit())
		for _, id := range []string{"leased", "sleeping", "queued"} {
			_, err = nap.Result(a.ctx, a.client, id)
			a.must(err)
		}
		a.equal(slices.Sorted(slices.Values(began.all())), []string{"free", "later", "leased", "queued", "sleeping"})
	})
}

type deadlock struct{}

func (deadlock) Error() string    { return "deadlock detected" }
func (deadlock) SQLState() string { return "40P01" }

func TestTxStepThatAlwaysDeadlocksFailsInTheEnd(t *testing.T) {
	inApp(t, func(a *app) {
		var attempts journal[int]
		a.serve(handler(func(ctx *flow.Context) (int, error) {
			return flow.TxStep(ctx, "book", a.DB, func(ctx context.Context, _ *sql.Tx) (int, error) {
				attempts.add(flow.AttemptOf(ctx).Number)
				return 0, deadlock{}
			})
		}))
		a.start()
		_, err := outcome[int](a.world)
		a.contains(err.Error(), "deadlock detected")
		a.equal(attempts.all(), slices.Repeat([]int{1}, 10))
	})
}

func TestATransactionStartsANewRunUnderAClosedID(t *testing.T) {
	inApp(t, func(a *app) {
		a.serve(handleCollect)
		again := collect.With(flow.Options{AgainIfClosed: true})
		startWith := func(n int, end error) error {
			return a.inTx(func(tx flow.Sender) error {
				return errors.Join(errOf(again.Start(a.ctx, tx, id, 1)), errOf(put.Send(a.ctx, tx, id, n)), end)
			})
		}
		a.settle()
		a.must(startWith(1, nil))
		a.is(startWith(2, errChangedMind), errChangedMind)
		a.equal(a.describe().Number, 1)
		a.must(startWith(3, nil))
		a.equal(a.describe().Number, 2)
		got, err := collect.Result(a.ctx, a.client, id)
		a.must(err)
		a.equal(got, []int{3})
	})
}
