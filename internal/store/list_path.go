package store

import (
	"context"
	"fmt"
	"slices"
	"unicode"

	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/visibility"
)

// A path is a way through an index to every run that a filter can match.
type path struct {
	stretches []stretch
	ordered   bool // whether each has its runs in order, so that reading can stop with the page
}

// A stretch is consecutive entries of an index. In its query, $1 is the namespace, and $2 and $3 bound the keys.
type stretch struct {
	table string // which has a column run, or none for the runs' own
	where func(*params) string
	// mixed means that a run may have several entries, which the index does not hold in order.
	mixed bool
}

// inNamespace is the condition that starts a stretch. Unlike an equality it lets the order start with
// the namespace too, so that PostgreSQL cannot walk all the runs by key in the hope of meeting these.
const inNamespace = "namespace IN ($1, $1) AND "

// order puts its newest run first.
func (st stretch) order() string {
	if st.mixed {
		return " ORDER BY id DESC"
	}
	return " ORDER BY namespace DESC, id DESC"
}

// keys returns a query of those of its runs. Unless it is ordered, it must not be read by key.
func (st stretch) keys(args *params, ordered bool) string {
	table, key := "perdure_runs r", "r.id"
	if st.table != "" {
		table, key = st.table+" x", "x.run"
	}
	bounded := key
	if !ordered {
		bounded += " + 0"
	}
	if st.mixed {
		key = "DISTINCT " + key
	}
	return fmt.Sprintf("SELECT %s AS id FROM %s WHERE %s AND %s BETWEEN $2 AND $3", key, table, st.where(args), bounded)
}

// newest returns a query of the keys of those that match, in order.
func (st stretch) newest(args *params, matches string) string {
	if st.table != "" {
		matches = "(SELECT " + matches + " FROM perdure_runs r WHERE r.id = x.run)"
	}
	return st.keys(args, true) + " AND " + matches + st.order()
}

func ofRuns(where func(*params) string) stretch {
	return stretch{where: func(args *params) string { return inNamespace + where(args) }}
}

// paths returns none if nothing can match.
func (l *listing) paths(ctx context.Context) (paths []path, _ error) {
	byState := l.byState()
	if len(byState.stretches) == 0 {
		return nil, nil
	}
	for _, c := range l.Conditions {
		p := pathOf(c)
		if len(p.stretches) == 0 {
			continue
		} else if c.Op == visibility.Equal && (c.Field == visibility.WorkflowID || c.Field == visibility.RunID) {
			return []path{p}, nil
		}
		if paths = append(paths, p); c.Field == visibility.Build && slices.Equal(l.Statuses, []protocol.Status{protocol.Running}) {
			paths = append(paths, path{stretches: []stretch{ofRuns(func(args *params) string {
				return "r.build <> '' AND r.closed_at = 0 AND " + compare("r.build || ''", c, args)
			})}})
		}
	}
	if p, helps, err := l.byKind(ctx); err != nil || helps && len(p.stretches) == 0 {
		return nil, err
	} else if helps {
		paths = append(paths, p)
	}
	if len(l.Statuses) < len(protocol.Statuses) || !slices.ContainsFunc(paths, func(p path) bool { return p.ordered }) {
		paths = append(paths, byState)
	}
	return paths, nil
}

// byKind has a stretch for each pair of a workflow and a queue that the filter allows. It steps
// from pair to pair, as there are few, which spares every start the cost of a second index.
func (l *listing) byKind(ctx context.Context) (p path, helps bool, _ error) {
	const maxPairs, maxStretches = 1000, 200
	const next = `SELECT workflow, queue FROM perdure_runs WHERE namespace = $1 AND (workflow, queue) >= ($2, $3) ORDER BY workflow, queue LIMIT 1`
	least, most := "", string(unicode.MaxRune)
	for _, c := range l.Conditions {
		helps = helps || c.Field == visibility.Workflow || c.Field == visibility.Queue
		if c.Field == visibility.Workflow && c.Op == visibility.Equal && !c.Not {
			least, most = slices.Min(c.Texts), slices.Max(c.Texts)
		}
	}
	p.ordered = true
	for from, pairs := [2]string{least, ""}, 0; helps && pairs < maxPairs && len(p.stretches) < maxStretches; pairs++ {
		pair, err := first(collect(ctx, l.store, next, []any{l.Namespace, from[0], from[1]}, func(p *[2]string) []any { return []any{&p[0], &p[1]} }))
		if pair == nil || pair[0] > most {
			return p, true, err
		}
		if from = [2]string{pair[0], pair[1] + "\x01"}; l.Allows(visibility.Workflow, pair[0]) && l.Allows(visibility.Queue, pair[1]) {
			p.stretches = append(p.stretches, ofRuns(func(args *params) string {
				return "r.workflow = " + args.add(pair[0]) + " AND r.queue = " + args.add(pair[1])
			}))
		}
	}
	return p, false, nil
}

func (l *listing) byState() (p path) {
	p.ordered = true
	in := func(status protocol.Status, reason protocol.Reason) {
		p.stretches = append(p.stretches, ofRuns(func(*params) string { return fmt.Sprintf("r.status = '%s' AND r.reason = '%s'", status, reason) }))
	}
	for _, status := range l.Statuses {
		if status != protocol.Running {
			in(status, "")
			continue
		}
		for _, reason := range l.Reasons {
			if reason != protocol.Unserved {
				in(status, reason)
			}
		}
		if slices.Contains(l.Reasons, protocol.Unserved) && len(l.Reasons) < len(protocol.Reasons) {
			for _, line := range l.Unserved {
				p.stretches = append(p.stretches, stretch{table: "perdure_tasks", mixed: true, where: func(args *params) string {
					return "x.fence = 0 AND x.namespace = $1 AND " + inLine("x", line, args)
				}})
			}
		}
	}
	return p
}

// pathOf returns one with no stretch if no index helps.
func pathOf(c visibility.Condition) (p path) {
	each := []visibility.Condition{c}
	if c.Op == visibility.Equal && !c.Not {
		each, p.ordered = split(c), c.Field != visibility.WorkflowID && c.Field != visibility.RunID && c.Field != visibility.CloseTime
	}
	for _, c := range each {
		switch {
		case c.Attribute != "":
			p.stretches = append(p.stretches, stretch{table: "perdure_search", where: func(args *params) string {
				named := inNamespace + "x.name = " + args.add(c.Attribute)
				if c.Not {
					return named
				}
				return named + " AND " + compare("x.value", c, args)
			}})
		case c.Not, c.Field == visibility.StartTime, c.Field == visibility.Workflow, c.Field == visibility.Queue:
		case c.Field == visibility.RunID:
			p.stretches = append(p.stretches, stretch{where: func(args *params) string { return "r.id = " + args.add(c.Runs[0].Key()) }})
		default:
			p.stretches = append(p.stretches, ofRuns(func(args *params) string { return fieldMeets(c, args) }))
		}
	}
	return p
}

// split returns a condition for each of the values.
func split(c visibility.Condition) (each []visibility.Condition) {
	for i := range len(c.Texts) + len(c.Times) + len(c.Runs) + len(c.Keys) {
		one := c
		one.Texts, one.Times, one.Runs, one.Keys = only(c.Texts, i), only(c.Times, i), only(c.Runs, i), only(c.Keys, i)
		each = append(each, one)
	}
	return each
}

func only[T any](items []T, i int) []T {
	if items == nil {
		return nil
	}
	return items[i : i+1]
}
