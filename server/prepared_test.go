package server_test

import (
	"testing"
	"time"
)

func (t task) prepare(step int, fields ...obj) reply {
	t.w.Helper()
	descriptor := merged(obj{"type": "record_local_activity", "activity_type": charge, "arguments": avro(list{})}, merged(fields...))
	return t.call("local-activities/prepare", obj{"sequence": step, "worker_attempt_id": "nonce", "descriptor": descriptor})
}

func (t task) about(attempt document, verb string, fields ...obj) reply {
	t.w.Helper()
	return t.call("local-activities/"+attempt.text("activity_attempt_id")+"/"+verb, fields...)
}

var (
	succeeded  = obj{"report": obj{"outcome": "completed", "result": avro("paid")}}
	failedOnce = obj{"report": obj{"outcome": "failed", "message": "declined"}}
)

func TestLocalActivityIsRecordedBeforeItRuns(t *testing.T) {
	inWorld(t, func(w *world) {
		r, k := w.start("a"), w.register("k", cooperating)
		task := k.take("workflow")
		checkpoint := func(first int, command obj) reply {
			return task.call("local-activities/checkpoint", obj{"checkpoint_id": "c", "start_sequence": first, "commands": list{command}})
		}
		drawn := obj{"type": "record_side_effect", "result": avro(7)}
		w.writesNothing(func() {
			task.prepare(2).refused(409, "local_activity_command_prefix_not_recorded")
			checkpoint(2, drawn).refused(409, "local_activity_command_prefix_not_recorded")
			checkpoint(1, sleep(1)).expect(422)
		})
		for _, repeat := range []bool{false, true} {
			checkpoint(1, drawn).ok().has(obj{"checkpointed": true, "duplicate": repeat, "next_sequence": 2, "reason": nil})
		}
		timeouts := obj{"start_to_close_timeout": 600, "heartbeat_timeout": 100}
		attempt := task.prepare(2, timeouts).ok().has(obj{
			"prepared": true, "duplicate": false, "attempt_number": 1, "worker_attempt_id": "nonce", "workflow_task_id": task.at("task_id"), "cancellation_cleanup": nil,
			"start_to_close_deadline_at": fromNow(10 * time.Minute), "schedule_to_close_deadline_at": nil, "heartbeat_deadline_at": fromNow(100 * time.Second),
		})
		task.prepare(2, timeouts).ok().has(obj{"duplicate": true, "attempt_number": 1})
		for range 3 {
			beatBy := fromNow(100 * time.Second)
			w.pass(40 * time.Second)
			task.about(attempt, "control").ok().has(obj{"active": true, "renewed": true, "heartbeat_recorded": false, "heartbeat_deadline_at": beatBy})
			task.about(attempt, "heartbeat", obj{"details": obj{"n": 1}}).ok().has(obj{"active": true, "renewed": false, "heartbeat_deadline_at": fromNow(100 * time.Second)})
		}
		var eventID string
		for _, repeat := range []bool{false, true} {
			eventID = task.about(attempt, "outcome", succeeded).ok().
				has(obj{"recorded": true, "worker_attempt_id": "nonce", "duplicate": repeat, "event_type": "ActivityCompleted", "claim_released": false, "created_task_ids": list{}}).text("event_id")
		}
		task.refreshed().at("5").has(obj{"id": eventID, "payload.local_activity": true, "payload.activity_attempt_id": attempt.at("activity_attempt_id")})
		task.decide(sleep(60))
		k.findsNo("workflow")
		r.payloads("TimerScheduled").at("*.sequence").is(list{3})
	})
}

func TestLocalActivityIsRetriedAndTimedOutByTheServer(t *testing.T) {
	inWorld(t, func(w *world) {
		r, k := w.start("a"), w.register("k", cooperating)
		terms := obj{"retry_policy": obj{"max_attempts": 3, "backoff_seconds": list{30}}, "start_to_close_timeout": 5}
		task := k.take("workflow")
		task.about(task.prepare(1, terms).ok(), "outcome", failedOnce).ok().has(obj{"event_type": "ActivityRetryScheduled", "claim_released": true})
		r.signal("nudge")
		w.restart(28 * time.Second) // and closing takes one more
		k.findsNo("workflow")
		w.pass(time.Second)

		k.take("workflow").prepare(1, terms).ok().has(obj{"attempt_number": 2})
		k = w.register("k", cooperating) // as a new process
		w.pass(30 * time.Second)
		k.take("workflow").decide(obj{"type": "record_local_activity", "activity_type": charge, "outcome": "completed"})
		r.describe().has(obj{"open_reason": "parked"})
		w.pass(time.Second)

		k.take("workflow").prepare(1, terms).ok().has(obj{"attempt_number": 3})
		w.pass(6 * time.Second)
		k.take("workflow").decide(failWith("gave up"))
		r.payloads("ActivityRetryScheduled").at("*.message").is(list{"declined", "the worker that ran the attempt did not report it"})
		r.payloads("ActivityTimedOut").at("*.timeout_kind").is(list{"start_to_close"})
	})
}

