package api

import (
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/perdure-dev/perdure/internal/engine"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A throttle holds one namespace's clients to its quota, at this server.
type throttle struct {
	limiter  *rate.Limiter
	underWay atomic.Int64
}

// throttled is why a request was turned away.
type throttled struct {
	error
	reason string
	after  time.Duration
}

func (t throttled) Unwrap() error { return t.error }

// Throttle admits one request, after which done must follow.
func (a *API) Throttle(n *engine.Namespace) (done func(), _ error) {
	quota := n.Quota()
	if quota.RequestsPerMinute == 0 && quota.ConcurrentRequests == 0 {
		return func() {}, nil
	}
	perSecond := rate.Limit(quota.RequestsPerMinute) / 60
	stored, _ := a.throttles.LoadOrStore(n.Name(), &throttle{limiter: rate.NewLimiter(perSecond, quota.RequestsPerMinute)})
	t := stored.(*throttle)
	if t.limiter.Burst() != quota.RequestsPerMinute { // the quota has changed, and starts afresh
		a.throttles.CompareAndDelete(n.Name(), t)
		return a.Throttle(n)
	}
	done = func() { t.underWay.Add(-1) }
	switch underWay := t.underWay.Add(1); {
	case quota.ConcurrentRequests != 0 && underWay > int64(quota.ConcurrentRequests):
		done()
		return nil, throttled{
			protocol.OverQuota.Errorf("namespace %q may have at most %d requests under way", n.Name(), quota.ConcurrentRequests),
			"namespace_request_concurrency_exhausted", time.Second,
		}
	case quota.RequestsPerMinute != 0 && !t.limiter.Allow():
		done()
		return nil, throttled{
			protocol.OverQuota.Errorf("namespace %q may make at most %d requests a minute", n.Name(), quota.RequestsPerMinute),
			"namespace_request_rate_exhausted", time.Minute / time.Duration(quota.RequestsPerMinute),
		}
	}
	return done, nil
}

func overQuota(err error, detail string) *refusal {
	t, ok := errors.AsType[throttled](err)
	if !ok {
		t = throttled{reason: "namespace_quota_exhausted", after: time.Second}
	}
	refused := refuse(http.StatusTooManyRequests, t.reason, "%s", detail)
	refused.retryAfter = int(seconds(t.after))
	return refused.with(struct {
		Retryable  bool `json:"retryable"`
		RetryAfter int  `json:"retry_after_seconds"`
	}{true, refused.retryAfter})
}
