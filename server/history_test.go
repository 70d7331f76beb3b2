package server_test

import (
	"compress/flate"
	"compress/gzip"
	"encoding/base64"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/perdure-dev/perdure/server"
)

// longRun returns a run with that many events, whose workflow task is ready.
func (w *world) longRun(events int) (run, worker) {
	w.Helper()
	r, k := w.start("long"), w.register("k")
	k.take("workflow").decide(slices.Repeat([]obj{sleep(3600)}, events-2)...)
	r.signal("wake")
	return r, k
}

func upTo(n int) (sequence list) {
	for i := range n {
		sequence = append(sequence, i+1)
	}
	return sequence
}

// Python looks for a workflow's result on the first page only.
func TestHistoryIsWholeUnlessPagesAreAskedFor(t *testing.T) {
	inWorld(t, func(w *world) {
		r, k := w.longRun(1002) // more than the largest page
		whole := w.get(r.runPath() + "/history?wait_new_event=0").ok().has(obj{"events.*.sequence": upTo(1002), "next_page_token": nil})
		k.take("workflow").has(obj{"history_events.*.sequence": upTo(1002), "next_history_page_token": nil, "total_history_events": 1002})

		for size, want := range map[string][]int{"400": {400, 400, 202}, "501": {501, 501}, "1000": {1000, 2}} {
			var events list
			var sizes []int
			for query := (url.Values{"page_size": {size}}); len(sizes) <= len(want); {
				page := w.get(r.runPath() + "/history?" + query.Encode()).ok()
				events, sizes = append(events, page.items("events")...), append(sizes, len(page.items("events")))
				if page.at("next_page_token").value == nil {
					break
				}
				query.Set("next_page_token", page.text("next_page_token"))
			}
			w.equal(sizes, want)
			whole.at("events").is(events)
		}
	})
}

func TestHistoryLargerThanOneReadIsWhole(t *testing.T) {
	inWorld(t, func(w *world) {
		r, bulk := w.start("a"), strings.Repeat("x", 1<<20)
		for range 5 {
			r.signal("upload", bulk)
		}
		r.history().has(obj{"*.sequence": upTo(6), "5.payload.arguments": avro(list{bulk})})
	})
}

func TestTaskHistoryPagesEndWhereTheTaskBegan(t *testing.T) {
	inWorld(t, func(w *world) {
		r, k := w.start("a"), w.register("k")
		k.take("workflow").decide(schedule(), sleep(60))
		activity := k.take("activity")
		r.signal("wake")
		pairs := obj{"history_page_size": 2}
		task := k.take("workflow", pairs)
		activity.finish("after the task began")

		page := task.has(obj{"history_events.*.sequence": list{1, 2}, "total_history_events": 5})
		for _, want := range []list{{3, 4}, {5}} {
			page = task.call("history", pairs, obj{"next_history_page_token": page.at("next_history_page_token")}).ok().
				has(obj{"history_events.*.sequence": want})
		}
		page.has(obj{"next_history_page_token": nil})

		// Newer Python workers make this token up, to start again.
		task.call("history", obj{"next_history_page_token": "MA=="}).ok().has(obj{"history_events.*.sequence": upTo(5)})
		task.call("history", obj{"next_history_page_token": "OTk="}).ok().has(obj{"history_events": list{}, "next_history_page_token": nil})
		task.call("history", obj{"next_history_page_token": "nonsense"}).refused(400, "invalid_page_token")
	})
}

func (w *world) inflate(page document, encoding string) document {
	w.Helper()
	page.has(obj{"history_events": list{}, "history_events_encoding": encoding})
	packed := base64.NewDecoder(base64.StdEncoding, strings.NewReader(page.text("history_events_compressed")))
	var unpacked io.Reader = flate.NewReader(packed)
	if encoding == "gzip" {
		var err error
		unpacked, err = gzip.NewReader(packed)
		w.must(err)
	}
	text, err := io.ReadAll(unpacked)
	w.must(err)
	return w.parse(encoding+" history", text)
}

