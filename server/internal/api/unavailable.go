package api

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strings"
)

const backendUnavailable = "backend_unavailable"

// unavailable has the fields without which a PHP worker would not poll again.
func unavailable(why string) *refusal {
	refused := refuse(http.StatusServiceUnavailable, backendUnavailable, "%s", why)
	refused.retryAfter = 1
	return refused.with(struct {
		noTask
		Retryable  bool `json:"retryable"`
		RetryAfter int  `json:"retry_after_seconds"`
	}{noTask{PollStatus: backendUnavailable}, true, refused.retryAfter})
}

// repeatable names the requests that a worker will send again, by their path under /api/worker/.
var repeatable = map[string]string{
	"register":                        "register_worker",
	"heartbeat":                       "heartbeat_worker",
	"workflow-tasks/poll":             "poll_workflow_task",
	"workflow-tasks/{task}/heartbeat": "heartbeat_workflow_task",
	"workflow-tasks/{task}/complete":  "complete_workflow_task",
	"activity-tasks/poll":             "poll_activity_task",
	"activity-tasks/{task}/complete":  "complete_activity_task",
	"query-tasks/poll":                "poll_query_task",
}

// An echo says which request met an outage. A current SDK gives up unless each field is what it sent.
type echo struct {
	Operation string   `json:"operation"`
	Outcome   string   `json:"outcome"`
	Worker    optional `json:"worker_id"`
	Queue     optional `json:"task_queue"`

	PollID   string `json:"poll_request_id,omitempty"`
	SamePoll bool   `json:"retry_same_poll_request_id,omitempty"`

	TaskID    string `json:"task_id,omitempty"`
	Owner     string `json:"lease_owner,omitempty"`
	Attempt   int64  `json:"workflow_task_attempt,omitempty"`
	AttemptID string `json:"activity_attempt_id,omitempty"`
}

// echoed adds one to a refusal that calls for it.
func (c *call) echoed(refused *refusal) *refusal {
	operation := repeatable[strings.TrimPrefix(c.r.Pattern, "/api/worker/")]
	if refused.reason != backendUnavailable || operation == "" {
		return refused
	}
	var e echo
	_ = json.Unmarshal(c.body, &e) // the outage may have come before the body was checked
	e.Operation, e.Outcome, e.TaskID = operation, "unknown", c.r.PathValue("task")
	e.Worker, e.SamePoll = cmp.Or(optional(e.Owner), e.Worker), e.PollID != ""
	return refused.with(e)
}
