package server_test

import (
	"testing"
	"time"
)

var (
	asCurrentPython = obj{"runtime": "python", "sdk_version": "durable-workflow-python/2.21.0"}
	cooperating     = merged(asCurrentPython, obj{"capabilities": list{"cooperative_cancellation", "prepared_local_activities", "sticky_history_suffix"}})
)

// askToCancel returns the observation.
func (r run) askToCancel() document {
	r.w.Helper()
	r.w.settle()
	return r.post(r.path()+"/request-cancellation", obj{"reason": "moved"}).expect(202).at("cancellation_request")
}

func (t task) deliver(request document, step int, kind string, fields ...obj) reply {
	t.w.Helper()
	return t.call("deliver-cancellation", merged(obj{"request_id": request.text("request_id"), "sequence": step, "call_kind": kind}, merged(fields...)))
}

// refreshed returns the task's whole history, as it is now.
func (t task) refreshed() document {
	t.w.Helper()
	return t.call("history", obj{"next_history_page_token": "MA=="}).ok().at("history_events")
}

var (
	delivered    = obj{"delivered": true, "reason": nil}
	wasCancelled = obj{"type": "fail_workflow", "message": "cancelled", "exception_type": "WorkflowCancelled"}
)

func TestCancellationIsDeliveredAndTheCodeCleansUp(t *testing.T) {
	inWorld(t, func(w *world) {
		r, k := w.start("a"), w.register("k", cooperating)
		k.take("workflow").decide(schedule())
		running := k.take("activity")
		running.call("status").ok().has(obj{"can_continue": true, "cancel_requested": false, "heartbeat_recorded": false, "reason": nil})
		request := r.askToCancel()
		task := k.take("workflow")
		task.has(obj{"cancellation_request": request})
		task.call("heartbeat").ok().has(obj{"cancellation_request": request})
		id := request.text("request_id")
		r.payloads("CooperativeCancellationRequested").at("0").has(obj{
			"workflow_command_id": id, "cancellation.request_id": id, "cancellation.requested_at": request.at("requested_at"), "cancellation.parent_request_id": nil,
			"cancellation.lineage": list{obj{"request_id": id, "workflow_instance_id": "a", "workflow_run_id": r.runID}},
		})
		w.writesNothing(func() { task.deliver(request, 3, "activity").refused(409, "invalid_cancellation_delivery") })
		task.deliver(request, 1, "activity").ok().has(delivered).has(obj{"sequence_span": 1, "operation_sequence": nil, "operation_sequence_span": 1})
		w.writesNothing(func() {
			task.deliver(request, 1, "activity").ok().has(delivered)
			task.deliver(request, 2, "timer").refused(409, "invalid_cancellation_delivery")
		})
		task.refreshed().has(obj{"4.event_type": "ActivityCancelled", "5.event_type": "CooperativeCancellationDelivered", "5.payload.workflow_command_id": id})
		running.call("status").ok().has(obj{"can_continue": false, "cancel_requested": true})

		task.decide(schedule("refund"))
		k.findsNo("workflow")
		w.restart(0)
		k.take("activity").finish("refunded")
		k.take("workflow").decide(wasCancelled)
		r.describe().has(obj{"status": "cancelled"})
	})
}

func TestDeliveryUsesUpTheStepsOfACallThatWasNeverSent(t *testing.T) {
	inWorld(t, func(w *world) {
		r, k := w.start("a"), w.register("k", cooperating)
		k.take("workflow").decide(sleep(1))
		w.pass(time.Second)
		request := r.askToCancel()
		k.take("workflow").decide(obj{"type": "record_side_effect", "result": avro(1)}) // which comes before the call
		task := k.take("workflow")
		task.deliver(request, 3, "parallel", obj{"sequence_span": 3}).ok().has(delivered)
		w.restart(0)
		task.decide(sleep(1))
		r.payloads("TimerScheduled").at("*.sequence").is(list{1, 6})
		w.post("/perdure/v1/workflows/a/fork", obj{"step": 4, "fork_workflow_id": "b", "dry_run": true}).ok()
		w.pass(time.Second)
		k.take("workflow").decide(complete("tidied"))
		r.describe().has(obj{"status": "cancelled"})
	})
}

