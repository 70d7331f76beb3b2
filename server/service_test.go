package server_test

import (
	"net/http"
	"testing"
)

const (
	cardsPath  = "/service-endpoints/billing/services/cards"
	chargePath = cardsPath + "/operations/charge"
)

// publish binds billing/cards/charge to the tests' activity.
func (c caller) publish(fields ...obj) reply {
	c.w.Helper()
	c.post("/service-endpoints", obj{"endpoint_name": "Billing"})
	c.post("/service-endpoints/billing/services", obj{"service_name": "cards"})
	operation := obj{"operation_name": "charge", "operation_mode": "sync", "handler_binding_kind": "activity_execution", "handler_binding": obj{"activity_type": charge}}
	return c.post(cardsPath+"/operations", merged(operation, merged(fields...)))
}

func callCharge(fields ...obj) obj {
	return merged(obj{
		"type": "start_service_operation", "endpoint_name": "Billing", "service_name": "cards", "operation_name": "charge", "request_payload": avro(list{5})["blob"],
	}, merged(fields...))
}

func TestCatalogIsKeptByLevel(t *testing.T) {
	inWorld(t, func(w *world) {
		w.post(cardsPath+"/operations", obj{"operation_name": "charge"}).refused(404, "service_not_found")
		w.publish(obj{"handler_binding_kind": "invocable_http", "handler_target_reference": "https://example.com"}).refused(422, "unsupported_binding")
		w.writesNothing(func() {
			w.publish(obj{"boundary_policy": obj{"required_roles": list{"admin"}}}).invalid("boundary_policy")
			w.publish(obj{"operation_name": "a/b"}).expect(422)
			w.post("/service-endpoints", obj{"endpoint_name": "billing"}).refused(409, "endpoint_already_exists")
		})
		limits := obj{"allow_callers": list{"shop"}, "rate_limit": obj{"requests_per_minute": 5}}
		w.publish(obj{"boundary_policy": limits, "metadata": obj{"team": "pay"}}).expect(201)
		w.put(chargePath, obj{"description": "Takes money", "deadline_policy": obj{"timeout_seconds": 9}}).ok()
		w.restart(0)
		shown := w.get(chargePath).ok().has(obj{"boundary_policy": limits, "metadata.team": "pay", "description": "Takes money", "deadline_policy.timeout_seconds": 9})
		w.writesNothing(func() { w.put(chargePath, shown.value.(obj)).ok() })
		w.get("/service-endpoints").ok().at("service_endpoints.*.endpoint_name").is(list{"billing"})
		w.get(cardsPath + "/operations").ok().at("operations.*.handler_target_reference").is(list{charge})

		w.delete("/service-endpoints/billing").refused(409, "endpoint_has_services")
		w.delete(cardsPath).refused(409, "service_has_operations")
		w.delete(chargePath).ok()
		w.get(chargePath).refused(404, "operation_not_found")
		w.get(cardsPath + "/operations").ok().has(obj{"operations": list{}})
	})
}

