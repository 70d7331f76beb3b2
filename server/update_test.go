package server_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/perdure-dev/perdure"
)

const updateWait = 10 * time.Second

var (
	takesDeposits = declaring(obj{"updates": list{"deposit"}})
	toCompletion  = obj{"wait_for": "completed"}
)

func (c caller) deposit(path, id string, amount int, fields ...obj) *exchange {
	c.w.Helper()
	return c.send(http.MethodPost, path+"/update/deposit", merged(obj{"request_id": id, "input": list{amount}}, merged(fields...)))
}

func completeUpdate(id string, result any) obj {
	return obj{"type": "complete_update", "update_id": id, "result": avro(result)}
}

// applies answers a task that must be for that update.
func (t task) applies(id string, result any) {
	t.w.Helper()
	t.has(obj{"task_kind": "workflow", "workflow_update_id": id})
	t.decide(completeUpdate(id, result))
}

// waiting returns a run whose code is in a condition wait.
func (w *world) waiting(registered ...obj) (run, worker) {
	w.Helper()
	r, k := w.start("a"), w.register("k", registered...)
	k.take("workflow").decide(waitUntil("funded"))
	return r, k
}

func TestUpdateIsAcceptedThenCompleted(t *testing.T) {
	inWorld(t, func(w *world) {
		r, k := w.waiting(takesDeposits)
		w.deposit(r.path(), "u", 5).wait().expect(202).
			has(obj{"outcome": "update_accepted", "update_id": "u", "update_name": "deposit", "update_status": "accepted", "wait_timed_out": false})
		r.describe().has(obj{"updates": list{obj{"update_id": "u", "update_name": "deposit", "status": "accepted"}}})
		read := w.send(http.MethodGet, r.path()+"/updates/u?wait_for=completed", nil).isHeld()

		k.take("workflow").shows("WorkflowStarted", "ConditionWaitOpened", "UpdateAccepted").applies("u", 105)
		read.wait().ok().has(obj{"update_status": "completed", "update_name": "deposit", "result": 105, "result_envelope": avro(105)})
		r.payloads("UpdateApplied").has(obj{"0.update_name": "deposit", "0.arguments": avro(list{5})})

		next := k.take("workflow") // the update's own task does not advance the code
		next.has(obj{"workflow_update_id": nil})
		next.decide(complete(nil))
		w.restart(0)
		w.get(r.path() + "/updates/u").ok().has(obj{"result": 105})
		w.get(r.path()+"/updates/absent").refused(404, "update_not_found")
		w.get("/workflows/absent/updates/u").refused(404, "instance_not_found")
		w.deposit(r.path(), "late", 5).wait().refused(409, "run_not_active")
	})
}

func TestUpdateOutlastsItsCallersWait(t *testing.T) {
	inWorld(t, func(w *world) {
		r, k := w.waiting(takesDeposits)
		w.takes(2*time.Second, func() {
			w.deposit(r.path(), "u", 5, toCompletion, obj{"wait_timeout_seconds": 2}).wait().expect(202).
				has(obj{"update_status": "accepted", "wait_timed_out": true})
		})
		again := w.deposit(r.path(), "u", 5, toCompletion).isHeld()
		k.take("workflow").applies("u", 5)
		again.wait().ok().has(obj{"outcome": "update_completed", "result": 5})
	})
}

func TestUpdateFailsWithItsHandlerOrItsRun(t *testing.T) {
	inWorld(t, func(w *world) {
		r, k := w.waiting(takesDeposits)
		sent := w.deposit(r.path(), "u", 13, toCompletion)
		k.take("workflow").decide(obj{"type": "fail_update", "update_id": "u", "message": "unlucky"})
		sent.wait().refused(422, "update_failed").has(obj{"update_status": "failed", "failure_message": "unlucky"})
		r.payloads("UpdateApplied").is(list{})

		sent = w.deposit(r.path(), "v", 1, toCompletion).isHeld()
		w.post(r.path()+"/terminate", nil).ok()
		sent.wait().refused(422, "update_failed")
	})
}

