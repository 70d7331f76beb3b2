package simtest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/perdure-dev/perdure"
	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/internal/dbtest"
)

var (
	chain   = flow.Workflow[flow.None, []string]{Name: "chain"}
	flaky   = flow.Workflow[flow.None, int]{Name: "flaky"}
	fragile = flow.Workflow[flow.None, string]{Name: "fragile"}

	twice = flow.Retry{Attempts: 2, Delay: 2 * time.Second}
	toil  = flow.Activity[flow.None, string]{Name: "toil", Retry: twice, Timeouts: flow.Timeouts{StartToClose: 2 * time.Second}}
	echo  = flow.Activity[string, string]{Name: "echo"}

	stage = flow.Attribute[string]{Name: "stage"}
)

func (st *staff) handleSteps() {
	toil.Handle(st.Worker, func(ctx context.Context, _ flow.None) (string, error) { return st.toil(ctx) })
	echo.Handle(st.Worker, st.echo)
	chain.Handle(st.Worker, st.chain)
	flaky.Handle(st.Worker, func(ctx *flow.Context, _ flow.None) (int, error) {
		first, _ := st.sim.first.LoadOrStore("first run of "+ctx.WorkflowID(), ctx.RunID())
		if _, err := flow.Step(ctx, "try", st.labour); err != nil || first == ctx.RunID() {
			return 0, errors.New("not this time")
		}
		return 1, nil
	})
	fragile.Handle(st.Worker, func(ctx *flow.Context, _ flow.None) (string, error) {
		kept, _ := flow.Step(ctx, "kept", st.labour)
		st.sim.agree("the kept step of "+ctx.WorkflowID(), kept)
		return flow.Step(ctx, "fragile", func(ctx context.Context) (string, error) {
			attempt := flow.AttemptOf(ctx)
			st.sim.agree("the key of "+attempt.WorkflowID, attempt.IdempotencyKey)
			if _, mended := st.sim.first.Load("mended " + attempt.WorkflowID); !mended {
				return "", errors.New("broken")
			}
			return kept, nil
		})
	})
}

func (st *staff) echo(ctx context.Context, text string) (string, error) {
	_, err := st.labour(ctx)
	return text, err
}

// chain takes steps whose outcomes differ each time that they run.
func (st *staff) chain(ctx *flow.Context, _ flow.None) (seen []string, _ error) {
	links := []func() (string, error){
		func() (string, error) { return flow.Step(ctx, "toil", st.toil, twice) },
		func() (string, error) { return toil.Call(ctx, flow.None{}) },
		func() (string, error) {
			return flow.First(ctx, flow.GoStep(ctx, "rival", st.toil), toil.Go(ctx, flow.None{}), toil.Go(ctx, flow.None{}))
		},
		func() (string, error) {
			drawn, _ := flow.SideEffect(ctx, "draw", st.sim.token)
			name := fmt.Sprint("draw ", len(seen), " of ", ctx.RunID())
			return flow.Step(ctx, "use", func(context.Context) (string, error) {
				st.sim.agree(name, drawn)
				return drawn, nil
			})
		},
		func() (string, error) {
			due := ctx.Now().Add(3 * time.Second)
			err := flow.Sleep(ctx, 3*time.Second)
			if ctx.Now().Before(due) {
				st.sim.Errorf("%s woke early", ctx.WorkflowID())
			}
			return fmt.Sprint(flow.Patched(ctx, "patch")), err
		},
	}
	for n := range 8 {
		value, err := links[ctx.Rand().IntN(len(links))]()
		st.saw(ctx, fmt.Sprint("link ", n), value, err)
		seen = append(seen, fmt.Sprint(value, err))
	}
	st.saw(ctx, "the end", seen)
	return seen, flow.UpsertAttributes(ctx, stage.With("done "+ctx.WorkflowID()))
}

// chain also has an operator meddle with the run, and search for it.
func (t *teller) chain() {
	runID := start(t, chain, flow.None{})
	t.pause()
	do(t, func(c *flow.Client) (flow.RunRef, error) { return c.Pause(t.ctx, t.id, flow.Note{}) }, flow.ErrRunClosed)
	t.pause()
	do(t, func(c *flow.Client) (flow.RunRef, error) { return c.Resume(t.ctx, t.id, flow.Note{}) }, flow.ErrRunClosed)
	do(t, func(c *flow.Client) (flow.RunRef, error) { return c.RetryNow(t.ctx, t.id, 0, flow.Note{}) }, flow.ErrRunClosed, flow.ErrInapplicable)
	seen := result(t, chain)
	t.equal([]any{len(seen), start(t, chain, flow.None{})}, []any{8, runID})

	filter := flow.Filter{Query: fmt.Sprintf("stage = 'done %s'", t.id)}
	t.equal(len(do(t, func(c *flow.Client) ([]flow.Summary, error) { return collect(c.Runs(t.ctx, filter)) })), 1)
}

// imported carries on with a run that another deployment began.
func (t *teller) imported() {
	other, err := perdure.Open(t.ctx, perdure.Config{DB: dbtest.SQLite.Migrated(t), Payloads: perdure.Payloads{Threshold: threshold}})
	if err != nil {
		t.expect(err)
		return
	}
	text := t.token()
	begin := child.Start
	if t.oneIn(2) {
		begin = echo.Start
	}
	_, startErr := begin(t.ctx, other.Client(), t.id, text)
	bundle, err := other.Client().Export(t.ctx, t.id, flow.ExportOptions{})
	t.expect(errors.Join(startErr, err, other.Close()))
	do(t, func(c *flow.Client) (flow.Imported, error) {
		return c.Import(t.ctx, bytes.NewReader(bundle), flow.ImportOptions{})
	})
	t.equal(result(t, child), text)
}

func (t *teller) standalone() {
	text := t.token()
	run := do(t, func(c *flow.Client) (*flow.Run[string], error) { return echo.Start(t.ctx, c, t.id, text) })
	t.equal([]any{result(t, flow.Workflow[string, string]{}), t.describe().RunID}, []any{text, run.RunID()})
}

func (t *teller) retried() {
	start(t, flaky.With(flow.Options{Retry: twice, Delay: t.upTo(5 * time.Second)}), flow.None{})
	t.equal([]int{result(t, flaky), t.describe().Number}, []int{1, 2})
}

func (t *teller) redriven() {
	start(t, fragile, flow.None{})
	_, err := outcome(t, fragile)
	t.equal(errors.As(err, new(*flow.RunError)), true)
	t.first.Store("mended "+t.id, true)
	do(t, func(c *flow.Client) (flow.Fork, error) { return c.Redrive(t.ctx, t.id, flow.ForkOptions{}) }, flow.ErrInapplicable)
	t.agree("the kept step of "+t.id, result(t, fragile))
	t.equal(t.describe().Number, 2)
}

func errOf[T any](_ T, err error) error { return err }
