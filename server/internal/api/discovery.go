package api

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/perdure-dev/perdure/internal/engine/admission"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/release"
	"github.com/perdure-dev/perdure/internal/remote"
)

// probeTimeout is how long a probe waits for the database.
const probeTimeout = 5 * time.Second

type probeReply struct {
	Status    string   `json:"status"`
	Timestamp optional `json:"timestamp"`
	Checks    struct {
		Database string `json:"database"`
		// Notifications is "polling" while other nodes' work is slower to be found.
		Notifications string `json:"notifications,omitempty"`
		// Storage is "draining" or "fenced" while new work is refused.
		Storage admission.State `json:"storage,omitempty"`
	} `json:"checks"`
}

// probe answers anyone, so it does not say why a check failed.
func (a *API) probe(good, bad string, badIfDraining bool) handler {
	return get(func(c *call) (probeReply, error) {
		ctx, cancel := context.WithTimeout(c.ctx, probeTimeout)
		defer cancel()
		out := probeReply{Status: good, Timestamp: timeOf(history.TimeOf(time.Now()))}
		out.Checks.Database = "ok"
		if a.engine.Polling() {
			out.Checks.Notifications = "polling"
		}
		err := a.engine.Ping(ctx)
		if err != nil {
			a.config.Logger.Warn("the database does not answer", "error", err)
			out.Checks.Database = "unavailable"
		}
		if refused, ok := errors.AsType[*admission.Refusal](a.engine.Admit(admission.New)); ok {
			out.Checks.Storage = refused.State
		}
		if err != nil || badIfDraining && (a.draining.Err() != nil || out.Checks.Storage != "") {
			c.status, out.Status = http.StatusServiceUnavailable, bad
		}
		return out, nil
	})
}

// capabilities lists only what is served, as each entry makes clients rely on it.
type capabilities struct {
	LongPollTimeout  int64    `json:"long_poll_timeout"`
	Commands         []string `json:"supported_workflow_task_commands"`
	PollRequestIDs   bool     `json:"poll_request_idempotency"`
	HistoryPageSize  int      `json:"history_page_size_max"`
	HistoryEncodings []string `json:"history_encodings"`

	QueryTasks       bool            `json:"query_tasks"`
	ValidationTasks  bool            `json:"update_validation_tasks"`
	Validation       json.RawMessage `json:"synchronous_update_validation"`
	MemoUpdates      feature         `json:"workflow_memo_updates"`
	TypedAttributes  feature         `json:"typed_search_attributes"`
	MessageStreams   feature         `json:"message_streams"`
	Sessions         feature         `json:"worker_sessions"`
	Sticky           feature         `json:"sticky_execution"`
	Suffixes         feature         `json:"sticky_history_suffix"`
	Cancellation     bool            `json:"cooperative_cancellation"`
	CallCancellation bool            `json:"nexus_cooperative_cancellation"`
	CancelledCalls   []string        `json:"nexus_cooperative_cancellation_binding_kinds"`
	Prepared         bool            `json:"prepared_local_activities"`

	Transport *transport `json:"runtime_external_payload_transport,omitempty"` // too long for every reply
}

type feature struct {
	Supported bool `json:"supported"`
	Version   int  `json:"version,omitempty"`
}

// updateValidation is what a Python worker that has validators will not start without.
var updateValidation = json.RawMessage(`{"supported":true,"acceptance_boundary":"validator_approved",` +
	`"worker_capability":"update_validation_tasks","workflow_contract_field":"update_validators",` +
	`"task_poll":{"strategy":"multiplexed","endpoint":"/worker/workflow-tasks/poll","request_field":"task_kinds",` +
	`"response_discriminator":"task.task_kind","task_kinds":["workflow","update_validation"]}}`)

func (a *API) capabilities() capabilities {
	served := feature{Supported: true}
	return capabilities{
		LongPollTimeout: seconds(a.config.PollTimeout), Commands: commandNames,
		PollRequestIDs: true, HistoryPageSize: maxHistoryPage, HistoryEncodings: historyEncodings,
		QueryTasks: true, ValidationTasks: true, Validation: updateValidation,
		MemoUpdates: served, TypedAttributes: served, MessageStreams: served, Sessions: served,
		Sticky: served, Suffixes: feature{true, 1}, Cancellation: true, CallCancellation: true, CancelledCalls: []string{"workflow_run"}, Prepared: true,
	}
}

