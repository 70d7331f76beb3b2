package ui

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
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
	// maxNamed is how many runs a query can name.
	maxNamed = 100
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
	ids                   []string
}

var (
	withDigits = regexp.MustCompile(`[\w-]*\d[\w-]*`)
	statusCode = regexp.MustCompile(`^[45]\d\d$`)
)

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
	failed, err := v.unresolved(recent)
	groups := v.group(failed, "show", "failed", "q", recent)
	if len(groups) == 0 && !failed.Next.IsZero() {
		groups = append(groups, &concern{State: badgeOf("failed"), Cause: "The newest failures have all been redriven, and there are more", AtLeast: true, Href: link("runs", "show", "failed")})
	}
	return append(all, groups...), err
}

// unresolved returns a sample of the failed runs that no other has followed.
func (v *visit) unresolved(query string) (found protocol.ListReply, _ error) {
	const maxPages = 25
	for range maxPages {
		page, err := v.namespace.List(v.ctx, protocol.ListRequest{Statuses: failures, Query: query, Before: found.Next, Limit: sampleSize})
		if err != nil {
			return found, err
		}
		found.Runs = append(found.Runs, slices.DeleteFunc(page.Runs, func(run protocol.Summary) bool { return !run.Current })...)
		if found.Next = page.Next; page.Next.IsZero() || len(found.Runs) >= sampleSize {
			break
		}
	}
	return found, nil
}

// gist leaves out the ids and amounts that tell one run's error from another's with the same cause.
func gist(message string) string {
	return withDigits.ReplaceAllStringFunc(message, statusCode.FindString)
}

// group returns the largest first. Each links to the list with that filter.
func (v *visit) group(found protocol.ListReply, filter ...string) (groups []*concern) {
	type key struct{ workflow, cause, site string }
	byKey := map[key]*concern{}
	for _, run := range v.explained(found.Runs) {
		cause, site := clip(240, run.Detail), ""
		if run.Parked != nil && run.Reason != protocol.Paused {
			site = run.Parked.Site
		}
		k := key{run.Workflow, gist(cause), site}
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
		if c.Runs, c.ids = c.Runs+1, append(c.ids, run.RunID.String()); len(c.Examples) < maxExamples {
			c.Examples = append(c.Examples, run.RunRef)
		}
	}
	for _, c := range groups {
		// No filter knows a cause, and the list offers a batch over all that it has.
		if slices.ContainsFunc(groups, func(other *concern) bool { return other != c && other.Workflow == c.Workflow }) {
			c.Href = link("runs", "q", "RunId IN ("+strings.Join(c.ids[:min(len(c.ids), maxNamed)], ", ")+")")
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
