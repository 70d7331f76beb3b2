package engine

import (
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/kernel"
	"github.com/perdure-dev/perdure/internal/protocol"
)

const (
	maxCachedInstances = 10_000
	maxCachedBytes     = 64 << 20
	maxRecentBytes     = 1 << 20
	// checkpointFrom is the length of history that is worth not reading twice.
	checkpointFrom = 64
	// An instance that was used this lately is not evicted for its size, or large
	// runs that are active together would each be loaded for every transition.
	activeWithin = time.Second
)

// An instance is the engine's copy of a workflow instance. Its state runs ahead
// of the database by the commits that are under way.
type instance struct {
	key        kernel.Key
	size       int // guarded by the cache's lock, as is usedAt
	usedAt     history.Time
	losses     int           // of its guard, in a row; only the writer uses it
	committing bool          // guarded by the writer's lock
	paused     chan struct{} // if not nil, closed when it may be loaded
	graceEnds  history.Time  // for its leases, which could not be renewed during the pause

	mu      sync.Mutex
	state   *kernel.State // nil until loaded
	pending *commit       // the next commit, still open to more transitions
	// dead means that a commit failed, so neither state nor any later commit
	// may be trusted. Whoever holds the instance starts over with a new one.
	dead       bool
	checkpoint *kernel.Checkpoint // kept for the next load, if its history is long
	recent     recent
	lastWorker string // likely to have the run in its cache, or the newest code
}

// recent is the end of a history, kept so that a worker which has the rest
// needs no query.
type recent struct {
	events []history.Event
	bytes  int
}

func (r *recent) add(events []history.Event) {
	r.events = append(r.events, events...)
	for _, e := range events {
		r.bytes += e.Size()
	}
}

// page returns what it has of the events after a position.
func (r *recent) page(run kernel.Run, after int64) protocol.Page {
	return pageOf(run, slices.Clip(r.events[r.countThrough(after):]))
}

func pageOf(run kernel.Run, events []history.Event) protocol.Page {
	return protocol.Page{RunID: run.ID, Events: events, Last: run.Last, Closed: run.Status != protocol.Running}
}

func (r *recent) countThrough(seq int64) int {
	if len(r.events) == 0 {
		return 0
	}
	return int(min(max(seq-r.events[0].Seq+1, 0), int64(len(r.events))))
}

func (r *recent) dropThrough(seq int64) {
	n := r.countThrough(seq)
	for _, e := range r.events[:n] {
		r.bytes -= e.Size()
	}
	if r.bytes == 0 || r.bytes > maxRecentBytes {
		*r = recent{}
	} else if n > 0 {
		r.events = slices.Clone(r.events[n:])
	}
}

// The cache holds the open runs that were used last. Evicting one that is in
// use is safe: its copies compete like those of two engines.
type cache struct {
	mu        sync.Mutex
	instances *simplelru.LRU[kernel.Key, *instance]
	bytes     int
}

func newCache() *cache {
	c := new(cache)
	c.instances, _ = simplelru.NewLRU(maxCachedInstances, func(_ kernel.Key, evicted *instance) { // fails only for no size
		c.bytes -= evicted.size
	})
	return c
}

func (c *cache) get(key kernel.Key) *instance {
	c.mu.Lock()
	defer c.mu.Unlock()
	inst, ok := c.instances.Get(key)
	if !ok {
		inst = &instance{key: key}
		c.instances.Add(key, inst)
	}
	return inst
}

func (c *cache) peek(key kernel.Key) (*instance, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.instances.Peek(key)
}

func (c *cache) resize(inst *instance, size int, now history.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if held, _ := c.instances.Peek(inst.key); held == inst {
		c.bytes += size - inst.size
		inst.size, inst.usedAt = size, now
	}
	for c.bytes > maxCachedBytes {
		if _, oldest, _ := c.instances.GetOldest(); now.Sub(oldest.usedAt).Abs() < activeWithin {
			return
		}
		c.instances.RemoveOldest()
	}
}

func (c *cache) replace(inst, next *instance) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if held, _ := c.instances.Peek(inst.key); held == inst {
		next.size, next.usedAt = inst.size, inst.usedAt
		c.instances.Add(inst.key, next)
	}
}

func (c *cache) drop(inst *instance) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if held, _ := c.instances.Peek(inst.key); held == inst {
		c.instances.Remove(inst.key)
	}
}
