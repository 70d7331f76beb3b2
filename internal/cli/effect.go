package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/perdure-dev/perdure/internal/protocol"
)

func effectCommand() *cobra.Command {
	t := new(target)
	cmd := group("effect", "Inspect outside operations, and settle those whose outcome is unknown", t.listEffectsCommand(), t.describeEffectCommand(), t.resolveCommand())
	cmd.Long = cmd.Short + ".\n\n" + exitHelp
	t.addFlags(cmd)
	return cmd
}

type effect struct {
	ID         string                `json:"effect_id"`
	Operation  string                `json:"operation"`
	Status     protocol.EffectStatus `json:"status"`
	WorkflowID string                `json:"workflow_id"`
	CreatedAt  time.Time             `json:"created_at"`
	Attempts   int                   `json:"attempts"`
	LastError  string                `json:"last_error,omitempty"`
	Deadline   time.Time             `json:"lease_expires_at,omitzero"`
	Conflicts  int                   `json:"conflict_count,omitempty"`
}

func effectOf(e protocol.Effect) effect {
	return effect{e.ID, e.Operation, e.Status(), e.WorkflowID, e.CreatedAt.Std(), e.Attempts, e.LastError, e.Deadline.Std(), len(e.Conflicts)}
}

func (e effect) state() string {
	if e.Conflicts > 0 {
		return string(e.Status) + " (in conflict)"
	}
	return string(e.Status)
}

func (e effect) rows() [][]string {
	return [][]string{{e.ID, e.Operation, e.state(), strconv.Itoa(e.Attempts), timeCell(e.CreatedAt)}}
}

func (t *target) listEffectsCommand() *cobra.Command {
	var request protocol.ListEffectsRequest
	var limit uint
	cmd := &cobra.Command{Use: "list", Short: "List effects, by id", Args: cobra.NoArgs, RunE: t.run(func(s *session, _ []string) error {
		return s.printPages(s.heading("ID", "OPERATION", "STATUS", "ATTEMPTS", "CREATED"), limit, func(size int) (rows []answer, more bool, _ error) {
			request.Limit = size
			page, err := s.engine.ListEffects(s.ctx, request)
			for _, e := range page.Effects {
				rows, request.After = append(rows, effectOf(e)), e.ID
			}
			return rows, page.More, err
		})
	})}
	cmd.Flags().StringVar((*string)(&request.Status), "status", "", "only those that are pending, settled or failed")
	cmd.Flags().BoolVar(&request.Conflicted, "conflicts", false, "only those that have had two different outcomes")
	cmd.Flags().UintVar(&limit, "limit", 50, "most to list, or 0 for all")
	completeFrom(cmd, "status", "pending", "settled", "failed")
	return cmd
}

type effectDescription struct {
	effect
	Input   json.RawMessage `json:"input"`
	Outcome *effectOutcome  `json:"outcome,omitempty"`
	Others  []effectOutcome `json:"conflicts,omitempty"`
}

type effectOutcome struct {
	ending
	At         time.Time `json:"at"`
	WorkflowID string    `json:"workflow_id,omitempty"`
	Operator   string    `json:"resolved_by,omitempty"`
	Reason     string    `json:"reason,omitempty"`
}

func (o *effectOutcome) String() string {
	switch {
	case o == nil:
		return ""
	case o.Operator != "":
		return fmt.Sprintf("%s, resolved by %s at %s: %s", cmp.Or(clip(string(o.Result)), "failed"), o.Operator, timeCell(o.At), o.Reason)
	}
	return fmt.Sprintf("%s, from workflow %s at %s", clip(cmp.Or(string(o.Result), o.Failure.String())), o.WorkflowID, timeCell(o.At))
}

func (d effectDescription) rows() [][]string {
	rows := [][]string{
		{"ID", d.ID}, {"Operation", d.Operation}, {"Status", d.state()}, {"Input", clip(string(d.Input))}, {"Workflow", d.WorkflowID},
		{"Created", timeCell(d.CreatedAt)}, {"Attempts", strconv.Itoa(d.Attempts)}, {"Last error", clip(d.LastError)},
		{"Leased until", timeCell(d.Deadline)}, {"Outcome", d.Outcome.String()},
	}
	for _, other := range d.Others {
		rows = append(rows, []string{"Conflict", other.String()})
	}
	return filled(rows)
}

func (s *session) showEffect(e protocol.Effect) error {
	input, err := s.ending(e.Input, nil)
	show := func(o protocol.EffectOutcome) effectOutcome {
		ending, unread := s.ending(o.Result, o.Failure)
		err = cmp.Or(err, unread)
		return effectOutcome{ending, o.At.Std(), o.WorkflowID, o.Operator, o.Reason}
	}
	d := effectDescription{effect: effectOf(e), Input: input.Result}
	if e.Outcome != nil {
		d.Outcome = new(show(*e.Outcome))
	}
	for _, other := range e.Conflicts {
		d.Others = append(d.Others, show(other))
	}
	return cmp.Or(s.print(d), err)
}

func (t *target) describeEffectCommand() *cobra.Command {
	return &cobra.Command{Use: "describe ID", Short: "Show an effect's record", Args: asInUse, RunE: t.run(func(s *session, args []string) error {
		e, err := s.engine.DescribeEffect(s.ctx, protocol.EffectRef{ID: args[0]})
		if err != nil {
			return err
		}
		return s.showEffect(e)
	})}
}

func (t *target) resolveCommand() *cobra.Command {
	var outcome protocol.EffectOutcome
	var result string
	var failed bool
	cmd := &cobra.Command{Use: "resolve ID", Short: "Settle a pending effect by hand, and wake the runs that wait for it", Args: asInUse}
	cmd.Long = cmd.Short + ". Ask the provider first: only a result that no run has been given can be corrected."
	cmd.RunE = t.run(func(s *session, args []string) (err error) {
		if failed {
			outcome.Failure = protocol.OperatorFailure(outcome.Reason)
		} else if outcome.Result, err = s.argument(result); err != nil {
			return usagef("--result: %w", err)
		}
		e, err := s.engine.ResolveEffect(s.ctx, protocol.ResolveEffectRequest{ID: args[0], Outcome: outcome})
		if err != nil {
			return err
		}
		return s.showEffect(e)
	})
	cmd.Flags().StringVar(&result, "result", "", "it happened, with this JSON value or @FILE as its result")
	cmd.Flags().BoolVar(&failed, "failed", false, "it did not happen, and never will")
	cmd.Flags().StringVar(&outcome.Reason, "reason", "", "how you know, for the record")
	byFlag(cmd, &outcome.Operator)
	cmd.MarkFlagsOneRequired("result", "failed")
	cmd.MarkFlagsMutuallyExclusive("result", "failed")
	cobra.CheckErr(cmd.MarkFlagRequired("reason"))
	return cmd
}
