package stored

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/perdure-dev/perdure/internal/history"
)

func reference(n int64) history.Payload {
	return history.Reference{ID: fmt.Sprintf("ep_%026d", n), Size: n, SHA256: strings.Repeat("0", 64)}.Payload()
}

func TestCacheKeepsTheLastUsedWithinItsBound(t *testing.T) {
	value := make(history.Payload, maxBytes/3) // two fit
	var fetched []int64
	c := NewCache(func(_ context.Context, r history.Reference) (history.Payload, error) {
		fetched = append(fetched, r.Size)
		return value, nil
	})
	for _, n := range []int64{1, 2, 1, 3, 1, 2} {
		if _, err := c.Load(t.Context(), reference(n)); err != nil || c.bytes > maxBytes || c.bytes != c.values.Len()*cost(value) {
			t.Fatalf("after %d it counts %d bytes in %d values, with error %v", n, c.bytes, c.values.Len(), err)
		}
	}
	if want := []int64{1, 2, 3, 2}; !slices.Equal(fetched, want) {
		t.Errorf("fetched %v, want %v", fetched, want)
	}
}

func TestFanOutSharesFetchesAndACallerCanGiveUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var fetches atomic.Int64
		value := history.Payload("value")
		c := NewCache(func(context.Context, history.Reference) (history.Payload, error) {
			fetches.Add(1)
			time.Sleep(time.Minute)
			return value, nil
		})
		var group sync.WaitGroup
		for range 10 * maxFetches {
			group.Go(func() { _, _ = c.Load(t.Context(), reference(1)) })
		}
		synctest.Wait()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := c.Load(ctx, reference(2)); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("the caller that gave up got %v", err)
		}
		if group.Wait(); fetches.Load() > maxFetches || c.bytes != cost(value) {
			t.Errorf("%d fetches left %d bytes", fetches.Load(), c.bytes)
		}
	})
}
