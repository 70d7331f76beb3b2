package server_test

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/server"
)

// FuzzRoutes sends one input to some routes in turn, since each may change what
// the next finds. A seed goes to all of them. In a body, $lease stands for the fields that get a
// request past the fence and $avro for a good payload. A name takes the place of
// the run's in a path, and of every query parameter's value.
func FuzzRoutes(f *testing.F) {
	seeds := map[string]bool{}
	for first, seed := range []struct{ body, name string }{
		{``, ""},
		{`[]`, "1"},
		{`{"a":`, "../\x00%"},
		{`{"name":"tenant","description":"x","retention_days":7,"reason":"why","request_id":"r"}`, ""},
		{`{"workflow_type":"order","workflow_id":"busy","duplicate_policy":"use-existing","input":$avro}`, ""},
		{`{"workflow_type":"order","input":{"a":[1.5,null,"é"]},"memo":{"k":{}},"run_timeout_seconds":1}`, "MA=="},
		{`{"worker_id":"holder","task_queue":"default","runtime":"python","sdk_version":"2.4.1","supported_workflow_types":["order"],` +
			`"poll_request_id":"p","timeout_seconds":0,"history_page_size":1,"accept_history_encoding":"gzip"}`, ""},
		{`{$lease,"next_history_page_token":"MQ==","result":$avro,"commands":[{"type":"complete_workflow","result":$avro}]}`, ""},
		{`{$lease,"commands":[{"type":"start_timer","delay_seconds":0},{"type":"schedule_activity","activity_type":"charge",` +
			`"arguments":$avro,"queue":"q","retry_policy":{"max_attempts":2,"backoff_seconds":[1],"non_retryable_error_types":["E"]}}]}`, ""},
		{`{$lease,"commands":[{"type":"fail_workflow","message":"m","exception":{"code":"HY000","details":$avro}}]}`, ""},
		{`{$lease,"result":0,"failure":{"message":"m","type":"E","code":1,"stack_trace":"s","retryable":false,"details":$avro}}`, ""},
	} {
		f.Add(uint8(first), seed.body, seed.name)
		seeds[fmt.Sprint(first, seed.body, seed.name)] = true
	}
	f.Fuzz(func(t *testing.T, first uint8, body, name string) {
		count := 6
		if seeds[fmt.Sprint(first, body, name)] {
			count = len(endpoints)
		}
		inWorldWith(t, server.Config{Token: token, PollTimeout: time.Second}, func(w *world) {
			s := w.scene()
			lease := string(w.marshal(merged(s.workflow.fence, s.activity.fence)))
			body := strings.NewReplacer("$lease", lease[1:len(lease)-1], "$avro", string(w.marshal(avro(list{1})))).Replace(body)
			named := s
			named.run.id, named.worker.id = url.PathEscape(name), url.PathEscape(name)

			at := int(first) % len(endpoints)
			for _, e := range slices.Concat(endpoints[at:], endpoints[:at])[:count] {
				paths := []string{s.pathOf(e)}
				if path := named.pathOf(e); path != paths[0] {
					paths = append(paths, path)
				}
				if e.method == http.MethodGet {
					for _, parameter := range []string{"namespace", "page_size", "next_page_token", "status", "workflow_type", "wait_new_event"} {
						paths = append(paths, paths[0]+"?"+parameter+"="+url.QueryEscape(name))
					}
				}
				for _, path := range paths {
					// A panic cuts the connection, and wait fails on that or on anything but JSON.
					if r := w.send(e.method, path, body).wait(); isOurFault(r) {
						w.Fatalf("%s: status %d: %v", r.origin, r.status, r.document)
					}
				}
			}
			s.run.history() // whatever was recorded can be read
		})
	})
}
