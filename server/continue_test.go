package server_test

import (
	"strings"
	"testing"
)

func TestContinueAsNewStartsTheNextRun(t *testing.T) {
	inWorld(t, func(w *world) {
		tags := obj{"memo": obj{"note": "kept"}, "search_attributes": obj{"Tier": "gold"}, "visibility_labels": obj{"team": "a"}, "business_key": "B-1"}
		r, k := w.start("a", tags), w.register("k")
		k.take("workflow").decide(continueAsNew(obj{"arguments": avro(list{2}), "workflow_type": "refund", "queue": "later"}))

		r.describe().has(tags).has(obj{"run_number": 2, "input": list{2}, "workflow_type": "refund", "task_queue": "later"})
		w.get(r.runPath()).ok().has(obj{"status": "completed", "closed_reason": "continued", "is_current_run": false, "run_count": 2})
		r.payloads("WorkflowContinuedAsNew").has(obj{"0.continued_to_run_id": r.current().runID})
		for _, command := range []string{"/signal/go", "/cancel", "/terminate"} {
			w.post(r.runPath()+command, nil).refused(409, "historical_run_command_rejected")
		}
	})
}

func TestContinueAsNewCarriesOnlyTheSignalsThatTheCodeMissed(t *testing.T) {
	inWorld(t, func(w *world) {
		r, k := w.start("a"), w.register("k", asPython)
		send := func(path, name string) { w.post(path+"/signal/"+name, obj{"request_id": name}).expect(202) }
		send(r.path(), "seen")
		task := k.take("workflow")
		send(r.path(), "first")
		send(r.runPath(), "pinned")
		send(r.path(), "second")
		task.decide(continueAsNew())

		w.writesNothing(func() {
			send(r.path(), "seen")
			send(r.path(), "first")
		})
		r.current().payloads("SignalReceived").has(obj{"*.signal_name": list{"first", "second"}})
	})
}

func TestBudgetTellsTheCodeWhenToContinue(t *testing.T) {
	inWorld(t, func(w *world) {
		r, k := w.start("a"), w.register("k")
		budget := func(pressure string, dimensions ...any) obj {
			return obj{
				"history_budget_pressure": pressure, "history_budget_pressure_dimensions": append(list{}, dimensions...),
				"continue_as_new_recommended": pressure == "continue_as_new_recommended",
			}
		}
		w.setPolicy("default", obj{"driver": "local", "enabled": false}).ok() // or the bulk would leave history
		grow := func(mebibytes int) task {
			for range mebibytes {
				r.signal("bulk", strings.Repeat("x", 1<<20))
			}
			return k.take("workflow")
		}
		grow(0).decide(schedule(), schedule())
		r.describe().has(budget("ok")).has(obj{"history_fan_out": 2})
		task := grow(4)
		task.has(budget("approaching", "size_bytes"))
		task.decide()
		task = grow(1)
		task.has(budget("continue_as_new_recommended", "size_bytes")).has(obj{"history_size_bytes": r.describe().at("history_size_bytes")})
		task.decide(continueAsNew())
		k.take("workflow").has(budget("ok")).has(obj{"history_fan_out": 0})
	})
}
