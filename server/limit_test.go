package server_test

import (
	"strings"
	"testing"
	"time"

	"github.com/perdure-dev/perdure"
	"github.com/perdure-dev/perdure/server"
)

func TestDiscoveryShowsTheLimitsInForce(t *testing.T) {
	inWorld(t, func(w *world) {
		w.restartWith(perdure.Limits{PendingTimers: 7})
		w.get("/cluster/info").ok().at("limits").has(obj{
			"max_pending_activities": 2000, "max_pending_children": 1000, "max_pending_timers": 7, "max_pending_signals": 5000, "max_history_events": 50_000,
		})
	})
}

func TestBatchThatPassesAPendingLimitIsRefusedWhole(t *testing.T) {
	for what, test := range map[string]struct {
		limits  perdure.Limits
		command obj
	}{
		"activities": {perdure.Limits{PendingActivities: 2}, merged(schedule(), obj{"schedule_to_close_timeout": 5})},
		"children":   {perdure.Limits{PendingChildren: 2}, startChild(obj{"run_timeout_seconds": 5})},
		"timers":     {perdure.Limits{PendingTimers: 2}, sleep(5)},
	} {
		t.Run(what, func(t *testing.T) {
			inWorld(t, func(w *world) {
				w.restartWith(test.limits)
				r, k, one := w.start("a"), w.register("k"), test.command
				k.take("workflow").decide(one)
				r.signal("more")
				task := k.take("workflow")
				w.writesNothing(func() {
					message := task.tryDecide(one, one).refused(422, "structural_limit_exceeded").text("message")
					w.equal(strings.Contains(message, "at most 2 "+what), true)
				})
				task.decide(one)
				w.pass(5 * time.Second) // both end, which makes room
				k.take("workflow").decide(one, one)
			})
		})
	}
}

func TestSignalsPastTheLimitAreRefusedUntilTheCodeCatchesUp(t *testing.T) {
	inWorld(t, func(w *world) {
		w.restartWith(perdure.Limits{PendingSignals: 2})
		r, k := w.start("a"), w.register("k")
		fill := func() {
			r.signal("one")
			r.signal("two")
			w.writesNothing(func() { w.post(r.path()+"/signal/three", nil).refused(409, "structural_limit_exceeded") })
		}
		fill()
		task := k.take("workflow")
		fill() // these wait in the inbox
		task.decide()
		k.take("workflow").decide()
		fill()
	})
}

func TestRunAtTheHistoryLimitIsParkedUntilItIsRaised(t *testing.T) {
	inWorld(t, func(w *world) {
		w.restartWith(perdure.Limits{HistoryEvents: 3})
		r, k := w.start("a"), w.register("k")
		k.take("workflow").decide(sleep(1))
		w.pass(time.Second)
		k.findsNo("workflow")
		w.equal(strings.Contains(r.describe().has(obj{"closed_at": nil}).text("wait_reason"), "limit of 3 events"), true)
		w.post(r.path()+"/signal/more", nil).refused(409, "structural_limit_exceeded")

		w.restartWith(perdure.Limits{})
		w.pass(10 * time.Minute)
		k.take("workflow").decide(complete("done"))
		r.describe().has(obj{"status": "completed"})
	})
}

func TestValueWithoutStorageIsBoundedHoweverLargeARequestMayBe(t *testing.T) {
	inWorldWith(t, server.Config{Token: token, MaxRequestSize: 4 << 20}, func(w *world) {
		s, large := w.scene(), strings.Repeat("x", 2<<20)
		w.setPolicy("default", obj{"driver": "local", "enabled": false}).ok()
		w.writesNothing(func() {
			for _, refused := range []reply{
				w.tryStart("a", obj{"input": list{large}}),
				s.workflow.tryDecide(startChild(obj{"arguments": avro(list{large})})),
				s.workflow.tryDecide(obj{"type": "record_side_effect", "result": avro(large)}),
				s.workflow.tryDecide(local("completed", obj{"result": avro(large)})),
			} {
				refused.typed(413, "oversized")
				w.equal(strings.Contains(refused.text("message"), "the limit is 2097152"), true)
			}
		})
	})
}
