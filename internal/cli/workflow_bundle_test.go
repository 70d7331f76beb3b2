package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/perdure-dev/perdure/server"
)

const signingKey = "DW_V2_HISTORY_EXPORT_SIGNING_KEY"

// exported returns the bundle of a paused run, "a".
func (s *site) exported() string {
	s.t.Helper()
	s.workflow("start", "echo", "7", "--id=a").succeeds()
	s.workflow("pause", "a").succeeds()
	return s.workflow("export", "a").succeeds()
}

func TestARunMovesAsABundle(t *testing.T) {
	from, file := newSite(t, server.Config{}), filepath.Join(t.TempDir(), "a.json")
	must(t, os.WriteFile(file, []byte(from.exported()), 0o600))
	from.workflow("export", "absent").fails(5, "absent")
	run(t, "workflow", "verify", file).prints("a: whole (run RUN), 2 events, signature: none")
	run(t, "workflow", "verify", file+".absent").fails(2, "a.json.absent")

	to := newSite(t, server.Config{})
	to.work()
	to.workflow("import", file, "--dry-run").prints("a: dry run (run RUN)")
	to.workflow("describe", "a").fails(5, "not found")
	to.workflow("import", file).prints("a: imported (run RUN)")
	to.workflow("import", file).prints("a: already imported (run RUN)")
	to.workflow("resume", "a", "--json").has("run_id", from.workflow("describe", "a", "--json").field("run_id")...)
	to.workflow("result", "a").prints("7")

	from.workflow("start", "echo", "7", "--id=unpaused").succeeds()
	pipe(t, from.workflow("export", "unpaused").succeeds(), to.args("import", "-")...).shows("imported", "warning: ", "paused")
}

func TestOnlyAWholeBundleWithTheRightSignatureIsTaken(t *testing.T) {
	from := newSite(t, server.Config{})
	unsigned := from.exported()
	t.Setenv(signingKey, "right")
	signed := from.workflow("export", "a").succeeds()
	pipe(t, signed, "workflow", "verify", "-", "--json").has("signature", `"verified"`)
	t.Setenv(signingKey, "")
	pipe(t, signed, "workflow", "verify", "-", "--json").has("signature", `"not checked"`)

	bothWays(t, func(t *testing.T, to *site) {
		refused := func(key, text, reason string, flags ...string) {
			t.Helper()
			t.Setenv(signingKey, key)
			for _, verb := range []string{"verify", "import"} {
				pipe(t, text, append(to.args(verb, "-"), flags...)...).fails(2, reason)
			}
		}
		refused("", unsigned[:len(unsigned)/2], "bundle.truncated")
		refused("", "no bundle", "bundle.unparseable")
		refused("", strings.ReplaceAll(unsigned, `"echo"`, `"fail"`), "integrity.checksum_mismatch")
		refused("", signed, "integrity.signature", "--require-signature")
		refused("right", unsigned, "integrity.signature_missing")
		refused("wrong", signed, "integrity.signature_mismatch")
		to.workflow("describe", "a").fails(5, "not found")

		t.Setenv(signingKey, "right")
		pipe(t, signed, to.args("import", "-", "--require-signature")...).prints("a: imported (run RUN)")
	})
}
