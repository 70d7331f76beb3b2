package serverless_test

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"

	"github.com/perdure-dev/perdure/flowtest"
)

// A scenario is a document, less its declarations, and what a run of it must do.
type scenario struct {
	Name     string
	Document string
	Others   []string // whole documents
	Input    string   // JSON
	Output   string   // JSON
	Fails    string   // part of the error
	Calls    []int    // at which second each activity began
	Takes    *int     // seconds
	// Crash runs it again for each activity, with a crash before that one's result is recorded.
	Crash bool
	// Cached leaves out the replay after each event, for a run that does much work.
	Cached bool
}

func scenarios(t testing.TB) (all []scenario) {
	for _, file := range must(filepath.Glob("testdata/scenarios/*.yaml")) {
		var listed []scenario
		decoder := yaml.NewDecoder(strings.NewReader(string(must(os.ReadFile(file)))))
		decoder.KnownFields(true)
		if err := decoder.Decode(&listed); err != nil {
			t.Fatalf("%s: %v", file, err)
		}
		for _, s := range listed {
			s.Name = strings.TrimSuffix(filepath.Base(file), ".yaml") + "/" + s.Name
			all = append(all, s)
		}
	}
	return all
}

func TestScenarios(t *testing.T) {
	for _, s := range scenarios(t) {
		t.Run(s.Name, func(t *testing.T) {
			t.Parallel()
			flowtest.Config{CrashAtEachStep: s.Crash, Cached: s.Cached}.Run(t, s.check)
		})
	}
}

func (s scenario) check(env *flowtest.Env) {
	w := newWorld(env, append([]string{declarations + s.Document}, s.Others...)...)
	output, err := flowtest.Execute(env, mainWorkflow, valueOf(cmp.Or(s.Input, "{}")))
	switch {
	case s.Fails != "":
		if err == nil || !strings.Contains(err.Error(), s.Fails) {
			env.Errorf("got %v and the error %v, want one with %q", output, err, s.Fails)
		}
	case err != nil:
		env.Fatal(err)
	default:
		if diff := gocmp.Diff(valueOf(s.Output), output); diff != "" {
			env.Errorf("output (-want +got):\n%s", diff)
		}
	}
	if took := time.Since(w.began).Round(time.Second); s.Takes != nil && took != time.Duration(*s.Takes)*time.Second {
		env.Errorf("it took %v, want %d s", took, *s.Takes)
	}
	if got := w.seconds(); s.Calls != nil && !slices.Equal(s.Calls, got) {
		env.Errorf("activities began at %v s, want %v", got, s.Calls)
	}
}
