package simtest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing/fstest"
	"time"

	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/serverless"
)

// embeddedQueue has only the workers inside nodes, each of one of the builds.
const embeddedQueue = "embedded"

var builds = []string{"first", "second"}

// cappedKey's activities run at most capacity at once.
const (
	cappedKey = "capped"
	capacity  = 2
)

var (
	customer = flow.Workflow[string, string]{Name: "customer"}
	supplier = flow.Workflow[string, string]{Name: "supplier"}
	resident = flow.Workflow[flow.None, []string]{Name: "resident"}
	chime    = flow.Workflow[string, flow.None]{Name: "chime"}
	crowd    = flow.Workflow[flow.None, []string]{Name: "crowd"}
	migrant  = flow.Workflow[flow.None, string]{Name: "migrant", Queue: embeddedQueue}

	whereAmI = flow.Activity[flow.None, string]{Name: "where-am-i"}
	supply   = flow.Operation[string, string]{Service: flow.Service{Endpoint: "trade", Name: "goods", Namespace: abroad}, Name: "supply"}
)

const document = `
id: document
version: "1"
specVersion: "0.8"
functions: [{name: shout}]
states:
  - {name: Wait, type: sleep, duration: PT2S, transition: Each}
  - name: Each
    type: foreach
    inputCollection: ${ .words }
    outputCollection: ${ .shouts }
    iterationParam: word
    actions: [{functionRef: {refName: shout, arguments: {word: "${ .word }"}}}]
    stateDataFilter: {output: "${ {shouts} }"}
    end: true
`

// install sets up what the stories need, before anything goes wrong.
func (s *sim) install() {
	s.app.sql = s.db.SQL(s)
	s.must(errOf(s.app.sql.Exec(`CREATE TABLE books (workflow text)`)))
	s.Cleanup(func() { _, _ = s.app.sql.Exec(`DROP TABLE books`) })
	n := s.openNode(s.driver)
	defer n.engine.Close()
	c := n.client(home)
	s.must(c.PutNamespace(s.ctx, flow.Namespace{Name: abroad}))
	s.must(supply.Publish(s.ctx, n.client(abroad), supplier, flow.OperationPolicy{}))
	s.must(stage.Register(s.ctx, c))
	s.must(c.SetCap(s.ctx, flow.Cap{Key: cappedKey, Concurrency: capacity}))
	s.must(errOf(c.RollOut(s.ctx, flow.Rollout{Change: flow.PromoteBuild, Queue: embeddedQueue, Build: builds[0], Force: true})))
}

func (st *staff) handleAbroad() {
	supplier.Handle(st.Worker, func(ctx *flow.Context, order string) (string, error) {
		st.sim.agree("the only supply of "+order, ctx.RunID())
		return order, errOf(flow.Step(ctx, "make", st.labour))
	})
}

func (st *staff) handleEmbedded() {
	bookkeeper.Handle(st.Worker, st.keepBooks)
	migrant.Handle(st.Worker, func(ctx *flow.Context, _ flow.None) (string, error) {
		if _, err := proceed.Receive(ctx); err != nil {
			return "", err
		}
		return flow.Step(ctx, "which", func(context.Context) (string, error) { return st.build, nil })
	})
}

func (st *staff) handleOperations() {
	customer.Handle(st.Worker, supply.Call)
	whereAmI.Handle(st.Worker, func(ctx context.Context, _ flow.None) (string, error) { return st.echo(ctx, st.name) })
	resident.Handle(st.Worker, func(ctx *flow.Context, _ flow.None) ([]string, error) {
		for {
			places, err := stayInOnePlace(ctx)
			if !errors.As(err, new(*flow.SessionLostError)) {
				return places, err
			}
		}
	})
	chime.Handle(st.Worker, func(ctx *flow.Context, schedule string) (flow.None, error) {
		st.sim.agree(fmt.Sprint("the only run of ", schedule, " at ", ctx.ScheduledAt().Unix()), ctx.RunID())
		return flow.None{}, nil
	})
	crowd.Handle(st.Worker, func(ctx *flow.Context, _ flow.None) ([]string, error) {
		return flow.All(ctx, flow.Each(ctx, 0, []string{"a", "b", "c", "d", "e"}, echo.With(flow.Dispatch{Key: cappedKey}).Call)...)
	})

	type shouted struct {
		Word string `json:"word"`
	}
	flow.Activity[shouted, string]{Name: "shout"}.Handle(st.Worker, func(ctx context.Context, s shouted) (string, error) { return st.echo(ctx, s.Word+"!") })
	documents().Handle(st.Worker)
}

