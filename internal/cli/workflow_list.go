package cli

import (
	"encoding/json"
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

	BusinessKey string          `json:"business_key,omitempty"`
	Attributes  json.RawMessage `json:"search_attributes,omitempty"`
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
		run.StartedAt.Std(), run.ClosedAt.Std(), run.Events, (*parked)(run.Parked), run.BusinessKey, nil,
	}
	if len(run.Attributes) > 0 {
		s.Attributes = plain(run.Attributes.Map())
	}
	return s
}

func (s summary) state() string {
	if s.Parked != nil {
		return string(s.Status) + " (parked)"
	}
	return string(s.Status)
}

func (s summary) rows() [][]string {
	return [][]string{{s.WorkflowID, s.Workflow, s.state(), timeCell(s.StartedAt), timeCell(s.ClosedAt)}}
}

func (t *target) listCommand() *cobra.Command {
	var request protocol.ListRequest
	var statuses, known []string
	var limit uint
	cmd := &cobra.Command{
		Use: "list", Short: "List runs, newest first", Args: cobra.NoArgs,
		RunE: t.run(func(s *session, _ []string) error {
			for _, status := range statuses {
				request.Statuses = append(request.Statuses, protocol.Status(status))
			}
			return s.list(request, limit)
		}),
	}
	for _, status := range protocol.Statuses {
		known = append(known, string(status))
	}
	cmd.Flags().StringVar(&request.Workflow, "workflow", "", "only runs of this workflow")
	cmd.Flags().StringSliceVar(&statuses, "status", nil, "only runs with one of these: "+strings.Join(known, ", "))
	cmd.Flags().UintVar(&limit, "limit", 50, "most runs to list, or 0 for all")
	completeFrom(cmd, "status", known...)
	return cmd
}

func (s *session) list(request protocol.ListRequest, limit uint) error {
	return s.printPages(s.heading("ID", "WORKFLOW", "STATUS", "STARTED", "CLOSED"), limit, func(size int) (rows []answer, more bool, _ error) {
		request.Limit = size
		page, err := s.engine.List(s.ctx, request)
		for _, run := range page.Runs {
			rows = append(rows, summaryOf(run))
		}
		request.Before = page.Next
		return rows, !page.Next.IsZero(), err
	})
}
