package server_test

import (
	"maps"
	"math"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/server"
)

// FuzzBodies goes deeper than FuzzRoutes. Its input chooses routes, and for each a body
// that has the members which the OpenAPI document gives it, with values that are often right.
func FuzzBodies(f *testing.F) {
	for seed := range byte(4) {
		choices := make([]byte, 2000)
		_, _ = rand.NewChaCha8([32]byte{seed}).Read(choices)
		f.Add(choices)
	}
	bodies := map[string]*shape{}
	for path, operations := range loadRequests().Paths {
		for method, operation := range operations {
			bodies[routeKey(method, path)] = operation.RequestBody.Content["application/json"].Schema
		}
	}
	writes := slices.DeleteFunc(slices.Clone(endpoints), func(e endpoint) bool { return bodies[routeKey(e.method, fromRoot(e.path))] == nil })
	if len(writes) < len(endpoints)/4 {
		f.Fatalf("only %d routes were found in the document", len(writes))
	}
	completion := writes[slices.IndexFunc(writes, func(e endpoint) bool { return e.path == "/worker/workflow-tasks/{task}/complete" })]

	f.Fuzz(func(t *testing.T, choices []byte) {
		inWorldWith(t, server.Config{Token: token, PollTimeout: time.Second}, func(w *world) {
			s := w.scene()
			c := &chooser{choices, merged(s.workflow.fence, s.activity.fence, wellKnown)}
			for n := 0; n < 40 && len(c.left) > 0; n++ {
				e := oneOf(c, writes)
				if c.below(5) == 0 {
					e = completion // it takes more than all the rest
				}
				body := c.value("", bodies[routeKey(e.method, fromRoot(e.path))], 0)
				if r := w.send(e.method, s.pathOf(e), string(w.marshal(body))).wait(); r.status == http.StatusInternalServerError {
					w.Fatalf("%s: status %d: %v", r.origin, r.status, r.document)
				}
			}
			w.pass(2 * time.Minute)
			s.run.history()
			w.get(s.run.runPath() + "/history/export").ok()
			w.get("/workflows").ok()
		})
	})
}

var pathParameter = regexp.MustCompile(`\{.*?\}`)

func routeKey(method, path string) string {
	return strings.ToUpper(method) + pathParameter.ReplaceAllString(path, "{}")
}

var (
	wellKnown = obj{
		"workflow_type": order, "activity_type": charge, "worker_id": "holder", "task_queue": "default", "workflow_id": "busy",
		"runtime": "python", "codec": "avro", "payload_codec": "avro", "message": "m", "delay_seconds": 1,
	}
	commandTypes = list{
		"schedule_activity", "start_timer", "start_child_workflow", "complete_workflow", "fail_workflow", "continue_as_new", "record_side_effect",
		"record_version_marker", "upsert_search_attributes", "upsert_memo", "open_condition_wait", "open_signal_wait", "complete_update", "fail_update",
		"record_local_activity", "cancel_selection_operation", "start_service_operation",
	}
	texts    = list{"a", "busy", "1", "", " ", "é\x00", strings.Repeat("x", 300), "2000-01-01T00:00:30Z", "9999-12-31T23:59:59Z", "PT1S", "* * * * *", "a = 1"}
	numbers  = list{1, 2, 0, -1, 60, 1.5, math.MaxInt32, math.MaxInt64, math.MinInt64, 1e300}
	oddments = list{nil, true, 1, "a", list{}, list{1}, obj{}, obj{"a": 1}, obj{"a": list{obj{}}}, avro(list{1}), avro(obj{"a": 1}), avro(nil)}
)

// A chooser spends a byte on each choice, so that a small change to the input is one to a body.
type chooser struct {
	left  []byte
	right obj
}

func (c *chooser) below(n int) (choice int) {
	if len(c.left) > 0 {
		choice, c.left = int(c.left[0])%n, c.left[1:]
	}
	return choice
}

func oneOf[T any](c *chooser, options []T) T { return options[c.below(len(options))] }

func (c *chooser) value(name string, s *shape, depth int) any {
	s = s.resolved()
	right, known := c.right[name]
	members := s.members()
	switch kind := s.kind(); {
	case s == nil || depth > 5 || c.below(32) == 31:
		return oneOf(c, oddments)
	case known:
		return right
	case name == "type":
		return oneOf(c, commandTypes)
	case members["blob"] != nil:
		return avro(oneOf(c, list{list{1}, list{}, obj{"a": 1}}))
	case len(members) > 0:
		object := obj{}
		for _, member := range slices.Sorted(maps.Keys(members)) {
			if _, known := c.right[member]; known && depth == 0 || member == "type" || member == "commands" || c.below(2+len(members)/4) == 1 {
				object[member] = c.value(member, members[member], depth+1)
			}
		}
		return object
	case kind == "array":
		items := make(list, (1+c.below(3))%3)
		for i := range items {
			items[i] = c.value("", s.Items, depth+1)
		}
		return items
	case kind == "string":
		return oneOf(c, texts)
	case kind == "integer" || kind == "number":
		return oneOf(c, numbers)
	case kind == "boolean":
		return c.below(2) == 0
	}
	return oneOf(c, oddments)
}

func (s *shape) kind() any {
	if s == nil {
		return nil
	} else if several, ok := s.Type.([]any); ok {
		return several[0]
	}
	return s.Type
}
