package cli

import (
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/schedule"
)

type fire struct {
	At         time.Time            `json:"occurrence"`
	Outcome    protocol.FireOutcome `json:"outcome"`
	WorkflowID string               `json:"workflow_id"`
	RunID      string               `json:"run_id,omitempty"`
	Reason     string               `json:"reason,omitempty"`
}

func fireOf(f protocol.Fire) fire {
	return fire{f.At.Std(), f.Outcome, f.WorkflowID, f.RunID.Text(), f.Reason}
}

func (f fire) rows() [][]string {
	return [][]string{{timeCell(f.At), string(f.Outcome), f.WorkflowID, f.Reason}}
}

type scheduleSummary struct {
	ID       string           `json:"schedule_id"`
	Status   string           `json:"status"`
	Spec     schedule.Spec    `json:"spec"`
	Workflow string           `json:"workflow"`
	Queue    string           `json:"queue"`
	Input    json.RawMessage  `json:"input,omitempty"`
	Overlap  protocol.Overlap `json:"overlap_policy"`
	Note     string           `json:"note,omitempty"`
	Fired    int64            `json:"fired"`
	Skipped  int64            `json:"skipped"`
	LastSkip string           `json:"last_skip_reason,omitempty"`
	Buffered int              `json:"buffered"`
	Upcoming []time.Time      `json:"upcoming"`
	Recent   []fire           `json:"recent"`

	when       string
	next, last time.Time
}

func scheduleOf(s protocol.Schedule) scheduleSummary {
	p := s.Plan
	shown := scheduleSummary{
		s.ID, s.Status(), schedule.PublicSpec(p.Spec), p.Workflow, p.Queue, plain(p.Input), p.Overlap, s.Note, s.Fired, s.Skipped, s.LastSkip, len(s.Buffered),
		[]time.Time{}, []fire{}, schedule.Describe(p.Spec), s.Next.Std(), s.Latest().FiredAt.Std(),
	}
	for _, at := range s.Upcoming {
		shown.Upcoming = append(shown.Upcoming, at.Std())
	}
	for _, f := range s.Recent {
		shown.Recent = append(shown.Recent, fireOf(f))
	}
	return shown
}

func (s scheduleSummary) rows() [][]string {
	return [][]string{{s.ID, s.Workflow, s.Status, clip(s.when), timeCell(s.next), timeCell(s.last)}}
}

type scheduleDetail scheduleSummary

func (s scheduleDetail) rows() [][]string {
	rows := [][]string{
		{"ID", s.ID}, {"Status", s.Status}, {"Note", s.Note}, {"When", s.when}, {"Workflow", s.Workflow}, {"Queue", s.Queue}, {"Input", clip(string(s.Input))},
		{"Overlap", string(s.Overlap)}, {"So far", fmt.Sprintf("%d fired, %d skipped, %d buffered", s.Fired, s.Skipped, s.Buffered)}, {"Last skip", s.LastSkip},
	}
	for _, f := range s.Recent {
		rows = append(rows, []string{"Started", f.WorkflowID})
	}
	for _, at := range s.Upcoming {
		rows = append(rows, []string{"Next", timeCell(at)})
	}
	return filled(rows)
}

func (s *session) describeSchedule(args []string) error {
	found, err := s.engine.DescribeSchedule(s.ctx, protocol.ScheduleRef{ID: args[0]})
	if err != nil {
		return err
	}
	return s.print(scheduleDetail(scheduleOf(found)))
}

func (t *target) listSchedulesCommand() *cobra.Command {
	var request protocol.ListSchedulesRequest
	var limit uint
	cmd := t.command("list", "List them, newest first", func(s *session, _ []string) error {
		return s.printPages(s.heading("ID", "WORKFLOW", "STATUS", "WHEN", "NEXT", "LAST"), limit, func(size int) (rows []answer, more bool, _ error) {
			request.Limit = size
			page, err := s.engine.ListSchedules(s.ctx, request)
			for _, found := range page.Schedules {
				rows = append(rows, scheduleOf(found))
			}
			request.After = page.Next
			return rows, page.Next.ID != "", err
		})
	})
	cmd.Flags().StringVar(&request.Status, "status", "", "only those that are active, or paused")
	cmd.Flags().StringVar(&request.Workflow, "workflow", "", "only those that start this workflow")
	cmd.Flags().StringVar(&request.Query, "query", "", `only those that match this, such as 'TaskQueue = "reports"'`)
	cmd.Flags().UintVar(&limit, "limit", 50, "most to list, or 0 for all")
	return cmd
}

type scheduleEvent struct {
	Sequence int64           `json:"sequence"`
	Type     string          `json:"event_type"`
	At       time.Time       `json:"timestamp"`
	Payload  json.RawMessage `json:"payload"`
}

func (e scheduleEvent) rows() [][]string {
	return [][]string{{strconv.FormatInt(e.Sequence, 10), timeCell(e.At), e.Type, clip(string(e.Payload))}}
}

func (s *session) scheduleHistory(args []string) error {
	request := protocol.ScheduleHistoryRequest{ID: args[0]}
	return s.printPages(s.heading("#", "TIME", "EVENT", "DETAILS"), 0, func(size int) (rows []answer, more bool, _ error) {
		request.Limit = size
		page, err := s.engine.ScheduleHistory(s.ctx, request)
		for _, e := range page.Events {
			rows, request.After = append(rows, scheduleEvent{e.Seq, e.Body.Type().String(), e.Time.Std(), e.PublicPayload(history.Run{})}), e.Seq
		}
		return rows, len(rows) > 0 && request.After < page.Last, err
	})
}
