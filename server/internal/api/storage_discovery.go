package api

import (
	"net/http"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/payload"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/remote"
)

// A storageInfo says how to use a namespace's storage, and nothing of what is behind it.
type storageInfo struct {
	Status    string     `json:"status"`
	Enabled   bool       `json:"enabled"`
	Problem   optional   `json:"configuration_error"`
	Threshold int64      `json:"threshold_bytes"`
	Transport *transport `json:"transport"`
}

func (a *API) storageInfo(c *call) (storageInfo, error) {
	policy, err := a.engine.Payloads().Policy(c.ctx, c.namespaceName)
	info := storageInfo{"available", !policy.Disabled, optional(policy.Problem), policy.Threshold, a.transport()}
	if policy.Disabled {
		info.Status = "disabled"
	} else if policy.Problem != "" {
		info.Status = "driver_unavailable"
	}
	return info, err
}

type transport struct {
	Schema          string `json:"schema"`
	Version         int    `json:"version"`
	Mode            string `json:"mode"`
	ReferenceSchema string `json:"reference_schema"`

	Upload struct {
		Method     string `json:"method"`
		Path       string `json:"path"`
		Completion struct {
			Schema   string `json:"schema"`
			Header   string `json:"header"`
			Bytes    int64  `json:"max_bytes_per_lease"`
			Slots    int    `json:"max_slots_per_lease"`
			Prepared string `json:"prepared_schema"`
		} `json:"completion_context"`
	} `json:"upload"`
	Fetch struct {
		Method  string `json:"method"`
		Path    string `json:"path_template"`
		Caching string `json:"cache_control"`
	} `json:"fetch"`
	Limits struct {
		Size    int64 `json:"max_payload_bytes"`
		Timeout int64 `json:"request_timeout_seconds"`
		Expiry  int64 `json:"abandoned_upload_expiry_seconds"`
		Bytes   int64 `json:"max_bytes_per_namespace,omitempty"`
		Objects int64 `json:"max_objects_per_namespace,omitempty"`
	} `json:"limits"`
	Retention struct {
		ClientsDelete bool `json:"client_delete_supported"`
	} `json:"retention"`
	DirectAdapters struct {
		Required bool `json:"required"`
		Enabled  bool `json:"default_enabled"`
	} `json:"direct_provider_adapters"`
	Outcomes    map[payload.Outcome]outcomeInfo `json:"typed_outcomes"`
	AuditEvents []string                        `json:"audit_events"`
}

type outcomeInfo struct {
	Status    int   `json:"status,omitempty"`
	Statuses  []int `json:"statuses,omitempty"`
	Retryable bool  `json:"retryable"`
}

func (a *API) transport() *transport {
	config := a.engine.Payloads().Config()
	t := &transport{
		Schema: transportSchema + "transport.v1", Version: 1, Mode: "authenticated_namespace_runtime", ReferenceSchema: history.ReferenceSchema,
		Outcomes: map[payload.Outcome]outcomeInfo{}, AuditEvents: []string{payload.Uploaded, payload.Fetched, payload.Claimed, payload.Rejected},
	}
	t.Upload.Method, t.Upload.Path = http.MethodPost, remote.PayloadPath
	t.Upload.Completion.Schema, t.Upload.Completion.Prepared, t.Upload.Completion.Header = completionSchema, preparedSchema, completionHeader
	t.Upload.Completion.Bytes, t.Upload.Completion.Slots = config.CompletionAllowance, payload.MaxSlots
	t.Fetch.Method, t.Fetch.Path, t.Fetch.Caching = http.MethodGet, remote.PayloadPath+"/{referenceId}", payloadCaching
	t.Limits.Size, t.Limits.Timeout, t.Limits.Expiry = config.MaxSize, seconds(a.config.TransferTimeout), seconds(config.UploadExpiry)
	t.Limits.Bytes, t.Limits.Objects = config.Quota.Bytes, config.Quota.Objects
	for outcome, status := range payloadStatuses {
		info := outcomeInfo{Status: status, Retryable: outcome.Code() == protocol.Unavailable}
		if other := otherStatuses[outcome]; other != 0 {
			info.Status, info.Statuses = 0, []int{min(status, other), max(status, other)}
		}
		t.Outcomes[outcome] = info
	}
	return t
}
