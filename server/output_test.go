package server_test

import (
	"bufio"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"
)

func (r run) streamPath() string { return r.runPath() + "/streams/tokens" }

func items(values ...any) obj {
	var all list
	for _, value := range values {
		all = append(all, obj{"payload": avro(value), "payload_codec": "avro"})
	}
	return obj{"items": all}
}

func emit(ordinal int, operation string, fields ...obj) obj {
	directive := obj{"operation": operation, "stream_name": "tokens", "command_ordinal": ordinal}
	return obj{"type": "record_side_effect", "result": avro(nil), "workflow_stream": merged(directive, merged(fields...))}
}

func TestStreamIsAppendedToReadAndClosed(t *testing.T) {
	inWorld(t, func(w *world) {
		r := w.start("a")
		w.get(r.streamPath()+"/items").refused(404, "stream_not_found")
		waiting := w.send(http.MethodGet, r.streamPath()+"/items?wait_seconds=30", nil).isHeld()
		keyed := obj{"items": list{obj{"payload": obj{"n": 1}, "idempotency_key": "k", "item_type": "count"}}}
		w.post(r.streamPath()+"/items", keyed).ok().has(obj{"accepted": 1, "deduped": 0, "accepted_offsets": list{0}})
		waiting.wait().ok().has(obj{"items.*.payload": list{avro(obj{"n": 1})}, "items.0.item_type": "count", "next_offset": 1, "terminal": false})
		w.post(r.streamPath()+"/items", items("a", "b")).ok().has(obj{"accepted_offsets": list{1, 2}, "stream.last_offset": 2})
		w.restart(0)
		w.writesNothing(func() {
			w.post(r.streamPath()+"/items", keyed).ok().has(obj{"accepted": 0, "deduped": 1, "accepted_offsets": list{0}})
			w.takes(5*time.Second, func() {
				w.get(r.streamPath() + "/items?from=3&wait_seconds=5").ok().has(obj{"items": list{}, "next_offset": 3, "terminal": false})
			})
			w.post(r.streamPath()+"/items", obj{"items": list{}}).expect(422)
			w.get(r.streamPath() + "/items?max_items=501").invalid("max_items")
		})

		w.post(r.streamPath()+"/close", obj{"error_reason": "cut short", "retention_seconds": 60}).ok().has(obj{"stream.status": "errored"})
		w.post(r.streamPath()+"/items", items("c")).refused(409, "stream_errored")
		w.get(r.streamPath() + "/items?max_items=2").ok().has(obj{"items.*.offset": list{0, 1}, "terminal": false})
		w.get(r.streamPath() + "/items?from=2").ok().has(obj{"items.*.payload": list{avro("b")}, "terminal": true})
		w.get(r.runPath() + "/streams").ok().has(obj{"count": 1, "streams.0.error_reason": "cut short"})

		w.pass(time.Minute)
		w.get(r.streamPath()+"/items").refused(404, "stream_not_found")
		w.equal(slices.ContainsFunc(w.rows(), func(row string) bool { return strings.HasPrefix(row, "perdure_output_items") }), false)
		w.post(r.streamPath()+"/items", items("c")).refused(409, "stream_errored")
	})
}

func TestStreamWithALimitWaitsForItsReader(t *testing.T) {
	inWorld(t, func(w *world) {
		r := w.start("a")
		w.post(r.streamPath()+"/items", merged(items(1, 2), obj{"max_pending_items": 3})).ok()
		w.writesNothing(func() { w.post(r.streamPath()+"/items", items(3, 4)).refused(429, "stream_full") })
		w.get(r.streamPath() + "/items?max_items=1").ok().has(obj{"stream.pending_items": 1})
		w.post(r.streamPath()+"/items", items(3, 4)).ok().has(obj{"accepted_offsets": list{2, 3}})
	})
}

func TestWorkflowCodeAppendsOnceThoughItsTaskIsGivenOutAgain(t *testing.T) {
	inWorld(t, func(w *world) {
		r, k := w.start("a"), w.register("k")
		first := k.take("workflow")
		first.tryDecide(emit(0, "append", items("a", "b")), obj{"type": "complete_update", "update_id": "none", "result": avro(1)}).expect(409)
		w.pass(workflowLease)
		second := k.take("workflow")
		w.writesNothing(func() {
			first.tryDecide(emit(1, "append", items("stale"))).expect(409)
			second.tryDecide(emit(0, "shout")).expect(422)
		})
		second.decide(emit(0, "append", items("a", "b")), emit(1, "append", items("c")), emit(2, "close"), sleep(1))
		w.get(r.streamPath() + "/items").ok().has(obj{"items.*.payload": list{avro("a"), avro("b"), avro("c")}, "terminal": true})
		r.payloads("SideEffectRecorded").at("*.sequence").is(list{1, 2, 3})
	})
}

func TestStreamIsFollowedAsServerSentEvents(t *testing.T) {
	inWorld(t, func(w *world) {
		r := w.start("a")
		follow := func(c caller) *bufio.Reader {
			response, err := w.client.Do(c.request(http.MethodGet, "/perdure/v1/workflows/a/streams/tokens/events", nil)) //nolint:bodyclose // with the world
			w.must(err)
			w.stops = append(w.stops, func() { _ = response.Body.Close() })
			w.equal(response.Header.Get("Content-Type"), "text/event-stream")
			return bufio.NewReader(response.Body)
		}
		next := func(events *bufio.Reader) (event string) {
			for !strings.HasSuffix(event, "\n\n") {
				line, err := events.ReadString('\n')
				w.must(err)
				event += line
			}
			return strings.TrimSpace(event)
		}
		events := follow(w.caller)
		w.equal(next(events), ":")
		w.takes(15*time.Second, func() { w.equal(next(events), ":") })
		w.post(r.streamPath()+"/items", items("one\n\nevent: end", obj{"n": 2})).ok()
		w.equal(next(events), "id: "+r.runID+`-0`+"\n"+`data: "one\n\nevent: end"`)
		w.equal(next(events), "id: "+r.runID+`-1`+"\n"+`data: {"n":2}`)

		w.post(r.path()+"/terminate", nil).ok()
		w.parse("the end", []byte(strings.TrimPrefix(next(events), "event: end\ndata: "))).has(obj{"status": "errored", "error_reason": "its run closed as terminated"})
		_, err := events.ReadByte()
		w.equal(errors.Is(err, io.EOF), true)

		w.equal(next(follow(w.with("Last-Event-ID", r.runID+"-0"))), "id: "+r.runID+`-1`+"\n"+`data: {"n":2}`)
		w.with("Last-Event-ID", "nonsense").get("/perdure/v1/workflows/a/streams/tokens/events").expect(422)
	})
}
