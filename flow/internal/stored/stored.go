// Package stored fetches the values that an engine keeps outside history.
package stored

import (
	"context"
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/perdure-dev/perdure/internal/history"
)

const (
	maxBytes = 64 << 20
	// maxFetches bounds memory, and spares most of a fan-out the fetch of its shared input.
	maxFetches = 4
)

// A Cache holds the values that were used last.
type Cache struct {
	fetch    func(context.Context, history.Reference) (history.Payload, error)
	fetching chan struct{}

	mu     sync.Mutex
	values *simplelru.LRU[history.Reference, history.Payload]
	bytes  int
}

// NewCache returns an empty one.
func NewCache(fetch func(context.Context, history.Reference) (history.Payload, error)) *Cache {
	c := &Cache{fetch: fetch, fetching: make(chan struct{}, maxFetches)}
	c.values, _ = simplelru.NewLRU(math.MaxInt, func(_ history.Reference, evicted history.Payload) { c.bytes -= cost(evicted) }) // fails only for no size
	return c
}

func cost(value history.Payload) int { return cap(value) + 256 }

// Load returns the payload itself, unless it is a reference.
func (c *Cache) Load(ctx context.Context, payload history.Payload) (history.Payload, error) {
	r, isReference := payload.Reference()
	if !isReference {
		return payload, nil
	}
	if value, cached := c.get(r); cached {
		return value, nil
	}
	select {
	case c.fetching <- struct{}{}:
		defer func() { <-c.fetching }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if value, cached := c.get(r); cached {
		return value, nil
	}
	value, err := c.fetch(ctx, r)
	if err != nil {
		return nil, err
	}
	c.add(r, value)
	return value, nil
}

func (c *Cache) get(r history.Reference) (history.Payload, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.values.Get(r)
}

func (c *Cache) add(r history.Reference, value history.Payload) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.values.Remove(r)
	c.values.Add(r, value)
	for c.bytes += cost(value); c.bytes > maxBytes; {
		c.values.RemoveOldest()
	}
}
