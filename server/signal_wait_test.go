package server_test

import (
	"testing"
	"time"
)

// These are what the Rust SDK expects. It takes a signal only by waiting for it.

func awaitSignal(name string, fields ...obj) obj {
	return merged(obj{"type": "open_signal_wait", "signal_name": name}, merged(fields...))
}

var noSignal = obj{"signal_name": nil, "signal_arguments": nil}

func TestSignalIsOfferedOnlyOnceItsWaitIsInHistory(t *testing.T) {
	inWorld(t, func(w *world) {
		r, k := w.start("a"), w.register("k", asRust)
		r.signal("go", 1)
		r.signal("go", 2)
		task := k.take("workflow")
		task.has(noSignal)
		task.decide(awaitSignal("go"))

		for _, next := range []struct {
			argument int
			command  obj
		}{{1, awaitSignal("go")}, {2, complete(nil)}} {
			task = k.take("workflow")
			task.has(obj{"signal_name": "go", "signal_arguments": avro(list{next.argument})})
			task.decide(next.command)
		}
		r.history().at("*.event_type").is(list{
			"WorkflowStarted", "SignalReceived", "SignalReceived", "SignalWaitOpened", "SignalApplied", "SignalWaitOpened", "SignalApplied", "WorkflowCompleted",
		})
		r.payloads("SignalApplied").has(obj{"*.sequence": list{1, 2}, "*.value": list{avro(list{1}), avro(list{2})}})
	})
}

func TestSignalThatNoWaitNamesIsNeverApplied(t *testing.T) {
	inWorld(t, func(w *world) {
		r, k := w.start("a"), w.register("k", asRust)
		k.take("workflow").decide(awaitSignal("go"))
		r.describe().has(obj{"wait_kind": "signal"})
		r.signal("other")
		task := k.take("workflow")
		task.has(noSignal)
		task.decide(awaitSignal("go"))
		r.payloads("SignalWaitOpened").has(obj{"*.sequence": list{1}})

		r.signal("go")
		k.take("workflow").decide() // it applies the signal even so
		r.payloads("SignalApplied").has(obj{"*.signal_name": list{"go"}, "0.sequence": 1})
		k.findsNo("workflow")
	})
}

func TestSignalWaitTimesOut(t *testing.T) {
	inWorld(t, func(w *world) {
		r, k := w.start("a"), w.register("k", asRust)
		k.take("workflow").decide(awaitSignal("go", forAMinute))
		w.pass(time.Minute)
		k.take("workflow").has(noSignal)
		r.payloads("TimerFired").has(obj{"*.timer_kind": list{"signal_timeout"}})
	})
}

func TestContinueAsNewCarriesTheSignalsThatNoWaitTook(t *testing.T) {
	inWorld(t, func(w *world) {
		r, k := w.start("a"), w.register("k", asRust)
		k.take("workflow").decide(awaitSignal("go"))
		r.signal("go", 1)
		r.signal("go", 2)
		task := k.take("workflow")
		r.signal("go", 3)
		task.decide(continueAsNew())

		r.current().payloads("SignalReceived").has(obj{"*.arguments": list{avro(list{2}), avro(list{3})}})
		k.take("workflow").decide(awaitSignal("go"))
		k.take("workflow").has(obj{"signal_arguments": avro(list{2})})
	})
}
