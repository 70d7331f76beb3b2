package api

import (
	"encoding/json"
	"net/http"
)

// A controlBlock repeats the gist of a reply under /workflows. The dw command
// takes any such reply without one for a protocol error.
type controlBlock struct {
	Schema     string          `json:"schema"`
	Version    int             `json:"version"`
	Operation  string          `json:"operation"`
	WorkflowID string          `json:"workflow_id,omitempty"`
	RunID      string          `json:"run_id,omitempty"`
	UpdateID   string          `json:"update_id,omitempty"`
	Outcome    string          `json:"outcome,omitempty"`
	Name       string          `json:"operation_name,omitempty"`
	NameField  string          `json:"operation_name_field,omitempty"`
	Contract   json.RawMessage `json:"contract"`
}

var blockContract = json.RawMessage(`{"schema":"durable-workflow.v2.control-plane-response.contract","version":1,` +
	`"legacy_field_policy":"reject_non_canonical","required_fields":[],"success_fields":[],` +
	`"legacy_fields":{"query":"query_name","signal":"signal_name","update":"update_name","wait_policy":"wait_for"}}`)

func newControlBlock(operation string, r *http.Request) controlBlock {
	block := controlBlock{
		Schema: "durable-workflow.v2.control-plane-response", Version: 1, Operation: operation, Contract: blockContract,
		WorkflowID: r.PathValue("workflow"), RunID: r.PathValue("run"), Name: r.PathValue("name"),
	}
	if block.Name != "" {
		block.NameField = operation + "_name"
	}
	return block
}
