package server_test

import (
	"net/http"
	"testing"
	"time"
)

var holdsOne = obj{"max_concurrent_worker_sessions": 1, "capabilities": list{"gpu"}}

func inSession(fields ...obj) obj {
	return merged(schedule(), obj{"worker_session": merged(obj{"session_id": "render/1", "requirements": list{"gpu"}}, merged(fields...))})
}

const sessionPath = "/worker/sessions/render%2F1"

func (k worker) acquire(fields ...obj) reply {
	k.w.Helper()
	return k.post("/worker/sessions", merged(obj{"worker_id": k.id, "session_id": "render/1"}, merged(fields...)))
}

func (k worker) giveUpSession(reason string) reply {
	k.w.Helper()
	return k.send(http.MethodDelete, sessionPath, obj{"worker_id": k.id, "reason": reason}).wait()
}

func TestSessionPassesToAnotherWorkerIfItMay(t *testing.T) {
	inWorld(t, func(w *world) {
		r, plain, first := w.start("a"), w.register("plain"), w.register("first", holdsOne)
		plain.take("workflow").decide(inSession(), inSession(), inSession())
		plain.findsNo("activity")
		task := first.take("activity")
		task.has(obj{"worker_session.session_id": "render/1"})
		second := w.register("second", holdsOne)
		first.findsNo("activity")
		task.finish(1)
		second.findsNo("activity")
		w.get("/worker-sessions/render%2F1").ok().has(obj{"status": "active", "lease_owner": "first", "active_activity_count": 1})

		for range 4 { // the first falls silent
			w.pass(10 * time.Second)
			second.post("/worker/heartbeat", obj{"worker_id": second.id}).ok()
		}
		second.take("activity").finish(2)
		first = w.register("first", holdsOne)
		second.giveUpSession("worker_shutdown").ok()
		second.deregister().ok()
		w.pass(5 * time.Second)
		first.take("activity").finish(3)

		first.giveUpSession("done").ok().has(obj{"outcome": "closed"})
		plain.take("workflow").decide(inSession())
		w.settle()
		r.payloads("ActivityFailed").has(obj{"0.exception_type": "WorkerSessionLost", "0.message": `session "render/1" is lost: it was closed`})
	})
}

func TestSessionOutlastsARestartOfTheServer(t *testing.T) {
	inWorld(t, func(w *world) {
		r, k := w.start("a"), w.register("k", holdsOne)
		final := obj{"allow_reacquire_after_failure": false}
		k.take("workflow").decide(inSession(final), inSession(final))
		w.settle()
		w.restart(time.Minute)
		w.pass(10 * time.Second)
		k.take("activity").finish(1)
		w.register("k", holdsOne) // as a new process
		w.pass(5 * time.Second)
		r.payloads("ActivityFailed").has(obj{"0.sequence": 2, "0.exception_type": "WorkerSessionLost"})
	})
}

func TestWorkerAcquiresRenewsAndClosesASession(t *testing.T) {
	inWorld(t, func(w *world) {
		k, other := w.register("k", holdsOne), w.register("other", holdsOne)
		renew := func(by worker) reply { return w.post(sessionPath+"/heartbeat", obj{"worker_id": by.id}) }
		w.writesNothing(func() {
			renew(k).refused(404, "session_not_found")
			k.acquire(obj{"queue": "elsewhere"}).refused(409, "session_queue_mismatch")
			k.acquire(obj{"requirements": list{"tpu"}}).refused(409, "session_requirements_not_met")
			k.acquire(obj{"create_if_missing": false}).refused(409, "session_missing")
			k.acquire(obj{"max_concurrent_activities": 0}).invalid("max_concurrent_activities")
		})
		k.acquire(obj{"lease_seconds": 10}).expect(201).has(obj{"outcome": "created", "session.lease_expires_at": fromNow(10 * time.Second)})
		w.writesNothing(func() {
			k.acquire(obj{"session_id": "another"}).refused(409, "worker_session_limit_exceeded")
			other.acquire().refused(409, "session_owned_by_another_worker")
			renew(other).refused(409, "session_owner_mismatch")
			other.giveUpSession("done").refused(409, "session_owner_mismatch")
		})
		w.pass(9 * time.Second)
		renew(k).ok().has(obj{"session.lease_expires_at": fromNow(10 * time.Second)})
		w.pass(10 * time.Second)
		renew(k).refused(409, "session_not_active")
		w.get("/worker-sessions").ok().has(obj{"sessions.*.status": list{"expired"}})
		other.acquire(obj{"allow_reacquire_after_failure": false}).refused(409, "session_reacquire_disallowed")
		other.acquire().ok().has(obj{"outcome": "reacquired"})
		other.giveUpSession("done").ok()
		other.giveUpSession("done").ok().has(obj{"outcome": "already_closed"})
		k.acquire().refused(409, "session_closed")
	})
}
