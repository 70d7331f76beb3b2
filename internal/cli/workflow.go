package cli

import (
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/perdure-dev/perdure/internal/protocol"
)

func workflowCommand() *cobra.Command {
	t := new(target)
	cmd := group("workflow", "Start, inspect, talk to and stop workflows",
		t.startCommand(), t.resultCommand(), t.listCommand(), t.describeCommand(), t.historyCommand(), t.signalCommand(),
		t.queryCommand(), t.updateCommand(), t.updateResultCommand(), t.appendCommand(), t.cancelCommand(), t.terminateCommand())
	cmd.Long = cmd.Short + ", on a server or straight in a database.\n\n" + exitHelp
	t.addFlags(cmd)
	return cmd
}

// aboutRun returns a command whose first argument is a workflow id.
func (t *target) aboutRun(use, short string, body func(*session, protocol.RunRef, []string) error) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Args: asInUse, ValidArgsFunction: t.completeID,
		RunE: t.run(func(s *session, args []string) error { return body(s, protocol.RunRef{WorkflowID: args[0]}, args[1:]) }),
	}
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