func TestOperationIsExecutedOnceForItsKey(t *testing.T) {
	inWorld(t, func(w *world) {
		w.post(chargePath+"/execute", nil).refused(404, "rejected_not_found")
		w.publish().expect(201)
		k, request := w.register("k"), obj{"arguments": list{5}, "idempotency_key": "k"}
		w.takes(pollTimeout/2, func() { w.post(chargePath+"/execute", request).refused(504, "service_call_pending") })
		waiting := w.send(http.MethodPost, chargePath+"/execute", request).isHeld()
		task := k.take("activity")
		task.has(obj{"arguments": avro(list{5})})
		task.finish("paid")
		id := waiting.wait().ok().has(obj{"accepted": true, "status": "completed", "result": "paid", "idempotent_replay": true}).text("service_call_id")
		w.writesNothing(func() {
			w.post(chargePath+"/execute", obj{"arguments": avro(5)["blob"], "payload_codec": "avro", "idempotency_key": "k"}).ok().has(obj{"service_call_id": id})
			w.post(chargePath+"/execute", obj{"arguments": list{6}, "idempotency_key": "k"}).refused(409, "rejected_invalid")
			w.post(chargePath+"/execute", obj{"queue": "mine"}).invalid("queue")
			w.get(chargePath + "/service-calls/" + id).ok().has(obj{"outcome": "completed", "result_envelope": avro("paid")})
			w.get(chargePath+"/service-calls/other").refused(404, "service_call_not_found")
		})
		k.findsNo("activity")

		async := obj{"mode_override": "async"}
		id = w.post(chargePath+"/execute", async).ok().has(obj{"status": "started", "outcome": "accepted"}).text("service_call_id")
		w.post(chargePath+"/service-calls/"+id+"/cancel", nil).ok().has(obj{"status": "cancelled"})
		k.findsNo("activity")
		w.put(chargePath, obj{"cancellation_policy": obj{"allow_cancel": false}}).ok()
		id = w.post(chargePath+"/execute", async).ok().text("service_call_id")
		w.post(chargePath+"/service-calls/"+id+"/cancel", nil).refused(409, "cancellation_not_allowed")
	})
}

func TestOfficialWorkflowCallsAnOperation(t *testing.T) {
	inWorld(t, func(w *world) {
		r, k := w.start("a"), w.register("k")
		k.take("workflow").decide(callCharge(obj{"mode_override": "async"}))
		w.publish().expect(201)
		k.take("workflow").shows("WorkflowStarted", "ServiceCallFailed").decide(callCharge(obj{"idempotency_key": "k", "wait_for": "completed"}))
		k.findsNo("workflow")
		k.take("activity").finish("paid")
		k.take("workflow").decide(callCharge(obj{"mode_override": "async", "wait_for": "accepted"}))
		k.take("activity").finish("unseen")
		k.take("workflow").shows("WorkflowStarted", "ServiceCallFailed", "ServiceCallStarted", "ServiceCallCompleted", "ServiceCallStarted")

		r.payloads("ServiceCallFailed").has(obj{"0.sequence": 1, "0.service_call.accepted": false, "0.service_call.service_error_type": "rejected_not_found"})
		r.payloads("ServiceCallCompleted").has(obj{"0.sequence": 2, "0.endpoint_name": "Billing", "0.response_payload": avro("paid"), "0.service_call.idempotency_key": "k"})
	})
}

func TestTenantCallsOnlyWhatNamesIt(t *testing.T) {
	inWorldWith(t, byRole, func(w *world) {
		admin, tenant := w.as("admin"), w.as("neighbour")
		admin.post("/namespaces", obj{"name": "blue"}).expect(201)
		request := obj{"namespace": "default", "mode_override": "async"}
		unknown := tenant.post(chargePath+"/execute", request).refused(403, "rejected_forbidden").text("message")
		admin.publish().expect(201)
		id := admin.in("blue").post(chargePath+"/execute", request).ok().text("service_call_id")
		admin.in("blue").post(chargePath+"/service-calls/"+id+"/cancel?target_namespace=default", nil).ok().has(obj{"status": "cancelled"})
		tenant.start("a")
		k := tenant.register("k")
		w.writesNothing(func() {
			tenant.post(chargePath+"/execute", request).refused(403, "rejected_forbidden").has(obj{"message": unknown})
			tenant.post(chargePath+"/execute", merged(request, obj{"caller_workflow_instance_id": "a"})).refused(409, "rejected_forbidden")
			tenant.post(chargePath+"/execute", merged(request, obj{"caller_namespace": "default"})).refused(403, "forbidden")
		})
		k.take("workflow").decide(callCharge(request))
		admin.put(chargePath, obj{"boundary_policy": obj{"allow_callers": list{"blue"}}}).ok()
		k.take("workflow").shows("WorkflowStarted", "ServiceCallFailed").decide(callCharge(request))
		k.take("workflow").shows("WorkflowStarted", "ServiceCallFailed", "ServiceCallStarted")
	})
}
