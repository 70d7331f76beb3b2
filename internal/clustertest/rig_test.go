//go:build linux

package clustertest

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/internal/dbtest"
)

// patience only turns a hang into a failure. Nothing should come near it.
const patience = time.Minute

// A cluster is everything under test. Whatever reaches the database does so
// through the proxy.
type cluster struct {
	t *testing.T
	// ctx ends at the first broken promise, which any goroutine may give to fail.
	ctx  context.Context
	fail context.CancelCauseFunc

	postgres *dbtest.Server
	proxy    *proxy
	url      string // through the proxy
	nodes    []*node
	app      *app
	ledger   *ledger
	log      *slog.Logger // of the workers and the embedded engine
}

func newCluster(t *testing.T, nodes int) *cluster {
	postgres, err := dbtest.StartServer("fsync=off") // the machine outlives each crash, and so does its cache
	if dbtest.Missing(err) {
		t.Skip(err)
	}
	must(t, err)
	t.Cleanup(postgres.Close)

	c := &cluster{t: t, postgres: postgres, proxy: startProxy(t, postgres.Address)}
	c.ctx, c.fail = context.WithCancelCause(t.Context())
	c.ledger = newLedger(c.fail)
	c.log = slog.New(slog.NewTextHandler(newLog(t, "this process"), nil))
	c.url = strings.Replace(postgres.URL, postgres.Address, c.proxy.address, 1)
	for i := range nodes {
		c.nodes = append(c.nodes, newNode(t, fmt.Sprint("node ", i+1), c.url))
	}
	c.start(c.nodes...) // they race to create the tables
	return c
}

// start returns once the nodes serve.
func (c *cluster) start(nodes ...*node) {
	for _, n := range nodes {
		n.start()
	}
	for _, n := range nodes {
		c.await(n.name+" to serve", n.admit)
	}
}

// await stops the test if a promise is broken in the meantime.
func (c *cluster) await(what string, done func() bool) {
	c.t.Helper()
	for deadline := time.Now().Add(patience); c.ctx.Err() == nil && !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			open := c.ledger.open()
			c.t.Fatalf("gave up waiting for %s; %d errands are open, such as %v", what, len(open), open[:min(len(open), 5)])
		}
	}
	must(c.t, context.Cause(c.ctx))
}

// awaitWork returns once n more workflows of each kind have finished.
func (c *cluster) awaitWork(n int64) {
	c.t.Helper()
	l := c.ledger
	errands, txErrands := l.errands.Load()+n, l.txErrands.Load()+n
	c.await("work to go on", func() bool { return l.errands.Load() >= errands && l.txErrands.Load() >= txErrands })
}

// hire runs a worker until stop is called or the test ends.
func (c *cluster) hire(client *flow.Client, config flow.WorkerConfig, code errandCode) (stop func()) {
	config.Logger, code.ledger = c.log, c.ledger
	worker := flow.NewWorker(client, config)
	errandOn(config.Queue).Handle(worker, code.errand)
	chore.Handle(worker, func(ctx context.Context, _ flow.None) (token, error) { return code.work(ctx) })
	return c.run(worker)
}

func (c *cluster) run(worker *flow.Worker) (stop func()) {
	ctx, cancel := context.WithCancel(c.ctx)
	var running sync.WaitGroup
	running.Go(func() {
		if err := worker.Run(ctx); err != nil {
			c.fail(fmt.Errorf("a worker stopped: %w", err))
		}
	})
	stop = func() { cancel(); running.Wait() }
	c.t.Cleanup(stop)
	return stop
}
