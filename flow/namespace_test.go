package flow_test

import (
	"context"
	"database/sql"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/internal/dbtest"
)

// enter creates a namespace, and makes the world's client its.
func (w *world) enter(n flow.Namespace) {
	w.Helper()
	w.must(w.client.PutNamespace(w.ctx, n))
	var err error
	w.client, err = w.engine.ClientOf(w.ctx, n.Name)
	w.must(err)
}

func (w *world) carry(id, input string) {
	w.Helper()
	w.must(errOf(carry.Start(w.ctx, w.client, id, input)))
}

func TestRetentionDeletesClosedRunsAndThenTheirPayloads(t *testing.T) {
	t.Parallel()
	inMode(t, cached, func(w *world) {
		w.config.Retention = 3 * time.Hour
		w.lowerThreshold()
		for _, id := range []string{"archived", "closed", "open"} {
			w.carry(id, large(id))
		}
		w.carry("sharing", large("open"))
		w.is(errOf(w.client.Archive(w.ctx, "archived", byAda)), flow.ErrInapplicable)
		for _, id := range []string{"archived", "closed", "sharing"} {
			w.terminate(id)
		}
		w.must(errOf(w.client.Archive(w.ctx, "archived", byAda)))
		w.pass(3*time.Hour - time.Second)
		w.equal(len(w.listed(flow.Filter{})), 4)

		w.pass(11 * time.Minute)
		w.equal([]any{w.listed(flow.Filter{}), w.storedValues()}, []any{[]string{"archived", "open"}, 3})
		w.is(errOf(w.client.Describe(w.ctx, "closed")), flow.ErrNotFound)
		w.pass(2 * time.Hour)
		w.equal([]any{w.describeID("archived").Archived, w.storedValues()}, []any{true, 2})
		w.carry("closed", "another input")
		w.equal(w.describeID("closed").Status, flow.StatusRunning)
	})
}

func TestANamespaceSetsItsOwnRetention(t *testing.T) {
	inOneWorld(t, func(w *world) {
		w.config.Retention = time.Minute
		w.restart()
		w.enter(flow.Namespace{Name: "tenant", Retention: flow.Forever})
		w.start()
		w.terminate(id)
		w.pass(time.Hour)
		w.equal(w.listed(flow.Filter{}), []string{id})
		w.enter(flow.Namespace{Name: "tenant"})
		w.settle()
		w.equal(len(w.listed(flow.Filter{})), 0)
	})
}

func TestRetentionKeepsTheReceiptsOfARunThatWasJustRedriven(t *testing.T) {
	inOneWorld(t, func(w *world) {
		w.enter(flow.Namespace{Name: "tenant", Retention: 10 * time.Minute})
		db := flow.SQL(w.client, w.db.SQL(w))
		stop := w.serve(handler(func(ctx *flow.Context) (flow.None, error) {
			if _, err := flow.TxStep(ctx, "book", db, func(context.Context, *sql.Tx) (int, error) { return 1, nil }); err != nil {
				return flow.None{}, err
			}
			return proceed.Receive(ctx)
		}))
		w.start()
		stop()
		w.terminate(id)
		w.pass(9 * time.Minute)
		w.redrive(id, flow.ForkOptions{})
		w.pass(9 * time.Minute)
		w.equal(len(w.runs(flow.Filter{})), 2)
		w.pass(2 * time.Minute)
		w.equal(len(w.runs(flow.Filter{})), 2) // as the redrive is still open
		w.terminate(id)
		w.pass(2 * time.Minute)
		w.equal(len(w.runs(flow.Filter{})), 1)
	})
}

func TestDeletingANamespaceLeavesNothingOfIt(t *testing.T) {
	t.Parallel()
	inMode(t, cached, func(w *world) {
		w.lowerThreshold()
		home := w.client
		w.carry(id, large("shared"))
		w.settle()
		driver, err := w.db.Open(w.ctx)
		w.must(err)
		defer driver.Close()
		before := dbtest.Dump(w, driver)

		fill := func() {
			w.enter(flow.Namespace{Name: "tenant"})
			w.equal(len(w.listed(flow.Filter{})), 0)
			w.is(errOf(w.client.DescribeSchedule(w.ctx, id)), flow.ErrNoSuchSchedule)
			w.must(region.Register(w.ctx, w.client))
			w.must(errOf(carry.With(flow.Options{RunTimeout: time.Minute, Attributes: []flow.AttributeValue{region.With("eu")}}).Start(w.ctx, w.client, id, large("shared"))))
			w.must(carry.Schedule(w.ctx, w.client, flow.Schedule{ID: id, Every: time.Minute}, large("scheduled")))
			w.push(1)
			w.equal(w.listed(flow.Filter{}), []string{id})
			w.must(home.DeleteNamespace(w.ctx, "tenant"))
		}
		fill()
		w.is(errOf(w.engine.ClientOf(w.ctx, "tenant")), flow.ErrNoSuchNamespace)
		w.is(home.DeleteNamespace(w.ctx, "tenant"), flow.ErrNoSuchNamespace)
		w.is(home.DeleteNamespace(w.ctx, "default"), flow.ErrInapplicable)
		fill()
		w.pass(5 * time.Minute)
		w.is(errOf(carry.Start(w.ctx, w.client, "late", "")), flow.ErrNoSuchNamespace)
		w.is(carry.Schedule(w.ctx, w.client, flow.Schedule{ID: "late", Every: time.Minute}, ""), flow.ErrNoSuchNamespace)
		w.is(errOf(queue.Change(w.ctx, w.client, "late", push(1))), flow.ErrNoSuchNamespace)
		w.equal(dbtest.Dump(w, driver), before)
	})
}

func TestQuotas(t *testing.T) {
	inOneWorld(t, func(w *world) {
		w.enter(flow.Namespace{Name: "tenant", Quota: flow.Quota{OpenRuns: 2, Schedules: 1}})
		w.carry("a", "")
		w.carry("a", "")
		w.carry("b", "")
		w.is(errOf(carry.Start(w.ctx, w.client, "c", "")), flow.ErrOverQuota)
		w.is(errOf(carry.SignalWithStart(w.ctx, w.client, "c", "", proceed.With(flow.None{}))), flow.ErrOverQuota)
		w.carry("b", "")

		w.declare(flow.Schedule{Cron: "@daily"}, 0)
		w.declare(flow.Schedule{Cron: "@weekly"}, 0)
		second := func() error { return shift.Schedule(w.ctx, w.client, flow.Schedule{ID: "second", Cron: "@daily"}, 0) }
		w.is(second(), flow.ErrOverQuota)
		fire, err := w.client.TriggerSchedule(w.ctx, id, "")
		w.must(err)
		w.equal(fire.Reason, "namespace_quota_exhausted")
		w.must(w.client.DeleteSchedule(w.ctx, id, byAda))
		w.must(second())

		w.terminate("a")
		w.carry("c", "")
		w.is(errOf(carry.With(flow.Options{AgainIfClosed: true}).Start(w.ctx, w.client, "a", "")), flow.ErrOverQuota)
	})
}
