package engine_test

import (
	"errors"
	"fmt"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/perdure-dev/perdure/internal/dbtest"
	"github.com/perdure-dev/perdure/internal/store"
)

type seen = map[string][]int

func TestAWakeupOutlivesTheEngineThatWroteIt(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		looks, _ := f.workOnCounters()
		f.waitFor("c", "a")
		looks.drain()
		doomed := open(t, f.where)
		doomed.db.hidesWakeups.Store(true)
		doomed.set("c", -1)
		must(t, doomed.engine.Close())

		f.db.hint(store.News{Anything: true})
		equal(t, "looks while it is left to its writer", seen{}, looks.drain())
		time.Sleep(time.Second)
		equal(t, "looks", seen{"a": {-1}}, looks.drain())
		equal(t, "wake-ups left", 0, f.rowsOf("perdure_wakeups"))
	})
}

func TestAWakeupOutlivesARestart(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		_, stop := f.workOnCounters()
		f.waitFor("c", "a")
		stop()
		f.db.hidesWakeups.Store(true)
		f.set("c", -1)
		f.restart()
		looks, _ := f.workOnCounters()
		time.Sleep(time.Second)
		equal(t, "looks", seen{"a": {-1}}, looks.drain())
	})
}

func TestAWriteWhoseReplyIsLostStillWakes(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		looks, _ := f.workOnCounters()
		f.waitFor("c", "a")
		looks.drain()
		f.db.instead.Store(new(func(commit func() error) error { return errors.Join(commit(), errors.New("no reply")) }))
		must(t, errOf(adder.Start(f.ctx, f.client(), "adder", "c")))
		time.Sleep(time.Second)
		equal(t, "looks", []int{1}, looks.drain()["a"])
	})
}

func TestABurstOfWritesIsOneWakeup(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		looks, _ := f.workOnCounters()
		f.waitFor("c", "a")
		f.db.hidesWakeups.Store(true)
		for n := range 20 {
			f.set("c", n+1)
		}
		looks.drain()
		commits := f.db.commits.Load()
		f.db.hidesWakeups.Store(false)
		f.db.hint(store.News{Anything: true})
		equal(t, "looks", seen{"a": {20}}, looks.drain())
		equal(t, "commits: one to rouse, one to doze", 2, f.db.commits.Load()-commits)
		equal(t, "wake-ups left", 0, f.rowsOf("perdure_wakeups"))
	})
}

func TestAWriteRousesOnlyTheWatchersOfItsStore(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		looks, _ := f.workOnCounters()
		f.waitFor("c", "a", "b")
		f.waitFor("cc", "bystander")
		looks.drain()
		f.set("c", 1)
		equal(t, "looks", seen{"a": {1}, "b": {1}}, looks.drain())

		namesake := counter
		namesake.Name = "other"
		one := func(n *int) error { *n = 1; return nil }
		must(t, errOf(namesake.Change(f.ctx, f.client(), "c", one)))
		f.inNewNamespace("tenant")
		must(t, errOf(counter.Change(f.ctx, f.clientOf("tenant"), "c", one)))
		equal(t, "looks after writes under another name and namespace", seen{}, looks.drain())
	})
}

// wantNoneHeldUp has one watcher out of reach until mend is called.
func wantNoneHeldUp(t *testing.T, f *fixture, hinder func() (mend func())) {
	_, stop := f.workOnCounters()
	f.waitFor("c", "hindered", "neighbour")
	f.waitFor("d", "stranger")
	stop()
	f.restart() // so that nothing is cached
	looks, _ := f.workOnCounters()
	mend := hinder()
	f.set("c", 1)
	time.Sleep(time.Second / 10)
	equal(t, "looks", seen{"neighbour": {1}}, looks.drain())
	f.set("d", 1)
	time.Sleep(5 * time.Second)
	equal(t, "looks while the one is tried again", seen{"stranger": {1}}, looks.drain())
	equal(t, "wake-ups left", 1, f.rowsOf("perdure_wakeups"))

	mend()
	time.Sleep(2 * time.Second)
	equal(t, "looks once it can be reached", seen{"hindered": {1}}, looks.drain())
	equal(t, "wake-ups left", 0, f.rowsOf("perdure_wakeups"))
}

func TestADamagedWatcherHoldsUpNoOther(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		wantNoneHeldUp(t, f, func() func() {
			const update = `UPDATE perdure_runs SET held = $1 WHERE workflow_id = 'hindered'`
			must(t, errOf(f.db.Exec(f.ctx, update, 1))) // yet its inbox is empty
			return func() { must(t, errOf(f.db.Exec(f.ctx, update, 0))) }
		})
	})
}

func TestALockedWatcherHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := open(t, dbtest.Postgres.New(t))
		tx, err := f.where.SQL(t).Begin()
		must(t, err)
		defer tx.Rollback()
		wantNoneHeldUp(t, f, func() func() {
			must(t, errOf(tx.Exec(`SELECT FROM perdure_runs WHERE workflow_id = 'hindered' FOR UPDATE`)))
			return func() { must(t, tx.Rollback()) }
		})
	})
}

func TestWaitingRunsCostNothing(t *testing.T) {
	const runs = 520 // more than one page of watchers
	run(t, func(t *testing.T, f *fixture) {
		looks, _ := f.workOnCounters()
		settle := func() (goroutines int) {
			time.Sleep(time.Hour)
			synctest.Wait()
			return runtime.NumGoroutine()
		}
		costOfADay := func() int64 {
			calls := func() int64 {
				return f.db.queries.Load() + f.db.commits.Load() + f.db.execs.Load() + f.db.transactions.Load()
			}
			before := calls()
			time.Sleep(24 * time.Hour)
			synctest.Wait()
			return calls() - before
		}
		few := settle()
		var ids []string
		for n := range runs {
			ids = append(ids, fmt.Sprint(n))
		}
		f.waitFor("c", ids...)
		// A run in the worker's cache keeps its coroutine, and a pool's connections have goroutines too.
		if many := settle(); many > few+cachedRuns+20 {
			t.Errorf("there are %d goroutines, and were %d with no runs", many, few)
		}
		equal(t, "runs that have looked", runs, len(looks.drain()))
		equal(t, "calls to the database in a day", 0, costOfADay())
		equal(t, "looks in a day", seen{}, looks.drain())

		f.set("c", -1)
		equal(t, "runs that one write wakes", runs, len(looks.drain()))
	})
}
