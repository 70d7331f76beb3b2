package server_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/perdure-dev/perdure/internal/remote"
	"github.com/perdure-dev/perdure/internal/remote/remotetest"
)

const (
	controlVersion = "X-Durable-Workflow-Control-Plane-Version"
	workerVersion  = "X-Durable-Workflow-Protocol-Version"
)

// A caller makes requests with one set of headers.
type caller struct {
	w      *world
	prefix string
	header http.Header
}

// newCaller sends both planes' versions on every route, as the dw command does.
func newCaller(w *world) caller {
	return caller{w: w, header: http.Header{"Content-Type": {"application/json"}, controlVersion: {"2"}, workerVersion: {"1.20"}}}
}

// with sets a header, or drops it if the value is empty.
func (c caller) with(name, value string) caller {
	c.header = c.header.Clone()
	if c.header.Set(name, value); value == "" {
		c.header.Del(name)
	}
	return c
}

func (c caller) as(token string) caller {
	if token != "" {
		token = "Bearer " + token
	}
	return c.with("Authorization", token)
}

func (c caller) in(namespace string) caller { return c.with("X-Namespace", namespace) }

func (c caller) under(prefix string) caller {
	c.prefix = prefix
	return c
}

func (c caller) get(path string) reply {
	c.w.Helper()
	return c.send(http.MethodGet, path, nil).wait()
}

func (c caller) post(path string, body any) reply {
	c.w.Helper()
	return c.send(http.MethodPost, path, body).wait()
}

func (c caller) put(path string, body ...obj) reply {
	c.w.Helper()
	return c.send(http.MethodPut, path, merged(body...)).wait()
}

func (c caller) delete(path string) reply {
	c.w.Helper()
	return c.send(http.MethodDelete, path, nil).wait()
}

// request takes a path under /api.
func (c caller) request(method, path string, body io.Reader) *http.Request {
	c.w.Helper()
	request, err := http.NewRequestWithContext(c.w.Context(), method, remotetest.URL+c.prefix+fromRoot(path), body)
	c.w.must(err)
	request.Header, request.Host = c.header.Clone(), c.header.Get("Host")
	return request
}

// An exchange is a request whose reply may be yet to come.
type exchange struct {
	w        *world
	origin   string
	done     chan struct{}
	response *http.Response
	body     []byte
	err      error
}

// send takes a body as a reader, as text, or as a value to write in JSON.
func (c caller) send(method, path string, body any) *exchange {
	c.w.Helper()
	content, isStream := body.(io.Reader)
	text, isText := body.(string)
	if body != nil && !isStream && !isText {
		text = string(c.w.marshal(body))
	}
	if !isStream {
		content = strings.NewReader(text)
	}
	request := c.request(method, path, content)
	e := &exchange{w: c.w, origin: fmt.Sprintf("%s %.150s %.300s", method, path, text), done: make(chan struct{})}
	go func() {
		defer close(e.done)
		if e.response, e.err = c.w.client.Do(request); e.err == nil { //nolint:bodyclose // it is closed below, through e
			defer e.response.Body.Close()
			e.body, e.err = io.ReadAll(e.response.Body)
		}
	}()
	return e
}

// isHeld checks that the server has all it needs, and has not answered.
func (e *exchange) isHeld() *exchange {
	e.w.Helper()
	e.w.settle()
	select {
	case <-e.done:
		e.w.Fatalf("%s: answered too soon, with %.300s (%v)", e.origin, e.body, e.err)
	default:
	}
	return e
}

func (e *exchange) wait() reply {
	e.w.Helper()
	<-e.done
	if e.err != nil {
		e.w.Fatalf("%s: %v", e.origin, e.err)
	}
	e.w.suitsDocument(e.response, e.body)
	r := reply{document: document{w: e.w, origin: e.origin}, status: e.response.StatusCode, header: e.response.Header}
	if path := e.response.Request.URL.EscapedPath(); (strings.HasPrefix(path, remote.PayloadPath+"/") || path == scrape || path == "/api/system/prometheus-metrics") && r.status == http.StatusOK {
		r.value = string(e.body)
	} else if path != remote.Path || r.status != http.StatusOK {
		r.document = e.w.parse(e.origin, e.body)
		r.suitsClients(path)
	}
	return r
}

type reply struct {
	document
	status int
	header http.Header
}

// suitsClients checks what clients demand of every reply, refusals too.
func (r reply) suitsClients(path string) {
	r.w.Helper()
	r.w.equal(r.header.Get("Content-Type"), "application/json")
	switch {
	case strings.HasPrefix(path, "/api/worker/"):
		r.w.equal(r.header.Get(workerVersion), "1.20")
		r.has(obj{"protocol_version": "1.20", "server_capabilities.poll_request_idempotency": true})
	case strings.HasSuffix(path, "/history/export"): // a bundle's checksum covers the whole reply
		r.w.equal(r.header.Get(controlVersion), "2")
	case strings.HasPrefix(path+"/", "/api/workflows/"):
		r.w.equal(r.header.Get(controlVersion), "2")
		r.has(obj{"control_plane.schema": "durable-workflow.v2.control-plane-response", "control_plane.version": 1})
		body, block := r.value.(obj), r.at("control_plane")
		for key := range r.at("control_plane.contract.legacy_fields").value.(obj) {
			if _, used := body[key]; used {
				r.w.Fatalf("%s: the reply has the legacy field %q", r.origin, key)
			}
		}
		for _, key := range []string{"workflow_id", "run_id"} {
			if id := block.value.(obj)[key]; id != nil && body[key] != nil {
				r.at(key).is(id)
			}
		}
	}
}

func (r reply) expect(status int) document {
	r.w.Helper()
	if r.status != status {
		r.w.Fatalf("%s: status %d, want %d: %.600v", r.origin, r.status, status, r.document)
	}
	return r.document
}

func (r reply) ok() document {
	r.w.Helper()
	return r.expect(http.StatusOK)
}

func (r reply) refused(status int, reason string) document {
	r.w.Helper()
	if r.expect(status).has(obj{"reason": reason}).text("message") == "" {
		r.w.Fatalf("%s: the refusal does not say why", r.origin)
	}
	return r.document
}

// invalid checks that the request was refused for the sake of a field.
func (r reply) invalid(field string) {
	r.w.Helper()
	errors := r.refused(422, "validation_failed").at("errors")
	if errors.value.(obj)[field] == nil {
		r.w.Fatalf("%s: no complaint about %s in %v", r.origin, field, errors)
	}
	r.at("validation_errors").is(errors)
}
