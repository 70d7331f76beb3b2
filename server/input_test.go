package server_test

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	frames "github.com/perdure-dev/perdure/internal/avro"
	"github.com/perdure-dev/perdure/server"
)

// refusing runs checks that must leave a scene as it was, with both leases usable.
func refusing(t *testing.T, config server.Config, checks func(*world, scene)) {
	config.Token = token
	inWorldWith(t, config, func(w *world) {
		s := w.scene()
		w.writesNothing(func() { checks(w, s) })
		s.activity.finish("paid")
		s.workflow.decide(complete("shipped"))
	})
}

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

func TestBodyMustBeAJSONObject(t *testing.T) {
	refusing(t, server.Config{}, func(w *world, s scene) {
		for _, e := range endpoints {
			if !e.takesJSON() {
				continue
			}
			for _, body := range []string{`{"reason":`, `{} {}`, `{'a': 1}`, "{\"reason\": \"\xff\"}", `{"unknown": ` + nested(10_001) + `}`} {
				w.post(s.pathOf(e), body).refused(400, "malformed_json")
			}
			for _, body := range []string{`7`, `"text"`, `[{}]`} {
				w.post(s.pathOf(e), body).invalid("request")
			}
			w.with("Content-Type", "text/plain").post(s.pathOf(e), `{}`).refused(415, "unsupported_media_type")
		}
	})
}

func TestClientsQuirksAreNotBadInput(t *testing.T) {
	inWorld(t, func(w *world) {
		r := w.start("a", obj{"memo": list{}, "search_attributes": list{}, "priority": nil, "task_queue": nil, "from_the_future": 1})
		for _, body := range []string{"", "[]", " [ ] ", "{}", "null", "\ufeff{}"} {
			w.with("Content-Type", "application/json; charset=utf-8").post(r.path()+"/signal/go", body).expect(202)
		}
	})
}

