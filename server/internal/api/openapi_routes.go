package api

import (
	"maps"
	"math"
	"slices"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/remote"
	"github.com/perdure-dev/perdure/internal/visibility"
)

// sections has an entry for every route.
func sections() []section {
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

		maxExactInteger = 1<<53 - 1 // in JavaScript
		stillRunning    = "A 202 means that the update is accepted and has no outcome yet."
	)
	var (
		pageSize    = numberInQuery("page_size", "The most to return.", 1, 200, 50)
		ownPageSize = numberInQuery("page_size", "The most to return.", 1, protocol.MaxListSize, 50)
		servedIn    = inQuery("target_namespace", "The one that serves the call, if the endpoint is not this one's or linked.")
		pageToken   = inQuery("next_page_token", "From the page before.")
		onQueue     = inQuery("task_queue", "Only those of this queue.")
		ofType      = inQuery("workflow_type", "Only those of this workflow.")
		matching    = inQuery("query", "Only those that match this search.")
		runStatus   = inQuery("status", "Only those with this status. failed takes in every run that closed without completing.", slices.Sorted(maps.Keys(visibility.Buckets))...)
		fromOffset  = numberInQuery("from", "The offset of the first item.", 0, math.MaxInt32, 0)
		traceParent = inHeader("traceparent", "W3C trace context, which the run keeps.")
		traceState  = inHeader("tracestate", "Goes with traceparent.")
		codec       = needed(inHeader(remote.CodecHeader, "The value's codec.", history.Codec))
		size        = needed(inHeader(remote.SizeHeader, "The number of bytes."))
		digest      = needed(inHeader(remote.SHA256Header, "The SHA-256 of the bytes, in hexadecimal."))
		calls       = bytesOf("application/cbor-seq")
		metrics     = bytesOf("text/plain")
	)
	return []section{
		{"Discovery", entries{
			"GET /api/health":       does("getHealth", "Check that the database answers").answers(200, 503),
			"GET /api/ready":        does("getReadiness", "Check that the server takes new work").answers(200, 503),
			"GET /api/cluster/info": does("getClusterInfo", "Get the server's versions, capabilities and limits"),
			"GET /api/openapi.json": does("getOpenAPI", "Get this document").gives(jsonOf[anyObject]()),
		}},
		{"Workflows", entries{
			"POST /api/workflows": does("startWorkflow", "Start a workflow").answers(201, 200).takes(traceParent, traceState).noting("A 200 returns the run that already has the id."),
			"GET /api/workflows": does("listWorkflows", "List runs, newest first").takes(matching, ofType, onQueue, runStatus,
				inQuery("build_id", "Only those of this build."), inQuery("open_reason", "Only those that are open for one of these reasons, with commas between."), pageSize, pageToken),
			"GET " + workflow:           does("describeWorkflow", "Describe the current run"),
			"GET " + workflow + "/runs": does("listRuns", "List the latest runs of a workflow id, oldest first"),
			"GET " + run:                does("describeRun", "Describe a run"),
			"GET " + run + "/history": does("getHistory", "Read a run's events").gives(jsonOf[historyReply]()).takes(pageToken,
				numberInQuery("page_size", "The most to return. With neither this nor a token, the history is whole.", 1, maxHistoryPage, 0),
				flagInQuery("wait_new_event", "Wait for an event if there is none to return.")),
			"POST " + workflow + "/cancel":               does("cancelWorkflow", "Close the current run at once, as cancelled"),
			"POST " + run + "/cancel":                    does("cancelRun", "Close a run at once, as cancelled"),
			"POST " + workflow + "/request-cancellation": does("requestWorkflowCancellation", "Ask the current run to clean up and end").answers(202, 200),
			"POST " + run + "/request-cancellation":      does("requestRunCancellation", "Ask a run to clean up and end").answers(202, 200),
			"POST " + workflow + "/terminate":            does("terminateWorkflow", "Terminate the current run"),
			"POST " + run + "/terminate":                 does("terminateRun", "Terminate a run"),
			"POST /api/perdure/v1/batch":                 does("batchWorkflows", "Act on one page of the runs that match a search"),
		}},
		{"Messages", entries{
			"POST " + workflow + "/signal/{name}": does("signalWorkflow", "Signal the current run").answers(202),
			"POST " + run + "/signal/{name}":      does("signalRun", "Signal a run").answers(202),
			"POST " + workflow + "/query/{name}":  does("queryWorkflow", "Query the current run"),
			"POST " + run + "/query/{name}":       does("queryRun", "Query a run"),
			"POST " + workflow + "/update/{name}": does("updateWorkflow", "Send an update to the current run").answers(200, 202).noting(stillRunning),
			"POST " + run + "/update/{name}":      does("updateRun", "Send an update to a run").answers(200, 202).noting(stillRunning),
			"GET " + workflow + "/updates/{update}": does("getUpdate", "Wait for an earlier update").answers(200, 202).noting(stillRunning).takes(
				inQuery("wait_for", "The stage to wait for, which is accepted by default.", "accepted", "completed"),
				numberInQuery("wait_timeout_seconds", "How long to wait.", 1, maxUpdateWait, 10)),
			"GET " + workflow + "/message-streams":                    does("listMessageStreams", "List a workflow's message streams"),
			"GET " + workflow + "/message-streams/{stream}":           does("describeMessageStream", "Describe a message stream"),
			"POST " + workflow + "/message-streams/{stream}/messages": does("appendMessage", "Add a message to a stream").answers(202, 200),
			"POST /api/bridge-adapters/webhook/{adapter}":             does("receiveWebhook", "Start, signal or update a workflow, once for a key").answers(202, 200, 422).takes(traceParent, traceState),
		}},
		{"Streams", entries{
			"GET " + run + "/streams":          does("listStreams", "List a run's output streams"),
			"GET " + run + "/streams/{stream}": does("describeStream", "Describe an output stream"),
			"GET " + run + "/streams/{stream}/items": does("readStream", "Read a stream's items").takes(fromOffset,
				numberInQuery("max_items", "The most to return.", 1, protocol.MaxOutputBatch, 100), numberInQuery("wait_seconds", "How long to wait for an item.", 0, seconds(maxPollTimeout), 0)),
			"POST " + run + "/streams/{stream}/items": does("appendToStream", "Add items to a stream"),
			"POST " + run + "/streams/{stream}/close": does("closeStream", "End a stream"),
			"GET " + ownWorkflow + "/streams/{stream}/events": does("followStream", "Follow a stream as server-sent events").gives(bytesOf("text/event-stream")).
				takes(fromOffset, inQuery("run_id", "The run, if not the current one."), inHeader("Last-Event-ID", "Resume after this event, whatever the query says.")).
				noting("Each item is an event whose data is its value as JSON. The last event is named end, and its data is an OutputState."),
		}},
		{"Repair", entries{
			"GET " + workflow + "/debug":      does("debugWorkflow", "Explain what the current run is waiting for"),
			"GET " + run + "/debug":           does("debugRun", "Explain what a run is waiting for"),
			"POST " + workflow + "/repair":    does("repairWorkflow", "Repair the current run"),
			"POST " + run + "/repair":         does("repairRun", "Repair a run"),
			"POST " + workflow + "/archive":   does("archiveWorkflow", "Keep the latest run past its retention"),
			"POST " + run + "/archive":        does("archiveRun", "Keep a run past its retention"),
			"POST " + run + "/redrive":        does("redriveRun", "Run a failed run again from the step that failed").answers(201, 200),
			"POST " + ownWorkflow + "/pause":  does("pauseWorkflow", "Pause the current run"),
			"POST " + ownWorkflow + "/resume": does("resumeWorkflow", "Resume a paused run"),
			"POST " + ownWorkflow + "/retry":  does("retryWorkflow", "Retry a step now"),
			"POST " + ownWorkflow + "/move":   does("moveWorkflow", "Move the current run to another build"),
			"POST " + ownWorkflow + "/fork":   does("forkWorkflow", "Start a new run from a step of another").answers(201, 200),
			"GET " + run + "/history/export":  does("exportRun", "Export a run as a bundle").gives(jsonOf[anyObject]()).noting("Keep the reply as it is: its checksum covers all of it."),
			"POST " + remote.ImportPath: does("importRun", "Import a bundle").answers(201, 200).reads(jsonOf[either[remote.ImportRequest, anyObject]]()).
				takes(flagInQuery("dry_run", "Only check it."), flagInQuery("require_signature", "Refuse it unless it is signed.")).
				noting("The body is a bundle, or an object that holds one beside the options."),
		}},
		{"Activities", entries{
			"POST /api/activities":           does("startActivity", "Run an activity by itself").answers(201).takes(traceParent, traceState),
			"GET /api/activities":            does("listActivities", "List standalone activities").takes(onQueue, runStatus, pageSize, pageToken),
			"GET /api/activities/{workflow}": does("describeActivity", "Describe a standalone activity"),
		}},
		{"Schedules", entries{
			"GET /api/schedules":             does("listSchedules", "List schedules").takes(inQuery("status", "Only those with this status.", "active", "paused"), ofType, matching, pageSize, pageToken),
			"POST /api/schedules":            does("createSchedule", "Create a schedule").answers(201),
			"GET " + schedule:                does("describeSchedule", "Describe a schedule"),
			"PUT " + schedule:                does("updateSchedule", "Change a schedule"),
			"DELETE " + schedule:             does("deleteSchedule", "Delete a schedule"),
			"POST " + schedule + "/pause":    does("pauseSchedule", "Pause a schedule"),
			"POST " + schedule + "/resume":   does("resumeSchedule", "Resume a schedule"),
			"POST " + schedule + "/trigger":  does("triggerSchedule", "Fire a schedule now"),
			"POST " + schedule + "/backfill": does("backfillSchedule", "Fire a schedule for each of its times in a period"),
			"GET " + schedule + "/history": does("getScheduleHistory", "Read a schedule's events").takes(
				numberInQuery("after_sequence", "Begin after this event.", 0, maxExactInteger, 0), numberInQuery("limit", "The most to return.", 1, 500, 100)),
		}},
		{"Services", entries{
			"GET /api/service-endpoints":      does("listEndpoints", "List endpoints"),
			"POST /api/service-endpoints":     does("createEndpoint", "Create an endpoint").answers(201),
			"GET " + endpoint:                 does("describeEndpoint", "Describe an endpoint"),
			"PUT " + endpoint:                 does("updateEndpoint", "Change an endpoint"),
			"DELETE " + endpoint:              does("deleteEndpoint", "Delete an endpoint that has no services"),
			"GET " + endpoint + "/services":   does("listServices", "List an endpoint's services"),
			"POST " + endpoint + "/services":  does("createService", "Create a service").answers(201),
			"GET " + service:                  does("describeService", "Describe a service"),
			"PUT " + service:                  does("updateService", "Change a service"),
			"DELETE " + service:               does("deleteService", "Delete a service that has no operations"),
			"GET " + service + "/operations":  does("listOperations", "List a service's operations"),
			"POST " + service + "/operations": does("createOperation", "Create an operation").answers(201),
			"GET " + operation:                does("describeOperation", "Describe an operation"),
			"PUT " + operation:                does("updateOperation", "Change an operation"),
			"DELETE " + operation:             does("deleteOperation", "Delete an operation"),
			"POST " + operation + "/execute": does("executeOperation", "Call an operation").answers(200, 403, 404, 409, 429, 503).takes(traceParent, traceState).
				noting("A call that is rejected is described like any other, under a status that says why."),
			"GET " + operation + "/service-calls/{call}":         does("describeServiceCall", "Describe a call").takes(servedIn),
			"POST " + operation + "/service-calls/{call}/cancel": does("cancelServiceCall", "Cancel a call").takes(servedIn),
		}},
		{"Effects and stores", entries{
			"GET " + effectsPath: does("listEffects", "List effects by id").takes(
				inQuery("status", "Only those with this status.", string(protocol.EffectPending), string(protocol.EffectSettled), string(protocol.EffectFailed)),
				flagInQuery("conflicts", "Only those with conflicting outcomes."), inQuery("after", "Begin after this id."), ownPageSize),
			"GET " + effectsPath + "/{effect}":          does("describeEffect", "Describe an effect"),
			"POST " + effectsPath + "/{effect}/resolve": does("resolveEffect", "Settle a pending effect"),
			"GET " + storesPath: does("listStores", "List stores by name and id").takes(
				inQuery("name", "Only those of this name."), inQuery("after_name", "Begin after the store with this name and after_id."), inQuery("after_id", "Goes with after_name."), ownPageSize),
			"GET " + storesPath + "/{store}/{id}":    does("readStore", "Read a store"),
			"PUT " + storesPath + "/{store}/{id}":    does("writeStore", "Write a store"),
			"DELETE " + storesPath + "/{store}/{id}": does("deleteStore", "Delete a store"),
		}},
		{"Large values", entries{
			"POST " + remote.PayloadPath: does("uploadPayload", "Upload a large value").answers(201).reads(bytesOf(remote.PayloadType)).
				takes(codec, size, digest, inHeader(completionHeader, "From a worker: the task whose completion needs the value.")).noting("The bytes are what an envelope's blob would hold, still in base64."),
			"GET " + remote.PayloadPath + "/{reference}":       does("fetchPayload", "Download a large value").gives(bytesOf(remote.PayloadType)).takes(codec, size, digest),
			"PUT /api/namespaces/{namespace}/external-storage": does("setStoragePolicy", "Say where a namespace keeps large values"),
			"POST /api/storage/test":                           does("testStorage", "Check that the storage works"),
			"GET /api/system/external-payload-cleanup":         does("getPayloadCleanup", "Show the state of cleanup"),
			"POST /api/system/external-payload-cleanup/pass":   does("runPayloadCleanup", "Delete expired uploads now").answers(200, 207).noting("A 207 means that some could not be deleted."),
		}},
		{"Namespaces", entries{
			"GET /api/namespaces":                       does("listNamespaces", "List namespaces"),
			"POST /api/namespaces":                      does("createNamespace", "Create a namespace").answers(201),
			"GET /api/namespaces/{namespace}":           does("describeNamespace", "Describe a namespace"),
			"PUT /api/namespaces/{namespace}":           does("updateNamespace", "Change a namespace"),
			"DELETE /api/namespaces/{namespace}":        does("deleteNamespace", "Delete a namespace"),
			"GET /api/search-attributes":                does("listSearchAttributes", "List search attributes"),
			"POST /api/search-attributes":               does("createSearchAttribute", "Declare a search attribute").answers(201),
			"DELETE /api/search-attributes/{attribute}": does("deleteSearchAttribute", "Delete a search attribute"),
		}},
		{"Queues", entries{
			"GET /api/task-queues":                does("listTaskQueues", "List queues"),
			"GET " + queue:                        does("describeTaskQueue", "Describe a queue"),
			"GET " + queue + "/priority-fairness": does("describeFairness", "Show a queue's backlog by priority and fairness key"),
			"GET " + capsPath:                     does("listCaps", "List caps on concurrency and rate"),
			"PUT " + capsPath:                     does("setCap", "Set a cap, or remove one by giving no limit"),
			"GET /api/workers":                    does("listWorkers", "List workers").takes(onQueue, inQuery("status", "Only those with this status.", "active", "stale")),
			"GET /api/workers/{worker}":           does("describeWorker", "Describe a worker"),
			"DELETE /api/workers/{worker}":        does("removeWorker", "Remove a worker's registration"),
			"GET /api/worker-sessions":            does("listSessions", "List worker sessions"),
			"GET /api/worker-sessions/{session}":  does("describeSession", "Describe a worker session"),
		}},
		{"Builds", entries{
			"GET " + queue + "/build-ids":           does("listBuilds", "List a queue's builds"),
			"POST " + queue + "/build-ids/promote":  does("promoteBuild", "Give new runs to a build"),
			"POST " + queue + "/build-ids/drain":    does("drainBuild", "Drain a build"),
			"POST " + queue + "/build-ids/resume":   does("resumeBuild", "Stop draining a build"),
			"GET /api/deployments":                  does("listDeployments", "List the builds of every queue"),
			"GET /api/deployments/{deployment...}":  does("describeDeployment", "Describe one build of one queue"),
			"POST /api/deployments/{deployment...}": does("changeDeployment", "Change a deployment").noting("The action is promote, drain, resume or rollback."),
		}},
		{"System", entries{
			"GET /metrics":                            does("getMetrics", "Get the metrics, for Prometheus").gives(metrics),
			"GET /api/system/prometheus-metrics":      does("getPrometheusMetrics", "Get the same metrics as /metrics").gives(metrics),
			"GET /api/system/operator-metrics":        does("getOperatorMetrics", "Get a namespace's figures"),
			"GET /api/system/health":                  does("getSystemHealth", "Get a namespace's health"),
			"GET /api/system/retention":               does("getRetention", "Show what is past its retention"),
			"POST /api/system/retention/pass":         does("runRetention", "Apply retention now"),
			"GET /api/system/repair":                  does("getRepair", "Show what needs repair"),
			"POST /api/system/repair/pass":            does("runRepair", "Run a repair pass now"),
			"GET /api/system/activity-timeouts":       does("getActivityTimeouts", "Show overdue activities"),
			"POST /api/system/activity-timeouts/pass": does("runActivityTimeouts", "Run a timeout pass now"),
		}},
		{"Workers", entries{
			"POST /api/worker/register":                             does("registerWorker", "Register a worker").answers(201),
			"POST /api/worker/heartbeat":                            does("heartbeatWorker", "Report that a worker lives"),
			"DELETE /api/worker/registrations/{worker}":             does("deregisterWorker", "End a worker's registration"),
			"POST /api/worker/sessions":                             does("acquireSession", "Acquire a session").answers(201, 200),
			"POST /api/worker/sessions/{session}/heartbeat":         does("renewSession", "Renew a session's lease"),
			"DELETE /api/worker/sessions/{session}":                 does("closeSession", "Close a session"),
			"POST /api/worker/workflow-tasks/poll":                  does("pollWorkflowTask", "Wait for a workflow task, or an update to validate").gives(jsonOf[workflowPollReply]()),
			"POST " + workflowTask + "/history":                     does("getWorkflowTaskHistory", "Read a page of a task's events").gives(jsonOf[taskHistoryReply]()),
			"POST " + workflowTask + "/heartbeat":                   does("renewWorkflowTask", "Renew a workflow task's lease"),
			"POST " + workflowTask + "/complete":                    does("completeWorkflowTask", "Finish a workflow task with its commands"),
			"POST " + workflowTask + "/fail":                        does("failWorkflowTask", "Fail a workflow task, which parks the run"),
			"POST " + workflowTask + "/deliver-cancellation":        does("deliverCancellation", "Record the call that a request to cancel interrupts"),
			"POST " + local + "/checkpoint":                         does("checkpointWorkflowTask", "Record the commands that come before a local activity"),
			"POST " + local + "/prepare":                            does("prepareLocalActivity", "Record a local activity's attempt before it runs"),
			"POST " + local + "/{attempt}/control":                  does("controlLocalActivity", "Ask whether an attempt may go on"),
			"POST " + local + "/{attempt}/heartbeat":                does("heartbeatLocalActivity", "Report an attempt's progress"),
			"POST " + local + "/{attempt}/acknowledge-cancellation": does("acknowledgeLocalCancellation", "Report that an attempt has stopped"),
			"POST " + local + "/{attempt}/outcome":                  does("concludeLocalActivity", "Report how an attempt ended"),
			"POST " + activityTask + "/status":                      does("getActivityTaskStatus", "Ask whether an activity may go on"),
			"POST " + activityTask + "/acknowledge-cancellation":    does("acknowledgeActivityCancellation", "Report that an activity has stopped"),
			"POST /api/worker/activity-tasks/poll":                  does("pollActivityTask", "Wait for an activity task").gives(jsonOf[activityPollReply]()),
			"POST " + activityTask + "/heartbeat":                   does("renewActivityTask", "Renew an activity's lease, and report its progress"),
			"POST " + activityTask + "/complete":                    does("completeActivityTask", "Report an activity's result"),
			"POST " + activityTask + "/fail":                        does("failActivityTask", "Report an activity's failure"),
			"POST /api/worker/query-tasks/poll":                     does("pollQueryTask", "Wait for a query").gives(jsonOf[queryPollReply]()),
			"POST " + queryTask + "/complete":                       does("completeQueryTask", "Answer a query"),
			"POST " + queryTask + "/fail":                           does("failQueryTask", "Report that a query failed"),
			"POST " + validationTask + "/approve":                   does("approveUpdate", "Let an update in"),
			"POST " + validationTask + "/reject":                    does("rejectUpdate", "Turn an update away"),
		}},
		{"Go SDK", entries{
			"POST " + remote.Path: does("sendCalls", "Carry a batch of calls from flow.Dial").reads(calls).gives(calls).noting("Only the Go SDK speaks this format. Each call has roles of its own."),
		}},
	}
}
