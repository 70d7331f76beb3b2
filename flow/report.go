package flow

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"unicode"
)

// A Report is what [Worker.Check] found. It prints as text, and marshals as JSON.
type Report struct {
	// Verdict is "ok", "warning" or "drifted".
	Verdict string `json:"verdict"`
	Checked int    `json:"checked"`
	Failed  int    `json:"failed"`
	// Skipped are the runs of other builds, workflows and languages.
	Skipped int `json:"skipped"`
	// Mismatches would park their runs. They are grouped by cause, the commonest first.
	Mismatches []Finding `json:"mismatches"`
	// Warnings are steps whose arguments have changed. Their recorded results still stand.
	Warnings []Finding `json:"warnings"`
	// Changes are the calls of [GetVersion] and [Patched] that any run came to.
	Changes []VersionUse `json:"changes"`
}

// A Finding is one cause. Its step numbers are those of the first example.
type Finding struct {
	Workflow  string   `json:"workflow"`
	Reason    string   `json:"reason"`
	Recorded  string   `json:"recorded,omitempty"`  // the step that history has
	Attempted string   `json:"attempted,omitempty"` // what the code did
	Site      string   `json:"site,omitempty"`      // file:line
	Runs      int      `json:"runs"`
	Examples  []string `json:"examples"` // up to five workflow ids, or the names of refused bundles
}

// A VersionUse says which branches of the code the open runs take.
type VersionUse struct {
	Workflow string `json:"workflow"`
	ID       string `json:"change_id"`
	Site     string `json:"site"`
	// Runs counts the open ones that have each version.
	Runs map[int]int `json:"runs"`
	// NeededFrom is the oldest version that any of them has, or else the newest. It means
	// nothing while any run of the workflow does not replay.
	NeededFrom int `json:"needed_from"`
	// Removable says that the code still supports older ones.
	Removable bool `json:"removable"`
}

// ExitCode is 1 if any run does not replay, and otherwise 0.
func (r *Report) ExitCode() int { return min(r.Failed, 1) }

func (r *Report) String() string {
	var out strings.Builder
	for _, f := range r.Mismatches {
		f.write(&out, "MISMATCH")
	}
	for _, f := range r.Warnings {
		f.write(&out, "warning")
	}
	for _, c := range r.Changes {
		if c.Removable {
			fmt.Fprintf(&out, "note %s: no open run of %q needs a version of change %q before %d\n\n", c.Site, c.Workflow, c.ID, c.NeededFrom)
		}
	}
	fmt.Fprintf(&out, "%s: %d runs checked, %d do not replay, %d skipped\n", r.Verdict, r.Checked, r.Failed, r.Skipped)
	return out.String()
}

func (f Finding) write(out io.Writer, severity string) {
	fmt.Fprintf(out, "%s %s: %s\n", severity, cmp.Or(f.Site, "-"), oneLine(f.Reason))
	for _, line := range [][2]string{{"workflow", f.Workflow}, {"recorded", f.Recorded}, {"attempted", f.Attempted}} {
		if line[1] != "" {
			fmt.Fprintf(out, "  %-10s%s\n", line[0], oneLine(line[1]))
		}
	}
	fmt.Fprintf(out, "  %-10s%d, such as %q\n\n", "runs", f.Runs, f.Examples)
}

// oneLine keeps users' text from passing for the report's own, or steering a terminal.
func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}
