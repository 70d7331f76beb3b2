package server_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/perdure-dev/perdure/internal/remote"
	"github.com/perdure-dev/perdure/server/internal/api"
)

// An endpoint is a route, and the roles that may call it.
type endpoint struct {
	method, path string
	roles        []string // nil if it needs no token
}

var (
	anyRole   = []string{"worker", "operator", "admin"}
	workers   = []string{"worker"}
	operators = []string{"operator", "admin"}
	admins    = []string{"admin"}
)

var endpoints = []endpoint{
	{"GET", "/health", nil},
	{"GET", "/ready", nil},
	{"GET", "/cluster/info", anyRole},
	{"POST", strings.TrimPrefix(remote.Path, "/api"), anyRole}, // each call in it has roles of its own

	{"GET", effects, operators},
	{"GET", effects + "/{effect}", operators},
	{"POST", effects + "/{effect}/resolve", operators},
	{"GET", stores, operators},
	{"GET", stores + "/{store}/{id}", operators},
	{"PUT", stores + "/{store}/{id}", operators},
	{"DELETE", stores + "/{store}/{id}", operators},

	{"GET", "/namespaces", operators},
	{"GET", "/namespaces/{namespace}", operators},
	{"POST", "/namespaces", admins},
	{"PUT", "/namespaces/{namespace}/external-storage", admins},

	{"POST", uploads, anyRole},
	{"GET", uploads + "/{reference}", anyRole},
	{"POST", "/storage/test", admins},
	{"GET", cleanup, admins},
	{"POST", cleanup + "/pass", admins},

	{"POST", "/worker/workflow-tasks/poll", workers},
	{"POST", "/worker/workflow-tasks/{task}/history", workers},
	{"POST", "/worker/workflow-tasks/{task}/heartbeat", workers},
	{"POST", "/worker/workflow-tasks/{task}/complete", workers},
	{"POST", "/worker/workflow-tasks/{task}/fail", workers},
	{"POST", "/worker/activity-tasks/poll", workers},
	{"POST", "/worker/activity-tasks/{task}/heartbeat", workers},
	{"POST", "/worker/activity-tasks/{task}/complete", workers},
	{"POST", "/worker/activity-tasks/{task}/fail", workers},
	{"POST", "/worker/query-tasks/poll", workers},
	{"POST", "/worker/query-tasks/{task}/complete", workers},
	{"POST", "/worker/query-tasks/{task}/fail", workers},
	{"POST", "/worker/update-validation-tasks/{task}/approve", workers},
	{"POST", "/worker/update-validation-tasks/{task}/reject", workers},
	{"POST", "/worker/register", []string{"worker", "admin"}},
	{"POST", "/worker/heartbeat", workers},
	{"DELETE", "/worker/registrations/{worker}", workers},

	{"POST", "/workflows", operators},
	{"GET", "/workflows", operators},
	{"POST", "/workflows/{workflow}/signal/{name}", operators},
	{"POST", "/workflows/{workflow}/runs/{run}/signal/{name}", operators},
	{"POST", "/workflows/{workflow}/query/{name}", operators},
	{"POST", "/workflows/{workflow}/runs/{run}/query/{name}", operators},
	{"POST", "/workflows/{workflow}/update/{name}", operators},
	{"POST", "/workflows/{workflow}/runs/{run}/update/{name}", operators},
	{"GET", "/workflows/{workflow}/updates/{update}", operators},
	{"GET", "/workflows/{workflow}/message-streams", operators},
	{"GET", "/workflows/{workflow}/message-streams/{stream}", operators},
	{"POST", "/workflows/{workflow}/message-streams/{stream}/messages", operators},
	{"POST", "/workflows/{workflow}/cancel", operators},
	{"POST", "/workflows/{workflow}/runs/{run}/cancel", operators},
	{"POST", "/workflows/{workflow}/request-cancellation", operators},
	{"POST", "/workflows/{workflow}/runs/{run}/request-cancellation", operators},
	{"POST", "/workflows/{workflow}/terminate", operators},
	{"POST", "/workflows/{workflow}/runs/{run}/terminate", operators},
	{"GET", "/workflows/{workflow}", operators},
	{"GET", "/workflows/{workflow}/runs", operators},
	{"GET", "/workflows/{workflow}/runs/{run}", operators},
	{"GET", "/workflows/{workflow}/runs/{run}/history", operators},

	{"GET", "/workflows/{workflow}/debug", operators},
	{"GET", "/workflows/{workflow}/runs/{run}/debug", operators},
	{"GET", "/workflows/{workflow}/runs/{run}/history/export", operators},
	{"POST", imports, admins},
	{"POST", "/workflows/{workflow}/repair", operators},
	{"POST", "/workflows/{workflow}/runs/{run}/repair", operators},
	{"POST", "/workflows/{workflow}/runs/{run}/redrive", operators},
	{"POST", "/perdure/v1/workflows/{workflow}/pause", operators},
	{"POST", "/perdure/v1/workflows/{workflow}/resume", operators},
	{"POST", "/perdure/v1/workflows/{workflow}/retry", operators},
	{"POST", "/perdure/v1/workflows/{workflow}/move", operators},
	{"POST", "/perdure/v1/workflows/{workflow}/fork", operators},

	{"GET", "/task-queues/{queue}/build-ids", operators},
	{"POST", "/task-queues/{queue}/build-ids/promote", operators},
	{"POST", "/task-queues/{queue}/build-ids/drain", operators},
	{"POST", "/task-queues/{queue}/build-ids/resume", operators},
	{"GET", "/deployments", operators},
	{"GET", "/deployments/{deployment...}", operators},
	{"POST", "/deployments/{deployment...}", operators},
}