func TestLocalActivityIsStoppedForACancellationAndAnotherCleansUp(t *testing.T) {
	inWorld(t, func(w *world) {
		r, k := w.start("a"), w.register("k", cooperating)
		task := k.take("workflow")
		attempt := task.prepare(1, obj{"start_to_close_timeout": 50}).ok()
		request := r.askToCancel()
		task.about(attempt, "control").ok().has(obj{
			"active": false, "stop_required": true, "reason": "cancellation_requested", "fenced": true, "start_to_close_deadline_at": attempt.at("start_to_close_deadline_at"),
			"cancellation_request": r.payloads("CooperativeCancellationRequested").at("0.cancellation"),
		})
		for _, repeat := range []bool{false, true} {
			task.about(attempt, "acknowledge-cancellation", obj{"request_id": request.at("request_id")}).ok().has(obj{"acknowledged": true, "duplicate": repeat, "reason": nil})
		}
		task.prepare(2).refused(409, "cancellation_requested")
		task.deliver(request, 1, "local_activity").ok().has(delivered)
		deadline := request.at("cleanup_deadline_at")
		cleanup := task.prepare(2, obj{"start_to_close_timeout": 3600}).ok().has(obj{
			"heartbeat_deadline_at": deadline, "start_to_close_deadline_at": deadline,
			"cancellation_cleanup": obj{
				"request_id": request.at("request_id"), "root_request_id": request.at("request_id"), "cleanup_deadline_at": deadline,
				"delivery_history_event_id": task.refreshed().at("5.id"),
			},
		})
		task.about(cleanup, "control").ok().has(obj{"active": true})
		task.about(cleanup, "outcome", succeeded).ok()
		task.decide(wasCancelled)
		r.describe().has(obj{"status": "cancelled"})
	})
}

func TestRedriveGivesALocalActivityANewAttempt(t *testing.T) {
	inWorld(t, func(w *world) {
		r, k := w.start("a"), w.register("k", cooperating)
		task := k.take("workflow")
		task.about(task.prepare(1).ok(), "outcome", failedOnce).ok().has(obj{"event_type": "ActivityFailed"})
		task.decide(failWith("declined"))
		w.post(r.runPath()+"/redrive", nil).expect(201)
		w.pass(time.Second)
		task = k.take("workflow").shows("WorkflowStarted", "ActivityScheduled", "ActivityStarted", "ForkStarted", "ActivityRetryScheduled")
		task.about(task.prepare(1).ok().has(obj{"attempt_number": 2}), "outcome", succeeded).ok().has(obj{"workflow_run_id": task.at("run_id")})
	})
}

func TestResultOfALocalActivityIsKeptThoughARequestCameFirst(t *testing.T) {
	inWorld(t, func(w *world) {
		r, k := w.start("a"), w.register("k", cooperating)
		task := k.take("workflow")
		attempt := task.prepare(1).ok()
		request := r.askToCancel()
		task.about(attempt, "outcome", succeeded).ok().has(obj{"event_type": "ActivityCompleted"})
		k.take("workflow").has(obj{"cancellation_request": request})
	})
}

func TestWaitStaysOneStepForAWorkerThatCountsThem(t *testing.T) {
	inWorld(t, func(w *world) {
		r, k := w.start("a"), w.register("k", cooperating)
		wait := waitUntil("two", obj{"condition_wait_occurrence_id": "python:condition-wait:0"})
		k.take("workflow").decide(wait)
		r.signal("one")
		k.take("workflow").decide(wait)
		r.signal("two")
		k.take("workflow").decide(waitUntil("next", obj{"condition_wait_occurrence_id": "python:condition-wait:1"}))
		r.describe().has(obj{"open_reason": "parked"})
		w.pass(time.Second)
		task := k.take("workflow")
		drawn := obj{"checkpoint_id": "c", "start_sequence": 1, "commands": list{obj{"type": "record_side_effect", "result": avro(7)}}}
		task.call("local-activities/checkpoint", drawn).expect(409)
		task.prepare(2).ok()
		r.payloads("ConditionWaitSatisfied").at("*.sequence").is(list{1})
	})
}
