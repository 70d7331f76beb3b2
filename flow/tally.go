package flow

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/perdure-dev/perdure/flow/internal/worker"
	"github.com/perdure-dev/perdure/internal/protocol"
)

const (
	maxExamples = 5
	// maxCauses bounds a report whose reasons each name their run.
	maxCauses = 100
)

// A tally is a [Report] in the making.
type tally struct {
	Report
	mismatches, warnings findings
	changes              map[[2]string]*VersionUse
	failing              map[string]bool // by workflow
	supportedFrom        map[*VersionUse]int
}

func (t *tally) skip() { t.Skipped++ }

func (t *tally) add(example, workflow string, r worker.Rehearsal, open bool) {
	if t.Checked++; t.changes == nil {
		t.mismatches, t.warnings, t.changes, t.failing, t.supportedFrom = findings{}, findings{}, map[[2]string]*VersionUse{}, map[string]bool{}, map[*VersionUse]int{}
	}
	if r.Fault != nil {
		t.Failed, t.failing[workflow] = t.Failed+1, true
		t.mismatches.add(example, workflow, *r.Fault)
		return
	}
	for _, change := range r.Changes {
		t.warnings.add(example, workflow, change)
	}
	for _, v := range r.Versions {
		key := [2]string{workflow, v.ChangeID}
		if v.Deprecated { // its old branch is gone already
			continue
		} else if t.changes[key] == nil {
			t.changes[key] = &VersionUse{Workflow: workflow, ID: v.ChangeID, Site: v.Site, Runs: map[int]int{}, NeededFrom: v.Max}
			t.supportedFrom[t.changes[key]] = v.Min
		}
		if c := t.changes[key]; open {
			c.Runs[v.Version], c.NeededFrom = c.Runs[v.Version]+1, min(c.NeededFrom, v.Version)
		}
	}
}

func (t *tally) report() *Report {
	r := t.Report
	r.Mismatches, r.Warnings, r.Changes = t.mismatches.sorted(), t.warnings.sorted(), []VersionUse{}
	for _, c := range t.changes {
		c.Removable = c.NeededFrom > t.supportedFrom[c] && !t.failing[c.Workflow]
		r.Changes = append(r.Changes, *c)
	}
	slices.SortFunc(r.Changes, func(a, b VersionUse) int { return cmp.Or(cmp.Compare(a.Workflow, b.Workflow), cmp.Compare(a.ID, b.ID)) })
	switch {
	case r.Failed > 0:
		r.Verdict = "drifted"
	case len(r.Warnings) > 0:
		r.Verdict = "warning"
	default:
		r.Verdict = "ok"
	}
	return &r
}

// findings are by cause.
type findings map[string]*Finding

// particulars matches what differs between runs that meet the same cause, as in a loop.
var particulars = regexp.MustCompile(`#\d+|event \d+|through \d+|(effect|store) ".*"`)

func (fs findings) add(example, workflow string, fault protocol.Fault) {
	cause := particulars.ReplaceAllString(strings.Join([]string{workflow, fault.Site, fault.Reason, fault.Recorded, fault.Attempted}, "\n"), "")
	if fs[cause] == nil && len(fs) >= maxCauses {
		cause, workflow, fault = "", "", protocol.Fault{Reason: "other causes, too many to list"}
	}
	if fs[cause] == nil {
		fs[cause] = &Finding{Workflow: workflow, Reason: fault.Reason, Recorded: fault.Recorded, Attempted: fault.Attempted, Site: fault.Site}
	}
	if f := fs[cause]; len(f.Examples) < maxExamples {
		f.Examples = append(f.Examples, example)
	}
	fs[cause].Runs++
}

func (fs findings) sorted() []Finding {
	all := []Finding{}
	for _, f := range fs {
		all = append(all, *f)
	}
	slices.SortFunc(all, func(a, b Finding) int {
		return cmp.Or(b.Runs-a.Runs, cmp.Compare(a.Workflow, b.Workflow), cmp.Compare(a.Site, b.Site), cmp.Compare(a.Reason, b.Reason))
	})
	return all
}
