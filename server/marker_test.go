package server_test

import "testing"

func version(chosen int) obj {
	return obj{"type": "record_version_marker", "change_id": "pricing", "version": chosen, "min_supported": -1, "max_supported": 2}
}

func local(outcome string, fields ...obj) obj {
	return merged(obj{"type": "record_local_activity", "activity_type": charge, "execution_mode": "local", "outcome": outcome}, merged(fields...))
}

func TestSideEffectsAndVersionsEachTakeAStep(t *testing.T) {
	inWorld(t, func(w *world) {
		r, k := w.start("a"), w.register("k")
		task := k.take("workflow")
		w.writesNothing(func() {
			task.tryDecide(version(3)).invalid("commands.0.version")
			task.tryDecide(merged(version(2), obj{"change_id": ""})).invalid("commands.0.change_id")
		})
		task.decide(obj{"type": "record_side_effect", "result": avro(7)}, version(2), sleep(60))
		k.findsNo("workflow")
		r.payloads("SideEffectRecorded").is(list{obj{"sequence": 1, "result": avro(7)}})
		r.payloads("VersionMarkerRecorded").is(list{obj{"sequence": 2, "change_id": "pricing", "version": 2, "min_supported": -1, "max_supported": 2}})
		r.payloads("TimerScheduled").has(obj{"*.sequence": list{3}})
	})
}

func TestLocalActivityIsRecordedAndNeverQueued(t *testing.T) {
	for event, test := range map[string]struct{ command, want obj }{
		"ActivityCompleted": {local("completed", obj{"result": avro("paid")}), obj{"result": avro("paid")}},
		"ActivityFailed":    {local("failed", obj{"message": "no", "exception_type": "Declined"}), obj{"message": "no", "exception_type": "Declined"}},
		"ActivityTimedOut":  {local("timed_out", obj{"timeout_kind": "heartbeat"}), obj{"timeout_kind": "heartbeat"}},
		"ActivityCancelled": {local("cancelled"), nil},
	} {
		t.Run(event, func(t *testing.T) {
			inWorld(t, func(w *world) {
				r, k := w.start("a"), w.register("k")
				attempts := list{obj{"outcome": "failed", "message": "busy"}, obj{"outcome": test.command["outcome"]}}
				k.take("workflow").decide(merged(test.command, obj{"attempts": attempts}))
				k.findsNo("activity")
				k.take("workflow").shows("WorkflowStarted", "ActivityScheduled", "ActivityStarted", "ActivityRetryScheduled", "ActivityStarted", event)
				r.payloads(event).at("0").has(test.want).has(obj{"sequence": 1, "execution_mode": "local", "local_activity": true})
			})
		})
	}
}
