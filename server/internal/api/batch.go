package api

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

type batchRequest struct {
	note
	Query  string          `json:"query"`
	Action string          `json:"action"`
	Signal string          `json:"signal_name"`
	Input  json.RawMessage `json:"input"`
	DryRun bool            `json:"dry_run"`
	Size   *int64          `json:"page_size"`
	Token  string          `json:"next_page_token"`
}

type batchReply struct {
	Results []batchResult `json:"results"`
	Token   optional      `json:"next_page_token"`
}

type batchResult struct {
	WorkflowID string   `json:"workflow_id"`
	RunID      string   `json:"run_id"`
	Outcome    string   `json:"outcome"`
	Reason     optional `json:"reason"`
}

// batch acts on one page, so that a caller sees progress and can stop.
func batch(c *call, in *batchRequest) (out batchReply, _ error) {
	cursor, began, _ := strings.Cut(in.Token, ".")
	since, _ := strconv.ParseInt(began, 10, 64) // the first page has none
	request := protocol.BatchRequest{
		Filter: protocol.ListRequest{Query: in.Query, Before: c.runCursor(cursor), Limit: int(c.between("page_size", in.Size, 1, protocol.MaxListSize, 100))},
		Action: protocol.BatchAction(in.Action), Intervention: in.read(&c.problems), Signal: in.Signal, Input: c.arguments("input", in.Input), DryRun: in.DryRun,
		Since: history.Time(since),
	}
	if err := c.err(); err != nil {
		return out, err
	}
	page, err := c.namespace.Batch(c.ctx, request)
	if !page.Next.IsZero() {
		out.Token = optional(fmt.Sprintf("%v.%d", page.Next, page.Since))
	}
	return batchReply{each(page.Results, func(r protocol.BatchResult) batchResult {
		result := batchResult{WorkflowID: r.WorkflowID, RunID: r.RunID.String(), Outcome: "done"}
		if in.DryRun {
			result.Outcome = "dry_run"
		} else if r.Refusal != nil {
			result.Outcome, result.Reason = "skipped", optional(r.Refusal.Detail)
		}
		return result
	}), out.Token}, err
}
