package cli

import (
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

func workflowCommand() *cobra.Command {
	t := new(target)
	cmd := group("workflow", "Start, inspect, talk to, repair and stop workflows",
		t.startCommand(), t.resultCommand(), t.listCommand(), t.runFlag(t.describeCommand()), t.runFlag(t.historyCommand()), t.signalCommand(),
		t.queryCommand(), t.updateCommand(), t.updateResultCommand(), t.appendCommand(), t.runFlag(t.outputCommand()), t.cancelCommand(), t.terminateCommand(),
		t.batchCommand(), t.pruneCommand(), t.exportCommand(), t.verifyCommand(), t.importCommand())
	cmd.AddCommand(t.repairCommands()...)
	cmd.Long = cmd.Short + ", on a server or straight in a database.\n\n" + exitHelp
	t.addFlags(cmd)
	return cmd
}

// aboutRun returns a command whose first argument is a workflow id.
func (t *target) aboutRun(use, short string, body func(*session, protocol.RunRef, []string) error) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Args: asInUse, ValidArgsFunction: t.completeID,
		RunE: t.run(func(s *session, args []string) (err error) {
			ref := protocol.RunRef{WorkflowID: args[0]}
			if s.cmd.Flags().Changed("run") {
				if ref.RunID, err = history.ParseRunID(t.runID); err != nil {
					return usagef("--run: %w", err)
				}
			}
			return body(s, ref, args[1:])
		}),
	}
}

// runFlag lets such a command be about an earlier run.
func (t *target) runFlag(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().StringVar(&t.runID, "run", "", "id of the run (default: the workflow's last)")
	return cmd
}

// completeID offers the ids of the newest runs.
func (t *target) completeID(cmd *cobra.Command, args []string, typed string) (ids []cobra.Completion, _ cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	t.timeout = time.Second
	// A shell has nowhere to show an error.
	_ = t.run(func(s *session, _ []string) error {
		page, err := s.engine.List(s.ctx, protocol.ListRequest{Limit: protocol.MaxListSize})
		for _, run := range page.Runs {
			if strings.HasPrefix(run.WorkflowID, typed) && printable(run.WorkflowID) == run.WorkflowID {
				ids = append(ids, cobra.CompletionWithDesc(run.WorkflowID, printable(run.Workflow)+", "+string(run.Status)))
			}
		}
		return err
	})(cmd, nil)
	return ids, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}
