package dbcopy_test

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/uuid"

	"github.com/perdure-dev/perdure"
	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/internal/avro"
	"github.com/perdure-dev/perdure/internal/dbtest"
	"github.com/perdure-dev/perdure/internal/engine"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/kernel"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/store"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

// A deployment is an engine on a virtual clock.
type deployment struct {
	*perdure.Engine
	t      *testing.T
	ctx    context.Context
	client *flow.Client
	db     dbtest.DB
	post   *post
}

// A post is a database in which a test can keep messages and wake-ups from being delivered.
type post struct {
	store.Driver
	real  dbtest.DB
	stuck atomic.Bool
}

func (p *post) Open(ctx context.Context) (_ store.Driver, err error) {
	p.Driver, err = p.real.Open(ctx)
	return p, err
}

func (p *post) Query(ctx context.Context, query string, args []any, visit func(store.Row) (bool, error)) error {
	if p.stuck.Load() && (strings.Contains(query, "perdure_messages") || strings.Contains(query, "perdure_wakeups")) {
		return nil
	}
	return p.Driver.Query(ctx, query, args, visit)
}

func open(t *testing.T, db dbtest.DB) deployment {
	t.Helper()
	return openWith(t, db, perdure.Payloads{})
}

func openWith(t *testing.T, db dbtest.DB, payloads perdure.Payloads) deployment {
	t.Helper()
	post := &post{real: db}
	payloads.Threshold = 1000
	e, err := perdure.Open(t.Context(), perdure.Config{DB: post, Payloads: payloads, Logger: slog.New(slog.NewTextHandler(t.Output(), nil))})
	must(t, err)
	t.Cleanup(func() { must(t, e.Close()) })
	ctx, cancel := context.WithTimeout(t.Context(), 24*time.Hour)
	t.Cleanup(cancel)
	return deployment{e, t, ctx, e.Client(), db, post}
}

func (d deployment) work(handle func(*flow.Worker)) (stop func()) {
	worker := flow.NewWorker(d.client, flow.WorkerConfig{StopTimeout: -1, MaxSessions: 1, Logger: slog.New(slog.DiscardHandler)})
	handle(worker)
	ctx, cancel := context.WithCancel(d.ctx)
	stopped := make(chan error)
	go func() { stopped <- worker.Run(ctx) }()
	stop = sync.OnceFunc(func() { cancel(); must(d.t, <-stopped) })
	d.t.Cleanup(stop)
	return stop
}

var (
	// reach takes the state in which to be found, which is also its id.
	reach   = flow.Workflow[string, string]{Name: "reach"}
	echo    = flow.Activity[string, string]{Name: "echo"}
	linger  = flow.Activity[string, string]{Name: "linger", Retry: flow.Retry{Attempts: 2, Delay: time.Hour}}
	proceed = flow.Signal[string]{Name: "proceed"}
	tier    = flow.Attribute[string]{Name: "Tier"}
	mailbox = flow.Store[string]{Name: "mailbox"}
	notes   = flow.Output[string]{Name: "notes"}
)

func (d deployment) mail(id, key, text string) {
	must(d.t, errOf(mailbox.ChangeOnce(d.ctx, d.client, id, key, func(mail *string) error { *mail += text; return nil })))
}

func takeMail(mail *string) (text string, found bool) {
	text, *mail = *mail, ""
	return text, text != ""
}

// handleReach leaves runs open in the first era, and lets them finish in the second.
// A result tells in which era each part of it was made.
func (d deployment) handleReach(era string) func(*flow.Worker) {
	db, first := flow.SQL(d.client, d.db.SQL(d.t)), era == "old"
	charge := flow.Effect[string, string]{
		Name: "charge", Interval: time.Hour,
		Perform: func(context.Context, string, string) (string, error) {
			if first {
				return "", errors.New("no answer")
			}
			return "charged twice", nil
		},
		Lookup: func(context.Context, string, string) (string, error) { return "found", nil },
	}
	return func(worker *flow.Worker) {
		linger.Handle(worker, func(context.Context, string) (string, error) { return "", errors.New("not yet") })
		if !first {
			echo.Handle(worker, func(context.Context, string) (string, error) { return era, nil })
		}
		reach.Handle(worker, func(ctx *flow.Context, state string) (string, error) {
			before, err := flow.TxStep(ctx, "before", db, func(context.Context, *sql.Tx) (string, error) { return era, nil })
			if err != nil {
				return "", err
			}
			after := era
			switch state {
			case "failed":
				err = errors.New("out of stock")
			case "sleeping":
				err = errors.Join(notes.AppendFrom(ctx, era), flow.Sleep(ctx, time.Hour), notes.AppendFrom(ctx, era))
			case "receiving", "terminated", "leased":
				after, err = proceed.Receive(ctx)
			case "queued":
				after, err = echo.Call(ctx, "")
			case "in a session":
				session, _ := flow.OpenSession(ctx, flow.SessionOptions{})
				after, err = linger.In(session).Call(ctx, "")
			case "dozing", "roused":
				after, err = flow.Take(ctx, mailbox, takeMail)
			case "charging":
				after, err = charge.Call(ctx, "charge", "card")
			case "parent":
				_, err = reach.With(flow.Options{ChildID: "child", OnParentClose: flow.ParentCloseTerminate}).Call(ctx, "receiving")
			case "parked":
				if first {
					panic("a bad deploy")
				}
			case "retrying", "stepping":
				after, err = flow.Step(ctx, "after", func(ctx context.Context) (string, error) {
					if !first {
						return era, nil
					} else if state == "stepping" {
						<-ctx.Done()
					}
					return "", errors.New("not yet")
				}, flow.Retry{Attempts: 2, Delay: time.Hour})
			}
			return before + " " + after, err
		})
	}
}

