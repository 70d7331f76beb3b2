package kernel

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

func (a *activity) retryDelay(run history.RunID, attempt int, failed protocol.Result) (time.Duration, bool) {
	return retryDelay(a.Retry, run, a.Step, attempt-a.forgiven, failed)
}

// retryDelay returns how long to wait after the failed attempt, if another is
// allowed.
func retryDelay(policy *history.RetryPolicy, run history.RunID, step, attempt int, failed protocol.Result) (time.Duration, bool) {
	if policy == nil || failed.Failure.NonRetryable || policy.Attempts >= 0 && attempt >= policy.Attempts {
		return 0, false
	}
	switch {
	case slices.Contains(policy.FinalTypes, failed.Failure.Type) || slices.Contains(policy.FinalTypes, cmp.Or(failed.Failure.Class, failed.Failure.Type)):
		return 0, false
	case failed.RetryAfter > 0:
		return failed.RetryAfter, true
	case len(policy.Delays) > 0:
		return policy.Delays[min(attempt, len(policy.Delays))-1], true
	}
	delay := backoff(policy.Delay, policy.MaxDelay, policy.Factor, attempt)
	// Seeding by the attempt's identity spreads retries and keeps the kernel pure.
	draw := rand.New(rand.NewPCG(binary.BigEndian.Uint64(run[8:]), uint64(step)<<32|uint64(attempt))).Float64()
	return delay - time.Duration(float64(delay)*policy.Jitter*draw), true
}

// backoff returns the delay after that many failures. It works in floats, which
// reach infinity where integers would wrap around.
func backoff(first, limit time.Duration, factor float64, failures int) time.Duration {
	if first == 0 {
		return 0
	}
	if delay := float64(first) * math.Pow(factor, float64(failures-1)); delay < float64(limit) {
		return time.Duration(delay)
	}
	return limit
}
