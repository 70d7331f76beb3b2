package api

import (
	"net/http"
	"strings"

	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/remote"
	"github.com/perdure-dev/perdure/server/internal/auth"
)

// A route is one method of one path.
type route struct {
	pattern   string
	operation string // names the call in the control_plane block, if its replies have one
	handle    handler
	access
}

// access says who may call a route, and how.
type access struct {
	plane plane
	roles auth.Role // zero if no token is needed
	scope scope
}

// A scope is how much a route is about.
type scope uint8

const (
	oneNamespace   scope = iota
	namedNamespace       // which need not exist
	wholeServer          // so that no tenant may call it
)

func (a *API) routes() []route {
	var (
		public    = access{scope: wholeServer}
		scrape    = access{noPlane, auth.Reading, wholeServer}
		discovery = access{discoveryPlane, auth.Any, namedNamespace}
		inspect   = access{controlPlane, auth.Reading, namedNamespace}
		oversee   = access{controlPlane, auth.Reading, wholeServer}
		manage    = access{controlPlane, auth.Admin, wholeServer}
		read      = access{plane: controlPlane, roles: auth.Reading}
		operate   = access{plane: controlPlane, roles: auth.Acting}
		produce   = access{plane: controlPlane, roles: auth.Acting | auth.Worker}
		maintain  = access{plane: controlPlane, roles: auth.Admin}
		join      = access{plane: workerPlane, roles: auth.Worker | auth.Admin}
		work      = access{plane: workerPlane, roles: auth.Worker}
		readOwn   = access{plane: ownPlane, roles: auth.Reading}
		own       = access{plane: ownPlane, roles: auth.Acting}
		upload    = access{plane: payloadPlane, roles: auth.Worker | auth.Acting}
		fetch     = access{plane: payloadPlane, roles: auth.Any}
		native    = access{plane: nativePlane, roles: auth.Any}
	)
	const (
		workflow       = "/api/workflows/{workflow}"
		run            = workflow + "/runs/{run}"
		ownWorkflow    = "/api/perdure/v1/workflows/{workflow}"
		queue          = "/api/task-queues/{queue}"
		schedule       = "/api/schedules/{schedule}"
		endpoint       = "/api/service-endpoints/{endpoint}"
		service        = endpoint + "/services/{service}"
		operation      = service + "/operations/{operation}"
		workflowTask   = "/api/worker/workflow-tasks/{task}"
		activityTask   = "/api/worker/activity-tasks/{task}"
		local          = workflowTask + "/local-activities"
		queryTask      = "/api/worker/query-tasks/{task}"
		validationTask = "/api/worker/update-validation-tasks/{task}"
	)
	return []route{
		{"GET /api/health", "", a.probe("serving", "degraded", false), public},
		{"GET /api/ready", "", a.probe("ready", "not_ready", true), public},
		{"GET /api/openapi.json", "", raw(a.openAPI), public},
		{"GET /api/cluster/info", "", get(a.clusterInfo), discovery},
		{"GET /metrics", "", raw(a.scrape), scrape},
		{"GET /api/system/prometheus-metrics", "", raw(a.scrape), scrape},
		{"POST " + remote.Path, "", raw(a.nativeCalls), native},
		{"GET " + effectsPath, "", get(listEffects), readOwn},
		{"GET " + effectsPath + "/{effect}", "", get(describeEffect), readOwn},
		{"POST " + effectsPath + "/{effect}/resolve", "", post(resolveEffect), own},
		{"GET " + storesPath, "", get(listStores), readOwn},
		{"GET " + storesPath + "/{store}/{id}", "", get(readStore), readOwn},
		{"PUT " + storesPath + "/{store}/{id}", "", post(a.writeStore), own},
		{"DELETE " + storesPath + "/{store}/{id}", "", get(deleteStore), own},

		{"GET /api/namespaces", "", get(a.listNamespaces), oversee},
		{"GET /api/namespaces/{namespace}", "", get(a.describeNamespace), inspect},
		{"POST /api/namespaces", "", post(a.createNamespace), manage},
		{"PUT /api/namespaces/{namespace}", "", post(a.updateNamespace), manage},
		{"DELETE /api/namespaces/{namespace}", "", get(a.deleteNamespace), manage},
		{"PUT /api/namespaces/{namespace}/external-storage", "", post(a.setPolicy), manage},

		{"POST " + remote.PayloadPath, "", get(a.upload), upload},
		{"GET " + remote.PayloadPath + "/{reference}", "", raw(a.fetch), fetch},
		{"POST /api/storage/test", "", post(a.testStorage), maintain},
		{"GET /api/system/external-payload-cleanup", "", get(a.cleanupStatus), maintain},
		{"POST /api/system/external-payload-cleanup/pass", "", post(a.cleanupPass), maintain},
		{"GET /api/system/retention", "", get(retentionStatus), maintain},
		{"POST /api/system/retention/pass", "", post(retentionPass), maintain},
		{"GET /api/system/repair", "", get(repairStatus), maintain},
		{"POST /api/system/repair/pass", "", post(repairPass), maintain},
		{"GET /api/system/activity-timeouts", "", get(timeoutStatus), maintain},
		{"POST /api/system/activity-timeouts/pass", "", post(timeoutPass), maintain},
		{"GET /api/system/operator-metrics", "", get(operatorMetrics), maintain},
		{"GET /api/system/health", "", get(systemHealth), maintain},

		{"GET /api/search-attributes", "", get(listAttributes), read},
		{"POST /api/search-attributes", "", post(createAttribute), operate},
		{"DELETE /api/search-attributes/{attribute}", "", get(deleteAttribute), operate},

		{"GET /api/schedules", "", get(listSchedules), read},
		{"POST /api/schedules", "", post(createSchedule), operate},
		{"GET " + schedule, "", get(describeSchedule), read},
		{"PUT " + schedule, "", post(updateSchedule), operate},
		{"DELETE " + schedule, "", controlSchedule(protocol.DeleteSchedule, "deleted"), operate},
		{"POST " + schedule + "/pause", "", controlSchedule(protocol.PauseSchedule, "paused"), operate},
		{"POST " + schedule + "/resume", "", controlSchedule(protocol.ResumeSchedule, "resumed"), operate},
		{"POST " + schedule + "/trigger", "", post(triggerSchedule), operate},
		{"POST " + schedule + "/backfill", "", post(backfillSchedule), operate},
		{"GET " + schedule + "/history", "", get(scheduleHistory), read},

		{"GET /api/service-endpoints", "", get(listCatalog), maintain},
		{"POST /api/service-endpoints", "", post(createEntry), maintain},
		{"GET " + endpoint, "", get(describeEntry), maintain},
		{"PUT " + endpoint, "", post(updateEntry), maintain},
		{"DELETE " + endpoint, "", get(deleteEntry), maintain},
		{"GET " + endpoint + "/services", "", get(listCatalog), maintain},
		{"POST " + endpoint + "/services", "", post(createEntry), maintain},
		{"GET " + service, "", get(describeEntry), maintain},
		{"PUT " + service, "", post(updateEntry), maintain},
		{"DELETE " + service, "", get(deleteEntry), maintain},
		{"GET " + service + "/operations", "", get(listCatalog), maintain},
		{"POST " + service + "/operations", "", post(createEntry), maintain},
		{"GET " + operation, "", get(describeEntry), maintain},
		{"PUT " + operation, "", post(updateEntry), maintain},
		{"DELETE " + operation, "", get(deleteEntry), maintain},
		{"POST " + operation + "/execute", "", post(a.execute), produce},
		{"GET " + operation + "/service-calls/{call}", "", get(describeCall), read},
		{"POST " + operation + "/service-calls/{call}/cancel", "", post(cancelCall), operate},

		{"POST /api/activities", "", post(startActivity), operate},
		{"GET /api/activities", "", get(listActivities), read},
		{"GET /api/activities/{workflow}", "", get(describeActivity), read},

		{"POST /api/workflows", "start", post(start), operate},
		{"GET /api/workflows", "list", get(listWorkflows), read},
		{"GET " + workflow, "describe", get(describe), read},
		{"GET " + workflow + "/runs", "list_runs", get(listRuns), read},
		{"GET " + run, "describe_run", get(describe), read},
		{"GET " + run + "/history", "history", raw(a.readHistory), read},
		{"POST " + workflow + "/signal/{name}", "signal", post(signal), operate},
		{"POST " + run + "/signal/{name}", "signal", post(signal), operate},
		{"POST " + workflow + "/query/{name}", "query", post(query), read},
		{"POST " + run + "/query/{name}", "query", post(query), read},
		{"POST " + workflow + "/update/{name}", "update", post(a.update), operate},
		{"POST " + run + "/update/{name}", "update", post(a.update), operate},
		{"GET " + workflow + "/updates/{update}", "update", get(a.readUpdate), read},
		{"GET " + workflow + "/message-streams", "list_message_streams", get(listStreams), read},
		{"GET " + workflow + "/message-streams/{stream}", "describe_message_stream", get(describeStream), read},
		{"POST " + workflow + "/message-streams/{stream}/messages", "append_message", post(appendMessage), operate},
		{"GET " + run + "/streams", "list_streams", get(listOutputs), read},
		{"GET " + run + "/streams/{stream}", "describe_stream", get(describeOutput), read},
		{"GET " + run + "/streams/{stream}/items", "read_stream", get(a.readOutput), read},
		{"POST " + run + "/streams/{stream}/items", "append_stream", post(appendOutput), produce},
		{"POST " + run + "/streams/{stream}/close", "close_stream", post(closeOutput), produce},
		{"GET " + ownWorkflow + "/streams/{stream}/events", "", raw(a.followOutput), readOwn},
		{"POST /api/bridge-adapters/webhook/{adapter}", "", post(receiveWebhook), operate},
		{"POST " + workflow + "/cancel", "cancel", post(cancel), operate},
		{"POST " + run + "/cancel", "cancel", post(cancel), operate},
		{"POST " + workflow + "/request-cancellation", "request_cancellation", post(requestCancellation), operate},
		{"POST " + run + "/request-cancellation", "request_cancellation", post(requestCancellation), operate},
		{"POST " + workflow + "/terminate", "terminate", post(terminate), operate},
		{"POST " + run + "/terminate", "terminate", post(terminate), operate},

		{"POST " + workflow + "/repair", "repair", intervene(protocol.Repair), operate},
		{"POST " + run + "/repair", "repair", intervene(protocol.Repair), operate},
		{"POST " + workflow + "/archive", "archive", intervene(protocol.Archive), operate},
		{"POST " + run + "/archive", "archive", intervene(protocol.Archive), operate},
		{"GET " + workflow + "/debug", "debug_workflow", get(debug), read},
		{"GET " + run + "/debug", "debug_workflow", get(debug), read},
		{"POST " + run + "/redrive", "redrive", post(redrive), operate},
		{"GET " + run + "/history/export", "", raw(a.export), read},
		{"POST " + remote.ImportPath, "import", get(a.importBundle), maintain},

		{"POST " + ownWorkflow + "/pause", "", intervene(protocol.Pause), own},
		{"POST " + ownWorkflow + "/resume", "", intervene(protocol.Resume), own},
		{"POST " + ownWorkflow + "/retry", "", intervene(protocol.Retry), own},
		{"POST " + ownWorkflow + "/move", "", intervene(protocol.Move), own},
		{"POST " + ownWorkflow + "/fork", "fork", post(fork), own},
		{"POST /api/perdure/v1/batch", "", post(batch), own},

		{"GET /api/workers", "", get(a.listWorkers), read},
		{"GET /api/workers/{worker}", "", get(describeWorker), read},
		{"DELETE /api/workers/{worker}", "", get(deregister), maintain},
		{"GET /api/worker-sessions", "", get(listSessions), read},
		{"GET /api/worker-sessions/{session}", "", get(describeSession), read},
		{"GET /api/task-queues", "", get(listQueues), read},
		{"GET " + queue, "", get(describeQueue), read},
		{"GET " + queue + "/priority-fairness", "", get(describeFairness), read},
		{"GET " + capsPath, "", get(listCaps), readOwn},
		{"PUT " + capsPath, "", post(setCap), own},
		{"GET " + queue + "/build-ids", "", get(a.listBuildIDs), read},
		{"POST " + queue + "/build-ids/promote", "", changeBuildID(protocol.Promote), operate},
		{"POST " + queue + "/build-ids/drain", "", changeBuildID(protocol.Drain), operate},
		{"POST " + queue + "/build-ids/resume", "", changeBuildID(protocol.Undrain), operate},
		{"GET /api/deployments", "", get(listDeployments), read},
		{"GET /api/deployments/{deployment...}", "", get(describeDeployment), read},
		{"POST /api/deployments/{deployment...}", "", post(changeDeployment), operate},

		{"POST /api/worker/register", "", post(a.register), join},
		{"POST /api/worker/heartbeat", "", post(a.heartbeat), work},
		{"DELETE /api/worker/registrations/{worker}", "", get(deregister), work},
		{"POST /api/worker/sessions", "", post(acquireSession), work},
		{"POST /api/worker/sessions/{session}/heartbeat", "", post(renewSession), work},
		{"DELETE /api/worker/sessions/{session}", "", post(closeSession), work},
		{"POST /api/worker/workflow-tasks/poll", "", post(a.pollWorkflowTask), work},
		{"POST " + workflowTask + "/history", "", post(a.readTaskHistory), work},
		{"POST " + workflowTask + "/heartbeat", "", post(a.renewWorkflowTask), work},
		{"POST " + workflowTask + "/complete", "", post(a.completeWorkflowTask), work},
		{"POST " + workflowTask + "/fail", "", post(failWorkflowTask), work},
		{"POST " + workflowTask + "/deliver-cancellation", "", post(deliverCancellation), work},
		{"POST " + local + "/checkpoint", "", post(a.checkpoint), work},
		{"POST " + local + "/prepare", "", post(a.prepare), work},
		{"POST " + local + "/{attempt}/control", "", a.attend(false), work},
		{"POST " + local + "/{attempt}/heartbeat", "", a.attend(true), work},
		{"POST " + local + "/{attempt}/acknowledge-cancellation", "", post(a.acknowledgeLocally), work},
		{"POST " + local + "/{attempt}/outcome", "", post(a.concludeAttempt), work},
		{"POST /api/worker/activity-tasks/poll", "", post(a.pollActivityTask), work},
		{"POST " + activityTask + "/heartbeat", "", post(a.renewActivityTask), work},
		{"POST " + activityTask + "/complete", "", post(completeActivityTask), work},
		{"POST " + activityTask + "/fail", "", post(failActivityTask), work},
		{"POST " + activityTask + "/status", "", post(a.activityStatus), work},
		{"POST " + activityTask + "/acknowledge-cancellation", "", post(acknowledgeCancellation), work},
		{"POST /api/worker/query-tasks/poll", "", post(a.pollQueryTask), work},
		{"POST " + queryTask + "/complete", "", post(completeQueryTask), work},
		{"POST " + queryTask + "/fail", "", post(failQueryTask), work},
		{"POST " + validationTask + "/approve", "", post(approveUpdate), work},
		{"POST " + validationTask + "/reject", "", post(rejectUpdate), work},
	}
}

// Patterns returns the method and path of every route.
func Patterns() []string {
	return each(new(API).routes(), func(r route) string { return r.pattern })
}

// noSuchRoute refuses in the shape that the callers of that part of the API need.
func (a *API) noSuchRoute(w http.ResponseWriter, r *http.Request) {
	shown := r.URL.Path
	missing := route{access: access{scope: wholeServer}, handle: raw(func(*call) (reply, error) {
		return nil, refuse(http.StatusNotFound, "not_found", "this server has no route %.200s", shown)
	})}
	switch path := r.URL.EscapedPath(); {
	case strings.HasPrefix(path, "/api/worker/"):
		missing.plane = workerPlane
	case strings.HasPrefix(path, "/api/workflows/"):
		missing.plane, missing.operation = discoveryPlane, "unknown"
	case strings.HasPrefix(path, remote.PayloadPath): // it may hold a reference, which is never logged
		missing.plane, shown = payloadPlane, "of that form under "+remote.PayloadPath
	}
	a.serve(&missing, w, r)
}
