package serverless

import (
	"cmp"
	"math"
	"math/rand/v2"
	"time"

	"github.com/perdure-dev/perdure/flow"
)

type retryPolicy struct {
	attempts                   int // in all
	delay, increment, maxDelay time.Duration
	multiplier                 float64
	// The jitter is a fraction of the delay, or else a span.
	jitter     float64
	jitterSpan time.Duration
}

var defaultRetryPolicy = retryPolicy{attempts: math.MaxInt, delay: time.Second, multiplier: 2, maxDelay: time.Minute}

func readRetryPolicy(_ string, o object) retryPolicy {
	p := retryPolicy{
		attempts:   math.MaxInt,
		delay:      time.Second,
		increment:  o.take("increment").duration(),
		maxDelay:   cmp.Or(positive(o.take("maxDelay")), longestWait),
		multiplier: cmp.Or(o.take("multiplier").number(1, 1000), 1),
	}
	if delay := o.take("delay"); delay.present {
		p.delay = delay.duration()
	}
	if attempts := o.take("maxAttempts"); attempts.present {
		p.attempts = attempts.count(0, math.MaxInt32)
	}
	if jitter := o.take("jitter"); is[string](jitter) {
		p.jitterSpan = jitter.duration()
	} else {
		p.jitter = jitter.number(0, 1)
	}
	return p
}

// grow returns the delay that follows one. The inner conversion keeps a processor from
// fusing the two operations, which would round them differently from another.
func (p retryPolicy) grow(delay time.Duration) time.Duration {
	return time.Duration(min(float64(float64(delay)*p.multiplier)+float64(p.increment), float64(longestWait)))
}

func (p retryPolicy) wait(delay time.Duration, random *rand.Rand) time.Duration {
	if span := p.jitterSpan + time.Duration(p.jitter*float64(delay)); span > 0 {
		delay += time.Duration(random.Int64N(2*int64(span)+1)) - span
	}
	return min(delay, p.maxDelay)
}

// retry is an action's policy and the errors to which it applies.
type retry struct {
	policy       retryPolicy
	always       bool
	only, except []knownError
}

// do makes each attempt a call of its own, since a [flow.Retry] cannot choose among errors.
func (r retry) do(ctx *flow.Context, attempt func() (any, error)) (any, error) {
	for made, delay := 1, r.policy.delay; ; made, delay = made+1, r.policy.grow(delay) {
		result, err := attempt()
		if err == nil || made >= r.policy.attempts || !recoverable(ctx, err) || !r.covers(err) {
			return result, err
		}
		if err := sleep(ctx, r.policy.wait(delay, ctx.Rand())); err != nil {
			return nil, err
		}
	}
}

func (r retry) covers(err error) bool {
	return !unsent(err) && (r.always || matches(r.only, err)) && !matches(r.except, err)
}
