package kernel

import (
	"math"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

func delayAfter(t *testing.T, policy history.RetryPolicy, run history.RunID, attempt int) time.Duration {
	t.Helper()
	a := activity{ActivityScheduled: &history.ActivityScheduled{Retry: &policy}, attempt: attempt}
	delay, again := a.retryDelay(run, a.attempt, protocol.Result{Failure: &history.Failure{}})
	if !again {
		t.Fatalf("%+v gave up after attempt %d", policy, attempt)
	}
	return delay
}

func TestBackoffIsCappedWithoutOverflow(t *testing.T) {
	for _, limit := range []time.Duration{time.Minute, math.MaxInt64} {
		for _, factor := range []float64{2, 10, math.MaxFloat64, math.Inf(1)} {
			policy := history.RetryPolicy{Attempts: -1, Delay: time.Second, MaxDelay: limit, Factor: factor}
			if got := delayAfter(t, policy, testRun, 1); got != time.Second {
				t.Errorf("%+v: the first delay is %v", policy, got)
			}
			for _, attempt := range []int{40, 63, 64, 65, 1025, 1_000_000, math.MaxInt} {
				if got := delayAfter(t, policy, testRun, attempt); got != limit {
					t.Errorf("%+v: attempt %d waits %v", policy, attempt, got)
				}
			}
		}
	}
}

// Zero times an infinite power is not a number.
func TestNoDelayStaysNone(t *testing.T) {
	if got := delayAfter(t, history.RetryPolicy{Attempts: -1, MaxDelay: time.Minute, Factor: 2}, testRun, 5000); got != 0 {
		t.Errorf("got %v", got)
	}
}

func TestJitterFillsItsRangeAndNoMore(t *testing.T) {
	for _, full := range []time.Duration{time.Second, math.MaxInt64} {
		for _, jitter := range []float64{0.2, 1} {
			policy := history.RetryPolicy{Attempts: -1, Delay: full, MaxDelay: full, Factor: 1, Jitter: jitter}
			var tenths [10]int
			for i := range 1000 {
				run, attempt := history.NewRunID(1, uint64(i/10)<<4), 1+i%10
				delay := delayAfter(t, policy, run, attempt)
				cut := float64(full-delay) / float64(full) / jitter
				if delay < 0 || cut < 0 || cut >= 1 || delay != delayAfter(t, policy, run, attempt) {
					t.Fatalf("%+v: %v is out of range or not repeatable", policy, delay)
				}
				tenths[int(cut*10)]++
			}
			for _, n := range tenths {
				if n < 60 {
					t.Fatalf("%+v: delays bunch up: %v", policy, tenths)
				}
			}
		}
	}
}

func TestListedDelaysRepeatTheLast(t *testing.T) {
	policy := history.RetryPolicy{Attempts: -1, Delays: []time.Duration{time.Second, 0, time.Minute}}
	for attempt, want := range map[int]time.Duration{1: time.Second, 2: 0, 3: time.Minute, 100: time.Minute} {
		if got := delayAfter(t, policy, testRun, attempt); got != want {
			t.Errorf("attempt %d waits %v, want %v", attempt, got, want)
		}
	}
}

func TestFinalTypesMatchTypeOrClass(t *testing.T) {
	policy := history.RetryPolicy{Attempts: -1, FinalTypes: []string{"Declined", "billing.Frozen"}}
	a := activity{ActivityScheduled: &history.ActivityScheduled{Retry: &policy}, attempt: 1}
	for _, test := range []struct {
		failure history.Failure
		again   bool
	}{
		{history.Failure{Type: "Declined", Class: "billing.Declined"}, false},
		{history.Failure{Type: "Frozen", Class: "billing.Frozen"}, false},
		{history.Failure{Type: "Frozen", Class: "stock.Frozen"}, true},
		{history.Failure{}, true},
	} {
		if _, again := a.retryDelay(testRun, a.attempt, protocol.Result{Failure: &test.failure, RetryAfter: time.Second}); again != test.again {
			t.Errorf("%s: retried is %v", show(test.failure), again)
		}
	}
}
