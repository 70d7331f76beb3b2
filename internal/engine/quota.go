package engine

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// trustCensusFor bounds how long another engine's starts go uncounted.
const trustCensusFor = time.Second

// A census counts a namespace's open runs, without a query for each start.
type census struct {
	mu        sync.Mutex
	counted   int64
	countedAt history.Time
	starting  int64 // under way
	started   int64 // since the count, at most
	anyClosed atomic.Bool
}

func (c *census) closed() { c.anyClosed.Store(true) }

// reserveRuns returns for how many of the wanted runs the quota has room. done must follow.
func (n *Namespace) reserveRuns(ctx context.Context, wanted int64) (room int64, done func(), _ error) {
	e, t := n.engine, n.engine.tenant(n.name)
	if t.quota.OpenRuns == 0 {
		return wanted, func() {}, nil
	}
	c := t.census
	c.mu.Lock()
	defer c.mu.Unlock()
	free := func() int64 { return int64(t.quota.OpenRuns) - c.counted - c.starting - c.started }
	if e.now().Sub(c.countedAt).Abs() >= trustCensusFor || free() < wanted && (c.anyClosed.Load() || c.started > 0) {
		c.anyClosed.Store(false)
		open, err := e.store.OpenRuns(ctx, n.name)
		if err != nil {
			return 0, nil, e.storeError(ctx, err)
		}
		c.counted, c.countedAt, c.started = 0, e.now(), 0
		for _, count := range open {
			c.counted += count
		}
	}
	room = min(max(free(), 0), wanted)
	c.starting += room
	return room, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.starting, c.started = c.starting-room, c.started+room
	}, nil
}

func (n *Namespace) errOpenRuns() error {
	return protocol.OverQuota.Errorf("namespace %q may have at most %d open runs", n.name, n.Quota().OpenRuns)
}

func (n *Namespace) admitAttributes(ctx context.Context, attributes history.Attributes) error {
	if len(attributes) == 0 {
		return nil
	}
	return n.withSettings(ctx, func(s *protocol.Settings) error { return s.Admit(attributes) })
}

// admitStart checks a start, which may be nil, against the namespace. A repeat of one is always let in.
func (n *Namespace) admitStart(ctx context.Context, r *protocol.StartRequest) (done func(), _ error) {
	if r == nil {
		return func() {}, nil
	}
	room, done, err := n.reserveRuns(ctx, 1)
	if err != nil {
		return nil, err
	}
	if err = n.admitAttributes(ctx, r.Attributes); err == nil && room == 0 {
		err = n.errOpenRuns()
	}
	if err != nil {
		if run, missing := n.run(ctx, protocol.RunRef{WorkflowID: r.WorkflowID}); missing != nil || r.AgainIfClosed && run.Status != protocol.Running {
			done()
			return nil, err
		}
	}
	return done, nil
}
