package cli_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/perdure-dev/perdure/server"
)

// The last line of a completion tells the shell what else to do.
const (
	files          = ":0"
	noFiles        = ":4"
	noFilesInOrder = ":36"
)

func complete(t *testing.T, words ...string) outcome {
	return run(t, append([]string{"__completeNoDesc"}, words...)...)
}

func TestEachShellHasAScript(t *testing.T) {
	for _, shell := range []string{"bash", "zsh", "fish", "powershell"} {
		if script := run(t, "completion", shell).succeeds(); !strings.Contains(script, shell+" completion") || !strings.Contains(script, "__complete") {
			t.Errorf("%s: %.200s", shell, script)
		}
	}
}

func TestCompletesCommandsAndFlags(t *testing.T) {
	complete(t, "workflow", "s").prints("signal", "start", noFiles)
	complete(t, "workflow", "list", "").prints(noFiles)
	complete(t, "workflow", "list", "--db", "").prints(files)
	complete(t, "workflow", "list", "--status", "").prints("running", "completed", "failed", "cancelled", "terminated", "timed_out", "continued", noFiles)
	complete(t, "serve", "--tls-cert", "").prints(files)
	complete(t, "serve", "--log-format", "").prints("text", "json", noFiles)
	complete(t, "bench", "--workload", "").prints("steps", "activities", "latency", "long", "fanout", noFiles)
}

func TestCompletesWorkflowIDs(t *testing.T) {
	bothWays(t, func(t *testing.T, s *site) {
		for _, id := range []string{"order-1", "refund-1", "order-2"} {
			s.workflow("start", "echo", "--id", id).succeeds()
		}
		complete(t, "workflow", "describe", s.flag, "or").prints("order-2", "order-1", noFilesInOrder)
		complete(t, "workflow", "signal", s.flag, "order-1", "").prints(noFiles)
	})
}

func TestCompletionOffersNothingWhenItCannotAsk(t *testing.T) {
	complete(t, "workflow", "describe", newSite(t, server.Config{Token: "secret"}).flag, "").prints(noFilesInOrder)
	missing := filepath.Join(t.TempDir(), "missing.db")
	complete(t, "workflow", "describe", "--db", missing, "").prints(noFilesInOrder)
	wantNoFile(t, missing)
}
