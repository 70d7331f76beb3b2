package server_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/perdure-dev/perdure/internal/remote"
	"github.com/perdure-dev/perdure/server/internal/api"
)

// An endpoint is a route, and who may call it.
type endpoint struct {
	method, path string
	rule
}

type rule struct {
	roles       []string // nil if it needs no token
	wholeServer bool     // so that no tenant may call it, whatever its roles
}

var (
	public    = rule{}
	anyRole   = rule{roles: []string{"worker", "reader", "operator", "admin"}}
	workers   = rule{roles: []string{"worker"}}
	readers   = rule{roles: []string{"reader", "operator", "admin"}}
	operators = rule{roles: []string{"operator", "admin"}}
	admins    = rule{roles: []string{"admin"}}
	uploaders = rule{roles: []string{"worker", "operator", "admin"}}
	overseers = rule{readers.roles, true}
	owners    = rule{admins.roles, true}
)

var endpoints = []endpoint{
	{"GET", "/health", public},
	{"GET", "/ready", public},
	{"GET", "/openapi.json", public},
	{"GET", "/cluster/info", anyRole},
	{"GET", scrape, overseers},
	{"GET", "/system/prometheus-metrics", overseers},
	{"POST", strings.TrimPrefix(remote.Path, "/api"), anyRole}, // each call in it has roles of its own

	{"GET", effects, readers},
	{"GET", effects + "/{effect}", readers},
	{"POST", effects + "/{effect}/resolve", operators},
	{"GET", stores, readers},
	{"GET", stores + "/{store}/{id}", readers},
	{"PUT", stores + "/{store}/{id}", operators},
	{"DELETE", stores + "/{store}/{id}", operators},

	{"GET", "/namespaces", overseers},
	{"GET", "/namespaces/{namespace}", readers},
	{"POST", "/namespaces", owners},
	{"PUT", "/namespaces/{namespace}", owners},
	{"DELETE", "/namespaces/{namespace}", owners},
	{"PUT", "/namespaces/{namespace}/external-storage", owners},

	{"POST", uploads, uploaders},
	{"GET", uploads + "/{reference}", anyRole},
	{"POST", "/storage/test", admins},
	{"GET", cleanup, admins},
	{"POST", cleanup + "/pass", admins},

	{"POST", "/worker/workflow-tasks/poll", workers},
	{"POST", "/worker/workflow-tasks/{task}/history", workers},
	{"POST", "/worker/workflow-tasks/{task}/heartbeat", workers},
	{"POST", "/worker/workflow-tasks/{task}/complete", workers},
	{"POST", "/worker/workflow-tasks/{task}/fail", workers},
	{"POST", "/worker/workflow-tasks/{task}/deliver-cancellation", workers},
	{"POST", "/worker/workflow-tasks/{task}/local-activities/checkpoint", workers},
	{"POST", "/worker/workflow-tasks/{task}/local-activities/prepare", workers},
	{"POST", "/worker/workflow-tasks/{task}/local-activities/{attempt}/control", workers},
	{"POST", "/worker/workflow-tasks/{task}/local-activities/{attempt}/heartbeat", workers},
	{"POST", "/worker/workflow-tasks/{task}/local-activities/{attempt}/acknowledge-cancellation", workers},
	{"POST", "/worker/workflow-tasks/{task}/local-activities/{attempt}/outcome", workers},
	{"POST", "/worker/activity-tasks/{task}/status", workers},
	{"POST", "/worker/activity-tasks/{task}/acknowledge-cancellation", workers},
	{"POST", "/worker/activity-tasks/poll", workers},
	{"POST", "/worker/activity-tasks/{task}/heartbeat", workers},
	{"POST", "/worker/activity-tasks/{task}/complete", workers},
	{"POST", "/worker/activity-tasks/{task}/fail", workers},
	{"POST", "/worker/query-tasks/poll", workers},
	{"POST", "/worker/query-tasks/{task}/complete", workers},
	{"POST", "/worker/query-tasks/{task}/fail", workers},
	{"POST", "/worker/update-validation-tasks/{task}/approve", workers},
	{"POST", "/worker/update-validation-tasks/{task}/reject", workers},
	{"POST", "/worker/register", rule{roles: []string{"worker", "admin"}}},
	{"POST", "/worker/sessions", workers},
	{"POST", "/worker/sessions/{session}/heartbeat", workers},
	{"DELETE", "/worker/sessions/{session}", workers},
	{"POST", "/worker/heartbeat", workers},
	{"DELETE", "/worker/registrations/{worker}", workers},

	{"POST", "/workflows", operators},
	{"GET", "/workflows", readers},
	{"POST", "/workflows/{workflow}/signal/{name}", operators},
	{"POST", "/workflows/{workflow}/runs/{run}/signal/{name}", operators},
	{"POST", "/workflows/{workflow}/query/{name}", readers},
	{"POST", "/workflows/{workflow}/runs/{run}/query/{name}", readers},
	{"POST", "/workflows/{workflow}/update/{name}", operators},
	{"POST", "/workflows/{workflow}/runs/{run}/update/{name}", operators},
	{"GET", "/workflows/{workflow}/updates/{update}", readers},
	{"GET", "/workflows/{workflow}/message-streams", readers},
	{"GET", "/workflows/{workflow}/message-streams/{stream}", readers},
	{"POST", "/workflows/{workflow}/message-streams/{stream}/messages", operators},
	{"GET", "/workflows/{workflow}/runs/{run}/streams", readers},
	{"GET", "/workflows/{workflow}/runs/{run}/streams/{stream}", readers},
	{"GET", "/workflows/{workflow}/runs/{run}/streams/{stream}/items", readers},
	{"POST", "/workflows/{workflow}/runs/{run}/streams/{stream}/items", uploaders},
	{"POST", "/workflows/{workflow}/runs/{run}/streams/{stream}/close", uploaders},
	{"GET", "/perdure/v1/workflows/{workflow}/streams/{stream}/events", readers},
	{"POST", "/bridge-adapters/webhook/{adapter}", operators},
	{"POST", "/workflows/{workflow}/cancel", operators},
	{"POST", "/workflows/{workflow}/runs/{run}/cancel", operators},
	{"POST", "/workflows/{workflow}/request-cancellation", operators},
	{"POST", "/workflows/{workflow}/runs/{run}/request-cancellation", operators},
	{"POST", "/workflows/{workflow}/terminate", operators},
	{"POST", "/workflows/{workflow}/runs/{run}/terminate", operators},
	{"GET", "/workflows/{workflow}", readers},
	{"GET", "/workflows/{workflow}/runs", readers},
	{"GET", "/workflows/{workflow}/runs/{run}", readers},
	{"GET", "/workflows/{workflow}/runs/{run}/history", readers},

	{"GET", "/workflows/{workflow}/debug", readers},
	{"GET", "/workflows/{workflow}/runs/{run}/debug", readers},
	{"GET", "/workflows/{workflow}/runs/{run}/history/export", readers},
	{"POST", imports, admins},
	{"POST", "/workflows/{workflow}/repair", operators},
	{"POST", "/workflows/{workflow}/runs/{run}/repair", operators},
	{"POST", "/workflows/{workflow}/runs/{run}/redrive", operators},
	{"POST", "/perdure/v1/workflows/{workflow}/pause", operators},
	{"POST", "/perdure/v1/workflows/{workflow}/resume", operators},
	{"POST", "/perdure/v1/workflows/{workflow}/retry", operators},
	{"POST", "/perdure/v1/workflows/{workflow}/move", operators},
	{"POST", "/perdure/v1/workflows/{workflow}/fork", operators},

	{"GET", "/task-queues/{queue}/build-ids", readers},
	{"POST", "/task-queues/{queue}/build-ids/promote", operators},
	{"POST", "/task-queues/{queue}/build-ids/drain", operators},
	{"POST", "/task-queues/{queue}/build-ids/resume", operators},
	{"GET", "/deployments", readers},
	{"GET", "/deployments/{deployment...}", readers},
	{"POST", "/deployments/{deployment...}", operators},

	{"POST", "/workflows/{workflow}/archive", operators},
	{"POST", "/workflows/{workflow}/runs/{run}/archive", operators},
	{"POST", batches, operators},
	{"POST", "/activities", operators},
	{"GET", "/activities", readers},
	{"GET", "/activities/{workflow}", readers},

	{"GET", "/service-endpoints", admins},
	{"POST", "/service-endpoints", admins},
	{"GET", "/service-endpoints/{endpoint}", admins},
	{"PUT", "/service-endpoints/{endpoint}", admins},
	{"DELETE", "/service-endpoints/{endpoint}", admins},
	{"GET", "/service-endpoints/{endpoint}/services", admins},
	{"POST", "/service-endpoints/{endpoint}/services", admins},
	{"GET", "/service-endpoints/{endpoint}/services/{service}", admins},
	{"PUT", "/service-endpoints/{endpoint}/services/{service}", admins},
	{"DELETE", "/service-endpoints/{endpoint}/services/{service}", admins},
	{"GET", "/service-endpoints/{endpoint}/services/{service}/operations", admins},
	{"POST", "/service-endpoints/{endpoint}/services/{service}/operations", admins},
	{"GET", anOperation, admins},
	{"PUT", anOperation, admins},
	{"DELETE", anOperation, admins},
	{"POST", anOperation + "/execute", uploaders},
	{"GET", anOperation + "/service-calls/{call}", readers},
	{"POST", anOperation + "/service-calls/{call}/cancel", operators},

	{"GET", "/search-attributes", readers},
	{"POST", "/search-attributes", operators},
	{"DELETE", "/search-attributes/{attribute}", operators},

	{"GET", "/schedules", readers},
	{"POST", "/schedules", operators},
	{"GET", "/schedules/{schedule}", readers},
	{"PUT", "/schedules/{schedule}", operators},
	{"POST", "/schedules/{schedule}/pause", operators},
	{"POST", "/schedules/{schedule}/resume", operators},
	{"POST", "/schedules/{schedule}/trigger", operators},
	{"POST", "/schedules/{schedule}/backfill", operators},
	{"DELETE", "/schedules/{schedule}", operators},
	{"GET", "/schedules/{schedule}/history", readers},

	{"GET", "/workers", readers},
	{"GET", "/workers/{worker}", readers},
	{"DELETE", "/workers/{worker}", admins},
	{"GET", "/worker-sessions", readers},
	{"GET", "/worker-sessions/{session}", readers},
	{"GET", "/task-queues", readers},
	{"GET", "/task-queues/{queue}", readers},
	{"GET", "/task-queues/{queue}/priority-fairness", readers},
	{"GET", caps, readers},
	{"PUT", caps, operators},

	{"GET", "/system/retention", admins},
	{"POST", "/system/retention/pass", admins},
	{"GET", "/system/repair", admins},
	{"POST", "/system/repair/pass", admins},
	{"GET", "/system/activity-timeouts", admins},
	{"POST", "/system/activity-timeouts/pass", admins},
	{"GET", "/system/operator-metrics", admins},
	{"GET", "/system/health", admins},
}

