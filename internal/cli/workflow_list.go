package cli

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/perdure-dev/perdure/internal/protocol"
)

type summary struct {
	WorkflowID string          `json:"workflow_id"`
	RunID      string          `json:"run_id"`
	Workflow   string          `json:"workflow"`
	Queue      string          `json:"queue"`
	Status     protocol.Status `json:"status"`
	StartedAt  time.Time       `json:"started_at"`
	ClosedAt   time.Time       `json:"closed_at,omitzero"`
	Events     int64           `json:"events"`
	Parked     *parked         `json:"parked,omitempty"`
	Reason     protocol.Reason `json:"reason,omitempty"`
	Detail     string          `json:"detail,omitempty"`
	Build      string          `json:"build_id,omitempty"`

	BusinessKey string          `json:"business_key,omitempty"`
	Attributes  json.RawMessage `json:"search_attributes,omitempty"`
	Archived    bool            `json:"archived,omitempty"`
}

type parked struct {
	Reason    string `json:"reason"`
	Recorded  string `json:"recorded,omitempty"`
	Attempted string `json:"attempted,omitempty"`
	Site      string `json:"site,omitempty"`
	Stack     string `json:"stack,omitempty"`
}

func summaryOf(run protocol.Summary) summary {
	s := summary{
		run.WorkflowID, run.RunID.String(), run.Workflow, run.Queue, run.Status,
		run.StartedAt.Std(), run.ClosedAt.Std(), run.Events, (*parked)(run.Parked), run.Reason, run.Detail, run.Build, run.BusinessKey, nil, run.Archived,
	}
	if len(run.Attributes) > 0 {
		s.Attributes = plain(run.Attributes.Map())
	}
	return s
}

func (s summary) state() string {
	if s.Reason != "" {
		return fmt.Sprintf("%s (%s)", s.Status, s.Reason)
	} else if s.Archived {
		return string(s.Status) + " (archived)"
	}
	return string(s.Status)
}

func (s summary) rows() [][]string {
	return [][]string{{s.WorkflowID, s.Workflow, s.state(), timeCell(s.StartedAt), timeCell(s.ClosedAt), clip(s.Detail)}}
}

func (t *target) listCommand() *cobra.Command {
	var request protocol.ListRequest
	var limit uint
	cmd := &cobra.Command{
		Use: "list", Short: "List runs, newest first", Args: cobra.NoArgs,
		RunE: t.run(func(s *session, _ []string) error {
			return s.list(request, limit)
		}),
	}
	filterFlags(cmd, &request)
	cmd.Flags().UintVar(&limit, "limit", 50, "most runs to list, or 0 for all")
	return cmd
}

func filterFlags(cmd *cobra.Command, request *protocol.ListRequest) {
	cmd.Flags().StringVar(&request.Query, "query", "", `only runs that match this, such as 'Region = "eu" AND Total > 100'`)
	cmd.Flags().StringVar(&request.Workflow, "workflow", "", "only runs of this workflow")
	cmd.Flags().StringVar(&request.Queue, "queue", "", "only runs on this queue")
	cmd.Flags().StringVar(&request.Build, "build", "", "only runs that are pinned to this build")
	wordsFlag(cmd, &request.Statuses, "status", "only runs with one of these", protocol.Statuses)
	wordsFlag(cmd, &request.Reasons, "why", "only runs that are open for one of these reasons", protocol.Reasons)
}

// wordsFlag adds one that takes a list, with commas or by being repeated.
func wordsFlag[Word ~string](cmd *cobra.Command, words *[]Word, name, usage string, choices []Word) {
	var known []string
	for _, choice := range choices {
		known = append(known, string(choice))
	}
	cmd.Flags().Func(name, usage+": "+strings.Join(known, ", "), func(list string) error {
		for word := range strings.SplitSeq(list, ",") {
			*words = append(*words, Word(strings.TrimSpace(word)))
		}
		return nil
	})
	completeFrom(cmd, name, known...)
}

func (s *session) list(request protocol.ListRequest, limit uint) error {
	return s.printPages(s.heading("ID", "WORKFLOW", "STATUS", "STARTED", "CLOSED", "WHY"), limit, func(size int) (rows []answer, more bool, _ error) {
		request.Limit = size
		page, err := s.engine.List(s.ctx, request)
		for _, run := range page.Runs {
			rows = append(rows, summaryOf(run))
		}
		request.Before = page.Next
		return rows, !page.Next.IsZero(), err
	})
}
