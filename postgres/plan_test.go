package postgres_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/kernel"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/store"
	"github.com/perdure-dev/perdure/internal/visibility"
	"github.com/perdure-dev/perdure/postgres"
)

// These have the server send its client the plan of each statement as it ran, also
// within a function.
var explaining = []string{
	"shared_preload_libraries=auto_explain", "auto_explain.log_min_duration=0", "auto_explain.log_nested_statements=on",
	"auto_explain.log_analyze=on", "auto_explain.log_timing=off", "auto_explain.log_format=json", "auto_explain.log_level=notice",
}

const crowd = `
	INSERT INTO perdure_runs SELECT n, '\x0000000000000000'::bytea || int8send(n), 'default', 'run' || n, 'order', 'default', '', 1, 1, 1, 1, 0, 0, 0,
		'running', 0, n % 2 * n, CASE WHEN n % 100 = 0 THEN '\xa0'::bytea END, CASE WHEN n % 100 = 1 THEN 'v1' ELSE '' END,
		CASE WHEN n % 100 = 0 THEN 'parked' WHEN n % 3 = 0 THEN 'signal' ELSE 'working' END, '', 0 FROM generate_series(1001, 31000) n;
	INSERT INTO perdure_history SELECT id, 1, '' FROM perdure_runs WHERE id > 1000;
	INSERT INTO perdure_inbox SELECT id, 1, '' FROM perdure_runs WHERE id > 1000;
	INSERT INTO perdure_receipts SELECT id, 1, 1, 0, NULL FROM perdure_runs WHERE id > 1000;
	INSERT INTO perdure_tasks SELECT id, 0, namespace, queue, 0, workflow, id, '', '', repeat(workflow_id, id::int % 2), id % 2, 0, 0, NULL, build, 5, '', 1 FROM perdure_runs WHERE id > 1000;
	INSERT INTO perdure_messages (namespace, workflow_id, node, sent_at, body) SELECT namespace, workflow_id, '', id, '\xa0' FROM perdure_runs WHERE id > 1000;
	INSERT INTO perdure_requests SELECT namespace, workflow_id, 'key', id, 0, 0 FROM perdure_runs WHERE id > 1000;
	INSERT INTO perdure_attributes SELECT id, '\x80' FROM perdure_runs WHERE id > 1000;
	INSERT INTO perdure_payloads SELECT workflow_id, 'crowded', 1, workflow_id, workflow_id, 'database', workflow_id, 'ready', id % 2 * id FROM perdure_runs WHERE id > 1000;
	INSERT INTO perdure_payload_owners SELECT workflow_id, workflow_id FROM perdure_runs WHERE id > 1000;
	INSERT INTO perdure_payload_parts SELECT workflow_id, 0, '' FROM perdure_runs WHERE id > 1000;
	INSERT INTO perdure_payload_slots SELECT 'crowded', workflow_id, '', 1, '', id FROM perdure_runs WHERE id > 1000;
	INSERT INTO perdure_tasks SELECT id, 1, namespace, '', 0, 'topic' || id % 2, 0, '', '', '', -1, 0, 0, NULL, '', 5, '', 1 FROM perdure_runs WHERE id > 1000;
	INSERT INTO perdure_stores SELECT namespace, 'name' || id % 2, workflow_id, 'instance', 1, 1, '', '' FROM perdure_runs WHERE id > 1000;
	INSERT INTO perdure_store_requests SELECT namespace, 'topic' || id % 2, workflow_id, id FROM perdure_runs WHERE id > 1000;
	INSERT INTO perdure_effects SELECT namespace, workflow_id, 'settled', 0, '\xa0' FROM perdure_runs WHERE id > 1000;
	INSERT INTO perdure_wakeups (namespace, topic, node, changed_at, workflow_id, step) SELECT namespace, workflow_id, '', id, '', 0 FROM perdure_runs WHERE id > 1000;
	INSERT INTO perdure_workers SELECT namespace, workflow_id, queue, '\xa0', id, 0 FROM perdure_runs WHERE id > 1000;
	INSERT INTO perdure_rates SELECT namespace, workflow_id, id FROM perdure_runs WHERE id > 1000;
	INSERT INTO perdure_schedules SELECT namespace, workflow_id, id, 0, id, '', 1, '\xa0' FROM perdure_runs WHERE id > 1000;
	INSERT INTO perdure_schedule_history SELECT namespace, workflow_id, 1, id, '' FROM perdure_runs WHERE id > 1000;
	INSERT INTO perdure_runs SELECT n, '\x0000000000000000'::bytea || int8send(n), 'default', 'run' || n, 'ship', 'queue' || n % 2, 'cart' || n, 1, 1, 1, 1, 0, 0, 0,
		'completed', n, 0, NULL, 'v0', '', '', 0 FROM generate_series(31001, 41000) n;
	INSERT INTO perdure_search SELECT id, 'Tier', convert_to('t' || CASE WHEN id % 500 = 0 THEN 'gold' ELSE 'plain' END, 'UTF8'), namespace FROM perdure_runs WHERE id > 1000`

