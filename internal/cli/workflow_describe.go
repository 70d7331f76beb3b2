package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

type description struct {
	summary
	Input json.RawMessage `json:"input"`
	ending
	// These stand for values that are stored outside history, which are not fetched.
	StoredInput  history.Reference `json:"input_reference,omitzero"`
	StoredResult history.Reference `json:"result_reference,omitzero"`

	Pending   []pending `json:"pending,omitempty"`
	Unhandled []string  `json:"unhandled_signals,omitempty"`
	Parent    string    `json:"parent_workflow_id,omitempty"`
	Children  []child   `json:"children,omitempty"`
	CancelBy  time.Time `json:"cancel_by,omitzero"`

	Memo     json.RawMessage  `json:"memo,omitempty"`
	Labels   json.RawMessage  `json:"labels,omitempty"`
	Updates  []openUpdate     `json:"open_updates,omitempty"`
	Streams  []stream         `json:"streams,omitempty"`
	Pressure history.Pressure `json:"history_pressure,omitempty"` // unless there is none

	Interventions []intervention `json:"interventions,omitempty"`
}

type intervention struct {
	At     time.Time `json:"at"`
	What   string    `json:"action"`
	By     string    `json:"by,omitempty"`
	Reason string    `json:"reason,omitempty"`
}

func (i intervention) String() string {
	return strings.TrimSuffix(fmt.Sprintf("%s %s by %s: %s", timeCell(i.At), i.What, cmp.Or(i.By, "an operator"), i.Reason), ": ")
}

type openUpdate struct {
	ID    string `json:"id"`
	Name  string `json:"name"`
	Stage string `json:"stage"`
}

type stream struct {
	Name   string `json:"name"`
	Cursor int64  `json:"cursor"`
	Last   int64  `json:"last"`
}

type child struct {
	WorkflowID string          `json:"workflow_id"`
	Workflow   string          `json:"workflow"`
	Status     protocol.Status `json:"status"`
}

type pending struct {
	Step      int               `json:"step"`
	Kind      protocol.StepKind `json:"kind"`
	Name      string            `json:"name,omitempty"`
	Attempts  int               `json:"attempts,omitempty"`
	Until     time.Time         `json:"until,omitzero"`
	LastError string            `json:"last_error,omitempty"`
}

func (t *target) describeCommand() *cobra.Command {
	return t.aboutRun("describe ID", "Show a run's state, and what it is waiting for", func(s *session, ref protocol.RunRef, _ []string) error {
		run, err := s.engine.Describe(s.ctx, ref)
		if err != nil {
			return err
		}
		d := description{summary: summaryOf(run.Summary), Input: plain(run.Input), ending: endingOf(run.Outcome), Unhandled: run.Unhandled}
		for _, p := range run.Pending {
			d.Pending = append(d.Pending, pending{p.Step, p.Kind, p.Name, p.Attempt, p.Until.Std(), p.LastError})
		}
		for _, c := range run.Children {
			d.Children = append(d.Children, child{c.WorkflowID, c.Workflow, cmp.Or(c.Status, "detached")})
		}
		if run.Parent != nil {
			d.Parent = run.Parent.WorkflowID
		}
		for _, u := range run.Updates {
			d.Updates = append(d.Updates, openUpdate{u.ID, u.Name, u.Stage.String()})
		}
		for _, st := range run.Streams {
			d.Streams = append(d.Streams, stream{st.Name, st.Cursor, st.Last})
		}
		if pressure, _ := run.Budget.Pressure(); pressure != history.Comfortable {
			d.Pressure = pressure
		}
		for _, i := range run.Interventions {
			d.Interventions = append(d.Interventions, intervention{i.At.Std(), i.What, i.By, i.Reason})
		}
		d.Detail = run.Why()
		d.StoredInput, _ = run.Input.Reference()
		d.StoredResult, _ = run.Outcome.Result.Reference()
		d.CancelBy, d.Memo, d.Labels = run.CancelBy.Std(), plain(run.Memo), plain(run.Labels)
		return s.print(d)
	})
}

func (d description) rows() [][]string {
	rows := [][]string{
		{"ID", d.WorkflowID}, {"Run", d.RunID}, {"Workflow", d.Workflow}, {"Queue", d.Queue}, {"Build", d.Build}, {"Status", d.state()},
		{"Started", timeCell(d.StartedAt)}, {"Closed", timeCell(d.ClosedAt)}, {"Events", strconv.FormatInt(d.Events, 10)},
		{"Input", valueCell(d.Input, d.StoredInput)}, {"Result", valueCell(d.Result, d.StoredResult)}, {"Failure", d.Failure.String()},
		{"Parent", d.Parent}, {"Cancel by", timeCell(d.CancelBy)}, {"History", string(d.Pressure)},
		{"Business key", d.BusinessKey}, {"Labels", clip(string(d.Labels))}, {"Attributes", clip(string(d.Attributes))}, {"Memo", clip(string(d.Memo))},
	}
	if p := d.Parked; p == nil || d.Reason == protocol.Paused {
		rows = append(rows, []string{"Why", d.Detail})
	}
	if p := d.Parked; p != nil {
		rows = append(rows, [][]string{{"Parked", p.Reason}, {"Recorded", p.Recorded}, {"Attempted", p.Attempted}, {"At", p.Site}}...)
	}
	for _, p := range d.Pending {
		rows = append(rows, []string{"Waiting for", p.String()})
	}
	for _, u := range d.Updates {
		rows = append(rows, []string{"Update", fmt.Sprintf("%s (%s, %s)", u.ID, u.Name, u.Stage)})
	}
	for _, st := range d.Streams {
		rows = append(rows, []string{"Stream", fmt.Sprintf("%s, received through %d of %d", st.Name, st.Cursor, st.Last)})
	}
	for _, c := range d.Children {
		rows = append(rows, []string{"Child", fmt.Sprintf("%s (%s, %s)", c.WorkflowID, c.Workflow, c.Status)})
	}
	for _, i := range d.Interventions {
		rows = append(rows, []string{"Operator", i.String()})
	}
	rows = append(rows, []string{"Unhandled signals", clip(strings.Join(d.Unhandled, ", "))})
	return filled(rows)
}

func valueCell(value json.RawMessage, stored history.Reference) string {
	if stored.ID != "" {
		return fmt.Sprintf("(not shown: %d bytes, stored outside history)", stored.Size)
	}
	return clip(string(value))
}

func (p pending) String() string {
	text := strings.TrimSpace(fmt.Sprintf("#%d %s %s", p.Step, p.Kind, p.Name))
	if p.Attempts > 0 {
		text += fmt.Sprintf(", attempt %d", p.Attempts)
	}
	if !p.Until.IsZero() {
		text += ", until " + timeCell(p.Until)
	}
	if p.LastError != "" {
		text += ", after: " + p.LastError
	}
	return text
}