const (
	scrape  = "/metrics" // the one path that is not under /api
	batches = "/perdure/v1/batch"
	caps    = "/perdure/v1/caps"

	anOperation = "/service-endpoints/{endpoint}/services/{service}/operations/{operation}"
)

func fromRoot(path string) string {
	if strings.HasPrefix(path, scrape) {
		return path
	}
	return "/api" + path
}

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
		"{workflow}/streams/", "nobody/streams/", // or the reply would last as long as the run
		"/worker/workflow-tasks/{task}", s.workflow.path, "/worker/activity-tasks/{task}", s.activity.path,
		"{workflow}", s.run.id, "{run}", s.run.runID, "{worker}", s.worker.id, "{namespace}", "default", "{name}", "go",
		"{task}", s.workflow.text("task_id"), "{update}", "first", "{stream}", "orders", "{reference}", unknownID,
		"{endpoint}", "billing", "{service}", "cards", "{operation}", "charge", "{call}", "call-1", "{attempt}", s.run.runID+"-2-1", "{session}", "gpu-1", "{adapter}", "stripe", "{schedule}", "hourly", "{attribute}", "Region",
		"{effect}", "pay", "{store}", "box", "{id}", "a", "{queue}", "default", "{deployment...}", "default/default@unversioned/resume",
	).Replace(e.path)
}

// A new route must join the table, and so the tests of roles and of bad input.
func TestEveryRouteIsInTheTable(t *testing.T) {
	var listed []string
	for _, e := range endpoints {
		listed = append(listed, e.method+" "+fromRoot(e.path))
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
