package ui

import (
	"cmp"
	"regexp"
	"slices"
	"time"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

const (
	// sampleSize is how many of the newest runs in each kind of trouble are grouped.
	sampleSize = 200
	// maxConcerns bounds the groups of each kind.
	maxConcerns = 8
	maxExamples = 3
)

// troubles are the reasons that want a look, the gravest first.
var troubles = []protocol.Reason{protocol.Parked, protocol.AtLimit, protocol.Unserved, protocol.Retrying, protocol.Paused}

// A concern is the runs of one workflow that are in the same trouble for the same cause.
type concern struct {
	State                 badge
	Workflow, Cause, Site string
	Runs                  int64
	AtLeast               bool // whether there may be more beyond the sample
	Examples              []protocol.RunRef
	Href                  string
}

// particulars matches what tells one run's error from another's with the same cause.
var particulars = regexp.MustCompile(`[\w.-]*\d[\w.-]*`)

// concerns also has the workflows that have failed since then, and have not been redriven.
func (v *visit) concerns(since history.Time) (all []*concern, _ error) {
	for _, reason := range troubles {
		found, err := v.namespace.List(v.ctx, protocol.ListRequest{Reasons: []protocol.Reason{reason}, Limit: sampleSize})
		if err != nil {
			return nil, err
		}
		all = append(all, v.group(found, "reason", string(reason))...)
	}
	recent := "CloseTime > " + since.Std().Format(time.RFC3339)
	failed, err := v.namespace.List(v.ctx, protocol.ListRequest{Statuses: failures, Query: recent, Limit: sampleSize})
	failed.Runs = slices.DeleteFunc(failed.Runs, func(run protocol.Summary) bool { return !run.Current })
	for i, run := range failed.Runs {
		if outcome, _ := v.namespace.Await(v.ctx, run.RunRef); outcome.Failure != nil { // one that cannot be read is still counted
			failed.Runs[i].Detail = outcome.Failure.Message
		}
	}
	return append(all, v.group(failed, "show", "failed", "q", recent)...), err
}

// group returns the largest first. Each links to the list with that filter.
func (v *visit) group(found protocol.ListReply, filter ...string) (groups []*concern) {
	type key struct{ workflow, cause, site string }
	byKey := map[key]*concern{}
	for _, run := range v.listed(found.Runs...) {
		cause, site := clip(240, run.Detail), ""
		if run.Parked != nil && run.Reason != protocol.Paused {
			site = run.Parked.Site
		}
		k := key{run.Workflow, particulars.ReplaceAllString(cause, ""), site}
		if run.Reason == protocol.Unserved {
			k.cause = cause // as its numbers are those of a queue or a build
		}
		if byKey[k] == nil {
			byKey[k] = &concern{
				State: run.State, Workflow: run.Workflow, Cause: cause, Site: site, AtLeast: !found.Next.IsZero(),
				Href: link("runs", append(filter, "workflow", run.Workflow)...),
			}
			groups = append(groups, byKey[k])
		}
		c := byKey[k]
		if c.Runs++; len(c.Examples) < maxExamples {
			c.Examples = append(c.Examples, run.RunRef)
		}
	}
	slices.SortStableFunc(groups, func(a, b *concern) int { return cmp.Compare(b.Runs, a.Runs) })
	if len(groups) <= maxConcerns {
		return groups
	}
	rest := &concern{State: groups[0].State, Cause: plural(len(groups)-maxConcerns+1, "other cause"), AtLeast: groups[0].AtLeast, Href: link("runs", filter...)}
	for _, c := range groups[maxConcerns-1:] {
		rest.Runs += c.Runs
	}
	return append(groups[:maxConcerns-1], rest)
}
