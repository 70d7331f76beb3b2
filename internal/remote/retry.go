package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

const (
	firstRetryDelay = 50 * time.Millisecond
	maxRetryDelay   = 2 * time.Second

	forever time.Duration = math.MaxInt64

	// maxCallSize leaves room in a request for what surrounds the call.
	maxCallSize = MaxRequestSize - 1<<10
)

var errTooLarge = protocol.Invalid.Errorf("the request is over the limit of %d bytes", MaxRequestSize)

// once makes a call, and does not repeat it.
func once[Reply, Request any](ctx context.Context, c *client, method string, request Request) (reply Reply, err error) {
	if carrier, ok := any(&request).(history.Carrier); ok {
		defer keep(carrier.Values().All())()
		if err := c.server.upload(ctx, carrier.Values().All()); err != nil {
			return reply, err
		}
	}
	data, err := encoding.Marshal(&request)
	if err != nil {
		return reply, protocol.Invalid.Errorf("encoding the request: %v", err)
	}
	if len(data) > maxCallSize {
		if request, ok := any(request).(interface{ Check() error }); ok {
			err = request.Check() // names the part that is too large, as the engine would
		}
		return reply, cmp.Or(err, errTooLarge)
	}
	if data, err = c.do(ctx, call{method, data}); err != nil {
		return reply, err
	}
	if err := replyDecoding.Unmarshal(data, &reply); err != nil {
		return reply, protocol.Unavailable.Errorf("the reply to %s is unreadable: %v", method, err)
	}
	return reply, nil
}

func retry[Reply, Request any](ctx context.Context, c *client, method string, request Request, patience time.Duration) (Reply, error) {
	return repeat(ctx, patience, func() (Reply, error) { return once[Reply](ctx, c, method, request) })
}

// repeat makes again a call that the server cut short and, until its patience is up,
// one that found the server unavailable.
func repeat[Reply any](ctx context.Context, patience time.Duration, call func() (Reply, error)) (Reply, error) {
	var failingSince time.Time
	for delay := firstRetryDelay; ; {
		reply, err := call()
		if errors.Is(err, errAgain) {
			delay = firstRetryDelay
			continue
		}
		if !errors.Is(err, protocol.Unavailable) {
			return reply, err
		}
		if failingSince.IsZero() {
			failingSince = time.Now()
		}
		if time.Since(failingSince)+delay > patience {
			return reply, err
		}
		select {
		case <-time.After(delay/2 + rand.N(delay/2)):
			delay = min(2*delay, maxRetryDelay)
		case <-ctx.Done():
			return reply, fmt.Errorf("%w, while the %w", ctx.Err(), err)
		}
	}
}
