package server_test

import (
	"errors"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/internal/protocol"
)

func TestRegisteredAttributesAreEnforcedAndSearchable(t *testing.T) {
	inWorld(t, func(w *world) {
		define := func(name, kind string) reply { return w.post("/search-attributes", obj{"name": name, "type": kind}) }
		search := func(query string) reply { return w.get("/workflows?query=" + url.QueryEscape(query)) }
		define("Region", "keyword").expect(201).has(obj{"outcome": "created"})
		define("Total", "double").expect(201)
		w.get("/search-attributes").ok().has(obj{"custom_attributes": obj{"Region": "keyword", "Total": "double"}, "system_attributes.StartTime": "datetime"})
		w.start("a", obj{"search_attributes": obj{"Region": "eu", "Total": 7.5}})
		w.start("b", obj{"search_attributes": obj{"Region": "eu", "Total": 100}})
		search(`Region = "eu" AND Total > 10`).ok().has(obj{"workflows.*.workflow_id": list{"b"}})

		w.writesNothing(func() {
			define("Region", "keyword").refused(409, "attribute_already_exists")
			define("Region", "int").refused(409, "attribute_already_exists")
			define("workflow_id", "keyword").refused(409, "name_reserved")
			define("Size", "huge").invalid("type")
			define("two words", "int").refused(422, "validation_failed")
			w.delete("/search-attributes/WorkflowId").refused(409, "system_attribute")
			w.delete("/search-attributes/Size").refused(404, "attribute_not_found")
			w.tryStart("c", obj{"search_attributes": obj{"Size": 1}}).refused(422, "validation_failed")
			w.tryStart("c", obj{"search_attributes": obj{"Total": "much"}}).refused(422, "validation_failed")
			search(`Total = "much"`).invalid("query")
		})
		w.delete("/search-attributes/Region").ok().has(obj{"outcome": "deleted"})
		search(`Region = "eu"`).invalid("query")
	})
}

func TestNamespaceUpdateKeepsWhatItDoesNotName(t *testing.T) {
	inWorld(t, func(w *world) {
		kept := obj{"description": "Invoices", "quota": obj{"max_open_runs": 5}}
		w.post("/namespaces", merged(kept, obj{"name": "blue"})).expect(201)
		w.put("/namespaces/Blue", obj{"description": nil, "retention_days": 7}).ok().has(kept).has(obj{"retention_days": 7, "retention_mode": "bounded"})
		w.put("/namespaces/blue", obj{"retention_mode": "forever"}).ok().has(kept).has(obj{"retention_days": nil})
		w.writesNothing(func() {
			w.put("/namespaces/red").refused(404, "namespace_not_found")
			w.put("/namespaces/blue", obj{"retention_mode": "bounded"}).invalid("retention_days")
			w.put("/namespaces/blue", obj{"quota": obj{"max_open_runs": -1}}).refused(422, "validation_failed")
		})
	})
}

func TestDeletedNamespaceLeavesNothingToItsNamesake(t *testing.T) {
	inWorld(t, func(w *world) {
		ours, blue := w.start("busy"), w.in("blue")
		w.post("/namespaces", obj{"name": "blue"}).expect(201)
		s, path := blue.scene(), blue.schedule("a")
		w.delete("/namespaces/BLUE").ok().has(obj{"name": "blue", "status": "deleted", "deleted.runs": 1})
		blue.get("/workflows").refused(404, "namespace_not_found")
		w.delete("/namespaces/blue").refused(404, "namespace_not_found")
		w.delete("/namespaces/default").refused(409, "namespace_not_deletable")

		w.post("/namespaces", obj{"name": "blue"}).expect(201)
		blue.get(s.run.path()).refused(404, "instance_not_found")
		blue.get(path+"/history").refused(404, "schedule_not_found")
		blue.get("/workers/"+s.worker.id).refused(404, "worker_not_found")
		ours.describe().has(obj{"is_terminal": false})
	})
}

func (r reply) overQuota(reason string, retryAfter string) {
	r.w.Helper()
	r.refused(429, reason).has(obj{"retryable": true, "retry_after_seconds": verbatim(retryAfter)})
	r.w.equal(r.header.Get("Retry-After"), retryAfter)
}

func TestQuotasSayWhenToComeBack(t *testing.T) {
	inWorld(t, func(w *world) {
		limit := func(quota obj) { w.put("/namespaces/default", obj{"quota": quota}).ok() }
		limit(obj{"max_open_runs": 1, "max_schedules": 1})
		r := w.start("a")
		w.schedule("a")
		w.tryStart("b").overQuota("namespace_quota_exhausted", "1")
		w.post("/schedules", hourly("b")).overQuota("namespace_quota_exhausted", "1")

		limit(obj{"max_requests_per_minute": 2})
		r.describe()
		r.describe()
		w.get(r.path()).overQuota("namespace_request_rate_exhausted", "30")
		_, err := w.engineAs(token).Settings(w.Context(), protocol.None{})
		w.equal(errors.Is(err, protocol.OverQuota), true)
		w.register("k").take("workflow") // workers are not held to it
		w.pass(30 * time.Second)
		r.describe()

		limit(obj{"max_concurrent_requests": 1})
		held := w.send(http.MethodGet, r.runPath()+"/history?wait_new_event=1&next_page_token=MQ==", nil).isHeld()
		w.get(r.path()).overQuota("namespace_request_concurrency_exhausted", "1")
		held.wait().ok()
		r.describe()
	})
}