type plan struct {
	Type     string  `json:"Node Type"`
	Table    string  `json:"Relation Name"`
	Rows     float64 `json:"Actual Rows"`
	Filtered float64 `json:"Rows Removed by Filter"`
	Loops    float64 `json:"Actual Loops"`
	Plans    []plan
}

func (p plan) walk(visit func(plan)) {
	visit(p)
	for _, child := range p.Plans {
		child.walk(visit)
	}
}

func TestNoStatementReadsMuchOfALargeTable(t *testing.T) {
	t.Parallel()
	const much, sample = 1000, 2000 // a list reads a sample of each index that it might use
	url := ownServer(t, explaining...).URL
	var mu sync.Mutex
	planned := map[string]bool{}
	inspect := func(_ *pgconn.PgConn, notice *pgconn.Notice) {
		var statement struct {
			Text string `json:"Query Text"`
			Plan plan
		}
		_, text, _ := strings.Cut(notice.Message, "plan:")
		if err := json.Unmarshal([]byte(text), &statement); err != nil {
			t.Errorf("%v in %s", err, notice.Message)
		}
		mu.Lock()
		defer mu.Unlock()
		limit := float64(much)
		if strings.Contains(statement.Text, ") sampled") {
			limit += sample
		}
		statement.Plan.walk(func(p plan) {
			planned[p.Table] = true
			if read := (p.Rows + p.Filtered) * p.Loops; read > limit && strings.HasPrefix(p.Table, "perdure_") {
				t.Errorf("a %s of %s read %v rows for %s", p.Type, p.Table, read, statement.Text)
			}
		})
	}
	pool := newPool(t, url, func(c *pgxpool.Config) { c.ConnConfig.OnNotice = inspect })
	driver, err := postgres.Pool(pool).Open(t.Context())
	must(t, err)
	defer driver.Close()
	s := store.New(driver)

	// The function keeps the plans that it makes while the tables are small.
	for key := range int64(8) {
		exercise(t, s, pool, key+1)
	}
	execute(t, url, crowd)
	commitEverything(t, s, 100)
	execute(t, url, "ANALYZE")
	exercise(t, s, pool, 200)

	mu.Lock()
	defer mu.Unlock()
	for _, table := range []string{
		"runs", "history", "inbox", "tasks", "receipts", "messages", "workers", "requests", "attributes",
		"payloads", "payload_owners", "payload_parts", "payload_slots", "stores", "store_requests", "effects", "wakeups",
		"search", "rates", "schedules", "schedule_history",
	} {
		if !planned["perdure_"+table] {
			t.Errorf("no plan for the %s was seen", table)
		}
	}
}

// commitEverything runs each statement of the group commit, and leaves an open run.
func commitEverything(t *testing.T, s *store.Store, key int64) kernel.Run {
	t.Helper()
	id := history.NewRunID(key, 0)
	run := kernel.Run{Key: kernel.Key{Namespace: "default", WorkflowID: id.String()}, ID: id, Status: protocol.Running}
	message := []history.Event{{Body: &history.SignalReceived{Input: storePayload(t, s, key).Payload()}}}
	for _, w := range []*store.Write{{Tasks: []store.TaskWrite{{}}}, {Tasks: []store.TaskWrite{{}}}, {Tasks: []store.TaskWrite{{Removed: true}}}} {
		w.Before, w.Held = run, message
		run.Version, run.Last, run.Held = run.Version+1, run.Last+1, 1
		w.After, w.Attributes = run, &history.Attributes{}
		w.Requests = map[kernel.Request]kernel.Receipt{"key": {}}
		w.Events.Append(history.Event{Seq: run.Last, Body: &history.WorkflowStarted{}})
		check := &store.Write{Before: run, After: run}
		must(t, errors.Join(s.Commit(t.Context(), []*store.Write{w}), s.Commit(t.Context(), []*store.Write{check})))
		equal(t, false, check.Lost)
	}
	must(t, s.Commit(t.Context(), []*store.Write{{Before: run, After: run, Sent: []store.Letter{{}}}}))
	letters, _, err := s.Letters(t.Context(), 1, 1<<20)
	must(t, err)
	delivery := &store.Write{Before: run, After: run, Consumed: []int64{letters[0].ID}}
	must(t, s.Commit(t.Context(), []*store.Write{delivery}))
	equal(t, false, delivery.Lost)
	return run
}

