package server_test

import (
	"net/http"
	"time"
)

// The tests' one workflow and one activity. A worker below is driven by hand, so
// neither has any code.
const (
	order  = "order"
	charge = "charge"
)

// childQueue keeps the tasks of children apart from their parent's.
const childQueue = "children"

// The server's default leases and wait.
const (
	workflowLease = time.Minute
	activityLease = 5 * time.Minute
	pollTimeout   = 30 * time.Second
)

// A run is a workflow as its client sees it.
type run struct {
	caller
	id, runID string
}

func (c caller) tryStart(id string, fields ...obj) reply {
	c.w.Helper()
	return c.post("/workflows", merged(obj{"workflow_type": order, "workflow_id": id}, merged(fields...)))
}

func (c caller) start(id string, fields ...obj) run {
	c.w.Helper()
	return run{c, id, c.tryStart(id, fields...).expect(201).text("run_id")}
}

func (r run) path() string    { return "/workflows/" + r.id }
func (r run) runPath() string { return r.path() + "/runs/" + r.runID }

func (r run) describe() document {
	r.w.Helper()
	return r.get(r.path()).ok()
}

func (r run) signal(name string, arguments ...any) {
	r.w.Helper()
	r.post(r.path()+"/signal/"+name, obj{"input": arguments}).expect(202)
}

// current returns the latest run of the same id.
func (r run) current() run {
	r.w.Helper()
	return run{r.caller, r.id, r.describe().text("run_id")}
}

func (r run) history() document {
	r.w.Helper()
	return r.get(r.runPath() + "/history").ok().at("events")
}

// child returns the first run of the only child.
func (r run) child() run {
	r.w.Helper()
	r.w.settle()
	started := r.payloads("ChildRunStarted")
	return run{r.caller, started.text("0.child_workflow_instance_id"), started.text("0.child_workflow_run_id")}
}

// payloads returns those of one type of event.
func (r run) payloads(eventType string) document {
	r.w.Helper()
	found := list{}
	for _, event := range r.history().items("*") {
		if event := event.(obj); event["event_type"] == eventType {
			found = append(found, event["payload"])
		}
	}
	return document{r.w, r.id + " " + eventType, found}
}

// A worker speaks the protocol of the official SDKs.
type worker struct {
	caller
	id, queue string
}

func registration(id string) obj {
	return obj{
		"worker_id": id, "task_queue": "default", "runtime": "external",
		"supported_workflow_types": list{order}, "supported_activity_types": list{charge},
	}
}

// What each SDK says of itself on registering.
var (
	asPython = obj{"runtime": "python", "sdk_version": "durable-workflow-python/2.0.0rc34"}
	asPHP    = obj{"runtime": "php"}
	asRust   = obj{"runtime": "rust"}
)

func declaring(contract obj) obj { return obj{"workflow_command_contracts": obj{order: contract}} }

func (c caller) register(id string, fields ...obj) worker {
	c.w.Helper()
	registered := c.post("/worker/register", merged(registration(id), merged(fields...))).expect(201)
	return worker{c, id, registered.text("task_queue")}
}

func (k worker) deregister() reply {
	k.w.Helper()
	return k.send(http.MethodDelete, "/worker/registrations/"+k.id, nil).wait()
}

// poll asks for a "workflow", "activity" or "query" task.
func (k worker) poll(kind string, fields ...obj) *exchange {
	k.w.Helper()
	return k.send(http.MethodPost, "/worker/"+kind+"-tasks/poll", merged(obj{"worker_id": k.id, "task_queue": k.queue}, merged(fields...)))
}

var (
	atOnce = obj{"timeout_seconds": 0}
	noTask = obj{"task": nil, "poll_status": "empty"}
)

// take returns a task that must be ready now.
func (k worker) take(kind string, fields ...obj) task {
	k.w.Helper()
	k.w.settle()
	return k.taskIn(k.poll(kind, atOnce, merged(fields...)))
}

func (k worker) findsNo(kind string) {
	k.w.Helper()
	k.w.settle()
	k.poll(kind, atOnce).wait().ok().has(noTask)
}

// A task is a lease, with the fence that each request about it carries.
type task struct {
	document
	holder caller
	path   string
	fence  obj
}

func (k worker) taskIn(poll *exchange) task {
	k.w.Helper()
	d := poll.wait().ok().has(obj{"poll_status": "leased", "task.lease_owner": k.id, "task.payload_codec": "avro"}).at("task")
	kind, id, attempt := "activity", "task_id", "activity_attempt_id"
	switch fields := d.value.(obj); {
	case fields["task_kind"] == "workflow":
		kind, attempt = "workflow", "workflow_task_attempt"
	case fields["task_kind"] == "update_validation":
		kind, id, attempt = "update-validation", "update_validation_task_id", "update_validation_attempt"
	case fields["query_task_id"] != nil:
		kind, id, attempt = "query", "query_task_id", "query_task_attempt"
	}
	return task{d, k.caller, "/worker/" + kind + "-tasks/" + d.text(id), obj{"lease_owner": k.id, attempt: d.at(attempt)}}
}

func (t task) call(verb string, fields ...obj) reply {
	t.w.Helper()
	return t.holder.post(t.path+"/"+verb, merged(t.fence, merged(fields...)))
}

var recorded = obj{"recorded": true}

func (t task) tryDecide(commands ...obj) reply {
	t.w.Helper()
	return t.call("complete", obj{"commands": commands})
}

// decide ends a workflow task. With no commands, the code is waiting.
func (t task) decide(commands ...obj) {
	t.w.Helper()
	if len(commands) == 0 {
		t.fail(obj{"type": "WorkflowTaskWaitingForHistory"})
	} else {
		t.tryDecide(commands...).ok().has(recorded)
	}
}

// finish ends an activity task.
func (t task) finish(result any) {
	t.w.Helper()
	t.call("complete", obj{"result": avro(result)}).ok().has(recorded)
}

func (t task) fail(failure obj) {
	t.w.Helper()
	t.call("fail", obj{"failure": failure}).ok().has(recorded)
}

// shows checks the types of the events that a workflow task was given.
func (t task) shows(eventTypes ...any) task {
	t.w.Helper()
	t.at("history_events.*.event_type").is(eventTypes)
	return t
}

func schedule(arguments ...any) obj {
	return obj{"type": "schedule_activity", "activity_type": charge, "arguments": avro(append(list{}, arguments...))}
}

func sleep(seconds int64) obj { return obj{"type": "start_timer", "delay_seconds": seconds} }

func startChild(fields ...obj) obj {
	return merged(obj{"type": "start_child_workflow", "workflow_type": order, "queue": childQueue}, merged(fields...))
}

func continueAsNew(fields ...obj) obj {
	return merged(obj{"type": "continue_as_new"}, merged(fields...))
}

func waitUntil(key string, fields ...obj) obj {
	return merged(obj{"type": "open_condition_wait", "condition_key": key}, merged(fields...))
}

func failWith(message string) obj { return obj{"type": "fail_workflow", "message": message} }

func complete(result any) obj { return obj{"type": "complete_workflow", "result": avro(result)} }

// A scene is a run that has both kinds of task out on lease.
type scene struct {
	run                run
	worker             worker
	workflow, activity task
}

func (c caller) scene() scene {
	c.w.Helper()
	s := scene{run: c.start("busy"), worker: c.register("holder")}
	s.worker.take("workflow").decide(schedule())
	s.activity = s.worker.take("activity")
	s.run.signal("nudge")
	s.workflow = s.worker.take("workflow")
	return s
}
