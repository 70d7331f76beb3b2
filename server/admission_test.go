package server_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/perdure-dev/perdure"
)

// monitored gives the engine an admission file, which is believed for an hour.
func monitored(w *world) {
	w.admission = perdure.Admission{File: filepath.Join(w.TempDir(), "storage.json"), Source: "volume", MaxAge: time.Hour}
	w.observe("normal")
}

func (w *world) observe(state string) {
	w.Helper()
	w.settle()
	seen := obj{"schema": "durable-workflow.storage-pressure.v1", "source": "volume", "observed_at": time.Now().Unix(), "state": state}
	w.must(os.WriteFile(w.admission.File+".new", w.marshal(seen), 0o600))
	w.must(os.Rename(w.admission.File+".new", w.admission.File))
}

// pressed checks all that an official worker needs if it is to wait and try again.
func (r reply) pressed(reason, state string) document {
	r.w.Helper()
	r.w.equal(r.header.Get("Retry-After"), "5")
	r.w.hides(r.String(), r.w.admission.File, r.w.admission.Source)
	return r.refused(503, reason).has(obj{"storage_state": state, "request_admitted": false, "retryable": true, "retry_after_seconds": 5})
}

func (s scene) takesNoNewWork(reason, state string) {
	w := s.run.w
	w.Helper()
	w.writesNothing(func() {
		for _, refused := range []reply{
			w.tryStart("new"),
			s.run.trySignal("go"),
			s.run.append("m", 1),
			w.deposit(s.run.path(), "u", 1).wait(),
			w.post("/namespaces", obj{"name": "tenant"}),
			w.setPolicy("default", obj{"driver": "local"}),
			w.post("/storage/test", nil),
			w.tryUpload(1),
		} {
			refused.pressed(reason, state)
		}
		for _, kind := range []string{"workflow", "activity"} {
			s.worker.poll(kind, obj{"poll_request_id": "p"}).wait().pressed(reason, state).
				has(obj{"task": nil, "poll_status": reason, "poll_request_id": "p", "retry_same_poll_request_id": true, "claim_admitted": false})
		}
		w.get("/ready").expect(503).has(obj{"status": "not_ready", "checks.storage": state})
		for _, path := range []string{"/health", "/cluster/info", "/workflows", s.run.path(), s.run.runPath() + "/history", cleanup} {
			w.get(path).ok()
		}
		w.as("stranger").tryStart("new").refused(401, "unauthorized")
	})
}

func TestDrainingStorageOnlyFinishesWork(t *testing.T) {
	withShelf(t, func(w *world, _ *shelf) {
		s, idle := w.scene(), w.start("idle", obj{"task_queue": "idle"})
		w.observe("draining")
		s.takesNoNewWork("storage_pressure", "draining")

		w.post("/worker/heartbeat", obj{"worker_id": s.worker.id}).ok()
		s.activity.call("heartbeat").ok().has(obj{"can_continue": true})
		s.workflow.call("heartbeat").ok()
		s.activity.finish(large("a"))
		s.workflow.decide(schedule())
		w.post(idle.path()+"/terminate", nil).ok()

		w.observe("normal")
		w.get("/ready").ok()
		s.worker.take("activity")
	}, monitored)
}

func TestFencedOrUnknownStorageOnlyAnswersReads(t *testing.T) {
	withShelf(t, func(w *world, _ *shelf) {
		s, v := w.scene(), w.upload(1)
		for reason, fence := range map[string]func(){
			"storage_pressure":              func() { w.observe("fenced") },
			"storage_admission_unavailable": func() { w.must(os.Remove(w.admission.File)) },
		} {
			fence()
			s.takesNoNewWork(reason, "fenced")
			w.fetch(v).ok()
			w.writesNothing(func() {
				for _, refused := range []reply{
					w.post("/worker/register", registration("new")),
					w.post("/worker/heartbeat", obj{"worker_id": s.worker.id}),
					s.activity.call("heartbeat"),
					s.activity.call("complete"),
					s.workflow.tryDecide(complete(nil)),
					w.post(s.run.path()+"/terminate", nil),
					w.post(cleanup+"/pass", nil),
					w.completing(s.activity.slot("result")).tryUpload(2),
				} {
					refused.pressed(reason, "fenced")
				}
			})
		}
		w.observe("normal")
		s.activity.finish("paid")
		s.workflow.decide(complete("shipped"))
	}, monitored)
}

func TestTimersAndCleanupWaitForStorage(t *testing.T) {
	withShelf(t, func(w *world, s *shelf) {
		r, k := w.start("a"), w.register("k")
		k.take("workflow").decide(sleep(10))
		w.upload(1)
		w.observe("draining")
		w.writesNothing(func() { w.pass(2 * time.Minute) })

		w.observe("normal")
		w.pass(cleanEvery)
		w.equal(len(r.payloads("TimerFired").items("*")), 1)
		w.equal(len(s.keys()), 0)
	}, monitored, func(w *world) { w.storage.UploadExpiry = time.Minute })
}

func TestPollThatIsWaitingIsGivenNoTaskOnceStorageDrains(t *testing.T) {
	withShelf(t, func(w *world, _ *shelf) {
		s := w.scene()
		poll := s.worker.poll("activity").isHeld()
		w.observe("draining")
		s.workflow.decide(schedule())
		poll.wait().has(obj{"task": nil})

		w.observe("normal")
		s.worker.take("activity")
	}, monitored)
}