func TestDeliveryWaitsForWhatItsPolicySays(t *testing.T) {
	awaited := obj{"cancellation_policy": "wait_cancellation_completed"}
	inWorld(t, func(w *world) {
		r, k, forChild := w.start("a"), w.register("k", cooperating), w.register("c", cooperating, obj{"task_queue": childQueue})
		first := k.take("workflow")
		first.tryDecide(merged(schedule(), obj{"cancellation_policy": "ignore"})).invalid("commands.0.cancellation_policy")
		first.decide(merged(schedule(), awaited), startChild(awaited))
		r.payloads("ActivityScheduled").has(obj{"0.cancellation_policy": "wait_cancellation_completed"})
		running := k.take("activity")
		forChild.take("workflow").decide(sleep(3600))
		request := r.askToCancel()
		deliver := func() (task, document) {
			task := k.take("workflow")
			return task, task.deliver(request, 1, "parallel", obj{"sequence_span": 2}).ok()
		}
		waiting := obj{"delivered": false, "claim_released": true, "workflow_run_id": r.runID, "sequence": nil, "request_id": nil}
		_, reply := deliver()
		reply.has(waiting)
		k.findsNo("workflow")

		running.call("status").ok().has(obj{"cancel_requested": true, "cancellation_acknowledgement.request_id": request.at("request_id")})
		running.call("acknowledge-cancellation", obj{"request_id": request.at("request_id")}).ok().has(obj{"acknowledged": true, "duplicate": false})
		_, reply = deliver()
		reply.has(waiting)

		child := forChild.take("workflow")
		child.deliver(child.at("cancellation_request"), 1, "timer").ok().has(delivered)
		child.decide(wasCancelled)
		_, reply = deliver()
		reply.has(delivered)
		r.payloads("ChildRunCancelled").at("*.sequence").is(list{2})
	})
}

func TestAbandonedActivityRunsOnThroughACancellation(t *testing.T) {
	inWorld(t, func(w *world) {
		r, k := w.start("a"), w.register("k", cooperating)
		k.take("workflow").decide(merged(schedule(), obj{"cancellation_policy": "abandon", "schedule_to_close_timeout": 60}))
		request := r.askToCancel()
		task := k.take("workflow")
		task.deliver(request, 1, "activity").ok().has(delivered)
		task.decide(wasCancelled)
		k.findsNo("workflow")
		k.take("activity").finish("audited")
		k.take("workflow").decide(wasCancelled)
		r.describe().has(obj{"status": "cancelled"})
	})
}

func TestNothingFollowsAWaitThatCodePassedUnawareOfARequest(t *testing.T) {
	inWorld(t, func(w *world) {
		r, k := w.start("a"), w.register("k", cooperating)
		k.take("workflow").decide(waitUntil("paid", obj{"timeout_seconds": 60}))
		r.signal("pay")
		unaware := k.take("workflow")
		request := r.askToCancel()
		unaware.decide(schedule())
		k.findsNo("activity")
		task := k.take("workflow")
		task.deliver(request, 1, "condition").ok().has(delivered)
		task.decide(sleep(3600))
		r.payloads("ConditionWaitSatisfied").is(list{})
		w.pass(10 * time.Minute)
		r.describe().has(obj{"status": "cancelled"})
	})
}

func TestCodeThatEndsUnawareOfARequestKeepsItsResult(t *testing.T) {
	inWorld(t, func(w *world) {
		r, k := w.start("a"), w.register("k", cooperating)
		unaware := k.take("workflow")
		r.askToCancel()
		unaware.decide(complete("paid"))
		r.describe().has(obj{"status": "completed"})
	})
}

func TestCurrentPythonIsGivenOneMessageForEachWait(t *testing.T) {
	inWorld(t, func(w *world) {
		r, k := w.start("a"), w.register("k", asCurrentPython)
		wait := waitUntil("two", obj{"condition_wait_occurrence_id": "python:condition-wait:0"})
		k.take("workflow").decide(wait)
		r.signal("one")
		r.signal("two")
		w.restart(0)
		k.take("workflow").shows("WorkflowStarted", "ConditionWaitOpened", "SignalReceived").decide(wait)
		k.take("workflow").shows("WorkflowStarted", "ConditionWaitOpened", "SignalReceived", "ConditionWaitSatisfied", "ConditionWaitOpened", "SignalReceived").decide(complete(1))
		r.describe().has(obj{"status": "completed"})
	})
}

