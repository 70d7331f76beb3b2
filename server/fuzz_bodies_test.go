package server_test

import (
	"bytes"
	"fmt"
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
	f.Add(plainest)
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
				e := completion // it takes more than all the rest
				if c.below(5) > 0 {
					e = oneOf(c, writes)
				}
				body := c.value("", bodies[routeKey(e.method, fromRoot(e.path))], 0)
				if r := w.send(e.method, s.pathOf(e), string(w.marshal(body))).wait(); isOurFault(r) {
					w.Fatalf("%s: status %d: %v", r.origin, r.status, r.document)
				} else if n == 0 && bytes.Equal(choices, plainest) {
					r.ok().has(recorded)
				}
			}
			w.pass(2 * time.Minute)
			s.run.history()
			w.get(s.run.runPath() + "/history/export").ok()
			w.get("/workflows").ok()
		})
	})
}

// isOurFault leaves out a wait that no worker ended.
func isOurFault(r reply) bool {
	return r.status >= http.StatusInternalServerError && r.status != http.StatusGatewayTimeout
}

var pathParameter = regexp.MustCompile(`\{.*?\}`)

func routeKey(method, path string) string {
	return strings.ToUpper(method) + pathParameter.ReplaceAllString(path, "{}")
}

var (
	wellKnown = obj{
		"workflow_type": order, "activity_type": charge, "worker_id": "holder", "task_queue": "default", "workflow_id": "busy",
		"runtime": "python", "codec": "avro", "payload_codec": "avro", "message": "m", "delay_seconds": 1,
		"arguments": avro(list{1}), "outcome": "completed",
	}
	// plainest completes a workflow task with one good command.
	plainest     = []byte{0}
	commandNeeds = map[string][]string{
		"complete_workflow": {"result"}, "schedule_activity": {"activity_type", "arguments"}, "start_timer": {"delay_seconds"},
		"start_child_workflow": {"workflow_type"}, "fail_workflow": {"message"}, "continue_as_new": nil, "record_side_effect": {"result"},
		"record_version_marker": {"change_id", "version", "min_supported", "max_supported"}, "upsert_search_attributes": {"attributes"},
		"upsert_memo": {"entries"}, "open_condition_wait": {"condition_key"}, "open_signal_wait": {"signal_name"},
		"record_local_activity": {"activity_type", "outcome", "result"}, "start_service_operation": {"endpoint_name", "service_name", "operation_name"},
		"complete_update": {"update_id"}, "fail_update": {"update_id", "message"}, "cancel_selection_operation": nil,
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
		return oneOf(c, append([]string{"schedule_activity"}, slices.Sorted(maps.Keys(commandNeeds))...))
	case members["blob"] != nil:
		return avro(oneOf(c, list{list{1}, list{}, obj{"a": 1}}))
	case len(members) > 0:
		object := obj{}
		if members["type"] != nil {
			object["type"] = c.value("type", members["type"], depth+1)
		}
		for _, member := range slices.Sorted(maps.Keys(members)) {
			if member == "type" {
				continue
			}
			if c.isNeeded(member, depth, object["type"]) || c.below(2+len(members)/4) == 1 {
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

func (c *chooser) isNeeded(member string, depth int, commandType any) bool {
	_, known := c.right[member]
	return depth == 0 && (known || member == "commands") || slices.Contains(commandNeeds[fmt.Sprint(commandType)], member)
}

func (s *shape) kind() any {
	if s == nil {
		return nil
	} else if several, ok := s.Type.([]any); ok {
		return several[0]
	}
	return s.Type
}
