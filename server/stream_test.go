package server_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/durable"
)

var readsStreams = obj{"capabilities": list{"message_streams"}}

const orders = "/message-streams/orders"

func (r run) append(id string, value any, fields ...obj) reply {
	r.w.Helper()
	return r.post(r.path()+orders+"/messages", merged(obj{"message_id": id, "input": list{value}}, merged(fields...)))
}

func through(position int) obj {
	return obj{"message_stream_cursors": list{obj{"stream_name": "orders", "through_position": position}}}
}

// streamed returns the argument of each reserved signal that a task was shown.
func (t task) streamed() document {
	t.w.Helper()
	found := list{}
	for _, event := range t.items("history_events") {
		if payload := event.(obj)["payload"].(obj); payload["signal_name"] == "__durable_workflow_message_stream" {
			var arguments struct{ Blob []byte }
			t.w.must(json.Unmarshal(t.w.marshal(payload["arguments"]), &arguments))
			values, err := durable.Decode[list](arguments.Blob)
			t.w.must(err)
			found = append(found, values...)
		}
	}
	return t.w.parse("the stream's signals", t.w.marshal(found))
}

func TestStreamMessagesArriveAsTheReservedSignal(t *testing.T) {
	inWorld(t, func(w *world) {
		r, k := w.start("a"), w.register("k", readsStreams)
		waits := obj{"commands": list{waitUntil("next")}, "message_stream_waits": list{obj{"stream_name": "orders", "after_position": 0}}}
		k.take("workflow").call("complete", waits).ok()
		w.get(r.path() + orders).ok().has(obj{"stream.pending_wait": obj{"run_id": r.runID, "after_position": 0, "since": fromNow(0)}})

		r.append("m1", "tea").expect(202).has(obj{"accepted": true, "duplicate": false, "position": 1, "stream_name": "orders", "message_id": "m1"})
		r.append("m2", "jam").expect(202).has(obj{"position": 2})
		task := k.take("workflow")
		task.streamed().has(obj{"*.position": list{1, 2}}).at("0").is(obj{
			"schema": "durable-workflow.v2.message-stream.message", "stream_name": "orders", "message_id": "m1", "position": 1, "payload_envelope": avro(list{"tea"}),
		})
		task.call("complete", through(1), obj{"commands": list{schedule()}}).ok()
		w.get(r.path() + "/message-streams").ok().at("streams").
			is(list{obj{"stream_name": "orders", "last_position": 2, "cursor_position": 1, "pending_count": 1, "pending_wait": nil}})
	})
}

func TestStreamKeepsItsPlaceAndItsKeysAcrossContinueAsNew(t *testing.T) {
	inWorld(t, func(w *world) {
		r, k := w.start("a"), w.register("k", readsStreams)
		r.append("m1", "tea").expect(202)
		task := k.take("workflow")
		r.append("m2", "jam").expect(202)
		task.call("complete", through(1), obj{"commands": list{continueAsNew()}}).ok()
		w.restart(0)

		w.writesNothing(func() {
			r.append("m1", "tea").ok().has(obj{"duplicate": true, "position": 1, "cursor_position": 1})
			r.append("m2", "jam").ok().has(obj{"duplicate": true, "position": 2})
			r.append("m1", "ale").refused(409, "message_identity_conflict")
		})
		r.append("m3", "ale").expect(202).has(obj{"position": 3})
		k.take("workflow").streamed().has(obj{
			"0":          obj{"schema": "durable-workflow.v2.message-stream.cursor", "stream_name": "orders", "through_position": 1},
			"1.position": 2, "2.position": 3,
		})
	})
}

func TestAWorkflowHasOnlySoManyStreams(t *testing.T) {
	inWorld(t, func(w *world) {
		r := w.start("a")
		for i := range 100 {
			w.post(fmt.Sprint(r.path(), "/message-streams/s", i, "/messages"), obj{"message_id": "m"}).expect(202)
		}
		r.append("m", "tea").refused(409, "structural_limit_exceeded")
		w.post(r.path()+"/message-streams/s0/messages", obj{"message_id": "next"}).expect(202).has(obj{"position": 2})
	})
}

func TestBadUsesOfAStreamChangeNothing(t *testing.T) {
	inWorld(t, func(w *world) {
		r, k := w.start("a"), w.register("k", readsStreams)
		task := k.take("workflow")
		w.writesNothing(func() {
			r.append("", "tea").invalid("message_id")
			r.append("m", "tea", obj{"expires_at": "soon"}).invalid("expires_at")
			r.append("m", "tea", obj{"expires_at": fromNow(time.Hour)}).refused(409, "message_stream_not_supported")
			r.trySignal("__durable_workflow_message_stream").expect(422)
			w.get(r.path()+orders).refused(404, "message_stream_not_found")
			w.get("/workflows/absent/message-streams").refused(404, "instance_not_found")
			task.call("complete", through(1)).refused(422, "validation_failed")
		})
		w.register("k")
		r.append("m", "tea").refused(409, "message_stream_not_supported")
		w.post(r.path()+"/terminate", nil).ok()
		r.append("m", "tea").refused(409, "run_not_active")
	})
}
