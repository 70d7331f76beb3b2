package store_test

import (
	"context"
	"errors"
	"regexp"
	"strings"
	"testing"

	"github.com/perdure-dev/perdure/internal/dbtest"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/kernel"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/store"
)

// An explainer keeps SQLite's plan for each query, and then runs it. Package postgres checks its own.
type explainer struct {
	store.Driver
	plan string
}

func (e *explainer) Query(ctx context.Context, query string, args []any, visit func(store.Row) (bool, error)) error {
	err := e.Driver.Query(ctx, "EXPLAIN QUERY PLAN "+query, args, func(row store.Row) (bool, error) {
		var line string
		err := row.Scan(new(int64), new(int64), new(int64), &line)
		e.plan += line + "\n"
		return true, err
	})
	return errors.Join(err, e.Driver.Query(ctx, query, args, visit))
}

func TestOperatorsQueriesUseSQLitesIndexes(t *testing.T) {
	driver, err := dbtest.SQLite.New(t).Open(t.Context())
	e := &explainer{Driver: driver}
	f, ctx := fixture{t, store.New(e)}, t.Context()
	f.must(err)
	defer driver.Close()
	scan := regexp.MustCompile(`SCAN ([rtxa]|perdure_\w+)\n|SCAN [rtxa] USING|FOR ORDER BY`)
	const sortOfKeys = "FOR ORDER BY\nSCAN sorted" // which reads no run
	uses := func(index string) func(any, error) {
		return func(_ any, err error) {
			t.Helper()
			if err != nil || !strings.Contains(e.plan, index) || scan.MatchString(strings.ReplaceAll(e.plan, sortOfKeys, "")) {
				t.Errorf("want %s and no scan or sort, got (%v)\n%s", index, err, e.plan)
			}
			e.plan = ""
		}
	}
	f.write(start(1, "a"))
	const byState, byValue = "perdure_runs_by_state (namespace=? AND status=? AND reason=?", "perdure_search_by_value (namespace=? AND name=?"
	for query, index := range map[string]string{
		"":                                  byState,
		"some text":                         byState,
		"OpenReason = working":              byState + " AND rowid>? AND rowid<?",
		"StartTime > 2026-01-01":            byState + " AND rowid>? AND rowid<?",
		"OpenReason = no_worker":            "perdure_tasks_waiting (namespace=? AND queue=? AND kind=? AND name=? AND build=?",
		"WorkflowId = a":                    "perdure_runs_by_workflow_id (namespace=? AND workflow_id=?",
		"WorkflowId STARTS_WITH a":          "perdure_runs_by_workflow_id (namespace=? AND workflow_id>? AND workflow_id<?",
		"RunId = a":                         "INTEGER PRIMARY KEY (rowid=?",
		"WorkflowType = order":              "perdure_runs_by_workflow (namespace=? AND workflow=? AND queue=? AND rowid>?",
		"TaskQueue = default":               "perdure_runs_by_workflow (namespace=? AND workflow=? AND queue=? AND rowid>?",
		"BusinessKey = a":                   "perdure_runs_by_business_key (namespace=? AND business_key=? AND rowid>?",
		"BuildId = v1":                      "perdure_runs_by_build (namespace=? AND build=? AND rowid>?",
		"BuildId = v1 AND Status = running": "perdure_runs_pinned (namespace=?",
		"CloseTime > 2026-01-01":            "perdure_runs_by_closed_at (namespace=? AND closed_at>?",
		"Tier IN (gold, silver)":            byValue + " AND value=? AND run>? AND run<?",
		"Total > 5":                         byValue + " AND value>? AND value<?",
		"Tier != gold":                      byValue,
	} {
		uses(index)(f.List(ctx, f.search(query, 10, store.Line{Queue: "default", Name: "order"})))
	}
	uses("perdure_tasks_waiting (namespace=? AND (queue,kind,name,build,priority)>")(f.Lines(ctx, "default", 10))
	uses("perdure_tasks_waiting (namespace=? AND queue=? AND kind=? AND name=? AND build=? AND (priority,lane,ready_at")(f.Waiting(ctx, store.Line{}, store.Position{}, 10))
	uses("perdure_tasks_leased (namespace=? AND kind=?")(f.Usage(ctx, store.Cap{}))
	uses("perdure_tasks_leased (namespace=? AND kind=? AND queue=? AND lane=?")(f.Usage(ctx, store.Cap{Cap: protocol.Cap{Queue: "q", Key: "k"}}))
	uses("perdure_runs_by_closed_at (namespace=? AND closed_at>? AND closed_at<?")(f.ClosedBefore(ctx, "default", 9, store.ClosedRun{}, 10))
	uses("perdure_schedules_due ((due_at,namespace,schedule_id)>")(f.DueSchedules(ctx, store.DueSchedule{}, 10))
	uses("perdure_schedules_awaiting")(f.UnblockedSchedules(ctx))
	uses("perdure_schedules_by_age (namespace=? AND deleted_at=? AND (created_at,schedule_id)<")(f.Schedules(ctx, "default", protocol.ScheduleCursor{}, 10))
	uses("perdure_runs_pinned")(f.PinnedRuns(ctx, "default"))
	uses("perdure_workers_called")(f.CalledWorkers(ctx, 10))
	uses("perdure_runs_by_workflow_id")(f.IsTaken(ctx, kernel.Key{}, history.RunID{}, 0))
}
