package flowvet_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/checker"
	"golang.org/x/tools/go/packages"

	"github.com/perdure-dev/perdure/flowvet"
)

// A place is a file and line, as "maps.go:12".
type place string

func placeOf(path string, line any) place { return place(fmt.Sprint(filepath.Base(path), ":", line)) }

var (
	wantComment = regexp.MustCompile("[/*] want (`.*`)")
	quoted      = regexp.MustCompile("`([^`]*)`")
	vetLine     = regexp.MustCompile(`^(.*\.go):(\d+):\d+: (.*)`)
)

// corpus returns the packages under testdata, and the patterns that their "want"
// comments give for the findings of each line.
func corpus(t *testing.T) (dirs []string, wants map[place][]string) {
	t.Helper()
	wants = map[place][]string{}
	must(t, filepath.WalkDir("testdata", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".go" {
			return err
		}
		dirs = append(dirs, "./"+filepath.Dir(path))
		source, err := os.ReadFile(path)
		for i, line := range strings.Split(string(source), "\n") {
			for _, pattern := range quoted.FindAllStringSubmatch(wantComment.FindString(line), -1) {
				at := placeOf(path, i+1)
				wants[at] = append(wants[at], pattern[1])
			}
		}
		return err
	}))
	return dirs, wants
}

func compare(t *testing.T, wants, findings map[place][]string) {
	t.Helper()
	for at, patterns := range wants {
		for _, pattern := range patterns {
			if i := slices.IndexFunc(findings[at], regexp.MustCompile(pattern).MatchString); i >= 0 {
				findings[at] = slices.Delete(findings[at], i, i+1)
			} else {
				t.Errorf("%s: no finding matches %#q", at, pattern)
			}
		}
	}
	for at, messages := range findings {
		for _, message := range messages {
			t.Errorf("%s: unwanted finding: %s", at, message)
		}
	}
}

func TestFindings(t *testing.T) {
	dirs, wants := corpus(t)
	loaded, err := packages.Load(&packages.Config{Mode: packages.LoadAllSyntax | packages.NeedModule}, dirs...)
	must(t, err)
	if packages.PrintErrors(loaded) > 0 {
		t.FailNow()
	}
	graph, err := checker.Analyze([]*analysis.Analyzer{flowvet.Analyzer}, loaded, nil)
	must(t, err)
	findings := map[place][]string{}
	for _, action := range graph.Roots {
		must(t, action.Err)
		for _, d := range action.Diagnostics {
			position := action.Package.Fset.Position(d.Pos)
			at := placeOf(position.Filename, position.Line)
			findings[at] = append(findings[at], d.Message)
		}
	}
	compare(t, wants, findings)
}

// go vet checks each package in a process of its own, from export data and stored facts.
func TestGoVet(t *testing.T) {
	tool := filepath.Join(t.TempDir(), "flowvet.exe")
	if output, err := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-o", tool, "../cmd/flowvet").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	vet := func(t *testing.T, patterns ...string) (string, error) {
		output, err := exec.CommandContext(t.Context(), "go", append([]string{"vet", "-vettool", tool}, patterns...)...).CombinedOutput()
		return string(output), err
	}

	t.Run("has the same findings", func(t *testing.T) {
		dirs, wants := corpus(t)
		output, err := vet(t, dirs...)
		if _, failed := errors.AsType[*exec.ExitError](err); !failed {
			t.Errorf("want a failure, got %v", err)
		}
		findings := map[place][]string{}
		for line := range strings.Lines(output) {
			if match := vetLine.FindStringSubmatch(line); match != nil {
				at := placeOf(match[1], match[2])
				findings[at] = append(findings[at], match[3])
			}
		}
		compare(t, wants, findings)
	})
	t.Run("is silent on an example", func(t *testing.T) {
		if output, err := vet(t, "../examples/orders"); err != nil || output != "" {
			t.Errorf("%v\n%s", err, output)
		}
	})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