// fill leaves a run in every state, and a row in every table.
func (d deployment) fill() {
	t, core := d.t, (*engine.Engine)(d.Engine)
	start := func(states ...string) {
		for _, state := range states {
			_, err := reach.Start(d.ctx, d.client, state, state)
			must(t, err)
		}
		time.Sleep(time.Second)
		synctest.Wait()
	}
	stop := d.work(d.handleReach("old"))
	start("completed", "failed", "terminated", "sleeping", "receiving", "queued", "parked", "retrying", "stepping")
	must(t, errOf(d.client.Terminate(d.ctx, "terminated", flow.Note{Reason: "enough"})))
	start("repeated", "dozing", "roused", "charging", "in a session")
	must(t, errOf(reach.With(flow.Options{AgainIfClosed: true}).Start(d.ctx, d.client, "repeated", "sleeping")))
	must(t, errOf(reach.Start(d.ctx, d.client, "keyed", "receiving")))
	must(t, errOf(proceed.SendOnce(d.ctx, d.client, "keyed", "key", "first")))
	must(t, errOf(reach.Result(d.ctx, d.client, "keyed")))
	again := flow.Options{AgainIfClosed: true, Attributes: []flow.AttributeValue{tier.With("gold")}}
	must(t, errOf(reach.With(again).Start(d.ctx, d.client, "keyed", "receiving")))
	start("parent")
	stop()

	// A signal stays in the inbox while an official worker has the run, whose lease spends a rate.
	served, err := core.Served(d.ctx, protocol.DefaultNamespace)
	must(t, err)
	must(t, errOf(served.SetCap(d.ctx, protocol.Cap{Workflows: true, Rate: 1000})))
	must(t, served.Register(d.ctx, &store.Worker{ID: "python", Queue: "default"}))
	start("leased", "new")
	for taken := ""; taken != "leased"; {
		terms := kernel.Terms{Holder: kernel.Holder{Worker: "python"}, Term: time.Minute, Profile: kernel.Official}
		task, err := served.Take(d.ctx, engine.Visit{Terms: terms, Kind: protocol.WorkflowTask, Queue: "default", Names: []string{reach.Name}})
		must(t, err)
		taken = task.WorkflowID
	}
	must(t, errOf(proceed.Send(d.ctx, d.client, "leased", "held")))

	// An answer that nobody here waits for is left for other engines.
	must(t, errOf(served.Answer(d.ctx, protocol.Answer{ID: "late", Result: []byte(avro.NullFrame)})))

	must(t, errOf(served.PutNamespace(d.ctx, protocol.NamespaceRequest{Name: "other", Description: new("Ünïcode\tand \\N")})))
	must(t, errOf(served.SetAttribute(d.ctx, protocol.AttributeDefinition{Name: tier.Name, Type: history.AttributeKeyword})))
	must(t, reach.Schedule(d.ctx, d.client, flow.Schedule{ID: "once", Every: time.Hour, MaxRuns: 1}, "scheduled"))

	d.fillPayloads()
	must(t, errOf(d.client.RollOut(d.ctx, flow.Rollout{Change: flow.PromoteBuild, Queue: "pinned", Build: "v1", Force: true})))

	// The parent's order to its child stays in the post, and a wake-up is not acted on.
	d.post.stuck.Store(true)
	d.mail("roused", "key", "early")
	must(t, errOf(d.client.Terminate(d.ctx, "parent", flow.Note{Reason: "enough"})))
}