func storePayload(t *testing.T, s *store.Store, key int64) store.Payload {
	t.Helper()
	r := history.Reference{ID: fmt.Sprintf("ep_%026d", key), SHA256: fmt.Sprintf("%064d", key)}
	p, err := s.RegisterPayload(t.Context(), store.Payload{Reference: r, Namespace: "crowded", State: store.Writing, ExpiresAt: 1}, 1, store.Quota{})
	must(t, err)
	_, err = s.PromotePayload(t.Context(), p.ID, 1, 1)
	must(t, err)
	return p
}

// exercisePayloads leaves out the sums for a quota and a backlog, which read what they count.
func exercisePayloads(t *testing.T, s *store.Store, key int64) {
	t.Helper()
	ctx, p := t.Context(), storePayload(t, s, key+1000)
	ran := func(_ any, err error) { t.Helper(); must(t, err) }
	ran(s.Payload(ctx, p.Namespace, p.ID))
	ran(s.PayloadByHash(ctx, p.Namespace, p.SHA256))
	ran(s.Payloads(ctx, p.ID, 100))
	ran(s.PinPayload(ctx, p.ID, 2))
	ran(s.Part(ctx, p.ID, 0))
	ran(s.Expiring(ctx, "", []store.Place{store.InDatabase}, 100))
	ran(s.Condemn(ctx, p.ID, 2, 3))
	slot := store.Slot{Namespace: p.Namespace, Lease: p.ID}
	ran(s.HasSlot(ctx, slot))
	must(t, errors.Join(s.TakeSlot(ctx, slot, store.Quota{Objects: 1}, 1, 2), s.DeferDeletion(ctx, p.ID, 2), s.RemoveParts(ctx, p.ID, 0), s.RemovePayload(ctx, p, true)))
}

func exerciseTopics(t *testing.T, s *store.Store, run kernel.Run) {
	t.Helper()
	ctx, key := t.Context(), protocol.StoreKey{Name: "name1", ID: run.WorkflowID}
	ran := func(_ any, err error) { t.Helper(); must(t, err) }
	wakeup, large := store.Wakeup{Namespace: "default", Topic: "topic1"}, storePayload(t, s, run.ID.Key()+2000).Payload()
	must(t, s.CreateStore(ctx, "default", protocol.StoreState{StoreInfo: protocol.StoreInfo{StoreKey: key}, State: large}))
	write := &store.StoreWrite{StoreWrite: protocol.StoreWrite{StoreKey: key, State: large}, Wakeup: wakeup}
	must(t, s.Commit(ctx, []*store.Write{{Before: run, After: run, Stores: []*store.StoreWrite{write}}}))
	equal(t, true, write.Releases())
	ran(s.StoreState(ctx, "default", key, "key"))
	ran(s.StoreIsAt(ctx, "default", &write.StoreWrite))
	write.State = nil
	ran(s.WriteStore(ctx, write, run.WorkflowID, 1))
	ran(s.ChangeEffect(ctx, run.WorkflowID, wakeup, func(e *protocol.Effect) { e.Outcome = &protocol.EffectOutcome{Result: large} }))
	for _, r := range []protocol.ListEffectsRequest{{}, {Status: protocol.EffectPending}, {Conflicted: true}, {Status: protocol.EffectSettled, Conflicted: true}} {
		r.Limit = 100
		ran(s.Effects(ctx, "default", r, 1<<20))
	}
	for _, r := range []protocol.ListStoresRequest{{}, {Name: "name1"}, {After: protocol.StoreKey{Name: "name1", ID: "run5"}}} {
		r.Limit = 100
		ran(s.Stores(ctx, "default", r))
	}
	ran(s.Watchers(ctx, "default", "topic1", store.Watcher{}, 100))
	ran(s.Watchers(ctx, "default", "unwatched", store.Watcher{}, 100))
	ran(s.Wakeups(ctx, 100))
	must(t, errors.Join(s.RemoveWakeups(ctx, []int64{1, 2001}), s.ForgetStoreRequests(ctx, 1010)))
}

