package store

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/kernel"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A ListedRun is a row of a list.
type ListedRun struct {
	kernel.Run
	Attributes history.Attributes
	Unserved   int // the place, from 1, of an unserved line in which it has a task
}

// A state is a stretch of the index of runs, in which they are in order.
type state struct {
	status protocol.Status
	reason protocol.Reason
}

func statesOf(r protocol.ListRequest) (states []state) {
	for _, status := range protocol.Statuses {
		switch {
		case len(r.Statuses) > 0 && !slices.Contains(r.Statuses, status):
		case status == protocol.Running:
			for _, reason := range protocol.Reasons {
				if len(r.Reasons) == 0 && reason != protocol.Unserved || slices.Contains(r.Reasons, reason) {
					states = append(states, state{status, reason})
				}
			}
		case len(r.Reasons) == 0:
			states = append(states, state{status: status})
		}
	}
	return states
}

// A listing is the parts of one list's query.
type listing struct {
	params
	where, limit string
	unserved     []string // for each such line, a condition on a task t
	byReason     bool
}

// List returns the runs of a namespace that the request asks for, newest first. unserved
// are the lines that no worker takes tasks from.
func (s *Store) List(ctx context.Context, namespace string, r protocol.ListRequest, unserved []Line) ([]ListedRun, error) {
	l := listing{byReason: len(r.Reasons) > 0}
	l.where, l.limit = "r.namespace = "+l.add(namespace), l.add(r.Limit)
	if !r.Before.IsZero() {
		l.where += " AND r.id < " + l.add(r.Before.Key())
	}
	for _, filter := range [][2]string{{"workflow_id", r.WorkflowID}, {"workflow", r.Workflow}, {"queue", r.Queue}, {"build", r.Build}} {
		if filter[1] != "" {
			l.where += " AND r." + filter[0] + " = " + l.add(filter[1])
		}
	}
	for _, line := range unserved {
		l.unserved = append(l.unserved, fmt.Sprintf("t.queue = %s AND t.kind = %s AND t.name = %s AND t.build = %s",
			l.add(line.Queue), l.add(int64(line.Kind)), l.add(line.Name), l.add(line.Build)))
	}
	states, order := statesOf(r), ""
	if r.WorkflowID != "" {
		order = "r.number"
	} else if r.Build != "" && !slices.ContainsFunc(states, func(st state) bool { return st.status != protocol.Running }) {
		l.where, order = l.where+" AND r.build <> '' AND r.closed_at = 0", "r.id"
	}
	newest := l.ofEach(states, order)
	if len(newest) == 0 {
		return nil, nil
	}
	query := `SELECT ` + runColumns + `, (SELECT attributes FROM perdure_attributes WHERE run = r.id), ` + l.unservedLine() + ` FROM perdure_runs r
		WHERE r.id IN (SELECT id FROM (` + strings.Join(newest, " UNION ") + `) merged ORDER BY id DESC LIMIT ` + l.limit + `) ORDER BY r.id DESC`
	return collect(ctx, s, query, l.params, func(r *ListedRun) []any {
		return append(runFields(&r.Run), cborColumn[history.Attributes]{&r.Attributes}, &r.Unserved)
	})
}

// ofEach returns queries of the newest runs in each state. The runs of one id, and the open ones of one
// build, have an index and an order of their own, from which the states must not tempt the planner away.
func (l *listing) ofEach(states []state, ownOrder string) (queries []string) {
	var conditions []string
	for _, st := range states {
		switch is := fmt.Sprintf("r.status = '%s' AND r.reason = '%s'", st.status, st.reason); {
		case st.reason == protocol.Unserved && ownOrder != "":
			conditions = append(conditions, l.unservedLine()+" > 0")
		case st.reason == protocol.Unserved:
			for _, line := range l.unserved {
				queries = append(queries, l.newest("perdure_tasks t CROSS JOIN perdure_runs r",
					"t.fence = 0 AND t.namespace = $1 AND "+line+" AND r.id = t.run AND "+canBeUnserved, "t.run"))
			}
		case l.byReason && st.reason.YieldsToUnserved():
			conditions = append(conditions, is+" AND "+l.unservedLine()+" = 0")
		default:
			conditions = append(conditions, is)
		}
	}
	if ownOrder != "" && len(conditions) > 0 {
		return []string{l.newest("perdure_runs r", "CASE WHEN "+strings.Join(conditions, " OR ")+" THEN true ELSE false END", ownOrder)}
	}
	for _, condition := range conditions {
		queries = append(queries, l.newest("perdure_runs r", condition, "r.id"))
	}
	return queries
}

func (l *listing) newest(from, condition, order string) string {
	return fmt.Sprintf("SELECT id FROM (SELECT DISTINCT r.id, %s AS place FROM %s WHERE %s AND %s ORDER BY place DESC LIMIT %s) newest", order, from, l.where, condition, l.limit)
}

const canBeUnserved = `r.reason NOT IN ('', 'paused', 'limit', 'parked')`

// unservedLine returns an expression for [ListedRun.Unserved].
func (l *listing) unservedLine() string {
	if len(l.unserved) == 0 {
		return "0"
	}
	var cases strings.Builder
	for i, line := range l.unserved {
		fmt.Fprintf(&cases, " WHEN %s THEN %d", line, i+1)
	}
	return "coalesce((SELECT min(CASE" + cases.String() + " END) FROM perdure_tasks t WHERE t.run = r.id AND t.fence + 0 = 0 AND " + canBeUnserved + "), 0)"
}