// fillPayloads keeps its value in the database, so that a copy changes no row.
func (d deployment) fillPayloads() {
	core, s, owner := (*engine.Engine)(d.Engine), store.New(d.post), uuid.UUID{1}
	start := protocol.StartRequest{WorkflowID: "large", Workflow: reach.Name, Queue: "default", Input: avro.List(avro.Text(large("state")))}
	must(d.t, s.Transact(d.ctx, "", func(ctx context.Context, tx store.Tx) (err error) {
		start.Input, err = core.Payloads().OffloadIn(ctx, tx, protocol.DefaultNamespace, start.Input)
		return err
	}))
	must(d.t, errOf(core.InProcess(protocol.DefaultNamespace).Start(d.ctx, start)))
	must(d.t, s.TakeSlot(d.ctx, store.Slot{}, store.Quota{Objects: 1}, 0, 1))
	must(d.t, errOf(core.Payloads().Clean(d.ctx, protocol.DefaultNamespace, 1)))
	must(d.t, errOf(core.Payloads().AcquireHold(d.ctx, owner, time.Minute)))
	must(d.t, errOf(core.Payloads().ReleaseHold(d.ctx, owner)))
}

// finish wants every run that fill left to end as it would have at home.
func (d deployment) finish() {
	d.work(d.handleReach("new"))
	must(d.t, errOf(proceed.Send(d.ctx, d.client, "receiving", "sent")))
	must(d.t, errOf(proceed.SendOnce(d.ctx, d.client, "keyed", "key", "repeat")))
	must(d.t, errOf(proceed.Send(d.ctx, d.client, "keyed", "second")))
	must(d.t, errOf(reach.Result(d.ctx, d.client, "roused"))) // with no further write
	d.mail("roused", "key", "repeat")
	d.mail("dozing", "key", "late")
	for state, want := range map[string]string{
		"completed": "old old", "failed": "out of stock", "terminated": "enough",
		"sleeping": "old new", "queued": "old new", "parked": "old new", "retrying": "old new", "stepping": "old new",
		"dozing": "old late", "roused": "old early", "charging": "old found", "in a session": "its worker has gone",
		"large": "new new", "keyed": "second", "receiving": "old sent", "leased": "new held", "new": "new new", "repeated": "old new", "child": "its parent closed as terminated",
	} {
		got, err := reach.Result(d.ctx, d.client, state)
		if err != nil {
			got = err.Error()
		}
		if !strings.HasSuffix(got, want) {
			d.t.Errorf("the %s run ended with %q, want %q", state, got, want)
		}
	}
	var noted []string
	for item, err := range notes.Read(d.ctx, d.client, flow.RunRef{WorkflowID: "sleeping"}, 0) {
		must(d.t, err)
		noted = append(noted, item.Value)
	}
	equal(d.t, []string{"old", "new"}, noted)
	left, err := mailbox.Read(d.ctx, d.client, "roused")
	must(d.t, err)
	equal(d.t, "", left.State)
	runs, err := (*engine.Engine)(d.Engine).InProcess(protocol.DefaultNamespace).List(d.ctx, protocol.ListRequest{WorkflowID: "repeated", Limit: 10})
	must(d.t, err)
	equal(d.t, 2, len(runs.Runs))
	runs, err = (*engine.Engine)(d.Engine).InProcess(protocol.DefaultNamespace).List(d.ctx, protocol.ListRequest{Query: "Tier = gold", Limit: 1})
	must(d.t, err)
	equal(d.t, 1, len(runs.Runs[0].Attributes))
	pinned := protocol.StartRequest{WorkflowID: "pinned", Workflow: reach.Name, Queue: "pinned", Input: avro.List()}
	started, err := (*engine.Engine)(d.Engine).InProcess(protocol.DefaultNamespace).Start(d.ctx, pinned)
	must(d.t, err)
	equal(d.t, "v1", started.Build)

	time.Sleep(time.Hour)
	fired, err := reach.Result(d.ctx, d.client, "once-20000101T010000Z")
	must(d.t, err)
	equal(d.t, "new new", fired)
	audit, err := (*engine.Engine)(d.Engine).InProcess(protocol.DefaultNamespace).ScheduleHistory(d.ctx, protocol.ScheduleHistoryRequest{ID: "once", Limit: 10})
	must(d.t, err)
	equal(d.t, 3, len(audit.Events)) // created, triggered and deleted
}

func dump(t *testing.T, db dbtest.DB) []string {
	t.Helper()
	driver, err := db.Open(t.Context())
	must(t, err)
	defer driver.Close()
	return dbtest.Dump(t, driver)
}

// wantEveryTableUsed fails when a table is added, until fill gives it a row.
func wantEveryTableUsed(t *testing.T, db dbtest.DB) (tables []store.Table) {
	t.Helper()
	driver, err := db.Open(t.Context())
	must(t, err)
	defer driver.Close()
	tables, err = store.New(driver).Tables(t.Context())
	must(t, err)
	rows := dbtest.Dump(t, driver)
	for _, table := range tables {
		if !slices.ContainsFunc(rows, func(row string) bool { return strings.HasPrefix(row, table.Name+"[") }) {
			t.Errorf("%s is empty; have fill put a row in it, and finish depend on that", table.Name)
		}
	}
	return tables
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func errOf[T any](_ T, err error) error { return err }