// takesJSON reports whether the endpoint reads a JSON body.
// takesJSON leaves out an import, whose body is a bundle, with a limit and refusals of its own.
func (e endpoint) takesJSON() bool {
	return e.method == http.MethodPost && "/api"+e.path != remote.Path && e.path != uploads && e.path != imports
}

// words returns the endpoint's own reason for turning a caller away.
func (e endpoint) words(reason string) string {
	if strings.HasPrefix(e.path, uploads) {
		return "external_payload_unauthorized"
	}
	return reason
}

// pathOf aims an endpoint at the things in the scene.
func (s scene) pathOf(e endpoint) string {
	return strings.NewReplacer(
		"/worker/workflow-tasks/{task}", s.workflow.path, "/worker/activity-tasks/{task}", s.activity.path,
		"{workflow}", s.run.id, "{run}", s.run.runID, "{worker}", s.worker.id, "{namespace}", "default", "{name}", "go",
		"{task}", s.workflow.text("task_id"), "{update}", "first", "{stream}", "orders", "{reference}", unknownID,
		"{effect}", "pay", "{store}", "box", "{id}", "a", "{queue}", "default", "{deployment...}", "default/default@unversioned/resume",
	).Replace(e.path)
}

// A new route must join the table, and so the tests of roles and of bad input.
func TestEveryRouteIsInTheTable(t *testing.T) {
	var listed []string
	for _, e := range endpoints {
		listed = append(listed, e.method+" /api"+e.path)
	}
	served := api.Patterns()
	for _, pattern := range slices.Concat(served, listed) {
		if isServed, isListed := slices.Contains(served, pattern), slices.Contains(listed, pattern); isServed != isListed {
			t.Errorf("%s: served is %v, but listed is %v", pattern, isServed, isListed)
		}
	}
}

func TestUnknownRoutesAreRefusedInJSON(t *testing.T) {
	inWorld(t, func(w *world) {
		r := w.start("a")
		w.writesNothing(func() {
			for _, path := range []string{
				"", "/", "/nowhere", "/worker/nowhere", "/workflows/", "/workflows/a/nowhere",
				// A ServeMux would redirect these, in HTML, and out of any prefix.
				"/worker", "//health", "/worker//register", "/workflows//cancel", "/workflows/b/../a/cancel", "/workflows/./a",
			} {
				w.get(path).refused(404, "not_found")
				w.post(path, nil).refused(404, "not_found")
			}
			wrongMethod := w.send(http.MethodPut, "/workflows", nil).wait()
			wrongMethod.refused(405, "method_not_allowed")
			w.equal(wrongMethod.header.Get("Allow"), "GET, POST")
			w.get(r.path()+"/terminate").refused(405, "method_not_allowed")
		})
	})
}