func TestBatchActsOnOnePageOfWhatMatches(t *testing.T) {
	inWorld(t, func(w *world) {
		a, _, spared := w.start("a"), w.start("b"), w.start("c", obj{"workflow_type": "report"})
		stop := obj{"query": "WorkflowType = order", "action": "terminate", "page_size": 1}
		w.writesNothing(func() {
			w.post(batches, merged(stop, obj{"dry_run": true})).ok().has(obj{"results.*.outcome": list{"dry_run"}})
			for _, bad := range []obj{{"query": " "}, {"query": "Size = 1"}, {"action": "delete"}, {"action": "signal"}, {"next_page_token": "x"}} {
				w.post(batches, merged(stop, bad)).refused(422, "validation_failed")
			}
		})
		for range 2 {
			w.post(batches, obj{"query": "WorkflowId = a", "action": "signal", "signal_name": "go", "request_id": "once"}).ok()
		}
		a.payloads("SignalReceived").at("*.signal_name").is(list{"go"})

		next := w.post(batches, stop).ok().has(obj{"results.*.workflow_id": list{"b"}, "results.0.outcome": "done"}).text("next_page_token")
		a.describe().has(obj{"is_terminal": false})
		w.post(batches, merged(stop, obj{"next_page_token": next})).ok().has(obj{"results.*.workflow_id": list{"a"}})
		a.describe().has(obj{"status": "terminated"})
		spared.describe().has(obj{"is_terminal": false})
	})
}

func TestCapHoldsTasksBackAndTheQueueSaysSo(t *testing.T) {
	inWorld(t, func(w *world) {
		limit := obj{"task_queue": "default", "task_type": "workflow", "concurrency": 1}
		w.put(caps, limit).ok().has(obj{"caps": list{limit}})
		w.put(caps, merged(limit, obj{"task_type": "query"})).invalid("task_type")
		w.put(caps, merged(limit, obj{"concurrency": -1})).refused(422, "validation_failed")
		w.start("later", obj{"priority": 7, "fairness_key": "acme"})
		w.start("urgent", obj{"priority": 1})
		k := w.register("k")
		held := k.take("workflow")
		k.findsNo("workflow")
		w.pass(5 * time.Second)

		w.get("/task-queues/default").ok().has(obj{
			"stats.workflow_tasks": obj{"ready_count": 1, "leased_count": 1, "expired_lease_count": 0}, "stats.approximate_backlog_age": "5s",
			"admission.workflow_tasks.status": "throttled", "admission.activity_tasks.status": "accepting", "pollers.*.worker_id": list{"k"},
			"current_leases.*.workflow_id": list{"urgent"}, "current_leases.0.task_id": held.text("task_id"),
		})
		w.get("/task-queues/default/priority-fairness").ok().has(obj{"ready": list{obj{"task_type": "workflow", "priority": 7, "fairness_key": "acme", "ready_count": 1}}})
		w.get("/task-queues/unknown").ok().has(obj{"stats.approximate_backlog_count": 0, "pollers": list{}, "current_leases": list{}})
		w.get("/task-queues").ok().has(obj{"task_queues.*.name": list{"default"}})

		w.put(caps, merged(limit, obj{"concurrency": 0})).ok().has(obj{"caps": list{}})
		k.take("workflow").has(obj{"workflow_id": "later"})
	})
}

func TestWorkersAreListedUntilDeregistered(t *testing.T) {
	inWorld(t, func(w *world) {
		w.register("old", asPHP, obj{"task_queue": "night"})
		w.pass(time.Minute)
		k := w.register("new", obj{"max_concurrent_activity_tasks": 4})
		w.post("/worker/heartbeat", obj{"worker_id": k.id, "task_slots": obj{"activity_available": 3}}).ok()
		for filter, id := range map[string]string{"status=active": "new", "status=stale": "old", "task_queue=night": "old"} {
			w.get("/workers?" + filter).ok().has(obj{"workers.*.worker_id": list{id}})
		}
		w.get("/workers?status=tired").invalid("status")
		w.get("/workers/new").ok().has(obj{"max_concurrent_activity_tasks": 4, "task_slots.activity_available": 3, "supported_workflow_types": list{order}})
		w.delete("/workers/new").ok().has(obj{"outcome": "deregistered"})
		w.get("/workers/new").refused(404, "worker_not_found")
	})
}

