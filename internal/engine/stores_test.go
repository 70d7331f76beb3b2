package engine_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/internal/dbtest"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// recorded counts the steps of a run that have completed.
func (f *fixture) recorded(id string) (steps int) {
	f.t.Helper()
	page, err := f.History(f.ctx, protocol.HistoryRequest{RunRef: ref(id)})
	must(f.t, err)
	for _, e := range page.Events {
		if _, ok := e.Body.(*history.ActivityCompleted); ok {
			steps++
		}
	}
	return steps
}

func TestAWriteAndItsStepCommitTogether(t *testing.T) {
	broken := errors.New("the connection broke")
	for name, c := range map[string]struct {
		instead func(other *fixture, commit func() error) error
		// after is the counter and the number of recorded steps, straight after that commit.
		after [2]int
		seen  []int
		final int
	}{
		"the commit fails":  {func(*fixture, func() error) error { return broken }, [2]int{10, 0}, []int{10}, 11},
		"its reply is lost": {func(_ *fixture, commit func() error) error { return errors.Join(commit(), broken) }, [2]int{11, 1}, []int{10}, 11},
		"the store is written first": {func(other *fixture, commit func() error) error {
			other.set("c", 20)
			return commit()
		}, [2]int{20, 0}, []int{10, 20}, 21},
		"the store is made again, up to the same version": {func(other *fixture, commit func() error) error {
			err := counter.Delete(other.ctx, other.client(), "c")
			other.set("c", 20)
			return errors.Join(err, commit())
		}, [2]int{20, 0}, []int{10, 20}, 21},
		"the run is written first": {func(other *fixture, commit func() error) error {
			other.signal("a", "hello")
			return commit()
		}, [2]int{10, 0}, []int{10}, 11},
		"the run is terminated first": {func(other *fixture, commit func() error) error {
			return errors.Join(errOf(other.client().Terminate(other.ctx, "a", flow.Note{})), commit())
		}, [2]int{10, 0}, []int{10}, 10},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(t *testing.T, f *fixture) {
				other, struck, resume := open(t, f.where), make(chan struct{}), make(chan struct{})
				f.set("c", 10)
				f.db.instead.Store(new(func(commit func() error) error {
					defer func() { close(struck); <-resume }()
					return c.instead(other, commit)
				}))
				looks, _ := f.workOnCounters()
				must(t, errOf(adder.Start(f.ctx, f.client(), "a", "c")))
				<-struck
				after := [2]int{other.count("c"), other.recorded("a")}
				close(resume)
				equal(t, "the counter and the steps after the commit", c.after, after)

				time.Sleep(time.Minute)
				equal(t, "the counter and the steps in the end", [2]int{c.final, c.final % 10}, [2]int{other.count("c"), other.recorded("a")})
				equal(t, "states seen", c.seen, looks.drain()["a"])
				equal(t, "wake-ups left", 0, f.rowsOf("perdure_wakeups"))
			})
		})
	}
}

// Only PostgreSQL lets one run be locked while others are written.
func TestALockedRunDoesNotKeepItsStoreFromOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := open(t, dbtest.Postgres.New(t))
		tx, err := f.where.SQL(t).Begin()
		must(t, err)
		defer tx.Rollback()
		f.db.instead.Store(new(func(commit func() error) error {
			return errors.Join(errOf(tx.Exec(`SELECT FROM perdure_runs FOR UPDATE`)), commit())
		}))
		f.workOnCounters()
		must(t, errOf(adder.Start(f.ctx, f.client(), "locked", "c")))
		time.Sleep(time.Second)

		ctx, cancel := context.WithTimeout(f.ctx, time.Millisecond)
		defer cancel()
		must(t, errOf(counter.Change(ctx, f.client(), "c", func(n *int) error { *n += 10; return nil })))
		must(t, errOf(adder.Start(ctx, f.client(), "free", "c")))
		must(t, errOf(adder.Result(ctx, f.client(), "free")))
		equal(t, "the counter", 11, f.count("c"))

		must(t, tx.Rollback())
		must(t, errOf(adder.Result(f.ctx, f.client(), "locked")))
		equal(t, "the counter", 12, f.count("c"))
	})
}

func TestAKeyIsRememberedForADay(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		for _, c := range []struct {
			after time.Duration
			want  int
		}{{0, 1}, {23 * time.Hour, 1}, {2 * time.Hour, 2}} {
			time.Sleep(c.after)
			f.set("other", int(c.after)) // keys are forgotten only when there is a write
			synctest.Wait()
			must(t, errOf(counter.ChangeOnce(f.ctx, f.client(), "c", "key", func(n *int) error { *n++; return nil })))
			equal(t, "the counter", c.want, f.count("c"))
		}
	})
}