func TestTaskHistoryIsCompressedOnRequest(t *testing.T) {
	inWorld(t, func(w *world) {
		_, k := w.longRun(120)
		samePoll := obj{"poll_request_id": "one"}
		task := k.take("workflow", samePoll)
		events := task.items("history_events")
		for _, encoding := range []string{"gzip", "deflate"} {
			accept := obj{"accept_history_encoding": encoding}
			w.inflate(k.take("workflow", samePoll, accept).document, encoding).is(events)

			first := task.call("history", accept, obj{"history_page_size": 100}).ok()
			w.inflate(first, encoding).is(events[:100])
			task.call("history", accept, obj{"next_history_page_token": first.at("next_history_page_token")}).ok().
				has(obj{"history_events": events[100:]}) // too few to be worth it
		}
		task.call("history", obj{"accept_history_encoding": "zstd"}).ok().has(obj{"history_events": events})
	})
}

func TestLargeRepliesAreSentWithGzip(t *testing.T) {
	for name, disabled := range map[string]bool{"by default": false, "unless disabled": true} {
		t.Run(name, func(t *testing.T) {
			inWorldWith(t, server.Config{Token: token, DisableCompression: disabled}, func(w *world) {
				// Go's client asks for gzip, and says whether it had to undo it.
				gzipped := func(e *exchange) bool { e.wait().ok(); return e.response.Uncompressed }
				r, k := w.longRun(200)
				w.equal(gzipped(w.send(http.MethodGet, r.runPath()+"/history", nil)), !disabled)
				w.equal(gzipped(k.poll("workflow")), !disabled)
				w.equal(gzipped(w.send(http.MethodGet, r.path(), nil)), false)
				w.with("Accept-Encoding", "identity").get(r.runPath() + "/history").ok().has(obj{"events.*.sequence": upTo(200)})
			})
		})
	}
}

func TestHistoryCanWaitForANewEvent(t *testing.T) {
	inWorld(t, func(w *world) {
		r := w.start("a")
		after := func(position string) *exchange {
			return w.send(http.MethodGet, r.runPath()+"/history?wait_new_event=1&next_page_token="+base64.StdEncoding.EncodeToString([]byte(position)), nil)
		}
		w.takes(pollTimeout, func() { after("1").wait().ok().has(obj{"events": list{}}) })
		w.takes(0, func() {
			held := after("1").isHeld()
			r.signal("go")
			held.wait().ok().has(obj{"events.*.event_type": list{"SignalReceived"}})

			w.post(r.path()+"/terminate", nil).ok()
			after("4").wait().ok().has(obj{"events": list{}}) // nothing more will come
		})
	})
}

// Package history holds each payload to the contract's keys. So the wire must add
// none, bar the one without which Python's now() reads the wall clock.
func TestWorkersAndClientsSeeTheRecordedPayloads(t *testing.T) {
	inWorld(t, func(w *world) {
		r, k := w.start("a", obj{"memo": obj{"rush": true}}), w.register("k")
		k.take("workflow").decide(schedule())
		k.take("activity").finish(1)
		k.take("workflow").decide(sleep(0))
		k.take("workflow").decide(merged(schedule(), obj{"retry_policy": obj{"max_attempts": 2}}))
		k.take("activity").fail(obj{"message": "once"})
		k.take("activity").fail(obj{"message": "twice"})
		task := k.take("workflow").shows(
			"WorkflowStarted", "ActivityScheduled", "ActivityStarted", "ActivityCompleted", "TimerScheduled", "TimerFired",
			"ActivityScheduled", "ActivityStarted", "ActivityRetryScheduled", "ActivityStarted", "ActivityFailed",
		)

		var stored list
		for event, err := range w.engine.Client().History(w.Context(), r.id) {
			w.must(err)
			stored = append(stored, w.parse(event.Type, event.Payload).value)
		}
		public := r.history().has(obj{"*.payload": stored, "*.timestamp": task.at("history_events.*.recorded_at")})
		w.equal(slices.Sorted(maps.Keys(public.at("0").value.(obj))), []string{"event_type", "payload", "principal", "sequence", "timestamp"})

		stored[0].(obj)["timestamp"] = public.text("0.timestamp")
		task.has(obj{"history_events.*.payload": stored})
	})
}
