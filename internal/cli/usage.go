package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// A usageError is a wrong command line, setting or input.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// asInUse checks the arguments against the command's Use, such as
// "signal ID SIGNAL [ARGUMENT...]", so that it can name the one that is missing.
func asInUse(cmd *cobra.Command, args []string) error {
	use, takesMore := strings.CutSuffix(cmd.Use, " [ARGUMENT...]")
	switch names := strings.Fields(use)[1:]; {
	case len(args) < len(names) && !strings.HasPrefix(names[len(args)], "["):
		return fmt.Errorf("%s is missing", names[len(args)])
	case len(args) > len(names) && !takesMore:
		return fmt.Errorf("unexpected argument %q", args[len(names)])
	}
	return nil
}

// refuseEmpty catches a script's unset variable. Taking the default instead would
// act on another engine, or repeat what was meant to happen once.
func refuseEmpty(flags *pflag.FlagSet) error {
	for _, name := range []string{"db", "server", "listen", "namespace", "id", "key", "as", "build", "query", "workflow", "queue", "tls-cert", "tls-key"} {
		if flags.Changed(name) && flags.Lookup(name).Value.String() == "" {
			return fmt.Errorf("--%s is empty", name)
		}
	}
	return nil
}
