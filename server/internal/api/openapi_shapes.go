package api

import "encoding/json"

// These are the shapes of what is written piece by piece, and so has no type that
// a handler returns. Only the OpenAPI document uses them.

type anyObject map[string]json.RawMessage

type refusalReply struct {
	Reason           string              `json:"reason" doc:"What a program should act on, with the status. Some reasons come with more members."`
	Message          string              `json:"message" doc:"What went wrong, for a person."`
	Error            string              `json:"error" doc:"The message again."`
	Errors           map[string][]string `json:"errors,omitempty" doc:"What is wrong with each field, if the reason is validation_failed."`
	ValidationErrors map[string][]string `json:"validation_errors,omitempty" doc:"The errors again."`
	Retryable        bool                `json:"retryable,omitempty"`
	RetryAfter       int                 `json:"retry_after_seconds,omitempty"`
}

// workerMembers and controlMembers are what [API.send] adds.
type workerMembers struct {
	Version      string       `json:"protocol_version"`
	Capabilities capabilities `json:"server_capabilities"`
}

type controlMembers struct {
	Block controlBlock `json:"control_plane"`
}

type eventCore struct {
	Sequence int64     `json:"sequence"`
	Type     string    `json:"event_type"`
	Payload  anyObject `json:"payload" doc:"Its members depend on the event's type."`
}

type historyEvent struct {
	eventCore
	Timestamp string `json:"timestamp"`
	Principal struct {
		Type string `json:"type"`
		ID   string `json:"id"`
	} `json:"principal,omitzero" doc:"Who sent the request that caused it."`
}

type historyReply struct {
	WorkflowID string         `json:"workflow_id"`
	RunID      string         `json:"run_id"`
	Events     []historyEvent `json:"events"`
	Token      optional       `json:"next_page_token"`
}

type taskEvent struct {
	eventCore
	ID         string `json:"id"`
	RecordedAt string `json:"recorded_at"`
}

type taskEvents struct {
	Events []taskEvent `json:"history_events"`
}

type taskEventPage struct {
	taskEvents
	Total      int64    `json:"total_history_events"`
	Last       int64    `json:"last_history_sequence"`
	Token      optional `json:"next_history_page_token"`
	Encoding   string   `json:"history_events_encoding,omitempty" doc:"gzip or deflate."`
	Compressed []byte   `json:"history_events_compressed,omitempty" doc:"The events as compressed JSON. history_events is then empty."`
}

type taskHistoryReply struct {
	historyBudget
	taskEventPage
}

type leasedWorkflowTask struct {
	workflowTask
	taskEventPage
}

type leasedValidationTask struct {
	validationTask
	taskEvents
}

type leasedQueryTask struct {
	queryTask
	taskEvents
}

type pollOutcome struct {
	Status string `json:"poll_status" doc:"leased, or why the task is null."`
}

type workflowPollReply struct {
	pollOutcome
	Task *either[leasedWorkflowTask, leasedValidationTask] `json:"task" doc:"Its task_kind is workflow or update_validation."`
}

type activityPollReply struct {
	pollOutcome
	Task *activityTask `json:"task"`
}

type queryPollReply struct {
	pollOutcome
	Task *leasedQueryTask `json:"task"`
}
