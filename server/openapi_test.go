package server_test

import (
	"bytes"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/perdure-dev/perdure/internal/remote/remotetest"
)

func TestOpenAPIDocumentLeadsToTheRoutesUnderAPrefix(t *testing.T) {
	inWorld(t, func(w *world) {
		w.mount(http.StripPrefix("/flows", w.server))
		document := w.under("/flows").as("").get("/openapi.json").ok().has(obj{"openapi": "3.1.0"})

		location, err := url.Parse(remotetest.URL + "/flows/api/openapi.json")
		w.must(err)
		base, err := location.Parse(document.text("servers.0.url"))
		w.must(err)
		w.equal(base.Path, "/flows/")
		document.at("paths./api/workflows.post").has(obj{
			"operationId": "startWorkflow", "security.*.bearer.0": list{"operator", "admin"},
		})
	})
}

// A generated client escapes the slashes in a path's parameter.
func TestDeploymentMayBeNamedInOneSegment(t *testing.T) {
	inWorld(t, func(w *world) {
		w.register("k")
		w.get("/deployments/" + url.PathEscape("default/default@unversioned")).ok()
		w.post("/deployments/"+url.PathEscape("default/default@unversioned/drain"), nil).ok()
	})
}

// A referee checks each reply that passes through it.
type referee struct {
	w    *world
	next http.RoundTripper
}

func (r referee) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := r.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	r.w.suitsDocument(response, body)
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, err
}

func TestRepliesSuitTheOpenAPIDocument(t *testing.T) {
	inWorld(t, func(w *world) {
		w.client.Transport = referee{w, w.client.Transport}

		// These are the replies whose shapes are declared apart from the code that writes them.
		r, k := w.waiting(validatesDeposits)
		sent := w.deposit(r.path(), "u", 5)
		k.take("workflow").call("approve").ok()
		sent.wait().expect(202)
		task := k.take("workflow")
		task.call("history").ok()
		task.applies("u", 5)
		asked := w.ask(r.path())
		k.take("query").answer(7)
		asked.wait().ok()
		k.findsNo("activity")

		s := w.scene()
		w.schedule("hourly")
		for _, reads := range []bool{true, false} { // first, while there is something to show
			for _, e := range endpoints {
				if reads == (e.method == http.MethodGet) && !strings.HasSuffix(e.path, "/poll") {
					w.send(e.method, s.pathOf(e), nil).wait()
				}
			}
		}
	})
}
