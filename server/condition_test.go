package server_test

import (
	"testing"
	"time"
)

var forAMinute = obj{"timeout_seconds": 60}

func TestConditionWaitIsSatisfiedAheadOfWhatFollows(t *testing.T) {
	inWorld(t, func(w *world) {
		r, k := w.start("a"), w.register("k")
		k.take("workflow").decide(waitUntil("full", forAMinute, obj{"condition_definition_fingerprint": "abc"}))
		opened := r.payloads("ConditionWaitOpened").at("0").has(obj{"sequence": 1, "condition_key": "full", "condition_definition_fingerprint": "abc", "timeout_seconds": 60})
		r.payloads("TimerScheduled").at("0").has(obj{"sequence": 1, "timer_kind": "condition_timeout", "condition_wait_id": opened.at("condition_wait_id")})
		r.describe().has(obj{"status": "waiting", "wait_kind": "condition"})

		r.signal("put")
		k.take("workflow").decide(schedule())
		r.history().at("*.event_type").is(list{
			"WorkflowStarted", "ConditionWaitOpened", "TimerScheduled", "SignalReceived", "TimerCancelled", "ConditionWaitSatisfied", "ActivityScheduled",
		})
		r.payloads("ActivityScheduled").has(obj{"0.sequence": 2})
	})
}

// PHP numbers a wait by its first opening. Python sends the same for a loop's next wait.
func TestReopenedWaitIsNewOnlyForPython(t *testing.T) {
	for name, test := range map[string]struct {
		sdk     obj
		opened  list
		timeout time.Duration
	}{"php": {asPHP, list{1}, 40 * time.Second}, "python": {asPython, list{1, 2}, time.Minute}} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				r, k := w.start("a"), w.register("k", test.sdk)
				k.take("workflow").decide(waitUntil("full", forAMinute))
				w.pass(20 * time.Second)
				r.signal("put")
				k.take("workflow").decide(waitUntil("full", forAMinute))
				r.payloads("ConditionWaitOpened").has(obj{"*.sequence": test.opened})

				w.pass(test.timeout - time.Second)
				k.findsNo("workflow")
				w.pass(time.Second)
				k.take("workflow")
				r.payloads("TimerFired").has(obj{"*.timer_kind": list{"condition_timeout"}})
				r.payloads("ConditionWaitTimedOut").is(list{})
			})
		})
	}
}

// On replay, code that had passed the wait would find that it timed out.
func TestTimeoutDuringALeaseWaitsForTheVerdict(t *testing.T) {
	short := obj{"timeout_seconds": 5}
	for name, test := range map[string]struct {
		command obj
		fired   list
	}{"passed": {schedule(), list{}}, "still waiting": {waitUntil("full", short), list{1}}} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				r, k := w.start("a"), w.register("k", asPHP)
				k.take("workflow").decide(waitUntil("full", short))
				r.signal("put")
				task := k.take("workflow")
				w.pass(10 * time.Second)
				r.payloads("TimerFired").is(list{})
				task.decide(test.command)
				w.pass(time.Second)
				r.payloads("TimerFired").at("*.sequence").is(test.fired)
			})
		})
	}
}

func TestBadWaitsChangeNothing(t *testing.T) {
	inWorld(t, func(w *world) {
		s := w.scene()
		member := obj{
			"parallel_group_id": "parallel-calls:2:1", "parallel_group_kind": "mixed",
			"parallel_group_base_sequence": 2, "parallel_group_size": 1, "parallel_group_index": 0,
		}
		w.writesNothing(func() {
			s.workflow.tryDecide(waitUntil("full", obj{"timeout_seconds": -1})).invalid("commands.0.timeout_seconds")
			s.workflow.tryDecide(waitUntil("full", member)).invalid("commands.0.parallel_group_id")
			s.workflow.tryDecide(awaitSignal("")).invalid("commands.0.signal_name")
		})
	})
}
