package store_test

import (
	"context"
	"regexp"
	"strings"
	"testing"

	"github.com/perdure-dev/perdure/internal/dbtest"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/kernel"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/store"
)

// An explainer keeps SQLite's plan for the last query. Package postgres checks its own.
type explainer struct {
	store.Driver
	plan string
}

func (e *explainer) Query(ctx context.Context, query string, args []any, _ func(store.Row) (bool, error)) error {
	e.plan = ""
	return e.Driver.Query(ctx, "EXPLAIN QUERY PLAN "+query, args, func(row store.Row) (bool, error) {
		var line string
		err := row.Scan(new(int64), new(int64), new(int64), &line)
		e.plan += line + "\n"
		return true, err
	})
}

func TestOperatorsQueriesUseSQLitesIndexes(t *testing.T) {
	driver, err := dbtest.SQLite.New(t).Open(t.Context())
	e := &explainer{Driver: driver}
	f, ctx := fixture{t, store.New(e)}, t.Context()
	f.must(err)
	defer driver.Close()
	scan := regexp.MustCompile(`SCAN (r|t|perdure_\w+)\n`)
	uses := func(index string) func(any, error) {
		return func(_ any, err error) {
			t.Helper()
			if err != nil || !strings.Contains(e.plan, index) || scan.MatchString(e.plan) {
				t.Errorf("want %s and no scan, got (%v)\n%s", index, err, e.plan)
			}
		}
	}
	list := func(r protocol.ListRequest) (any, error) {
		r.Limit = 10
		return f.List(ctx, "default", r, []store.Line{{Queue: "default", Name: "order"}})
	}
	const byState = "perdure_runs_by_state (namespace=? AND status=? AND reason=?"
	uses(byState)(list(protocol.ListRequest{}))
	uses(byState + " AND rowid<?")(list(protocol.ListRequest{Reasons: []protocol.Reason{protocol.Working}, Before: history.NewRunID(9, 0)}))
	uses("perdure_tasks_waiting (namespace=? AND queue=? AND kind=? AND name=? AND build=?")(list(protocol.ListRequest{Reasons: []protocol.Reason{protocol.Unserved}}))
	uses("perdure_runs_by_workflow_id (namespace=? AND workflow_id=?")(list(protocol.ListRequest{WorkflowID: "a"}))
	uses("perdure_runs_pinned (namespace=? AND queue=? AND build=?")(list(protocol.ListRequest{Queue: "default", Build: "v1", Statuses: []protocol.Status{protocol.Running}}))
	uses("perdure_tasks_waiting (namespace=? AND (queue,kind,name,build,ready_at)>")(f.Lines(ctx, "default", 10))
	uses("perdure_runs_pinned")(f.PinnedRuns(ctx, "default"))
	uses("perdure_workers_called")(f.CalledWorkers(ctx, 10))
	uses("perdure_runs_by_workflow_id")(f.IsTaken(ctx, kernel.Key{}, history.RunID{}, 0))
}