var documents = sync.OnceValue(func() *serverless.Set {
	set, err := serverless.Load(fstest.MapFS{"document.yaml": {Data: []byte(document)}}, ".")
	if err != nil {
		panic(err)
	}
	return set
})

func stayInOnePlace(ctx *flow.Context) (places []string, _ error) {
	session, err := flow.OpenSession(ctx, flow.SessionOptions{})
	for len(places) < 3 && err == nil {
		var place string
		place, err = whereAmI.In(session).Call(ctx, flow.None{})
		places = append(places, place)
	}
	if err != nil {
		return nil, err
	}
	return places, session.Close(ctx)
}

func (t *teller) service() {
	order := t.token()
	start(t, customer, order)
	t.equal(result(t, customer), order)
}

func (t *teller) session() {
	start(t, resident, flow.None{})
	places := result(t, resident)
	t.equal([]int{len(places), len(slices.Compact(places))}, []int{3, 1})
}

func (t *teller) capped() {
	t.several(3, func(t *teller) {
		start(t, crowd, flow.None{})
		t.equal(result(t, crowd), []string{"a", "b", "c", "d", "e"})
	})
}

func (t *teller) moved() {
	start(t, migrant, flow.None{})
	t.equal(t.describe().Build, builds[0])
	t.pause()
	do(t, func(c *flow.Client) (flow.RunRef, error) { return c.Move(t.ctx, t.id, builds[1], flow.Note{}) })
	t.proceed()
	t.equal(result(t, migrant), builds[1])
}

func (t *teller) document() {
	imported := flow.Workflow[map[string][]string, map[string][]string]{Name: "document"}
	start(t, imported, map[string][]string{"words": {"a", "b"}})
	t.equal(result(t, imported), map[string][]string{"shouts": {"a!", "b!"}})
}

// schedule checks that no occurrence is missed. Its workflow checks that none fires twice.
func (t *teller) schedule() {
	const every = 10 * time.Second
	do(t, func(c *flow.Client) (flow.None, error) {
		return flow.None{}, chime.Schedule(t.ctx, c, flow.Schedule{ID: t.id, Every: every, Overlap: flow.OverlapAllowAll, CatchUp: time.Hour}, t.id)
	})
	t.until("it fired four times", func() bool {
		return do(t, func(c *flow.Client) (flow.ScheduleState, error) { return c.DescribeSchedule(t.ctx, t.id) }).Fired >= 4
	})
	do(t, func(c *flow.Client) (flow.None, error) {
		return flow.None{}, c.DeleteSchedule(t.ctx, t.id, flow.Note{})
	}, flow.ErrNoSuchSchedule)

	var times []time.Time
	for _, run := range do(t, func(c *flow.Client) ([]flow.Summary, error) {
		return collect(c.Runs(t.ctx, flow.Filter{Workflow: chime.Name}))
	}) {
		if at, err := time.Parse("20060102T150405Z", strings.TrimPrefix(run.WorkflowID, t.id+"-")); err == nil {
			times = append(times, at)
		}
	}
	if slices.SortFunc(times, time.Time.Compare); len(times) < 4 || times[len(times)-1].Sub(times[0]) != every*time.Duration(len(times)-1) {
		t.Errorf("%s fired at %v", t.id, times)
	}
}