func exerciseOperations(t *testing.T, s *store.Store, run kernel.Run) {
	t.Helper()
	ctx := t.Context()
	ran := func(_ any, err error) { t.Helper(); must(t, err) }
	long, short := store.Line{Queue: "default", Name: "order"}, store.Line{Queue: "default", Name: "order", Build: "v1"}
	for _, r := range []protocol.ListRequest{
		{},
		{Statuses: []protocol.Status{protocol.Failed}},
		{Reasons: []protocol.Reason{protocol.Paused, protocol.Parked}},
		{Reasons: []protocol.Reason{protocol.Working}},
		{Reasons: []protocol.Reason{protocol.Unserved}},
		{Reasons: []protocol.Reason{protocol.Unserved, protocol.OnSignal}, WorkflowID: "run2001"},
		{Statuses: []protocol.Status{protocol.Running}, Queue: "default", Build: "v1"},
		{WorkflowID: "run2001"},
		{Workflow: "order"},
		{Queue: "queue1"},
		{Build: "v1"},
		{Query: "RunId = " + run.ID.String()},
		{Query: "WorkflowId STARTS_WITH run200 OR BusinessKey = cart32000"},
		{Query: "CloseTime > 2026-01-01"},
		{Query: "StartTime > 2026-01-01"},
		{Query: "Tier = gold AND WorkflowType = order"},
		{Query: "Tier IN (gold, plain) AND Status = completed"},
		{Query: "Tier STARTS_WITH p"},
	} {
		filters, err := visibility.Compile(r, visibility.Types{"Tier": history.AttributeKeyword})
		must(t, err)
		for _, unserved := range [][]store.Line{nil, {short}, {long}} {
			ran(s.List(ctx, store.Search{Namespace: "default", Filters: filters, Limit: 100, Unserved: unserved}))
		}
	}
	for _, c := range []protocol.Cap{{}, {Queue: "default"}, {Key: "absent"}, {Queue: "default", Key: "absent"}} {
		c.Workflows, c.Concurrency = true, 10
		ran(s.Usage(ctx, store.Cap{Cap: c, Namespace: "default"}))
	}
	ran(s.ClosedBefore(ctx, "default", 40_000, store.ClosedRun{ClosedAt: 35_000}, 100))
	ran(s.DueSchedules(ctx, store.DueSchedule{At: 20_000}, 100))
	ran(s.UnblockedSchedules(ctx))
	ran(s.Schedules(ctx, "default", protocol.ScheduleCursor{CreatedAt: 20_000}, 100))
	ran(s.ScheduleHistory(ctx, store.ScheduleKey{Namespace: "default", ID: "run2001"}, 1, 100))
	ran(s.PruneSchedules(ctx, "default", 1010))
	ran(s.Lines(ctx, "default", 100))
	ran(s.PinnedRuns(ctx, "default"))
	must(t, s.CallWorkers(ctx, "default", 1020, 40_000))
	ran(s.CalledWorkers(ctx, 100))
	ran(s.IsTaken(ctx, run.Key, run.ID, 0))
}

// exercise leaves out the queries that are meant to read every task, or every question.
func exercise(t *testing.T, s *store.Store, pool *pgxpool.Pool, key int64) {
	t.Helper()
	ctx, run := t.Context(), commitEverything(t, s, key)
	ran := func(_ any, err error) { t.Helper(); must(t, err) }
	exercisePayloads(t, s, key)
	exerciseTopics(t, s, run)
	exerciseOperations(t, s, run)
	ran(s.Run(ctx, run.Key, history.RunID{}))
	ran(s.Run(ctx, run.Key, run.ID))
	ran(s.Load(ctx, run.Key, new(kernel.Checkpoint)))
	ran(s.Waiting(ctx, store.Line{Namespace: "default", Queue: "default", Name: "order"}, store.Position{}, 100))
	ran(s.Sleepers(ctx, store.Sleeper{WakeAt: 20_000}, 100))
	ran(s.Parked(ctx, "default", "default", store.ParkedRun{}, 100))
	ran(s.PollLease(ctx, "default", 0, kernel.Holder{Poll: "run2001"}))
	ran(s.Progress(ctx, []int64{key, 2001}))
	ran(s.Worker(ctx, "default", "absent"))
	ran(s.Workers(ctx, "default", "default", 200))
	ran(s.Workers(ctx, "default", "unserved", 200))
	ran(s.TouchWorker(ctx, "default", "run2001", 5000, nil))
	ran(s.RemoveWorker(ctx, "default", "run2002"))
	_, _, err := s.Request(ctx, run.Key, "key")
	must(t, err)
	_, _, err = s.OccupiedLines(ctx)
	must(t, errors.Join(err, s.RemoveSilentWorkers(ctx, 1010), s.Jostle(ctx, run.Key)))
	if _, err := s.Outcome(ctx, run); err == nil {
		t.Error("an open run has an outcome")
	}

	begun, err := pool.Begin(ctx)
	must(t, err)
	defer func() { must(t, begun.Rollback(ctx)) }()
	tx, attempt := store.Tx{Querier: postgres.Adapt(begun)}, protocol.StepAttempt{RunID: run.ID, Step: 1, Number: 1}
	ran(tx.Lock(ctx, run.Key))
	ran(tx.Request(ctx, run.Key, "key"))
	ran(tx.Beginning(ctx, run.Key))
	ran(tx.Hold(ctx, run.Key, history.Event{Body: &history.SignalReceived{}}))
	ran(tx.Reserve(ctx, attempt))
	must(t, tx.Record(ctx, attempt, protocol.Result{}))
	ran(tx.Reserve(ctx, attempt))
}
