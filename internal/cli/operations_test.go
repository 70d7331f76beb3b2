package cli_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/perdure-dev/perdure/server"
)

// in returns what runs the commands of one group.
func (s *site) in(group string) func(args ...string) outcome {
	return func(args ...string) outcome { return run(s.t, slices.Concat([]string{group, s.flag}, args)...) }
}

func TestSchedule(t *testing.T) {
	bothWays(t, func(_ *testing.T, s *site) {
		schedule := s.in("schedule")
		schedule("set", "a", "echo", "--cron=0 25 * * *").fails(2, "hour")
		schedule("set", "a", "echo", "--cron=@yearly", "--zone=Mars/Olympus").fails(2, "Mars/Olympus")
		schedule("set", "a", "echo").fails(2, "cron")
		schedule("describe", "a").fails(5, `"a"`)

		schedule("set", "a", "echo", "7", "--cron=0 0 1 jan *", "--zone=Asia/Tokyo", "--json").has("input", "[7]")
		schedule("set", "b", "await", "--every=1h", "--paused", "--json").has("status", `"paused"`)
		schedule("list", "--status=active", "--json").has("schedule_id", `"a"`)
		schedule("backfill", "a", "2020-06-01", "2022-06-01T00:00:00Z", "--overlap=allow_all", "--json").has("occurrence", `"2020-12-31T15:00:00Z"`, `"2021-12-31T15:00:00Z"`)
		schedule("backfill", "a", "yesterday", "2022-06-01").fails(2, "yesterday")
		schedule("trigger", "a", "--json").has("outcome", `"triggered"`)
		schedule("trigger", "a", "--json").has("reason", `"overlap_policy_skip"`)
		schedule("pause", "a", "--reason=audit").prints("a: paused")
		schedule("describe", "a", "--json").has("note", `"audit"`)
		schedule("resume", "a").prints("a: resumed")
		schedule("delete", "a").prints("a: deleted")
		schedule("history", "a", "--json").has("event_type",
			`"ScheduleCreated"`, `"ScheduleTriggered"`, `"ScheduleTriggered"`, `"ScheduleTriggered"`, `"ScheduleTriggerSkipped"`,
			`"SchedulePaused"`, `"ScheduleResumed"`, `"ScheduleDeleted"`)
		s.workflow("list", "--query=WorkflowId STARTS_WITH 'a-20'", "--json").has("workflow_id", `"a-20211231T150000Z"`, `"a-20201231T150000Z"`)
	})
}

func TestNamespace(t *testing.T) {
	bothWays(t, func(_ *testing.T, s *site) {
		namespace := s.in("namespace")
		namespace("update", "blue").fails(5, "blue")
		namespace("create", "Blue", "--description=Invoices", "--retention=7", "--max-open-runs=1").succeeds()
		namespace("create", "blue").fails(6, "blue")
		namespace("update", "blue", "--retention=soon").fails(2, "number of days")
		namespace("update", "blue", "--max-schedules=3").succeeds()
		namespace("list").prints(
			"NAME     RETENTION  OPEN RUNS  SCHEDULES  REQUESTS/MIN  CONCURRENT  DESCRIPTION",
			"blue     7d         1          3          -             -           Invoices",
			"default  -          -          -          -             -",
		)
		for given, shown := range map[string]string{"12h": `"12h0m0s"`, "forever": `"forever"`, "default": ""} {
			namespace("update", "blue", "--retention", given, "--json").has("retention", shown)
		}
		s.workflow("start", "echo", "--namespace=blue").succeeds()
		s.workflow("start", "echo", "--namespace=blue").fails(6, "open")
		namespace("delete", "blue").fails(2, "--yes")
		namespace("delete", "blue", "--yes").prints("blue: deleted, with 1 runs")
		namespace("list", "--json").has("name", `"default"`)
	})
}

