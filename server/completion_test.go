package server_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

const (
	completionHeader = "X-Durable-Workflow-Payload-Completion"
	completionSchema = "durable-workflow.v2.payload-completion-context.v1"
)

// slot returns the completion context for one field of a task's outcome.
func (t task) slot(path ...any) obj {
	parts := strings.Split(t.path, "/")
	context := obj{"schema": completionSchema, "kind": strings.TrimSuffix(parts[2], "-tasks"), "task_id": parts[3], "operation": "complete", "slot": path}
	for name, value := range t.fence {
		if name != "lease_owner" {
			name = "attempt"
		}
		context[name] = value
	}
	return context
}

func (c caller) completing(context ...obj) caller {
	return c.with(completionHeader, string(c.w.marshal(merged(context...))))
}

func TestEachKindOfTaskUploadsItsOutcomeWhileStorageDrains(t *testing.T) {
	withShelf(t, func(w *world, _ *shelf) {
		s := w.scene()
		asked := w.ask(s.run.path())
		query := s.worker.take("query")
		w.observe("draining")
		w.tryUpload(large("a")).pressed("storage_pressure", "draining")

		query.call("complete", obj{"result_envelope": w.completing(query.slot("result_envelope")).upload(large("a")).envelope()}).ok()
		asked.wait().ok().has(obj{"result": large("a")})
		w.completing(s.activity.slot("failure", "details"), obj{"operation": "fail"}).upload(1)
		s.activity.call("complete", obj{"result": w.completing(s.activity.slot("result")).upload(large("b")).envelope()}).ok().has(recorded)
		for _, field := range []list{{"arguments"}, {"entries"}, {"request_payload"}, {"exception", "details"}, {"workflow_stream", "items", 3, "payload"}} {
			w.completing(s.workflow.slot(append(list{"commands", 1}, field...)...)).upload(1)
		}
		s.workflow.decide(obj{"type": "record_side_effect", "result": w.completing(s.workflow.slot("commands", 0, "result")).upload(large("c")).envelope()})
	}, monitored)
}

func TestPreparedLocalActivityUploadsWhileStorageDrains(t *testing.T) {
	withShelf(t, func(w *world, _ *shelf) {
		task := w.scene().workflow
		w.observe("draining")
		v2 := obj{"schema": "durable-workflow.v2.payload-completion-context.v2"}
		preparing := merged(task.slot("descriptor", "arguments"), obj{"operation": "local_activity_prepare", "sequence": 2})
		w.completing(preparing).tryUpload(1).typed(422, "completion_invalid")
		w.completing(preparing, v2, obj{"checkpoint_id": "c"}).tryUpload(1).typed(422, "completion_invalid")
		w.completing(task.slot("commands", 0, "result"), v2).tryUpload(1).typed(422, "completion_invalid")

		attempt := task.prepare(2, obj{"arguments": w.completing(preparing, v2).upload(list{large("a")}).envelope()}).ok()
		w.completing(preparing, v2).tryUpload(1).typed(409, "completion_conflict")
		w.completing(preparing, v2, obj{"sequence": 3}).upload(1)
		w.completing(task.slot("commands", 0, "result"), v2, obj{"operation": "local_activity_checkpoint", "checkpoint_id": "c"}).upload(2)
		reporting := w.completing(task.slot("report", "result"), v2, obj{"operation": "local_activity_outcome", "activity_attempt_id": attempt.at("activity_attempt_id")})
		task.about(attempt, "outcome", obj{"report": obj{"outcome": "completed", "result": reporting.upload(large("b")).envelope()}}).ok().has(recorded)
	}, monitored)
}

func TestSlotsOfALeaseShareOneAllowance(t *testing.T) {
	withShelf(t, func(w *world, _ *shelf) {
		s := w.scene()
		w.observe("draining")
		slot := func(i int) caller { return w.completing(s.workflow.slot("commands", i, "arguments")) }
		first := slot(0).upload(large("a"))
		slot(1).upload(large("b"))
		w.equal(slot(0).upload(large("a")).id, first.id)
		w.writesNothing(func() {
			slot(0).tryUpload(1).typed(409, "completion_conflict")
			slot(2).tryUpload(list{large("c"), large("d"), large("e")}).typed(429, "completion_budget_exhausted", 60)
		})
		for i := 2; i < 128; i++ {
			slot(i).upload(1)
		}
		slot(128).tryUpload(1).typed(429, "completion_budget_exhausted", 60)
		w.completing(s.activity.slot("result")).upload(large("c"))
	}, monitored, func(w *world) { w.storage.CompletionAllowance = 5 * threshold })
}

