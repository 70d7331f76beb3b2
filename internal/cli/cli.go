// Package cli is the perdure command.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/perdure-dev/perdure/internal/release"
)

// Run executes a command line, and returns its exit code.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	understood := false
	root := rootCommand()
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := cmp.Or(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups(), refuseEmpty(cmd.Flags()))
		understood = err == nil
		return err
	}
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	addCompletion(root)
	cmd, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return 0
	case !understood:
		err = usagef("%w; see %s --help", err, cmd.CommandPath())
	case ctx.Err() != nil && errors.Is(err, ctx.Err()):
		err = errors.New("interrupted")
	}
	fmt.Fprintln(stderr, "perdure:", printable(err.Error()))
	return exitCode(err)
}

func rootCommand() *cobra.Command {
	root := group("perdure", "Perdure is a durable workflow engine", serveCommand(), workflowCommand(), scheduleCommand(), queueCommand(), attributeCommand(), namespaceCommand(),
		serviceCommand(), buildCommand(), effectCommand(), storeCommand(), dbCommand(), payloadsCommand(), benchCommand(), serverlessCommand(), vetCommand(), versionCommand())
	root.SilenceUsage, root.SilenceErrors = true, true
	root.Version = version()
	root.SetVersionTemplate("{{.Version}}\n")
	return root
}

// group returns a command that holds others. Unless it can run, cobra takes a
// mistyped subcommand for a request for help.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, RunE: showHelp}
	cmd.AddCommand(commands...)
	return cmd
}

func showHelp(cmd *cobra.Command, _ []string) error { return cmd.Help() }

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print this program's version", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(cmd.OutOrStdout(), version())
			return err
		},
	}
}

func version() string {
	return fmt.Sprintf("perdure %s %s %s/%s", release.Version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
