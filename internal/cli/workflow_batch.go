package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/perdure-dev/perdure/internal/protocol"
)

type batchResult struct {
	receipt
	Status  protocol.Status `json:"status,omitempty"`
	Refusal string          `json:"reason,omitempty"`
}

func (r batchResult) rows() [][]string {
	return [][]string{{strings.TrimSuffix(r.receipt.rows()[0][0]+": "+r.Refusal+string(r.Status), ": ")}}
}

func (t *target) batchCommand() *cobra.Command {
	var request protocol.BatchRequest
	cmd := t.command("batch ACTION [ARGUMENT...]", "Cancel, terminate, signal or redrive every run that matches", func(s *session, args []string) (err error) {
		switch request.Action = protocol.BatchAction(args[0]); {
		case request.Action != protocol.BatchSignal && len(args) > 1:
			return usagef("only a signal takes arguments")
		case request.Action == protocol.BatchSignal && len(args) == 1:
			return usagef("signal needs the signal's name")
		case request.Action == protocol.BatchSignal:
			request.Signal = args[1]
			if request.Input, err = s.arguments(args[2:]); err != nil {
				return err
			}
		}
		return s.batch(request)
	})
	cmd.Long = cmd.Short + ", and print each as it is done.\nACTION is cancel, terminate, redrive, or signal and then its name.\n\n" + argumentsHelp
	cmd.Example = `  perdure workflow batch redrive --query 'WorkflowType = "pay" AND CloseTime > 2026-01-31' --dry-run
  perdure workflow batch signal approve '{"By":"ada"}' --workflow place-order --why signal`
	filterFlags(cmd, &request.Filter)
	noteFlags(cmd, &request.Intervention)
	cmd.Flags().StringVar(&request.RequestID, "key", "", "makes a batch of signals safe to repeat")
	cmd.Flags().BoolVar(&request.DryRun, "dry-run", false, "only show the runs")
	return cmd
}

func (s *session) batch(request protocol.BatchRequest) error {
	counts := map[string]int{}
	for result, err := range protocol.Batched(s.ctx, s.engine, request) {
		if err != nil {
			return err
		}
		shown := batchResult{receipt: receipt{"done", result.WorkflowID, result.RunID.String()}}
		if request.DryRun {
			shown.Outcome, shown.Status = "matches", result.Status
		} else if result.Refusal != nil {
			shown.Outcome, shown.Refusal = "skipped", result.Refusal.Detail
		}
		counts[shown.Outcome]++
		if err := s.print(shown); err != nil {
			return err
		}
	}
	if request.DryRun {
		s.cmd.PrintErrf("Runs that match: %d. Nothing was changed.\n", counts["matches"])
	} else {
		s.cmd.PrintErrf("%d runs done, %d skipped.\n", counts["done"], counts["skipped"])
	}
	return nil
}

func (t *target) pruneCommand() *cobra.Command {
	var request protocol.PruneRequest
	cmd := t.command("prune", "Delete now the runs that are past their retention", func(s *session, _ []string) error {
		reply, err := s.engine.Prune(s.ctx, request)
		if err == nil && reply.Retention == 0 {
			s.cmd.PrintErrln("The namespace keeps its runs for good; see perdure namespace update --retention.")
		}
		done := map[bool]string{false: "deleted", true: "expired"}[request.DryRun]
		for i := 0; i < len(reply.Runs) && err == nil; i++ {
			err = s.acknowledge(done, reply.Runs[i].WorkflowID, reply.Runs[i].RunID)
		}
		return err
	})
	cmd.Flags().IntVar(&request.Limit, "limit", protocol.MaxPruneSize, "most runs to delete")
	cmd.Flags().BoolVar(&request.DryRun, "dry-run", false, "only show the runs")
	return cmd
}
