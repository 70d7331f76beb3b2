package crashtest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/perdure-dev/perdure"
	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/sqlite"
)

const (
	// childVariable, if set, makes the test binary a child.
	childVariable = "PERDURE_CRASHTEST_CHILD"
	callers       = 8
)

// A brief is what a child is told, on its standard input.
type brief struct {
	Path string
	Seed uint64
	Life int
	// Rounds is how many of the tally's have been acknowledged.
	Rounds int
	// Last asks it to start nothing, to see the Errands to their end, and to exit.
	Last    bool
	Errands []string
}

type child struct {
	brief
	client *flow.Client

	mu     sync.Mutex
	ledger *json.Encoder
}

func TestMain(m *testing.M) {
	if os.Getenv(childVariable) == "" {
		m.Run()
	} else if err := live(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// report is one write to a pipe, so the parent has it even if the kill comes next.
func (c *child) report(e entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.ledger.Encode(e); err != nil {
		panic(err)
	}
}

func live(ctx context.Context) error {
	c := &child{ledger: json.NewEncoder(os.Stdout)}
	if err := json.NewDecoder(os.Stdin).Decode(&c.brief); err != nil {
		return err
	}
	go func() { // a child never outlives the test
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(1)
	}()
	c.report(entry{Kind: opening})
	engine, err := perdure.Open(ctx, perdure.Config{DB: sqlite.File(c.Path), Payloads: perdure.Payloads{Threshold: threshold}})
	if err != nil {
		return err
	}
	c.client = engine.Client()
	worker := flow.NewWorker(c.client, flow.WorkerConfig{})
	c.handle(worker)

	group, ctx := errgroup.WithContext(ctx)
	working, stop := context.WithCancel(ctx)
	group.Go(func() error { return worker.Run(working) })
	group.Go(func() error {
		defer stop()
		guarded, err := sentry.Start(ctx, c.client, "sentry", flow.None{})
		switch {
		case err != nil:
			return err
		case !c.Last:
			return c.load(ctx)
		}
		_, err = guarded.Result(ctx)
		return errors.Join(err, c.finishAll(ctx), c.countTakings(ctx), c.playRounds(ctx))
	})
	return errors.Join(group.Wait(), engine.Close())
}

// load runs errands, and plays rounds, until the process is killed.
func (c *child) load(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return c.playRounds(ctx) })
	for caller := range callers {
		random := rand.New(rand.NewPCG(c.Seed, uint64(caller)))
		group.Go(func() (err error) {
			for n := 0; err == nil; n++ {
				err = c.runErrand(ctx, fmt.Sprintf("errand-%d-%d-%d", c.Life, caller, n), 1+random.IntN(8))
			}
			return err
		})
	}
	return group.Wait()
}

func (c *child) runErrand(ctx context.Context, id string, signals int) error {
	c.report(entry{Kind: starting, ID: id})
	if _, err := errand.Start(ctx, c.client, id, flow.None{}); err != nil {
		return err
	}
	c.report(entry{Kind: started, ID: id})
	for n := range signals {
		c.report(entry{Kind: signalling, ID: id})
		if _, err := note.Send(ctx, c.client, id, n); err != nil {
			return err
		}
		c.report(entry{Kind: signalled, ID: id})
	}
	return c.finish(ctx, id)
}

func (c *child) finishAll(ctx context.Context) error {
	var group errgroup.Group
	group.SetLimit(64)
	for _, id := range c.Errands {
		group.Go(func() error {
			// The parent judges whether it may be missing.
			if err := c.finish(ctx, id); !errors.Is(err, flow.ErrNotFound) {
				return err
			}
			c.report(entry{Kind: missing, ID: id})
			return nil
		})
	}
	return group.Wait()
}

func (c *child) finish(ctx context.Context, id string) error {
	if _, err := note.Send(ctx, c.client, id, endOfSignals); err != nil && !errors.Is(err, flow.ErrRunClosed) {
		return err
	}
	out, err := errand.Result(ctx, c.client, id)
	if err == nil {
		c.report(entry{Kind: finished, ID: id, Outcome: out})
	}
	return err
}
