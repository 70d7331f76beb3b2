package cli_test

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/perdure-dev/perdure/internal/cli"
	"github.com/perdure-dev/perdure/internal/dbtest"
)

// TestMain hides the developer's own settings from the commands.
func TestMain(m *testing.M) {
	setting := regexp.MustCompile(`^(DW|WORKFLOW_SERVER|DURABLE_WORKFLOW)_[^=]*`)
	for _, entry := range os.Environ() {
		if name := setting.FindString(entry); name != "" {
			os.Unsetenv(name)
		}
	}
	os.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	dbtest.Main(m)
}

func setenv(t *testing.T, entries ...string) {
	for _, entry := range entries {
		name, value, _ := strings.Cut(entry, "=")
		t.Setenv(name, value)
	}
}

// An outcome is what a command line did.
type outcome struct {
	t              *testing.T
	args           []string
	code           int
	stdout, stderr string
}

func run(t *testing.T, args ...string) outcome { return pipe(t, "", args...) }

func pipe(t *testing.T, stdin string, args ...string) outcome {
	var stdout, stderr strings.Builder
	code := cli.Run(t.Context(), args, strings.NewReader(stdin), &stdout, &stderr)
	return outcome{t, args, code, stdout.String(), stderr.String()}
}

// succeeds returns the output.
func (o outcome) succeeds() string {
	o.t.Helper()
	if o.code != 0 {
		o.t.Fatalf("%q: exit code %d\n%s%s", o.args, o.code, o.stdout, o.stderr)
	}
	return o.stdout
}

// prints compares the output, in which RUN stands for a run's id and TIME for a time.
func (o outcome) prints(lines ...string) {
	o.t.Helper()
	if diff := cmp.Diff(lines, steady(o.succeeds())); diff != "" {
		o.t.Errorf("%q (-want +got):\n%s", o.args, diff)
	}
}

// fails wants the exit code, and one line that gives the reason.
func (o outcome) fails(code int, reason string) {
	o.t.Helper()
	if o.code != code || !strings.Contains(o.stderr, reason) || strings.Count(o.stderr, "\n") != 1 {
		o.t.Errorf("%q: want exit code %d and one line with %q, got %d\n%s", o.args, code, reason, o.code, o.stderr)
	}
}

// field returns one field of each line of JSON, as it was written.
func (o outcome) field(name string) (values []string) {
	o.t.Helper()
	for line := range strings.Lines(o.succeeds()) {
		var object map[string]json.RawMessage
		if err := json.Unmarshal([]byte(line), &object); err != nil {
			o.t.Fatalf("%q: %v in %s", o.args, err, line)
		}
		values = append(values, string(object[name]))
	}
	return values
}

// has compares one field of each line of JSON.
func (o outcome) has(name string, want ...string) {
	o.t.Helper()
	if diff := cmp.Diff(want, o.field(name)); diff != "" {
		o.t.Errorf("%q: %s (-want +got):\n%s", o.args, name, diff)
	}
}

var (
	runID     = regexp.MustCompile(`\b[0-9A-Z]{26}\b`)
	timestamp = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+Z`)
)

func steady(output string) (lines []string) {
	for line := range strings.Lines(timestamp.ReplaceAllString(runID.ReplaceAllString(output, "RUN"), "TIME")) {
		lines = append(lines, strings.TrimRight(line, " \n"))
	}
	return lines
}

// A writerFunc lets a test act on output as it appears.
type writerFunc func(text string)

func (f writerFunc) Write(p []byte) (int, error) {
	f(string(p))
	return len(p), nil
}
