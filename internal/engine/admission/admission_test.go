package admission_test

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/internal/engine/admission"
	"github.com/perdure-dev/perdure/internal/protocol"
)

const normal = `{"schema": "durable-workflow.storage-pressure.v1", "source": "volume", "observed_at": 1000, "state": "normal"}`

func clock() time.Time { return time.Unix(1000, 999_000_000) }

func with(old, changed string) string { return strings.Replace(normal, old, changed, 1) }

func gateOf(t *testing.T, text string) *admission.Gate {
	t.Helper()
	gate := &admission.Gate{File: filepath.Join(t.TempDir(), "storage.json"), Source: "volume"}
	if err := os.WriteFile(gate.File, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return gate
}

// verdicts says what becomes of new work, and then of finishing work.
func verdicts(t *testing.T, gate *admission.Gate) string {
	t.Helper()
	verdict := func(work admission.Work) admission.State {
		err := gate.Admit(work, clock)
		refusal, refused := errors.AsType[*admission.Refusal](err)
		switch {
		case err == nil:
			return "admitted"
		case !refused || !errors.Is(err, protocol.Unavailable) || strings.Contains(err.Error(), gate.File):
			t.Fatalf("want a refusal that is worth a retry and names no path, got %v", err)
		case refusal.Unknown:
			return refusal.State + "?"
		}
		return refusal.State
	}
	return fmt.Sprint(verdict(admission.New), " ", verdict(admission.Finishing))
}

const admitted, unknown = "admitted admitted", "fenced? fenced?"

func TestWhatTheFileSays(t *testing.T) {
	for text, want := range map[string]string{
		normal:                         admitted,
		"\ufeff" + normal + "\r\n":     admitted,
		fmt.Sprintf("%-4096s", normal): admitted,
		with("1000", "985"):            admitted,
		with("normal", "draining"):     "draining admitted",
		with("normal", "fenced"):       "fenced fenced",

		"":                             unknown,
		"null":                         unknown,
		normal[:50]:                    unknown,
		normal + "{}":                  unknown,
		fmt.Sprintf("%-4097s", normal): unknown,
		with("v1", "v2"):               unknown,
		with("volume", "another"):      unknown,
		with("normal", "Normal"):       unknown,
		with("1000", "984"):            unknown,
		with("1000", "1001"):           unknown,
		with("1000", `"1000"`):         unknown,
		with("1000", "999.5"):          unknown,
		with("observed_at", "at"):      unknown,
	} {
		if got := verdicts(t, gateOf(t, text)); got != want {
			t.Errorf("%.150q: got %s, want %s", text, got, want)
		}
	}
}

func TestFileThatCannotBeTrusted(t *testing.T) {
	for name, spoil := range map[string]func(file string) error{
		"missing":        os.Remove,
		"group-writable": func(file string) error { return os.Chmod(file, 0o620) },
		"world-writable": func(file string) error { return os.Chmod(file, 0o602) },
		"a folder":       func(file string) error { return cmp.Or(os.Remove(file), os.Mkdir(file, 0o700)) },
		"a link":         func(file string) error { return cmp.Or(os.Rename(file, file+".real"), os.Symlink(file+".real", file)) },
	} {
		gate := gateOf(t, normal)
		if err := spoil(gate.File); err != nil {
			t.Fatal(err)
		}
		if got := verdicts(t, gate); got != unknown {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestSettings(t *testing.T) {
	patient := gateOf(t, with("1000", "940"))
	patient.MaxAge = time.Minute
	for _, gate := range []*admission.Gate{{}, patient} {
		if got := verdicts(t, gate); got != admitted {
			t.Errorf("%+v: got %s", gate, got)
		}
	}
}
