package api

import (
	"net/http"
	"strings"

	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/remote"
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
	plane  plane
	roles  role // zero if no token is needed
	global bool // it is about no one namespace
}

func (a *API) routes() []route {
	var (
		public    = access{global: true}
		discovery = access{plane: discoveryPlane, roles: anyRole, global: true}
		inspect   = access{plane: controlPlane, roles: operator | admin, global: true}
		manage    = access{plane: controlPlane, roles: admin, global: true}
		operate   = access{plane: controlPlane, roles: operator | admin}
		join      = access{plane: workerPlane, roles: worker | admin}
		work      = access{plane: workerPlane, roles: worker}
		own       = access{plane: ownPlane, roles: operator | admin}
		transfer  = access{plane: payloadPlane, roles: anyRole}
		maintain  = access{plane: controlPlane, roles: admin}
		native    = access{plane: nativePlane, roles: anyRole}
	)
	const (
		workflow       = "/api/workflows/{workflow}"
		run            = workflow + "/runs/{run}"
		ownWorkflow    = "/api/perdure/v1/workflows/{workflow}"
		queue          = "/api/task-queues/{queue}"
		workflowTask   = "/api/worker/workflow-tasks/{task}"
		activityTask   = "/api/worker/activity-tasks/{task}"
		queryTask      = "/api/worker/query-tasks/{task}"
		validationTask = "/api/worker/update-validation-tasks/{task}"
	)
	return []route{
		{"GET /api/health", "", a.probe("serving", "degraded", false), public},
		{"GET /api/ready", "", a.probe("ready", "not_ready", true), public},
		{"GET /api/cluster/info", "", get(a.clusterInfo), discovery},
		{"POST " + remote.Path, "", a.nativeCalls, native},
		{"GET " + effectsPath, "", get(listEffects), own},
		{"GET " + effectsPath + "/{effect}", "", get(describeEffect), own},
		{"POST " + effectsPath + "/{effect}/resolve", "", post(resolveEffect), own},
		{"GET " + storesPath, "", get(listStores), own},
		{"GET " + storesPath + "/{store}/{id}", "", get(readStore), own},
		{"PUT " + storesPath + "/{store}/{id}", "", post(a.writeStore), own},
		{"DELETE " + storesPath + "/{store}/{id}", "", get(deleteStore), own},

		{"GET /api/namespaces", "", get(a.listNamespaces), inspect},
		{"GET /api/namespaces/{namespace}", "", get(a.describeNamespace), inspect},
		{"POST /api/namespaces", "", post(a.createNamespace), manage},
		{"PUT /api/namespaces/{namespace}/external-storage", "", post(a.setPolicy), manage},

		{"POST " + remote.PayloadPath, "", get(a.upload), transfer},
		{"GET " + remote.PayloadPath + "/{reference}", "", a.fetch, transfer},
		{"POST /api/storage/test", "", post(a.testStorage), maintain},
		{"GET /api/system/external-payload-cleanup", "", get(a.cleanupStatus), maintain},
		{"POST /api/system/external-payload-cleanup/pass", "", post(a.cleanupPass), maintain},

		{"POST /api/workflows", "start", post(start), operate},
		{"GET /api/workflows", "list", get(listWorkflows), operate},
		{"GET " + workflow, "describe", get(describe), operate},
		{"GET " + workflow + "/runs", "list_runs", get(listRuns), operate},
		{"GET " + run, "describe_run", get(describe), operate},
		{"GET " + run + "/history", "history", a.readHistory, operate},
		{"POST " + workflow + "/signal/{name}", "signal", post(signal), operate},
		{"POST " + run + "/signal/{name}", "signal", post(signal), operate},
		{"POST " + workflow + "/query/{name}", "query", post(query), operate},
		{"POST " + run + "/query/{name}", "query", post(query), operate},
		{"POST " + workflow + "/update/{name}", "update", post(a.update), operate},
		{"POST " + run + "/update/{name}", "update", post(a.update), operate},
		{"GET " + workflow + "/updates/{update}", "update", get(a.readUpdate), operate},
		{"GET " + workflow + "/message-streams", "list_message_streams", get(listStreams), operate},
		{"GET " + workflow + "/message-streams/{stream}", "describe_message_stream", get(describeStream), operate},
		{"POST " + workflow + "/message-streams/{stream}/messages", "append_message", post(appendMessage), operate},
		{"POST " + workflow + "/cancel", "cancel", post(cancel), operate},
		{"POST " + run + "/cancel", "cancel", post(cancel), operate},
		{"POST " + workflow + "/request-cancellation", "request_cancellation", post(requestCancellation), operate},
		{"POST " + run + "/request-cancellation", "request_cancellation", post(requestCancellation), operate},
		{"POST " + workflow + "/terminate", "terminate", post(terminate), operate},
		{"POST " + run + "/terminate", "terminate", post(terminate), operate},

		{"POST " + workflow + "/repair", "repair", intervene(protocol.Repair), operate},
		{"POST " + run + "/repair", "repair", intervene(protocol.Repair), operate},
		{"GET " + workflow + "/debug", "debug_workflow", get(debug), operate},
		{"GET " + run + "/debug", "debug_workflow", get(debug), operate},
		{"POST " + run + "/redrive", "redrive", post(redrive), operate},
		{"GET " + run + "/history/export", "", a.export, operate},
		{"POST " + remote.ImportPath, "import", get(a.importBundle), maintain},

		{"POST " + ownWorkflow + "/pause", "", intervene(protocol.Pause), own},
		{"POST " + ownWorkflow + "/resume", "", intervene(protocol.Resume), own},
		{"POST " + ownWorkflow + "/retry", "", intervene(protocol.Retry), own},
		{"POST " + ownWorkflow + "/move", "", intervene(protocol.Move), own},
		{"POST " + ownWorkflow + "/fork", "fork", post(fork), own},

		{"GET " + queue + "/build-ids", "", get(a.listBuildIDs), operate},
		{"POST " + queue + "/build-ids/promote", "", changeBuildID(protocol.Promote), operate},
		{"POST " + queue + "/build-ids/drain", "", changeBuildID(protocol.Drain), operate},
		{"POST " + queue + "/build-ids/resume", "", changeBuildID(protocol.Undrain), operate},
		{"GET /api/deployments", "", get(listDeployments), operate},
		{"GET /api/deployments/{deployment...}", "", get(describeDeployment), operate},
		{"POST /api/deployments/{deployment...}", "", post(changeDeployment), operate},

		{"POST /api/worker/register", "", post(a.register), join},
		{"POST /api/worker/heartbeat", "", post(a.heartbeat), work},
		{"DELETE /api/worker/registrations/{worker}", "", get(deregister), work},
		{"POST /api/worker/workflow-tasks/poll", "", post(a.pollWorkflowTask), work},
		{"POST " + workflowTask + "/history", "", post(a.readTaskHistory), work},
		{"POST " + workflowTask + "/heartbeat", "", post(a.renewWorkflowTask), work},
		{"POST " + workflowTask + "/complete", "", post(a.completeWorkflowTask), work},
		{"POST " + workflowTask + "/fail", "", post(failWorkflowTask), work},
		{"POST /api/worker/activity-tasks/poll", "", post(a.pollActivityTask), work},
		{"POST " + activityTask + "/heartbeat", "", post(a.renewActivityTask), work},
		{"POST " + activityTask + "/complete", "", post(completeActivityTask), work},
		{"POST " + activityTask + "/fail", "", post(failActivityTask), work},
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
	missing := route{access: access{global: true}, handle: func(*call) (reply, error) {
		return nil, refuse(http.StatusNotFound, "not_found", "this server has no route %.200s", shown)
	}}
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
