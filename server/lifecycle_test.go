package server_test

import (
	"errors"
	"net/http"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/internal/remote/remotetest"
)

func TestRestartLosesNothingThatWasAcknowledged(t *testing.T) {
	inWorld(t, func(w *world) {
		s := w.scene()
		k := s.worker // which never registers again
		s.run.signal("held back by the lease")
		w.start("sleeper")
		k.take("workflow").decide(sleep(5))
		w.start("unclaimed", obj{"task_queue": "later", "input": "kept"})
		before := s.run.history().items("*")

		w.restart(10 * time.Second)

		s.run.history().is(before)
		k.take("workflow").shows("WorkflowStarted", "TimerScheduled", "TimerFired").decide(complete(nil))
		k.findsNo("workflow") // the leases still stand
		k.findsNo("activity")
		s.activity.finish("paid")
		s.workflow.decide()
		k.take("workflow").shows("WorkflowStarted", "ActivityScheduled", "ActivityStarted", "SignalReceived", "ActivityCompleted", "SignalReceived")
		w.register("latecomer", obj{"task_queue": "later"}).take("workflow").has(obj{"arguments": avro(list{"kept"})})
	})
}

func TestLeasesRunOutSoonAfterALongOutage(t *testing.T) {
	inWorld(t, func(w *world) {
		s := w.scene()
		w.restart(activityLease)
		s.worker.findsNo("activity") // its worker may yet come back
		w.pass(4 * time.Second)
		s.worker.take("workflow")
		s.worker.take("activity")
		s.workflow.isLost("task_not_leased")
		s.activity.isIgnored("stale_attempt")
	})
}

// retryLater is what a PHP worker must be told if it is to poll again.
var retryLater = obj{"retryable": true, "retry_after_seconds": 1, "task": nil, "poll_status": "backend_unavailable"}

func TestFailedCommitIsWorthRepeating(t *testing.T) {
	inWorld(t, func(w *world) {
		s := w.scene()
		w.db.broken.Store(true)
		w.tryStart("a").refused(503, "backend_unavailable")
		s.activity.call("complete", aboutActivityTask).refused(503, "backend_unavailable").has(retryLater)

		w.db.broken.Store(false)
		w.start("a")
		s.activity.finish("paid")
	})
}

func TestOutageIsReportedWithWhatTheWorkerSent(t *testing.T) {
	inWorld(t, func(w *world) {
		s := w.scene()
		w.db.broken.Store(true)
		echo := obj{"outcome": "unknown", "worker_id": s.worker.id, "task_queue": nil, "retryable": true, "retry_after_seconds": 1}
		s.workflow.tryDecide(sleep(1)).refused(503, "backend_unavailable").has(echo).has(s.workflow.fence).
			has(obj{"operation": "complete_workflow_task", "task_id": s.workflow.at("task_id")})
		s.activity.call("complete").refused(503, "backend_unavailable").has(echo).has(s.activity.fence).
			has(obj{"operation": "complete_activity_task", "task_id": s.activity.at("task_id")})
		w.db.broken.Store(false)

		w.server.Drain()
		for _, kind := range []string{"workflow", "activity", "query"} {
			s.worker.poll(kind, obj{"poll_request_id": "p"}).wait().refused(503, "backend_unavailable").has(merged(echo, retryLater, obj{
				"operation": "poll_" + kind + "_task", "task_queue": "default", "poll_request_id": "p", "retry_same_poll_request_id": true,
			}))
		}
	})
}

func TestDrainEndsLongPollsAndFinishesWork(t *testing.T) {
	inWorld(t, func(w *world) {
		s := w.scene()
		polls := []*exchange{s.worker.poll("workflow").isHeld(), s.worker.poll("activity").isHeld(), s.worker.poll("query").isHeld()}
		watch := w.send(http.MethodGet, s.run.runPath()+"/history?wait_new_event=true&next_page_token=NA==", nil).isHeld()

		w.takes(0, func() {
			w.server.Drain()
			for _, poll := range polls {
				poll.wait().ok().has(noTask)
			}
			watch.wait().ok().has(obj{"events": list{}})
			// An empty answer would make a worker ask again at once.
			s.worker.poll("workflow").wait().refused(503, "backend_unavailable").has(retryLater)
		})
		w.get("/ready").expect(503).has(obj{"status": "not_ready"})
		w.get("/health").ok()
		s.activity.finish("paid")
		s.workflow.decide(complete("shipped"))
	})
}

func TestDrainLetsGoOfGoCallers(t *testing.T) {
	inWorld(t, func(w *world) {
		requests := make(chan struct{}, 100) // holds one for each that is being served
		w.mount(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
			requests <- struct{}{}
			defer func() { <-requests }()
			w.server.ServeHTTP(response, request)
		}))
		w.serveGo(w.dial(flow.Remote{Token: token}), func(worker *flow.Worker) { goCharge.Handle(worker, chargeUpTo100) })
		w.settle()
		w.equal(len(requests) > 0, true)

		w.server.Drain()
		w.settle()
		w.equal(len(requests), 0)
	})
}

func TestServerCanBeMountedUnderAPrefix(t *testing.T) {
	inWorld(t, func(w *world) {
		app := http.NewServeMux()
		app.Handle("/jobs/", http.StripPrefix("/jobs", w.server))
		w.mount(app)

		client := w.dial(flow.Remote{URL: remotetest.URL + "/jobs", Token: token})
		w.serveGo(client, func(worker *flow.Worker) {
			goOrder.Handle(worker, goCharge.Call)
			goCharge.Handle(worker, chargeUpTo100)
		})
		run, err := goOrder.Start(w.patience(), client, "a", payment{"visa", 1})
		w.must(err)
		receipt, err := run.Result(w.patience())
		w.must(err)
		w.equal(receipt, "charged visa")

		w.under("/jobs").get("/workflows/a").ok().has(obj{"output": "charged visa"})
		_, err = w.dial(flow.Remote{Token: token}).Describe(w.patience(), "a")
		w.equal(errors.Is(err, flow.ErrInvalid), true)
	})
}