func TestStandaloneActivityIsRetriedAndShowsItsAttempts(t *testing.T) {
	inWorld(t, func(w *world) {
		w.start("workflow")
		request := obj{"activity_id": "a", "activity_type": charge, "input": list{7}, "retry_policy": obj{"max_attempts": 2, "backoff_seconds": list{5}}}
		w.post("/activities", request).expect(201).has(obj{"activity_id": "a", "workflow_type": "dw.standalone_activity"})
		w.post("/activities", request).refused(409, "activity_id_reserved_in_namespace")
		w.post("/activities", obj{"activity_id": "b"}).invalid("activity_type")
		w.get("/activities/workflow").refused(404, "activity_not_found")
		w.get("/activities/b").refused(404, "activity_not_found")
		w.get("/activities/a").ok().has(obj{"activity_status": "pending", "attempts": list{}, "result": nil})
		w.post("/workflows/a/signal/go", nil).refused(409, "not_supported")

		k := w.register("k")
		k.take("activity").fail(obj{"message": "busy"})
		w.pass(5 * time.Second)
		second := k.take("activity")
		w.get("/activities?status=running").ok().has(obj{
			"activities.*.activity_type": list{charge}, "activities.0.current_attempt_id": second.text("activity_attempt_id"), "activities.0.current_attempt.lease_owner": "k",
		})
		second.finish("paid")
		w.get("/activities/a").ok().has(obj{"status": "completed", "result": avro("paid"), "attempts.*.status": list{"failed", "completed"}})
	})
}

func TestOnlyAClosedRunIsArchived(t *testing.T) {
	inWorld(t, func(w *world) {
		r := w.start("a")
		w.post(r.path()+"/archive", nil).refused(409, "run_not_closed")
		w.post(r.path()+"/terminate", nil).ok()
		w.post(r.path()+"/archive", obj{"reason": "audit"}).ok().has(obj{"outcome": "archived"})
		w.writesNothing(func() { w.post(r.runPath()+"/archive", nil).ok().has(obj{"outcome": "archive_not_needed"}) })
		w.get("/workflows").ok().has(obj{"workflows.*.archived": list{true}, "workflows.0.status": "terminated"})
	})
}

func TestRetentionPassTakesOnlyExpiredRuns(t *testing.T) {
	inWorld(t, func(w *world) {
		open, closed := w.start("open"), w.start("closed")
		w.get("/system/retention").ok().has(obj{"retention_mode": "forever", "expired_run_ids": list{}})
		w.put("/namespaces/default", obj{"retention_days": 1}).ok()
		w.pass(time.Minute) // so that it expires between two of the engine's own passes
		w.post(closed.path()+"/terminate", nil).ok()
		w.pass(24*time.Hour + time.Minute)
		w.get("/system/retention").ok().has(obj{"retention_days": 1, "expired_run_ids": list{closed.runID}})

		w.post("/system/retention/pass", obj{"limit": 101}).invalid("limit")
		w.post("/system/retention/pass", obj{"run_ids": list{open.runID, "nonsense"}}).ok().has(obj{"pruned": 0, "skipped": 2})
		w.post("/system/retention/pass", nil).ok().has(obj{"pruned": 1, "results": list{obj{"run_id": closed.runID, "outcome": "pruned"}}})
		w.get(closed.path()).refused(404, "instance_not_found")
		open.describe()
	})
}

func TestSystemRoutesAndMetricsShowTheLoad(t *testing.T) {
	inWorld(t, func(w *world) {
		s := w.scene()
		w.start("waiting")
		w.pass(2 * time.Second)
		w.get("/system/operator-metrics").ok().at("operator_metrics").has(obj{
			"runs.running": 2, "tasks.ready": 1, "tasks.leased": 2, "tasks.max_ready_due_age_ms": 2000,
			"workers": obj{"active_workers": 1, "active_worker_scopes": 1, "active_workers_supporting_required": 1},
		})
		for _, path := range []string{scrape, "/system/prometheus-metrics"} {
			text := w.get(path).ok().value.(string)
			for _, line := range []string{
				`perdure_runs_started_total{namespace="default",workflow="order"} 2`, `perdure_tasks_waiting{kind="workflow",namespace="default",queue="default"} 1`,
			} {
				if !strings.Contains(text, line+"\n") {
					w.Errorf("%s lacks %s", path, line)
				}
			}
		}
		w.writesNothing(func() { // nothing is overdue
			w.get("/system/repair").ok().has(obj{"candidates.total_candidates": 0})
			w.post("/system/repair/pass", obj{"run_ids": list{s.run.runID}}).ok().has(obj{"repaired_existing_tasks": 0, "missing_run_failures": list{}})
			w.get("/system/activity-timeouts").ok().has(obj{"expired_execution_ids": list{}})
			w.post("/system/activity-timeouts/pass", obj{"execution_ids": list{s.activity.text("activity_execution_id")}}).ok().has(obj{"enforced": 0, "skipped": 1})
		})
		w.get("/system/health").ok().has(obj{"status": "ok", "healthy": true})
		w.start("lost", obj{"task_queue": "nobody"})
		w.pass(time.Hour)
		w.get("/system/health").ok().has(obj{"status": "warning", "healthy": false})
	})
}
