package upgradetest

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"testing/synctest"
	"time"

	"github.com/perdure-dev/perdure/flow"
)

var (
	errand   = flow.Workflow[string, string]{Name: "errand"}
	supplier = flow.Workflow[string, string]{Name: "supplier"}
	counter  = flow.Workflow[int, int]{Name: "counter"}
	pinned   = flow.Workflow[flow.None, string]{Name: "pinned", Queue: "pinned"}

	patient = flow.Retry{Attempts: flow.Unlimited, Delay: time.Hour}
	flaky   = flow.Activity[flow.None, string]{Name: "flaky", Retry: patient}
	endless = flow.Activity[flow.None, string]{Name: "endless"}
	distant = flow.Activity[string, string]{Name: "distant", Queue: "distant"}
	supply  = flow.Operation[string, string]{Service: flow.Service{Endpoint: "trade", Name: "goods", Namespace: "abroad"}, Name: "supply"}

	proceed = flow.Signal[string]{Name: "proceed"}
	notes   = flow.Stream[string]{Name: "notes"}
	amend   = flow.Update[string, string]{Name: "amend"}
	words   = flow.Output[string]{Name: "words"}
	shelf   = flow.Store[[]string]{Name: "shelf"}
	region  = flow.Attribute[string]{Name: "region"}

	large = strings.Repeat("large ", 1000)
)

// An era is which program runs the code: the one that filled the database, or a later one.
// Each step returns its era, so a result shows which steps were read and which were run.
type era string

const (
	then era = "then"
	now  era = "now"
)

func (e era) step(context.Context) (string, error) { return string(e), nil }

func (e era) unlessThen() (string, error) {
	if e == then {
		return "", errors.New("not yet")
	}
	return string(e), nil
}

func (e era) hang(ctx context.Context) (string, error) {
	if e == then {
		<-ctx.Done()
	}
	return string(e), ctx.Err()
}

// waits are the states in which a run is left. Each has a run with its name for an id.
func (e era) waits(db *flow.DB[*sql.Tx]) map[string]func(*flow.Context) (string, error) {
	charge := flow.Effect[string, string]{
		Name: "charge", Interval: time.Hour,
		Perform: func(context.Context, string, string) (string, error) { return "", errors.New("no answer") },
		Lookup:  func(context.Context, string, string) (string, error) { return e.unlessThen() },
	}
	return map[string]func(*flow.Context) (string, error){
		"completed": func(*flow.Context) (string, error) { return "", nil },
		"failed": func(ctx *flow.Context) (string, error) {
			return flow.Step(ctx, "fail", func(context.Context) (string, error) { return e.unlessThen() })
		},
		"signal":  proceed.Receive,
		"paused":  proceed.Receive,
		"timer":   func(ctx *flow.Context) (string, error) { return "slept", flow.Sleep(ctx, 48*time.Hour) },
		"step":    func(ctx *flow.Context) (string, error) { return flow.Step(ctx, "hang", e.hang) },
		"leased":  func(ctx *flow.Context) (string, error) { return endless.Call(ctx, flow.None{}) },
		"backoff": func(ctx *flow.Context) (string, error) { return flaky.Call(ctx, flow.None{}) },
		"queued":  func(ctx *flow.Context) (string, error) { return distant.With(flow.Dispatch{Key: "k"}).Call(ctx, large) },
		"effect":  func(ctx *flow.Context) (string, error) { return charge.Call(ctx, "bill", large) },
		"service": func(ctx *flow.Context) (string, error) { return supply.Call(ctx, "goods") },
		"parent": func(ctx *flow.Context) (string, error) {
			return errand.With(flow.Options{ChildID: "child"}).Call(ctx, "timer")
		},
		"join": func(ctx *flow.Context) (string, error) { return errand.Join(ctx, "timer") },
		"parked": func(*flow.Context) (string, error) {
			if e == then {
				panic("a bug")
			}
			return "mended", nil
		},
		"store": func(ctx *flow.Context) (string, error) {
			return flow.When(ctx, shelf, func(items []string) (string, bool) { return strings.Join(items, " "), len(items) == 2 })
		},
		"messages": func(ctx *flow.Context) (string, error) {
			amend.Handle(ctx, func(ctx *flow.Context, text string) (string, error) { return text, flow.Sleep(ctx, time.Hour) })
			err := errors.Join(words.AppendFrom(ctx, "first"), flow.Sleep(ctx, 2*time.Hour), words.AppendFrom(ctx, "second"))
			note, noteErr := notes.Receive(ctx)
			return note.Value, errors.Join(err, noteErr)
		},
		"transaction": func(ctx *flow.Context) (string, error) {
			entry, err := flow.TxStep(ctx, "enter", db, func(ctx context.Context, _ *sql.Tx) (string, error) { return e.step(ctx) })
			return entry, errors.Join(err, flow.Sleep(ctx, time.Hour))
		},
		"session": func(ctx *flow.Context) (string, error) {
			session, err := flow.OpenSession(ctx, flow.SessionOptions{})
			if err := errors.Join(err, flow.Sleep(ctx, time.Hour)); err != nil {
				return "", err
			}
			return "closed", session.Close(ctx)
		},
		"cancelled": func(ctx *flow.Context) (string, error) {
			flow.OnFailure(ctx, func(ctx *flow.Context) error { return flow.Sleep(ctx, time.Hour) })
			return proceed.Receive(ctx)
		},
	}
}