func TestWaitThatCurrentPythonHasPassedEndsBeforeTheNextMessage(t *testing.T) {
	inWorld(t, func(w *world) {
		r, k := w.start("a"), w.register("k", asCurrentPython)
		k.take("workflow").decide(waitUntil("approved"))
		r.signal("approve")
		r.signal("revoke")
		k.take("workflow").decide(complete(1))
		k.take("workflow").shows("WorkflowStarted", "ConditionWaitOpened", "SignalReceived", "ConditionWaitSatisfied", "SignalReceived")
	})
}

func TestMessagesThatCameInTimeAreAllSeenBeforeTheTimeout(t *testing.T) {
	inWorld(t, func(w *world) {
		r, k := w.start("a"), w.register("k", asCurrentPython)
		wait := func(seconds int) obj {
			return waitUntil("c", obj{"timeout_seconds": seconds, "condition_wait_occurrence_id": "0"})
		}
		k.take("workflow").decide(wait(2))
		for _, name := range []string{"a", "b", "c"} {
			r.signal(name)
		}
		w.pass(3 * time.Second)
		k.take("workflow").decide(wait(0))
		w.restart(0)
		k.take("workflow").decide(wait(0))
		r.payloads("SignalReceived").at("*.signal_name").is(list{"a", "b", "c"})
		r.payloads("TimerFired").is(list{})
		k.take("workflow").decide(wait(0))
		r.payloads("TimerFired").at("*.sequence").is(list{4})
	})
}

func TestInterruptedSelectionHasNoWinner(t *testing.T) {
	inWorld(t, func(w *world) {
		r, k := w.start("a"), w.register("k", cooperating)
		branch := func(command obj, index int, kind string) obj {
			return merged(command, obj{
				"parallel_group_id": "select-calls:1:2", "parallel_group_base_sequence": 1, "parallel_group_size": 2, "selection_member_key": index,
				"selection_member_index": index, "selection_member_base_sequence": index + 1, "selection_member_size": 1, "selection_member_kind": kind,
			})
		}
		k.take("workflow").decide(branch(schedule(), 0, "activity"), branch(startChild(), 1, "child"))
		request := r.askToCancel()
		task := k.take("workflow")
		task.has(obj{"history_events.2.payload.child_workflow_run_id": r.runID + "-2", "history_events.3.payload.child_workflow_run_id": r.runID + "-2"})
		task.deliver(request, 1, "parallel", obj{"sequence_span": 2}).ok().has(delivered)
		w.post(r.child().path()+"/terminate", nil).ok()
		r.payloads("ChildRunTerminated").at("*.sequence").is(list{2})
		r.payloads("SelectionResolved").is(list{})
	})
}

func TestWorkerThatKeptAHistoryIsSentOnlyTheRest(t *testing.T) {
	inWorld(t, func(w *world) {
		w.start("a", obj{"input": list{7}})
		k, other := w.register("k", cooperating), w.register("other", cooperating)
		claim := func(task task, ttl int) {
			task.call("complete", obj{"commands": list{sleep(10)}, "sticky_cache": obj{"ttl_seconds": ttl, "history_last_sequence": task.at("last_history_sequence")}}).ok()
		}
		task := k.take("workflow")
		task.has(obj{"sticky_replay_mode": "cold_replay"})
		claim(task, 60)

		passedOver, preferred := other.poll("workflow").isHeld(), k.poll("workflow").isHeld()
		w.pass(10 * time.Second)
		task = k.taskIn(preferred).shows("TimerScheduled", "TimerFired")
		task.has(obj{"sticky_replay_mode": "sticky_hit_expected", "history_after_sequence": 1, "history_last_sequence": 3, "arguments": avro(list{7})})
		task.refreshed().at("*.sequence").is(list{1, 2, 3})
		passedOver.wait().ok().has(noTask)

		for _, next := range []struct {
			worker
			ttl int
		}{{k, 5}, {other, 60}} {
			claim(task, next.ttl)
			w.pass(10 * time.Second)
			task = next.take("workflow")
			task.has(obj{"sticky_replay_mode": "forced_cold_replay", "history_events.0.sequence": 1})
		}
	})
}
