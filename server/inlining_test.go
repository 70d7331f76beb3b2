package server_test

import (
	"net/http"
	"strings"
	"testing"
	"time"
)

func TestOnlyAWorkerOfProtocol120IsGivenReferences(t *testing.T) {
	withShelf(t, func(w *world, _ *shelf) {
		v := w.upload(large("a"))
		for id, test := range map[string]struct {
			caller
			want obj
		}{"current": {w.caller, v.envelope()}, "older": {w.older(), avro(large("a"))}} {
			queue := obj{"task_queue": id}
			r, k := w.start(id, queue, obj{"input": large("a")}), test.register(id, queue, readsStreams)
			task := k.take("workflow")
			task.has(obj{"arguments": test.want})
			task.decide(schedule(large("a")...))
			task = k.take("activity")
			task.has(obj{"arguments": test.want})
			task.finish(large("a"))
			r.append("m", large("a")[0]).expect(202)

			task = k.take("workflow")
			task.has(obj{"history_events.3.payload.result": test.want})
			task.streamed().has(obj{"0.payload_envelope": avro(large("a"))})
			task.call("history").ok().has(obj{"history_events.3.payload.result": test.want})
			task.decide(complete(nil))
		}
	})
}

func TestClientIsGivenAReferenceOnlyPastTheRequestLimit(t *testing.T) {
	withShelf(t, func(w *world, _ *shelf) {
		input, output := w.upload(large("in")), w.upload(huge("out"))
		r := w.start("a", obj{"input": input.envelope()})
		w.register("k").take("workflow").decide(obj{"type": "complete_workflow", "result": output.envelope()})

		previews := obj{
			"input": large("in"), "input_envelope": avro(large("in")), "output": nil,
			"payload_previews": obj{"input_omitted": false, "output_omitted": true, "max_encoded_bytes": requestLimit},
		}
		r.describe().has(previews).has(obj{"output_envelope": output.envelope()})
		r.payloads("WorkflowCompleted").has(obj{"0.output": output.envelope()})

		r.caller = w.with(workerVersion, "")
		w.hides(r.describe().has(previews).String()+r.history().String(), "external_payload")
		r.payloads("WorkflowCompleted").has(obj{"0.output": avro(huge("out"))})
	})
}

func TestInspectionFetchesNoLargeObjectAndOutlastsAnOutage(t *testing.T) {
	withShelf(t, func(w *world, s *shelf) {
		big, small := w.start("big", obj{"input": w.upload(huge("a")).envelope()}), w.start("small", obj{"input": large("a")})
		before := s.reads.Load()
		for _, c := range []caller{w.caller, w.older()} {
			for _, path := range []string{"/workflows", big.path(), big.runPath(), big.path() + "/runs", small.path() + "/runs"} {
				c.get(path).ok()
			}
		}
		w.equal(s.reads.Load(), before)

		small.signal("go", large("b")...)
		s.down.Store(true)
		small.describe().has(obj{"input": nil, "payload_previews.input_omitted": true, "payload_previews.output_omitted": false})
		w.get(small.runPath()+"/history").typed(503, "unavailable", 1)
	})
}

// resumable returns a run whose next workflow task has a stored result in its history.
func (w *world) resumable() (run, worker, stored) {
	w.Helper()
	r, k, v := w.start("a"), w.older().register("k"), w.upload(large("a"))
	k.take("workflow").decide(schedule())
	k.take("activity").finish(large("a"))
	w.settle()
	return r, k, v
}

func TestOutageDelaysTheTaskOfAnOlderWorker(t *testing.T) {
	withShelf(t, func(w *world, s *shelf) {
		_, k, _ := w.resumable()
		s.down.Store(true)
		k.poll("workflow", atOnce).wait().refused(503, "backend_unavailable").has(retryLater)

		// A page that cannot be sent ends the lease, as the worker might go on without it.
		task := k.take("workflow", obj{"history_page_size": 1})
		task.call("history").refused(503, "backend_unavailable")
		task.tryDecide(schedule()).refused(409, "task_not_leased")

		s.down.Store(false)
		k.take("workflow").decide(schedule(large("b")...))
		w.settle()
		s.down.Store(true)
		k.poll("activity", atOnce).wait().refused(503, "backend_unavailable").has(retryLater)
		s.down.Store(false)
		k.take("activity").has(obj{"arguments": avro(large("b"))})
	})
}

func TestDamagedObjectParksTheRunUntilItIsRepaired(t *testing.T) {
	withShelf(t, func(w *world, s *shelf) {
		r, k, v := w.resumable()
		s.damage(v)
		k.poll("workflow", atOnce).wait().refused(503, "backend_unavailable")
		k.findsNo("workflow")
		reason := r.describe().text("wait_reason")
		w.equal(strings.HasPrefix(reason, "Parked") && strings.Contains(reason, v.hash()), true)

		w.upload(large("a"))
		w.pass(10 * time.Minute)
		k.take("workflow").has(obj{"history_events.3.payload.result": avro(large("a"))})
	})
}

func TestReplyThatLosesAValueMidwayIsCutOff(t *testing.T) {
	withShelf(t, func(w *world, s *shelf) {
		r, intact, lost := w.start("a"), w.upload(huge("a")), w.upload(large("b"))
		for range 8 { // more than the server gathers before it sends
			w.post(r.path()+"/signal/go", obj{"input": intact.envelope()}).expect(202)
		}
		r.signal("go", large("b")...)
		s.damage(lost)
		read := w.older().send(http.MethodGet, r.runPath()+"/history", nil)
		if <-read.done; read.err == nil {
			w.Fatalf("the reply ended as if it were whole: %.200s", read.body)
		}
	})
}

func TestActivityWithDamagedInputIsGivenOutAgain(t *testing.T) {
	withShelf(t, func(w *world, s *shelf) {
		k, v := w.older().register("k"), w.upload(large("a"))
		w.start("a")
		k.take("workflow").decide(schedule(large("a")...))
		w.settle()
		s.damage(v)
		k.poll("activity", atOnce).wait().refused(503, "backend_unavailable")
		k.findsNo("activity")

		w.upload(large("a"))
		w.pass(activityLease)
		k.take("activity").has(obj{"arguments": avro(large("a"))})
	})
}

func TestUpdateSaysWhenItsResultHasNoPreview(t *testing.T) {
	withShelf(t, func(w *world, _ *shelf) {
		r, k := w.waiting(takesDeposits)
		sent, result := w.deposit(r.path(), "u", 1, toCompletion), w.upload(huge("a"))
		k.take("workflow").decide(obj{"type": "complete_update", "update_id": "u", "result": result.envelope()})
		sent.wait().ok().has(obj{"result": nil, "result_envelope": result.envelope(), "payload_preview_omitted": true})
		w.older().get(r.path() + "/updates/u").ok().has(obj{"result_envelope": avro(huge("a")), "payload_preview_omitted": true})
	})
}
