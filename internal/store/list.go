package store

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/kernel"
	"github.com/perdure-dev/perdure/internal/visibility"
)

// A ListedRun is a row of a list.
type ListedRun struct {
	kernel.Run
	Attributes history.Attributes
	Unserved   int // the place, from 1, of an unserved line in which it has a task
}

// A Search asks for the newest runs of a namespace that match any of the filters.
type Search struct {
	Namespace string
	Filters   []visibility.Filter
	Before    history.RunID
	Limit     int
	Unserved  []Line // that no worker takes tasks from
}

// List returns them, newest first.
func (s *Store) List(ctx context.Context, search Search) (runs []ListedRun, _ error) {
	for _, filter := range search.Filters {
		found, err := newListing(s, search, filter).run(ctx)
		if err != nil {
			return nil, err
		}
		runs = append(runs, found...)
	}
	slices.SortFunc(runs, func(a, b ListedRun) int { return cmp.Compare(b.ID.Key(), a.ID.Key()) })
	runs = slices.CompactFunc(runs, func(a, b ListedRun) bool { return a.ID == b.ID })
	return runs[:min(len(runs), search.Limit)], nil
}

// A listing finds the runs of one filter. Neither database can tell which index suits a value
// that is rare, or was common only long ago. So it samples each, and leaves the planner no choice.
type listing struct {
	Search
	visibility.Filter
	store     *Store
	low, high int64 // bound the runs' keys
}

const (
	// sampleSize is how many entries of an index are read to judge it.
	sampleSize = 2000
	// keySlack is how far the time in a run's key may be from when it started.
	keySlack = time.Second
)

func newListing(s *Store, search Search, filter visibility.Filter) *listing {
	l := &listing{Search: search, Filter: filter, store: s, high: math.MaxInt64}
	if !search.Before.IsZero() {
		l.high = search.Before.Key() - 1
	}
	for _, c := range filter.Conditions {
		if c.Times == nil {
			continue
		}
		op := positive(c)
		if op == visibility.Equal || op == visibility.Less || op == visibility.AtMost { // a run starts before it closes
			l.high = min(l.high, keyAt(slices.Max(c.Times).Add(keySlack)))
		}
		if c.Field == visibility.StartTime && (op == visibility.Equal || op == visibility.Greater || op == visibility.AtLeast) {
			l.low = max(l.low, keyAt(slices.Min(c.Times).Add(-keySlack)))
		}
	}
	return l
}

func keyAt(t history.Time) int64 {
	const lastWithKey = math.MaxInt64 >> 20 * 1000
	return history.FirstKey(min(max(t, 0), lastWithKey))
}

// A sample is what the first entries of a path say of it.
type sample struct {
	path
	entries int
	floor   int64 // the key down to which it has been read, or zero if that was all of it
}

func (l *listing) run(ctx context.Context) ([]ListedRun, error) {
	paths, err := l.paths(ctx)
	if len(paths) == 0 {
		return nil, err
	} else if len(paths) == 1 {
		return l.fetch(ctx, paths[0], l.low)
	}
	var shortest, sparsest, wide *sample
	for _, p := range paths {
		switch s, err := l.sample(ctx, p); {
		case err != nil:
			return nil, err
		case s.floor == 0 && (shortest == nil || s.entries < shortest.entries):
			shortest = s
		case s.floor != 0 && p.ordered && (sparsest == nil || s.floor < sparsest.floor):
			sparsest = s
		case s.floor != 0 && !p.ordered:
			wide = cmp.Or(wide, s)
		}
	}
	if shortest != nil || sparsest == nil || wide == nil {
		return l.fetch(ctx, cmp.Or(shortest, sparsest, wide).path, l.low)
	}
	// A wide range costs its whole length, unless it is dense enough to fill the page from the newest runs.
	if runs, err := l.fetch(ctx, sparsest.path, sparsest.floor); err != nil || len(runs) == l.Limit {
		return runs, err
	}
	return l.fetch(ctx, wide.path, l.low)
}

func (l *listing) sample(ctx context.Context, p path) (*sample, error) {
	args, size := params{l.Namespace, l.low, l.high}, sampleSize
	if len(p.stretches) > 20 {
		size /= 20
	}
	var counts []string
	for _, st := range p.stretches {
		keys := st.keys(&args, p.ordered)
		if p.ordered {
			keys += st.order()
		}
		// A planner that saw the limit would sort any stretch that it took to be shorter.
		counts = append(counts, fmt.Sprintf("SELECT count(*), coalesce(min(id), 0) FROM (%s LIMIT (SELECT %d)) sampled", keys, size))
	}
	s := &sample{path: p}
	return s, l.store.Query(ctx, OneOff+strings.Join(counts, " UNION ALL "), args, func(row Row) (bool, error) {
		var entries int
		var oldest int64
		err := row.Scan(&entries, &oldest)
		if s.entries += entries; entries == size {
			s.floor = max(s.floor, oldest)
		}
		return true, err
	})
}

func (l *listing) fetch(ctx context.Context, p path, low int64) ([]ListedRun, error) {
	args := params{l.Namespace, low, l.high}
	limit, unserved := args.add(l.Limit), l.unservedLine(&args)
	// Within a CASE, no condition can tempt the planner to another index.
	matches := "CASE WHEN r.namespace = $1 AND " + l.residue(&args, unserved) + " THEN true ELSE false END"
	var parts []string
	for _, st := range p.stretches {
		if p.ordered {
			parts = append(parts, "SELECT id FROM ("+st.newest(&args, matches)+" LIMIT "+limit+") newest")
		} else {
			parts = append(parts, st.keys(&args, false))
		}
	}
	where := "(" + strings.Join(parts, " UNION ALL ") + ")"
	if p.ordered {
		where = "(SELECT DISTINCT id FROM " + where + " merged ORDER BY id DESC LIMIT " + limit + ")"
	} else {
		// Sorting the keys alone lets it stop reading runs once the page is full.
		where = "(SELECT id FROM (SELECT DISTINCT id FROM " + where + " found ORDER BY id DESC LIMIT 9223372036854775807) sorted WHERE " +
			"(SELECT " + matches + " FROM perdure_runs r WHERE r.id = sorted.id) ORDER BY id DESC LIMIT " + limit + ")"
	}
	query := `SELECT ` + runColumns + `, (SELECT attributes FROM perdure_attributes WHERE run = r.id), ` + unserved + `
		FROM perdure_runs r WHERE r.id IN ` + where + ` ORDER BY r.id DESC LIMIT ` + limit
	return collect(ctx, l.store, OneOff+query, args, func(r *ListedRun) []any {
		return append(runFields(&r.Run), cborColumn[history.Attributes]{&r.Attributes}, &r.Unserved)
	})
}
