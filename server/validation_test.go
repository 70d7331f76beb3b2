package server_test

import "testing"

var validatesDeposits = declaring(obj{"updates": list{"deposit"}, "update_validators": list{"deposit"}})

func TestUpdateIsAcceptedOnlyOnceApproved(t *testing.T) {
	inWorld(t, func(w *world) {
		r, k := w.waiting(asPython, validatesDeposits)
		sent := w.deposit(r.path(), "u", 5).isHeld()
		task := k.take("workflow")
		task.has(obj{"task_kind": "update_validation", "update_name": "deposit", "update_arguments": avro(list{5}), "workflow_type": order})
		r.payloads("UpdateAccepted").is(list{})

		task.call("approve").ok().has(obj{"outcome": "approved"})
		sent.wait().expect(202).has(obj{"update_status": "accepted"})
		r.payloads("UpdateAccepted").has(obj{"*.arguments": list{avro(list{5})}})
		w.writesNothing(func() { task.call("reject").refused(409, "task_not_leased") })
		k.take("workflow").applies("u", 5)
	})
}

func TestRejectedUpdateStaysRejected(t *testing.T) {
	inWorld(t, func(w *world) {
		r, k := w.waiting(asPython, validatesDeposits)
		for reason, status := range map[string]int{"update_validator_rejected": 422, "update_validation_worker_failed": 409} {
			sent := w.deposit(r.path(), reason, -5)
			k.take("workflow").call("reject", obj{"failure": obj{"reason": reason, "message": "no"}}).ok()
			for _, reply := range []reply{sent.wait(), w.deposit(r.path(), reason, -5).wait(), w.get(r.path() + "/updates/" + reason)} {
				reply.refused(status, reason).has(obj{"update_status": "rejected", "message": "no"})
			}
			k.take("workflow").decide(waitUntil("funded"))
		}
		r.payloads("UpdateAccepted").is(list{})
	})
}

func TestUpdateThatNobodyValidatesIsWithdrawn(t *testing.T) {
	inWorld(t, func(w *world) {
		r, k := w.waiting(validatesDeposits)
		w.takes(updateWait, func() { w.deposit(r.path(), "u", 5).wait().refused(409, "update_validator_worker_unavailable") })
		r.describe().has(obj{"updates": list{}})
		k.take("workflow").has(obj{"task_kind": "workflow", "workflow_update_id": nil})
	})
}

func TestUpdateIsNotWithdrawnFromAValidator(t *testing.T) {
	inWorld(t, func(w *world) {
		r, k := w.waiting(validatesDeposits)
		sent := w.deposit(r.path(), "u", 5)
		task := k.take("workflow")
		sent.wait().refused(504, "update_validation_execution_timeout").has(obj{"update_status": "requested"})
		task.call("approve").ok()
		w.get(r.path() + "/updates/u").expect(202).has(obj{"update_status": "accepted"})
	})
}

func TestValidationIsRepeatedIfTheStateMoved(t *testing.T) {
	inWorld(t, func(w *world) {
		r, k := w.start("a"), w.register("k", validatesDeposits)
		k.take("workflow").decide(schedule())
		sent := w.deposit(r.path(), "u", 5)
		stale := k.take("workflow")
		k.take("activity").finish(nil)
		stale.call("approve").ok()
		sent.isHeld()

		k.take("workflow").shows("WorkflowStarted", "ActivityScheduled", "UpdateRequested", "ActivityStarted", "ActivityCompleted").call("approve").ok()
		sent.wait().expect(202)
	})
}

func TestUpdateSentBeforeAnyWorkerIsStillValidated(t *testing.T) {
	inWorld(t, func(w *world) {
		r := w.start("a")
		sent := w.deposit(r.path(), "u", 5).isHeld()
		k := w.register("k", validatesDeposits)
		k.take("workflow").decide(waitUntil("funded"))
		k.take("workflow").call("reject").ok()
		sent.wait().refused(422, "update_validator_rejected")
	})
}