func (e era) work(s *site) {
	waits := e.waits(flow.SQL(s.client, s.db.SQL(s)))
	s.work(s.client, flow.WorkerConfig{MaxSessions: 1}, func(w *flow.Worker) {
		flaky.Handle(w, func(context.Context, flow.None) (string, error) { return e.unlessThen() })
		endless.Handle(w, func(ctx context.Context, _ flow.None) (string, error) { return e.hang(ctx) })
		errand.Handle(w, func(ctx *flow.Context, wait string) (string, error) {
			before, _ := flow.Step(ctx, "before", e.step)
			got, err := waits[wait](ctx)
			if err != nil {
				return "", err
			}
			after, err := flow.Step(ctx, "after", e.step)
			return before + "(" + got + ")" + after, err
		})
		counter.Handle(w, func(ctx *flow.Context, count int) (int, error) {
			if text, err := proceed.Receive(ctx); err != nil || text == "stop" {
				return count, err
			}
			return counter.ContinueAsNew(ctx, count+1)
		})
	})
	s.work(check(s.engine.ClientOf(s.ctx, "abroad"))(s), flow.WorkerConfig{}, func(w *flow.Worker) {
		supplier.Handle(w, func(ctx *flow.Context, goods string) (string, error) { return goods, flow.Sleep(ctx, time.Hour) })
	})
}

func fillFormat1(s *site) {
	ctx, c := s.ctx, s.client
	must(s.T, c.PutNamespace(ctx, flow.Namespace{Name: "abroad", Retention: 1000 * time.Hour}))
	must(s.T, errors.Join(
		supply.Publish(ctx, check(s.engine.ClientOf(ctx, "abroad"))(s), supplier, flow.OperationPolicy{Allow: []string{"default"}}),
		region.Register(ctx, c),
		c.SetCap(ctx, flow.Cap{Queue: "distant", Concurrency: 3}),
		errand.Schedule(ctx, c, flow.Schedule{ID: "daily", Cron: "0 2 * * *", Zone: "Europe/Paris"}, "completed"),
	))
	check(c.RollOut(ctx, flow.Rollout{Change: flow.PromoteBuild, Queue: pinned.Queue, Build: "first", Force: true}))(s)
	check(pinned.Start(ctx, c, "pinned", flow.None{}))(s)
	check(distant.Start(ctx, c, "standalone", "alone"))(s)

	then.work(s)
	for id := range then.waits(nil) {
		check(errand.With(flow.Options{Attributes: []flow.AttributeValue{region.With("of " + id)}}).Start(ctx, c, id, id))(s)
	}
	check(counter.Start(ctx, c, "counter", 0))(s)
	check(proceed.SendOnce(ctx, c, "counter", "once", "more"))(s)
	time.Sleep(3 * time.Second)
	check(c.Pause(ctx, "paused", flow.Note{}))(s)
	check(proceed.Send(ctx, c, "paused", large))(s)
	check(c.Cancel(ctx, "cancelled", flow.CancelOptions{Reason: "enough", Cleanup: 24 * time.Hour}))(s)
	check(notes.Append(ctx, c, "messages", flow.Message[string]{Value: "note"}))(s)
	check(amend.Start(ctx, c, "messages", "amendment", "amended"))(s)
	check(shelf.ChangeOnce(ctx, c, "store", "once", shelve("then")))(s)
	check(c.TriggerSchedule(ctx, "daily", ""))(s)
}

