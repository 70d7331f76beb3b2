package server_test

import (
	"testing"
	"time"
)

// operate calls one of Perdure's own routes.
func (r run) operate(verb string, fields ...obj) reply {
	r.w.Helper()
	return r.post("/perdure/v1"+r.path()+"/"+verb, merged(fields...))
}

func outcome(word string) obj { return obj{"outcome": word} }

func TestPauseKeepsWorkFromOfficialWorkers(t *testing.T) {
	inWorld(t, func(w *world) {
		s := w.scene()
		r, k := s.run, s.worker
		r.operate("resume").ok().has(outcome("not_paused"))
		r.operate("pause", obj{"requested_by": "ana", "reason": "incident"}).ok().has(outcome("paused"))
		r.operate("pause").ok().has(outcome("already_paused"))
		s.workflow.decide(schedule())
		s.activity.finish("paid")
		r.signal("nudge")
		w.restart(0)
		k.findsNo("workflow")
		r.describe().has(obj{"open_reason": "paused", "interventions.*.action": list{"paused"}, "interventions.0.reason": "incident"})

		poll := k.poll("activity").isHeld()
		w.takes(0, func() {
			r.operate("resume").ok().has(outcome("resumed"))
			k.taskIn(poll)
		})
		k.take("workflow").decide(complete("done"))
		r.operate("pause").refused(409, "run_not_active")
		run{w.caller, "absent", ""}.operate("pause").refused(404, "instance_not_found")
	})
}

func TestRetryEndsABackoffThatDebugShows(t *testing.T) {
	inWorld(t, func(w *world) {
		r, k := w.start("a"), w.register("k")
		debug := func() document { return r.get(r.path() + "/debug").ok() }
		debug().has(obj{"diagnostic_status": "pending_work", "pending_workflow_tasks.*.status": list{"ready"}, "task_queue.stats.approximate_backlog_count": 1})
		r.operate("retry").refused(409, "not_applicable")
		k.take("workflow").decide(merged(schedule(), obj{"retry_policy": obj{"max_attempts": 3, "backoff_seconds": list{3600}}}))
		activity := k.take("activity")
		debug().has(obj{"diagnostic_status": "running", "pending_activities.0.current_attempt.lease_owner": "k"})
		activity.fail(obj{"message": "busy"})
		debug().has(obj{"findings.*.code": list{"retrying"}, "recent_failures.0.message": "charge: busy", "pending_activities.0.retry_available_at": fromNow(time.Hour)})

		r.operate("retry", obj{"step": 0}).invalid("step")
		r.operate("retry", obj{"step": 2}).refused(409, "not_applicable")
		r.post(r.path()+"/repair", nil).ok().has(outcome("repair_not_needed"))
		k.findsNo("activity")
		r.operate("retry", obj{"step": 1}).ok().has(outcome("retrying"))
		k.take("activity").has(obj{"attempt_number": 2})
		r.post(r.path()+"/terminate", nil).ok()
		r.get(r.runPath() + "/debug").ok().has(obj{"diagnostic_status": "terminal", "findings": list{}, "execution.last_event.event_type": "WorkflowTerminated"})
	})
}

func TestRepairTriesParkedCodeAgain(t *testing.T) {
	inWorld(t, func(w *world) {
		r, k := w.start("a"), w.register("k")
		k.take("workflow").fail(obj{"message": "a bad deploy"})
		r.get(r.path() + "/debug").ok().has(obj{"diagnostic_status": "needs_attention", "findings.0.code": "parked", "findings.0.severity": "error"})
		k.findsNo("workflow")
		r.post(r.runPath()+"/repair", nil).ok().has(outcome("repair_dispatched"))
		k.take("workflow").decide(complete("done"))
		r.payloads("RepairRequested").has(obj{"*.outcome": list{"repair_dispatched"}})
		r.post(r.path()+"/repair", nil).refused(409, "run_not_active")
	})
}