func TestCompletionNeedsTheLeaseAndDoesNotRenewIt(t *testing.T) {
	withShelf(t, func(w *world, _ *shelf) {
		s := w.scene()
		w.post("/namespaces", obj{"name": "tenant"}).expect(201)
		w.observe("draining")
		result, command := s.activity.slot("result"), s.workflow.slot("commands", 0, "result")
		w.writesNothing(func() {
			for _, context := range []obj{
				merged(result, obj{"lease_owner": "another"}),
				merged(result, obj{"task_id": "none"}),
				merged(result, obj{"attempt": "another"}),
				merged(result, obj{"task_id": command["task_id"]}),
				merged(command, obj{"attempt": 99}),
				merged(command, obj{"kind": "query", "attempt": 1, "slot": list{"result_envelope"}}),
			} {
				w.completing(context).tryUpload(1).typed(409, "completion_lease_rejected")
			}
		})
		w.in("tenant").completing(result).tryUpload(1).typed(409, "completion_lease_rejected")

		w.pass(workflowLease - time.Second)
		kept := w.completing(command).upload(1)
		w.pass(2 * time.Second)
		w.completing(s.workflow.slot("commands", 1, "result")).tryUpload(2).typed(409, "completion_lease_rejected")
		s.activity.finish(nil)
		w.writesNothing(func() {
			w.equal(w.completing(command).upload(1).id, kept.id)
			w.completing(command).tryUpload(2).typed(409, "completion_lease_rejected")
			w.completing(result).tryUpload(1).typed(409, "completion_lease_rejected")
		})
	}, monitored)
}

func TestMalformedCompletionIsRefused(t *testing.T) {
	withShelf(t, func(w *world, _ *shelf) {
		s := w.scene()
		w.observe("draining")
		result, command := s.activity.slot("result"), s.workflow.slot("commands", 0, "result")
		good := string(w.marshal(result))
		headers := []string{"{", "null", "[]", good + "{}", "{" + strings.Repeat(" ", 4096) + good[1:]}
		for name := range result {
			headers = append(headers, string(w.marshal(merged(result, obj{name: nil}))))
		}
		for _, context := range []obj{
			merged(result, obj{"sequence": 1}),
			merged(result, obj{"schema": "durable-workflow.v2.payload-completion-context.v2"}),
			merged(result, obj{"operation": "fail"}),
			merged(result, obj{"attempt": 1}),
			merged(command, obj{"attempt": "1"}),
			merged(command, obj{"operation": "fail"}),
			s.workflow.slot("commands", "0", "result"),
			s.workflow.slot("commands", -1, "result"),
			s.workflow.slot("commands", 0, "memo"),
		} {
			headers = append(headers, string(w.marshal(context)))
		}
		w.writesNothing(func() {
			for _, header := range headers {
				w.with(completionHeader, header).tryUpload(1).typed(422, "completion_invalid")
			}
		})
		w.with(completionHeader, strings.ReplaceAll(good, `,"`, `, "`)).upload(1)
	}, monitored)
}

func TestAnyRoleThatWritesTransfersButOnlyAWorkerCompletes(t *testing.T) {
	inWorldWith(t, byRole, func(w *world) {
		w.as("operator").start("a")
		context := w.as("worker").register("k").take("workflow").slot("commands", 0, "result")
		for _, role := range uploaders.roles {
			w.as(role).fetch(w.as(role).upload(role)).ok()
		}
		w.observe("draining")
		w.as("operator").completing(context).tryUpload(1).typed(403, "unauthorized")
		w.as("worker").completing(context).upload(1)
	}, monitored)
}

// A worker that could not finish sending might never read the refusal that tells it what to do.
func TestUploadThatStorageRefusesIsReadToItsEnd(t *testing.T) {
	inWorldWith(t, byRole, func(w *world) {
		w.observe("draining")
		v := stored{text: strings.Repeat("A", 1<<20)}
		body, response := strings.NewReader(v.text), httptest.NewRecorder()
		w.server.ServeHTTP(response, w.as("worker").about(v).request(http.MethodPost, uploads, body))
		w.equal(list{response.Code, body.Len()}, list{503, 0})
	}, monitored)
}