func TestAttributesAndQueries(t *testing.T) {
	s := newSite(t, server.Config{})
	attribute := s.in("attribute")
	attribute("register", "Total", "INT").prints("Total: registered")
	attribute("register", "Total", "bool").fails(6, "Total")
	attribute("register", "Size", "huge").fails(2, "huge")
	attribute("register", "Total", "").fails(2, "TYPE")
	if rows := steady(attribute("list", "--json").succeeds()); rows[0] != `{"name":"Total","type":"int","kind":"registered"}` {
		t.Errorf("it lists %q", rows)
	}
	s.workflow("start", "echo", "--id=small", "--attribute=Total=7").succeeds()
	s.workflow("start", "echo", "--id=large", "--attribute=Total=700").succeeds()
	s.workflow("list", "--query=Total > 100", "--json").has("workflow_id", `"large"`)
	attribute("unregister", "Total").prints("Total: unregistered")
	attribute("unregister", "Total").fails(5, "Total")
	s.workflow("list", "--query=Total > 100").fails(2, "Total")
}

func TestQueue(t *testing.T) {
	s := newSite(t, server.Config{})
	queue := s.in("queue")
	s.register("v1")
	s.workflow("start", "echo").succeeds()
	s.workflow("start", "charge", "--activity", "--queue=pay").succeeds()
	for _, rate := range []string{"0/s", "fast", "5/fortnight", "5/0s"} {
		queue("cap", "pay", "--rate", rate).fails(2, "want a rate")
	}
	queue("cap", "pay").fails(2, "concurrency")
	queue("cap", "pay", "--concurrency=2", "--rate=5/m").prints(
		"QUEUE  KEY             TASKS     CONCURRENCY  RATE",
		"pay    (all together)  activity  2            5/1m0s",
	)
	queue("list", "--json").prints(
		`{"name":"default","workflow_tasks":{"waiting":1,"running":0},"activity_tasks":{"waiting":0,"running":0},"oldest_waiting_since":"TIME","workers":1}`,
		`{"name":"pay","workflow_tasks":{"waiting":0,"running":0},"activity_tasks":{"waiting":1,"running":0},"oldest_waiting_since":"TIME","workers":0,`+
			`"caps":[{"queue":"pay","tasks":"activity","concurrency":2,"rate":"5/1m0s"}]}`,
	)
	queue("workers", "--json").has("handles", `["await"]`)
	queue("workers", "pay", "--json").prints()
	queue("cap", "pay", "--remove", "--json").prints()
}

func TestBatchAndArchive(t *testing.T) {
	bothWays(t, func(t *testing.T, s *site) {
		for _, id := range []string{"a", "b"} {
			s.workflow("start", "await", "--id", id).succeeds()
		}
		s.workflow("start", "echo", "--id=spared").succeeds()
		s.workflow("batch", "terminate").fails(2, "needs a query")
		s.workflow("batch", "signal", "--workflow=await").fails(2, "name")
		s.workflow("batch", "cancel", "7", "--workflow=await").fails(2, "only a signal")
		s.workflow("batch", "terminate", "--workflow=await", "--dry-run").prints("b: matches (run RUN): running", "a: matches (run RUN): running")
		s.workflow("archive", "a").fails(6, "still open")

		s.workflow("batch", "signal", "answer", "42", "--query=WorkflowId = a").prints("a: done (run RUN)")
		s.workflow("history", "a", "--json").has("event_type", `"WorkflowStarted"`, `"SignalReceived"`)
		if done := s.workflow("batch", "terminate", "--workflow=await"); done.stderr != "2 runs done, 0 skipped.\n" {
			t.Errorf("it says %q", done.stderr)
		}
		s.workflow("archive", "a").prints("a: archived (run RUN)")
		listed := s.workflow("list", "--json")
		listed.has("status", `"running"`, `"terminated"`, `"terminated"`)
		listed.has("archived", "", "", "true")
		if pruned := s.workflow("prune"); pruned.succeeds() != "" || !strings.Contains(pruned.stderr, "for good") {
			t.Errorf("with no retention it says %q and %q", pruned.stdout, pruned.stderr)
		}
	})
}
