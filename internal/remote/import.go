package remote

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"net/http"

	"github.com/perdure-dev/perdure/internal/bundle"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// ImportPath is the contract's route for a bundle, which is too large for a call.
const ImportPath = "/api/workflows/import/embedded-v2"

// ImportRequest is its body, unless that is the bundle alone.
type ImportRequest struct {
	Bundle           json.RawMessage `json:"bundle"`
	DryRun           bool            `json:"dry_run"`
	RequireSignature bool            `json:"require_signature"`
	SigningKey       string          `json:"signing_key"`
	By               string          `json:"requested_by"`
}

// ImportReply is its answer.
type ImportReply struct {
	Status     protocol.ImportStatus `json:"status"`
	WorkflowID string                `json:"workflow_id"`
	RunID      string                `json:"run_id"`
	Warnings   []string              `json:"warnings"`
}

func (c *client) Import(ctx context.Context, r protocol.ImportRequest) (protocol.ImportReply, error) {
	body, err := json.Marshal(ImportRequest{r.Bundle, r.DryRun, r.RequireSignature, r.SigningKey, r.By})
	if err != nil || len(r.Bundle) == 0 {
		_, err := bundle.Read(bytes.NewReader(r.Bundle), bundle.Trust{}) // which says how it is not JSON
		return protocol.ImportReply{}, err
	}
	return repeat(ctx, c.retryFor, func() (protocol.ImportReply, error) { return c.server.postBundle(ctx, body) })
}

func (s *server) postBundle(ctx context.Context, body []byte) (none protocol.ImportReply, _ error) {
	sending, cancel := context.WithTimeout(ctx, timeToSend(len(body))+maxWait)
	defer cancel()
	request, err := http.NewRequestWithContext(sending, http.MethodPost, s.imports, bytes.NewReader(body))
	if err != nil {
		return none, protocol.Invalid.Errorf("%v", err)
	}
	request.Header = s.header.Clone()
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("X-Durable-Workflow-Control-Plane-Version", "2")
	request.Header.Set("Expect", "100-continue") // or a refusal could be lost with the connection
	var reply ImportReply
	response, err := s.http.Do(request)
	if err == nil {
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK && response.StatusCode != http.StatusCreated {
			return none, s.explain(response)
		}
		err = json.NewDecoder(response.Body).Decode(&reply)
	}
	run, unnamed := history.ParseRunID(reply.RunID)
	if err := cmp.Or(err, unnamed); err != nil {
		return none, cmp.Or(ctx.Err(), protocol.Unavailable.Errorf("sending the bundle: %v", err))
	}
	return protocol.ImportReply{RunRef: protocol.RunRef{WorkflowID: reply.WorkflowID, RunID: run}, Status: reply.Status, Warnings: reply.Warnings}, nil
}
