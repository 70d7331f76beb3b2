package simtest

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/perdure-dev/perdure/internal/store"
)

// A cable is one node's way to the database and to the other nodes' notifications.
type cable struct {
	store.Driver
	outage
	sim      *sim
	name     string
	underWay atomic.Int64 // commits
	listener atomic.Pointer[store.Listener]
}

func (c *cable) Node() string   { return c.name }
func (*cable) Gone(string) bool { return false }
func (*cable) Close() error     { return nil }

// Dialect overlaps commits far more readily than any real one, as a simulation has little load.
func (c *cable) Dialect() store.Dialect {
	dialect := c.Driver.Dialect()
	if c.sim.has(overlappingCommits) {
		dialect.Overlap = 1
	}
	return dialect
}

// Query is never slow. It may be called under a mutex, which would stop the clock.
func (c *cable) Query(ctx context.Context, query string, args []any, visit func(store.Row) (bool, error)) error {
	if c.isCut() || c.sim.strikes(failedRead) {
		return errInjected
	}
	return c.Driver.Query(context.WithoutCancel(ctx), query, args, visit)
}

func (c *cable) write(apply func() error) error {
	if c.isCut() || c.sim.strikes(failedWrite) {
		return errInjected
	}
	if err := apply(); err != nil || !c.sim.strikes(lostConfirmation) {
		return err
	}
	return errInjected
}

func (c *cable) Exec(ctx context.Context, statement string, args ...any) (rows int64, err error) {
	err = c.write(func() (err error) {
		rows, err = c.Driver.Exec(context.WithoutCancel(ctx), statement, args...)
		return err
	})
	return rows, err
}

func (c *cable) Transact(ctx context.Context, lock string, work func(context.Context, store.Tx) error) error {
	return c.write(func() error { return c.Driver.Transact(context.WithoutCancel(ctx), lock, work) })
}

func (c *cable) Commit(ctx context.Context, writes []*store.Write) error {
	s := c.sim
	defer c.underWay.Add(-1)
	if c.underWay.Add(1) > 1 {
		s.struck[overlappingCommits].Add(1)
	}
	commit := func() error {
		err := c.Driver.Commit(context.WithoutCancel(ctx), writes)
		s.checkCommit(writes, err)
		return err
	}
	dawdle := func() {
		if s.strikes(slowCommit) {
			sleep(ctx, s.upTo(4*time.Second))
		}
	}
	var err error
	if dawdle(); !c.isCut() && s.strikes(lateCommit) { // as when a driver's timeout passes and the server goes on
		s.spawn.Go(func() {
			time.Sleep(s.upTo(4 * time.Second))
			_ = commit()
		})
		err = errInjected
	} else {
		err = c.write(commit)
	}
	if dawdle(); err != nil || c.isCut() {
		c.Announce(store.News{Anything: true})
		return errInjected
	}
	c.Announce(store.NewsOf(writes))
	return nil
}

func (c *cable) Announce(news store.News) {
	for slot := range c.sim.nodes {
		if other := c.sim.nodes[slot].Load(); other != nil && other.cable != c && !c.isCut() && !c.sim.strikes(lostNews) {
			other.cable.hear(news)
		}
	}
}

func (c *cable) hear(news store.News) {
	if listener := c.listener.Load(); listener != nil && !c.isCut() {
		(*listener).Hear(news)
	}
}

// Watch sweeps as PostgreSQL's driver does, and not at all once the database is to be left idle.
func (c *cable) Watch(ctx context.Context, listener store.Listener) {
	c.listener.Store(&listener)
	for sweeps, wasCut := 0, true; !c.sim.idle.Load(); sweeps++ {
		c.hear(store.News{Anything: true, Workers: wasCut || sweeps%150 == 0})
		if wasCut = c.isCut(); !sleep(ctx, 2*time.Second) {
			return
		}
	}
}