func TestRedriveRunsOnlyTheFailedActivityAgain(t *testing.T) {
	inWorld(t, func(w *world) {
		r, k := w.start("a"), w.register("k")
		redrive := func(fields obj) reply { return r.post(r.runPath()+"/redrive", fields) }
		redrive(nil).refused(409, "run_not_redrivable")
		k.take("workflow").decide(schedule("first"))
		k.take("activity").finish("paid")
		k.take("workflow").decide(schedule("second"))
		k.take("activity").fail(obj{"message": "declined", "non_retryable": true})
		k.take("workflow").decide(failWith("declined"))

		plan := obj{"step": 2, "steps_run_again": list{obj{"step": 2, "kind": "activity", "name": charge, "outcome": "failed"}}, "continued_from_run_id": r.runID}
		w.writesNothing(func() { redrive(obj{"dry_run": true}).ok().has(plan).has(outcome("dry_run")) })
		next := redrive(obj{"request_id": "r1"}).expect(201).has(plan).text("run_id")
		w.writesNothing(func() { redrive(obj{"request_id": "r1"}).ok().has(obj{"run_id": next}) })
		w.writesNothing(func() { redrive(nil).ok().has(obj{"run_id": next}) }) // since it names the same run

		activity := k.take("activity")
		activity.has(obj{"arguments": avro(list{"second"}), "activity_execution_id": next + "-2", "idempotency_key": r.runID + "-2"})
		activity.finish("paid")
		k.findsNo("activity")
		k.take("workflow").decide(complete("done"))
		r.describe().has(obj{"status": "completed", "run_id": next})
		r.get(r.runPath()).ok().has(obj{"status": "failed"})
	})
}

func TestForkEndsAnOpenOriginalOnlyIfForced(t *testing.T) {
	inWorld(t, func(w *world) {
		r, k := w.start("a"), w.register("k")
		k.take("workflow").decide(schedule())
		k.take("activity").finish("paid")
		k.take("workflow").decide(sleep(3600))
		second := obj{"step": 2}
		w.writesNothing(func() {
			r.operate("fork").invalid("step")
			r.operate("fork", second).refused(409, "not_applicable")
			r.operate("fork", second, obj{"fork_workflow_id": "a"}).expect(422)
		})
		r.operate("fork", second, obj{"fork_workflow_id": "b"}).expect(201).has(obj{"workflow_id": "b", "outcome": "forked"})
		k.take("workflow").shows("WorkflowStarted", "ActivityScheduled", "ActivityStarted", "ActivityCompleted", "ForkStarted").decide(complete("done"))
		r.describe().has(obj{"open_reason": "timer", "run_id": r.runID})
		r.operate("fork", second, obj{"fork_workflow_id": "b"}).refused(409, "instance_already_started")

		next := r.operate("fork", second, obj{"force": true}).expect(201).text("run_id")
		r.get(r.runPath()).ok().has(obj{"status": "terminated"})
		k.take("workflow").has(obj{"run_id": next})
	})
}

// Python seeds a workflow's random values with the run id of its task.
func TestPythonReplaysAForkUnderItsFirstRunID(t *testing.T) {
	for name, sdk := range map[string]obj{"python": asPython, "php": asPHP} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				r, k := w.waiting(sdk, validatesDeposits)
				want := r.runID
				for range 2 {
					next := r.operate("fork", obj{"step": 1, "force": true}).expect(201).text("run_id")
					if name != "python" {
						want = next
					}
					task := k.take("workflow")
					task.has(obj{"run_id": want, "replay_clock.workflow_run_id": want})
					task.decide(waitUntil("funded"))
				}

				asked := w.ask(r.path())
				task := k.take("query")
				task.has(obj{"run_id": want})
				task.answer(7)
				asked.wait().ok().has(obj{"result": 7, "run_id": r.current().runID})

				sent := w.deposit(r.path(), "u", 5)
				task = k.take("workflow")
				task.has(obj{"task_kind": "update_validation", "run_id": want})
				task.call("approve").ok()
				sent.wait().expect(202)
			})
		})
	}
}

func TestListFiltersAndPagesByOpenReason(t *testing.T) {
	inWorld(t, func(w *world) {
		k := w.register("k")
		w.start("asleep")
		k.take("workflow").decide(sleep(3600))
		w.start("lost1", obj{"task_queue": "nowhere"})
		w.start("paused", obj{"task_queue": "nowhere"}).operate("pause").ok()
		w.start("due")
		w.start("lost2", obj{"workflow_type": "refund"})
		for query, want := range map[string]list{
			"open_reason=no_worker": {"lost2", "lost1"}, "open_reason=working": {"due"}, "open_reason=parked": {},
			"open_reason=no_worker&task_queue=nowhere": {"lost1"}, "open_reason=timer,paused,no_worker": {"lost2", "paused", "lost1", "asleep"},
		} {
			got := list{}
			for more := ""; ; {
				page := w.get("/workflows?page_size=1&" + query + more).ok()
				if got = append(got, page.items("workflows.*.workflow_id")...); page.at("next_page_token").value == nil {
					break
				}
				more = "&next_page_token=" + page.text("next_page_token")
			}
			w.equal(got, want)
		}
		w.get("/workflows").ok().has(obj{"workflows.*.open_reason": list{"no_worker", "working", "paused", "no_worker", "timer"}})
		w.get("/workflows?open_reason=bored").invalid("open_reason")
	})
}