type clusterInfo struct {
	Server           string `json:"server"`
	Version          string `json:"version"`
	DefaultNamespace string `json:"default_namespace"`
	Namespace        struct {
		Name    string      `json:"name"`
		Storage storageInfo `json:"external_payload_storage"`
	} `json:"namespace"`
	Limits struct {
		MaxPayloadBytes  int `json:"max_payload_bytes"`
		MaxMemoBytes     int `json:"max_memo_bytes"`
		MaxCommands      int `json:"max_commands"`
		MaxActivities    int `json:"max_pending_activities"`
		MaxChildren      int `json:"max_pending_children"`
		MaxTimers        int `json:"max_pending_timers"`
		MaxSignals       int `json:"max_pending_signals"`
		MaxUpdates       int `json:"max_pending_updates"`
		MaxAttributes    int `json:"max_search_attributes"`
		MaxHistoryEvents int `json:"max_history_events"`
	} `json:"limits"`
	Capabilities struct {
		UpdateReads bool `json:"update_outcome_reads"`
		Outputs     bool `json:"workflow_streams"`
	} `json:"capabilities"`
	ControlPlane struct {
		Version         string          `json:"version"`
		RequestContract json.RawMessage `json:"request_contract"`
	} `json:"control_plane"`
	WorkerProtocol struct {
		Version      string       `json:"version"`
		Capabilities capabilities `json:"server_capabilities"`
	} `json:"worker_protocol"`
	AuthContract json.RawMessage `json:"auth_composition_contract"`
	Perdure      struct {
		Calls   string `json:"calls"`
		Effects string `json:"effects"`
		Stores  string `json:"stores"`
	} `json:"perdure"`
}

func (a *API) clusterInfo(c *call) (info clusterInfo, err error) {
	info = clusterInfo{Server: "perdure", Version: release.Version(), DefaultNamespace: a.config.DefaultNamespace, AuthContract: authContract}
	info.Limits.MaxPayloadBytes = a.config.MaxRequestSize
	info.Limits.MaxMemoBytes = protocol.MaxMemoSize
	info.Limits.MaxCommands = a.config.MaxCommands
	limits := a.engine.Limits()
	info.Limits.MaxActivities, info.Limits.MaxChildren, info.Limits.MaxTimers = limits.PendingActivities, limits.PendingChildren, limits.PendingTimers
	info.Limits.MaxSignals, info.Limits.MaxHistoryEvents = limits.PendingSignals, limits.HistoryEvents
	info.Limits.MaxUpdates, info.Limits.MaxAttributes = limits.PendingUpdates, protocol.MaxAttributes
	info.Capabilities.UpdateReads, info.Capabilities.Outputs = true, true
	info.ControlPlane.Version, info.ControlPlane.RequestContract = controlVersion, requestContract
	info.WorkerProtocol.Version, info.WorkerProtocol.Capabilities = workerVersion, a.capabilities()
	info.Perdure.Calls, info.Perdure.Effects, info.Perdure.Stores = remote.Path, effectsPath, storesPath
	if info.Namespace.Name = c.namespaceName; !namespaceName.matches(c.namespaceName) {
		return info, noSuchNamespace(c.namespaceName)
	}
	info.Namespace.Storage, err = a.storageInfo(c)
	info.WorkerProtocol.Capabilities.Transport = info.Namespace.Storage.Transport
	return info, err
}

// requestContract tells dw which values its options may take.
var requestContract = json.RawMessage(`{
	"schema": "durable-workflow.v2.control-plane-request.contract", "version": 1,
	"operations": {
		"start": {"fields": {"duplicate_policy": {"canonical_values": ["fail", "use-existing"]}}},
		"update": {"fields": {"wait_for": {"canonical_values": ["accepted", "completed"]}}},
		"list": {"fields": {"status": {"canonical_values": ["running", "completed", "failed", "cancelled", "terminated"]}}}
	}
}`)

// authContract describes how the official clients find their settings. A Python
// worker does not start without it.
var authContract = json.RawMessage(`{
	"schema": "durable-workflow.v2.auth-composition.contract", "version": 1,
	"precedence": {
		"connection_values": ["flag", "environment", "selected_profile", "default"],
		"profile_selection": ["flag_env", "DW_ENV", "current_profile", "default_profile"]
	},
	"canonical_environment": {
		"server_url": "DURABLE_WORKFLOW_SERVER_URL", "namespace": "DURABLE_WORKFLOW_NAMESPACE",
		"auth_token": "DURABLE_WORKFLOW_AUTH_TOKEN", "tls_verify": "DURABLE_WORKFLOW_TLS_VERIFY", "profile": "DW_ENV"
	},
	"auth_material": {
		"token": {"status": "supported", "effective_config_value": "redacted"},
		"mtls": {"status": "reserved"}, "signed_headers": {"status": "reserved"}
	},
	"effective_config": {"required_fields": ["server_url", "namespace", "profile", "auth", "tls", "identity"]},
	"redaction": {"never_echo": ["bearer_tokens", "private_keys", "raw_authorization_headers"]}
}`)
