package server_test

import (
	"net/http"
	"testing"
	"time"
)

const (
	queryTerm     = 25 * time.Second
	askAgainAfter = 3 * time.Second
)

func (c caller) ask(path string, arguments ...any) *exchange {
	c.w.Helper()
	return c.send(http.MethodPost, path+"/query/total", obj{"input": arguments})
}

func (t task) answer(result any) {
	t.w.Helper()
	t.call("complete", obj{"result": "lossy", "result_envelope": avro(result)}).ok().has(obj{"outcome": "completed"})
}

func TestQueryIsAnsweredByAWorkerAndWritesNothing(t *testing.T) {
	inWorld(t, func(w *world) {
		r, k := w.start("a", obj{"input": list{"book"}}), w.register("k")
		k.take("workflow").decide()
		w.writesNothing(func() {
			for _, path := range []string{r.path(), r.runPath()} {
				poll := k.poll("query").isHeld()
				asked := w.ask(path, "net")
				k.taskIn(poll).shows("WorkflowStarted").has(obj{
					"workflow_type": order, "workflow_id": "a", "run_id": r.runID, "run_status": "running", "task_queue": "default",
					"query_name": "total", "query_arguments": avro(list{"net"}), "workflow_arguments": avro(list{"book"}), "lease_expires_at": fromNow(queryTerm),
				})
				w.pass(askAgainAfter) // the first worker has dropped it
				k.take("query").answer(7)
				asked.wait().ok().has(obj{"result": 7, "result_envelope": avro(7), "query_name": "total", "run_id": r.runID})
				w.settle()
			}
		})
	})
}

func TestQuerySeesSignalsThatAreHeldBack(t *testing.T) {
	inWorld(t, func(w *world) {
		r, k := w.start("a"), w.register("k")
		k.take("workflow")
		r.signal("add", 1)
		r.signal("add", 2)
		asked := w.ask(r.path())
		task := k.take("query").shows("WorkflowStarted", "SignalReceived", "SignalReceived")
		task.has(obj{"history_events.*.sequence": list{1, 2, 3}, "history_events.2.payload.arguments": avro(list{2})})
		task.call("complete", obj{"result": 3}).ok()
		asked.wait().ok().has(obj{"result": 3})
		r.payloads("SignalReceived").is(list{})
	})
}

func TestOfClosedRunsOnlyTheCompletedAreQueried(t *testing.T) {
	inWorld(t, func(w *world) {
		first, k := w.start("a"), w.register("k")
		k.take("workflow").decide(continueAsNew())
		k.take("workflow").decide(complete(nil))
		for path, runID := range map[string]string{first.runPath(): first.runID, first.path(): first.current().runID} {
			asked := w.ask(path)
			task := k.take("query")
			task.has(obj{"run_status": "completed", "run_id": runID})
			task.answer("done")
			asked.wait().ok().has(obj{"result": "done", "run_id": runID})
		}

		stopped := w.start("b")
		w.post(stopped.path()+"/terminate", nil).ok()
		w.ask(stopped.path()).wait().refused(409, "run_not_active")
		stopped.describe().has(obj{"actions.can_query": false})
		w.ask("/workflows/absent").wait().refused(404, "instance_not_found")
		w.ask(stopped.path()+"/runs/"+first.runID).wait().refused(404, "run_not_found")
	})
}

func TestQueryWithNoWorkerIsRefused(t *testing.T) {
	inWorld(t, func(w *world) {
		r := w.start("a")
		w.register("elsewhere", obj{"task_queue": "other"})
		w.register("unable", obj{"supported_workflow_types": list{"refund"}}).findsNo("query")
		w.takes(askAgainAfter, func() { w.ask(r.path()).wait().refused(409, "query_worker_unavailable") })
	})
}

// A PHP worker would exit if its late answer were refused.
func TestQueryTimesOutAndALateAnswerIsTaken(t *testing.T) {
	inWorld(t, func(w *world) {
		r, k := w.start("a"), w.register("k")
		asked := w.ask(r.path())
		task := k.take("query")
		w.takes(queryTerm, func() { asked.wait().refused(504, "query_worker_timeout") })
		task.answer("late")
		k.findsNo("query")
	})
}

func TestOnlySoManyQueriesWait(t *testing.T) {
	inWorld(t, func(w *world) {
		r, k := w.start("a"), w.register("k")
		waiting := []*exchange{w.ask(r.path())}
		first := k.take("query")
		for len(waiting) < 1024 {
			waiting = append(waiting, w.ask(r.path()))
		}
		w.settle()
		w.ask(r.path()).wait().refused(429, "query_task_queue_full")
		first.answer(1)
		waiting[0].wait().ok()
		w.ask(r.path()).isHeld()
	})
}

func TestQueryFailuresReachTheCaller(t *testing.T) {
	inWorld(t, func(w *world) {
		r, k := w.start("a"), w.register("k")
		for given, want := range map[string]struct {
			status int
			reason string
		}{
			"query_rejected":                     {409, "query_rejected"},
			"query_result_encode_failed":         {409, "query_rejected"},
			"rejected_unknown_query":             {404, "query_not_found"},
			"query_payload_decode_failed":        {422, "invalid_query_arguments"},
			"query_workflow_state_unavailable":   {409, "query_workflow_state_unavailable"},
			"query_workflow_type_not_registered": {409, "query_workflow_state_unavailable"},
		} {
			asked := w.ask(r.path())
			k.take("query").call("fail", obj{"failure": obj{"reason": given, "message": "it broke"}}).ok()
			asked.wait().refused(want.status, want.reason).has(obj{"message": "it broke"})
		}
	})
}

func TestQueryEndsAPHPWorkersOtherPolls(t *testing.T) {
	inWorld(t, func(w *world) {
		r, k := w.start("a"), w.register("k", asPHP)
		k.take("workflow").decide()
		k.findsNo("workflow")
		k.findsNo("activity")
		w.takes(0, func() {
			k.poll("query").wait().ok().has(noTask)
			for _, kind := range []string{"workflow", "activity"} {
				poll := k.poll(kind).isHeld()
				asked := w.ask(r.path())
				poll.wait().ok().has(noTask)
				k.take("query").answer(kind)
				asked.wait().ok().has(obj{"result": kind})
			}
		})
	})
}

func TestQueryStaysInItsNamespace(t *testing.T) {
	inWorld(t, func(w *world) {
		w.post("/namespaces", obj{"name": "other"}).expect(201)
		r, k, stranger := w.start("a"), w.register("k"), w.in("other").register("k")
		asked := w.ask(r.path())
		stranger.findsNo("query")
		task := k.take("query")
		foreign := task
		foreign.holder = stranger.caller
		foreign.answer("foreign")
		asked.isHeld()
		task.answer("own")
		asked.wait().ok().has(obj{"result": "own"})
	})
}