func TestOversizedBodyIsRefused(t *testing.T) {
	const limit = 4096
	refusing(t, server.Config{MaxRequestSize: limit}, func(w *world, s scene) {
		padded := func(size int) string { return "{}" + strings.Repeat(" ", size-2) }
		for _, e := range endpoints {
			if e.takesJSON() {
				w.post(s.pathOf(e), padded(limit+1)).refused(413, "payload_too_large").has(obj{"limit": limit})
			}
		}
		w.post("/workflows", padded(limit)).invalid("workflow_type")
		w.post("/workflows", endless{}).refused(413, "payload_too_large") // it has no length to go by
	})
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestDefaultLimitsHold(t *testing.T) {
	refusing(t, server.Config{}, func(w *world, s scene) {
		w.tryStart("a", obj{"input": strings.Repeat("x", 2<<20)}).refused(413, "payload_too_large").has(obj{"limit": 2 << 20})
		w.tryStart("a", obj{"memo": obj{"note": strings.Repeat("x", 256<<10)}}).refused(422, "validation_failed")

		s.workflow.tryDecide(slices.Repeat([]obj{sleep(1)}, 1001)...).refused(422, "structural_limit_exceeded")
		s.workflow.tryDecide(slices.Repeat([]obj{{}}, 10_001)...).invalid("commands")
	})
}

func TestBadFieldIsNamed(t *testing.T) {
	refusing(t, server.Config{}, func(w *world, s scene) {
		long := strings.Repeat("x", 1001)
		for _, route := range []struct {
			path string
			good obj
			bad  map[string]list
		}{
			{"/workflows", obj{"workflow_type": order}, map[string]list{
				"workflow_type":             {nil, "", 1, long, "a\x00b"},
				"workflow_id":               {"two words", "a/b", "..", strings.Repeat("x", 129)},
				"task_queue":                {list{"a"}, "a\nb"},
				"duplicate_policy":          {"use_existing"},
				"run_timeout_seconds":       {0, -1, 1.5, "60", verbatim("9223372036854775808")},
				"execution_timeout_seconds": {0},
				"priority":                  {10},
				"payload_codec":             {"json"},
				"input":                     {verbatim("[9223372036854775808]"), verbatim("[1e999]"), verbatim(`["\ud800"]`)},
				"request_id":                {"a start cannot be repeated safely"},
			}},
			{s.run.path() + "/signal/go", nil, map[string]list{"request_id": {long, 1}}},
			{s.run.path() + "/cancel", nil, map[string]list{"reason": {long, "a\x00b", true}}},
			{"/namespaces", obj{"name": "tenant"}, map[string]list{"name": {nil, "a:b", "."}, "retention_days": {0, 36501}, "description": {long}}},
			{"/worker/register", registration(s.worker.id), map[string]list{
				"task_queue": {nil}, "runtime": {nil, "cobol"}, "supported_workflow_types": {order, list{""}, list{1}},
			}},
			{"/worker/workflow-tasks/poll", obj{"worker_id": s.worker.id, "task_queue": "default"}, map[string]list{
				"worker_id": {nil, 1}, "timeout_seconds": {-1}, "history_page_size": {0, 1001},
			}},
			{s.activity.path + "/fail", s.activity.fence, map[string]list{"failure": {nil, "text"}}},
		} {
			for field, values := range route.bad {
				for _, value := range values {
					w.post(route.path, merged(route.good, obj{field: value})).invalid(field)
				}
			}
		}
		s.workflow.call("fail").invalid("failure.message")

		for _, query := range []string{"page_size=0", "page_size=201", "page_size=ten", "status=sleepy", "next_page_token=x", "workflow_type=%00"} {
			field, _, _ := strings.Cut(query, "=")
			w.get("/workflows?" + query).invalid(field)
		}
		history := s.run.runPath() + "/history?"
		w.get(history + "page_size=1001").invalid("page_size")
		w.get(history + "wait_new_event=perhaps").invalid("wait_new_event")
		w.get(history+"next_page_token=LTE=").refused(400, "invalid_page_token")
	})
}

// Ignoring one would break a promise that its caller relies on.
func TestOptionThatIsNotServedIsRefused(t *testing.T) {
	refusing(t, server.Config{}, func(_ *world, s scene) {
		s.workflow.tryDecide(callCharge(obj{"connection": "redis"})).invalid("commands.0.connection")
	})
}

func TestOneBadCommandRefusesTheBatch(t *testing.T) {
	refusing(t, server.Config{}, func(_ *world, s scene) {
		s.workflow.tryDecide().invalid("commands")
		s.workflow.tryDecide(sleep(1), complete(1), complete(2)).invalid("commands")
		for field, command := range map[string]obj{
			"type":                         {"type": "levitate"},
			"activity_type":                {"type": "schedule_activity"},
			"delay_seconds":                {"type": "start_timer"},
			"result":                       {"type": "complete_workflow", "result": obj{"plain": "JSON"}},
			"retry_policy.max_attempts":    merged(schedule(), obj{"retry_policy": obj{"max_attempts": 0}}),
			"retry_policy.backoff_seconds": merged(schedule(), obj{"retry_policy": obj{"backoff_seconds": list{-1}}}),
		} {
			s.workflow.tryDecide(sleep(1), command).invalid("commands.1." + field)
		}
	})
}

// nestedFrame is the Avro of nested(depth).
func nestedFrame(depth int) []byte {
	return []byte(frames.Header + strings.Repeat("\x0c\x02", depth-1) + "\x0c" + strings.Repeat("\x00", depth))
}

func TestBadFrameIsRefusedWhereverItArrives(t *testing.T) {
	frame := func(datum string) obj { return envelope([]byte(frames.Header + datum)) }
	bad := []obj{
		envelope([]byte{}),
		envelope([]byte("\xc3\x01another!\x00")), // another schema
		frame(""),                                // no value
		frame("\x0a\x06ab"),                      // text that is cut short
		frame("\x0a\x02\xff"),                    // text that is not UTF-8
		frame("\x00\x00"),                        // a byte too many
		frame("\x10"),                            // a ninth branch
		frame("\x06\x00\x00\x00\x00\x00\x00\xf8\x7f"),         // NaN
		frame("\x0c\xfe\xff\xff\xff\xff\xff\xff\xff\x7f\x00"), // a list that claims 2⁶² items
		envelope(nestedFrame(frames.MaxDepth + 1)),
		{"codec": "avro", "blob": "not base64"},
		{"codec": "avro", "blob": nil},
		{"codec": "avro", "blob": 7},
		{"codec": "json", "blob": avro(list{})["blob"]},
		{"codec": nil, "blob": avro(list{})["blob"]},
	}
	refusing(t, server.Config{}, func(w *world, s scene) {
		for _, payload := range bad {
			w.tryStart("a", obj{"input": payload}).invalid("input")
			w.post(s.run.path()+"/signal/go", obj{"input": payload}).invalid("input")
			s.activity.call("complete", obj{"result": payload}).invalid("result")
			s.activity.call("fail", obj{"failure": obj{"details": payload}}).invalid("failure.details")
			s.workflow.tryDecide(merged(schedule(), obj{"arguments": payload})).invalid("commands.0.arguments")
			s.workflow.tryDecide(merged(complete(nil), obj{"result": payload})).invalid("commands.0.result")
			s.workflow.tryDecide(obj{"type": "fail_workflow", "exception": obj{"details": payload}}).invalid("commands.0.exception.details")
		}
	})
}

func TestDeepestValueThatIsAcceptedCanBeShown(t *testing.T) {
	inWorld(t, func(w *world) {
		w.writesNothing(func() { w.tryStart("a", obj{"input": verbatim(nested(frames.MaxDepth + 1))}).invalid("input") })
		deepest := verbatim(nested(frames.MaxDepth))
		w.start("a", obj{"input": deepest}).describe().has(obj{"input": deepest, "input_envelope": envelope(nestedFrame(frames.MaxDepth))})
	})
}

// A trickle sends a byte a second, so it is never idle for long.
type trickle struct{ io.Reader }

func (t trickle) Read(p []byte) (int, error) {
	time.Sleep(time.Second)
	return t.Reader.Read(p[:1])
}

func TestSlowSenderIsCutOff(t *testing.T) {
	const timeout = 2500 * time.Millisecond
	refusing(t, server.Config{RequestTimeout: timeout}, func(w *world, s scene) {
		for _, e := range endpoints {
			if e.method == http.MethodPost && !strings.Contains(e.path, "{") && e.path != uploads {
				w.takes(timeout, func() { w.post(e.path, trickle{strings.NewReader("    {}")}).refused(408, "request_timeout") })
			}
		}
	})
}

func TestCallerThatStopsReadingIsCutOff(t *testing.T) {
	const timeout = 5 * time.Second
	inWorldWith(t, server.Config{Token: token, RequestTimeout: timeout}, func(w *world) {
		r, _ := w.longRun(1000)
		readAfter := func(pause time.Duration) error {
			response, err := w.client.Do(w.with("Accept-Encoding", "identity").request(http.MethodGet, r.runPath()+"/history", nil))
			w.must(err)
			defer response.Body.Close()
			w.pass(pause)
			_, err = io.ReadAll(response.Body)
			return err
		}
		w.must(readAfter(timeout - time.Millisecond))
		if err := readAfter(timeout); err == nil {
			w.Fatal("the reply ended as if it were whole")
		}
	})
}
