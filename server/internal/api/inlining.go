package api

import (
	"math"
	"net/http"

	"github.com/perdure-dev/perdure/internal/history"
)

// inlining is how one reply shows the values that are stored outside history.
type inlining struct {
	inlineUpTo  int64 // a larger one stays a reference
	previewUpTo int64
	unfetched   error       // why one could not be shown, which spoils the reply
	onUnfetched func(error) // may be nil
}

// inliningFor gives references only to callers that say they are of protocol 1.20. One
// reference anywhere in a reply breaks an older SDK.
func (a *API) inliningFor(route *route, r *http.Request) inlining {
	in := inlining{inlineUpTo: math.MaxInt64, previewUpTo: int64(a.config.MaxRequestSize)}
	switch {
	case r.Header.Get(workerHeader) != workerVersion:
	case route.plane == workerPlane:
		in.inlineUpTo = 0
	default:
		in.inlineUpTo = in.previewUpTo
	}
	return in
}

func (c *call) fetch(r history.Reference) history.Payload {
	if c.unfetched != nil {
		return nil
	}
	value, err := c.namespace.Fetch(c.ctx, r)
	if c.unfetched = err; err != nil && c.onUnfetched != nil {
		c.onUnfetched(err)
	}
	return value
}

func (c *call) fetchIfInlined(r history.Reference) history.Payload {
	if r.Size > c.inlineUpTo {
		return r.Payload()
	}
	return c.fetch(r)
}

func (c *call) envelope(value history.Payload) envelope {
	if r, stored := value.Reference(); stored {
		return envelope(c.fetchIfInlined(r))
	}
	return envelope(value)
}

// preview fetches no large object, and does without one whose storage is down.
func (c *call) preview(value history.Payload) (_ plain, _ envelope, omitted bool) {
	r, stored := value.Reference()
	if !stored {
		return plain(value), envelope(value), false
	}
	if r.Size <= c.previewUpTo {
		if value, err := c.namespace.Fetch(c.ctx, r); err == nil {
			return plain(value), envelope(value), false
		}
	}
	if c.inlineUpTo == math.MaxInt64 {
		return nil, nil, true
	}
	return nil, envelope(value), true
}
