package cli

import (
	"fmt"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/perdure-dev/perdure/internal/apitest"
)

func TestCommandsFlagsAndVariablesAreAsListed(t *testing.T) {
	lines := []string{serverVariable, tokenVariable, namespaceVariable}
	var list func(*cobra.Command)
	list = func(cmd *cobra.Command) {
		lines = append(lines, cmd.CommandPath())
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			if lines = append(lines, fmt.Sprintf("%s --%s %s", cmd.CommandPath(), f.Name, f.Value.Type())); f.Shorthand != "" {
				lines = append(lines, fmt.Sprintf("%s -%s is --%s", cmd.CommandPath(), f.Shorthand, f.Name))
			}
		})
		for _, sub := range cmd.Commands() {
			list(sub)
		}
	}
	list(rootCommand())
	for variable, flag := range variables {
		lines = append(lines, "DW_"+variable+" is --"+flag)
	}
	apitest.Compare(t, "../../api/command.txt", lines)
}