func TestUpdateIsAppliedOnceAcrossContinueAsNew(t *testing.T) {
	inWorld(t, func(w *world) {
		r, k := w.waiting(takesDeposits)
		w.deposit(r.path(), "u", 5).wait().expect(202)
		k.take("workflow").applies("u", 105)
		repeat := func() {
			w.writesNothing(func() {
				w.deposit(r.path(), "u", 5).wait().ok().has(obj{"result": 105, "run_id": r.runID})
				w.get(r.path() + "/updates/u").ok().has(obj{"result": 105, "run_id": r.runID})
				w.deposit(r.path(), "u", 6).wait().refused(409, "update_validation_idempotency_conflict")
			})
		}
		repeat()
		k.take("workflow").decide(continueAsNew())
		repeat()
		w.restart(0)
		repeat()
	})
}

func TestOpenUpdatePassesToTheNextRunUnlessItNamesOne(t *testing.T) {
	inWorld(t, func(w *world) {
		r, k := w.start("a"), w.register("k", takesDeposits)
		task := k.take("workflow")
		pinned := w.deposit(r.runPath(), "pinned", 1, toCompletion).isHeld()
		free := w.deposit(r.path(), "free", 2, toCompletion).isHeld()
		task.decide(continueAsNew())
		pinned.wait().refused(422, "update_failed").has(obj{"run_id": r.runID})

		k.take("workflow").shows("WorkflowStarted", "UpdateAccepted").decide(waitUntil("funded"))
		k.take("workflow").applies("free", 2)
		free.wait().ok().has(obj{"result": 2, "run_id": r.current().runID})
		w.deposit(r.runPath(), "old", 3).wait().refused(409, "historical_run_command_rejected")
	})
}

func TestUpdateDuringALeaseDefersCompletion(t *testing.T) {
	inWorld(t, func(w *world) {
		r, k := w.start("a"), w.register("k", takesDeposits)
		task := k.take("workflow")
		w.deposit(r.path(), "u", 5).wait().expect(202)
		task.tryDecide(complete("hasty")).ok().has(obj{"run_status": "running"})
		k.take("workflow").applies("u", 5)
		k.take("workflow").decide(complete("amended"))
		r.describe().has(obj{"output": "amended"})
	})
}

// An older Python worker would schedule the activity again.
func TestUpdateWhileAnActivityIsOpenDoesNotWakePython(t *testing.T) {
	inWorld(t, func(w *world) {
		r, k := w.start("a"), w.register("k", asPython, takesDeposits)
		k.take("workflow").decide(schedule())
		w.deposit(r.path(), "u", 5).wait().expect(202)
		k.take("workflow").applies("u", 5)
		k.findsNo("workflow")
		k.take("activity").finish(nil)
		k.take("workflow").has(obj{"workflow_update_id": nil})
	})
}

func TestBadUpdatesChangeNothing(t *testing.T) {
	inWorld(t, func(w *world) {
		w.restartWith(perdure.Limits{PendingUpdates: 1})
		r, k := w.waiting(takesDeposits)
		w.deposit(r.path(), "u", 5).wait().expect(202)
		task := k.take("workflow")
		w.writesNothing(func() {
			for field, value := range (obj{"wait_for": "ever", "wait_timeout_seconds": 301, "wait_policy": "completed"}) {
				w.deposit(r.path(), "v", 5, obj{field: value}).wait().invalid(field)
			}
			w.get(r.path() + "/updates/u?wait_timeout_seconds=soon").invalid("wait_timeout_seconds")
			w.deposit(r.path(), "v", 5).wait().refused(409, "structural_limit_exceeded")
			task.tryDecide(completeUpdate("absent", nil)).refused(409, "invalid_commands")
		})
	})
}
