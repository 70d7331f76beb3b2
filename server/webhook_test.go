package server_test

import "testing"

func (c caller) webhook(action, key string, target obj, input ...any) reply {
	c.w.Helper()
	return c.post("/bridge-adapters/webhook/stripe", obj{"action": action, "idempotency_key": key, "target": target, "input": input})
}

func TestWebhookStartsSignalsAndUpdatesOnceForItsKey(t *testing.T) {
	inWorld(t, func(w *world) {
		starts := obj{"workflow_type": order}
		started := w.webhook("start_workflow", "evt_1", starts, "paid").expect(202).has(obj{"accepted": true, "outcome": "accepted"})
		r := run{w.caller, started.text("workflow_id"), started.text("run_id")}
		signals, updates := obj{"workflow_id": r.id, "signal_name": "refund"}, obj{"workflow_id": r.id, "update_name": "amend"}
		w.webhook("signal_workflow", "evt_2", signals, 5).expect(202)
		w.webhook("update_workflow", "evt_3", updates, 6).expect(202)
		w.restart(0)

		duplicate := obj{"accepted": false, "outcome": "duplicate", "run_id": r.runID}
		w.writesNothing(func() {
			w.webhook("start_workflow", "evt_1", starts, "paid").ok().has(duplicate)
			w.webhook("signal_workflow", "evt_2", signals, 5).ok().has(duplicate)
			w.webhook("update_workflow", "evt_3", updates, 6).ok().has(duplicate)
		})
		r.payloads("SignalReceived").at("*.signal_name").is(list{"refund"})
		w.post(r.path()+"/terminate", nil).ok()
		w.webhook("start_workflow", "evt_1", starts, "paid").ok().has(duplicate)
	})
}

func TestWebhookIsRejectedByName(t *testing.T) {
	inWorld(t, func(w *world) {
		w.start("taken")
		w.webhook("start_workflow", "evt", obj{"workflow_type": "other", "workflow_id": "taken"}).refused(422, "duplicate_start")
		w.writesNothing(func() {
			w.webhook("dance", "evt", nil).refused(422, "unsupported_action")
			w.webhook("start_workflow", "", obj{"workflow_type": order}).refused(422, "malformed_payload")
			w.webhook("start_workflow", "evt", nil).refused(422, "malformed_payload")
			w.webhook("signal_workflow", "evt", obj{"workflow_id": "nobody", "signal_name": "go"}).refused(422, "unknown_target")
		})
	})
}
