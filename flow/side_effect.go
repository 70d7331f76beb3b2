package flow

import (
	"math/rand/v2"

	"github.com/google/uuid"

	"github.com/perdure-dev/perdure/flow/internal/replay"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// SideEffect records the value of a quick function that cannot fail, such as one
// that reads a setting. Unlike a [Step], it does not wait: the value is on disk
// before any later step runs. Its error says that the value is not durable.
func SideEffect[T any](ctx *Context, name string, fn func() T) (T, error) {
	return sideEffect(ctx, name, fn, replay.CallerSite())
}

func sideEffect[T any](ctx *Context, name string, fn func() T, site string) (value T, failure error) {
	recorded := ctx.execution.SideEffect(name, site, func() (history.Payload, *history.Failure) {
		payload, _, err := encodeResult(fn(), name)
		if err != nil {
			payload, _, _ = encodeResult(None{}, name)
			return payload, failureOf(err)
		}
		return payload, nil
	})
	var err error
	if recorded.Failure != nil {
		failure, err = ctx.errorOf(*recorded.Failure)
	} else {
		value, err = decodeResult[T](ctx.execution.Value(recorded.Result))
	}
	if err != nil {
		ctx.execution.Park(protocol.Fault{Reason: "what the side effect recorded does not decode: " + err.Error(), Site: site})
	}
	return value, failure
}

// NewUUID returns a random UUID, of version 4, as a [SideEffect].
func NewUUID(ctx *Context) uuid.UUID {
	id, _ := sideEffect(ctx, "uuid4", uuid.New, replay.CallerSite()) // a UUID is durable
	return id
}

// NewUUIDv7 is [NewUUID] for one that sorts by the time at which it was first drawn.
func NewUUIDv7(ctx *Context) uuid.UUID {
	id, _ := sideEffect(ctx, "uuid7", func() uuid.UUID { return uuid.Must(uuid.NewV7()) }, replay.CallerSite())
	return id
}

// Rand returns the run's source of random numbers, which gives the same ones on every
// replay. They are not secret, and a draw that new code adds shifts those after it.
func (c *Context) Rand() *rand.Rand {
	if c.random == nil {
		var seed [32]byte
		first := c.execution.Started.Lineage.Owner(0, c.execution.Run)
		copy(seed[:], first.RunID[:])
		c.random = rand.New(rand.NewChaCha8(seed))
	}
	return c.random
}