func shelve(item string) func(*[]string) error {
	return func(items *[]string) error { *items = append(*items, item); return nil }
}

func finishFormat1(s *site) {
	ctx, c := s.ctx, s.client
	time.Sleep(time.Minute)
	now.work(s)
	s.work(c, flow.WorkerConfig{Queue: distant.Queue}, func(w *flow.Worker) {
		distant.Handle(w, func(_ context.Context, text string) (string, error) { return fmt.Sprint(len(text)), nil })
	})
	for _, build := range []string{"second", "first"} {
		s.work(c, flow.WorkerConfig{Queue: pinned.Queue, BuildID: build}, func(w *flow.Worker) {
			pinned.Handle(w, func(*flow.Context, flow.None) (string, error) { return build, nil })
		})
		synctest.Wait()
	}

	check(proceed.Send(ctx, c, "signal", "sent"))(s)
	check(c.Resume(ctx, "paused", flow.Note{}))(s)
	check(c.Redrive(ctx, "failed", flow.ForkOptions{}))(s)
	check(shelf.ChangeOnce(ctx, c, "store", "once", shelve("again")))(s)
	check(shelf.Change(ctx, c, "store", shelve("now")))(s)
	check(proceed.SendOnce(ctx, c, "counter", "once", "more"))(s)
	check(proceed.Send(ctx, c, "counter", "stop"))(s)

	for id, want := range map[string]string{
		"completed": "then()then", "failed": "then(now)now", "signal": "then(sent)now", "paused": "then(" + large + ")now",
		"timer": "then(slept)now", "step": "then(now)now", "leased": "then(now)now", "backoff": "then(now)now", "queued": "then(6000)now",
		"effect": "then(now)now", "service": "then(goods)now", "parent": "then(then(slept)now)now", "join": "then(then(slept)now)now",
		"parked": "then(mended)now", "store": "then(then now)now", "messages": "then(note)now", "transaction": "then(then)now",
		"session": "then(closed)now", "pinned": "first", "standalone": "5",
	} {
		got, err := errand.Result(ctx, c, id)
		s.equal([]any{id, got, err}, []any{id, want, nil})
	}
	s.equal(check(counter.Result(ctx, c, "counter"))(s), 1)
	s.equal(check(amend.Result(ctx, c, "messages", "amendment"))(s), "amended")
	s.equal(check(c.Describe(ctx, "cancelled"))(s).Status, flow.StatusCancelled)
	s.equal(check(c.DescribeSchedule(ctx, "daily"))(s).Fired, int64(3))
	s.equal(check(c.Namespaces(ctx))(s)[0].Retention, 1000*time.Hour)

	var read []string
	for item, err := range words.Read(ctx, c, flow.RunRef{WorkflowID: "messages"}, 0) {
		read = append(read, check(item, err)(s).Value)
	}
	for run, err := range c.Runs(ctx, flow.Filter{Query: `region = "of completed"`}) {
		read = append(read, check(run, err)(s).WorkflowID)
	}
	s.equal(read, []string{"first", "second", "completed"})
}
