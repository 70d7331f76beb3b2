package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/perdure-dev/perdure/internal/engine/admission"
	"github.com/perdure-dev/perdure/internal/kernel"
	"github.com/perdure-dev/perdure/internal/store"
)

// leaveToSender is how long a message is left for the node that sent it, which has
// its workflows cached and would otherwise be raced for every one.
const leaveToSender = time.Second

// The post delivers messages between workflows. Each round reads the oldest from the
// database, so that they arrive in order whichever engine sent them.
type post struct {
	due chan struct{}

	mu   sync.Mutex
	next chan struct{} // closed when the next round to begin has ended
}

func newPost() *post { return &post{due: make(chan struct{}, 1), next: make(chan struct{})} }

// flush returns once the messages that are already committed have had a round.
func (e *Engine) flush(ctx context.Context) {
	e.post.mu.Lock()
	round := e.post.next
	e.post.mu.Unlock()
	signal(e.post.due)
	_ = e.wait(ctx, round, nil) // they are delivered even if the caller cannot wait
}

func (e *Engine) runPost(ctx context.Context) {
	var again <-chan time.Time
	for signal(e.post.due); e.wait(ctx, e.post.due, again) == nil; {
		again = nil
		for left, more := 0, true; more && ctx.Err() == nil; {
			var err error
			if left, more, err = e.deliverRound(ctx, left); err != nil && ctx.Err() == nil {
				e.log.Warn("delivering messages between workflows failed; trying again", "error", err)
			}
			if left > 0 || err != nil {
				again = time.After(retryDelay)
			}
		}
	}
}

// deliverRound reads past as many messages as the round before had to leave.
func (e *Engine) deliverRound(ctx context.Context, skip int) (left int, more bool, err error) {
	e.post.mu.Lock()
	defer close(e.post.next)
	e.post.next = make(chan struct{})
	e.post.mu.Unlock()

	if e.Admit(admission.Finishing) != nil {
		return 1, false, nil // so that it is looked at again
	}
	letters, more, err := e.store.Letters(ctx, skip+maxBatch, maxBatchBytes*(1+skip))
	if err != nil {
		return 0, false, err
	}
	var mu sync.Mutex
	err = together(byAddress(letters), func(bundle []store.Letter) (err error) {
		if err = errBusy; slices.ContainsFunc(bundle, e.isOursToDeliver) {
			err = e.deliver(ctx, bundle)
		}
		if err != nil {
			mu.Lock()
			defer mu.Unlock()
			left += len(bundle)
		}
		return unlessBusy(err)
	})
	return left, more, err
}

func (e *Engine) isOursToDeliver(l store.Letter) bool {
	return l.Node == e.store.Node() || e.now().Sub(l.SentAt).Abs() >= leaveToSender
}

func addressOf(l store.Letter) kernel.Key {
	return kernel.Key{Namespace: l.Namespace, WorkflowID: l.To}
}

func byAddress(letters []store.Letter) (bundles [][]store.Letter) {
	index := map[kernel.Key]int{}
	for _, l := range letters {
		i, found := index[addressOf(l)]
		if !found {
			i, bundles = len(bundles), append(bundles, nil)
			index[addressOf(l)] = i
		}
		bundles[i] = append(bundles[i], l)
	}
	return bundles
}

// deliver tries once. If it loses, the messages may be gone, and must be read again.
func (e *Engine) deliver(ctx context.Context, bundle []store.Letter) error {
	key, load := addressOf(bundle[0]), (*turn).load
	if _, cached := e.cache.peek(key); !cached && bundle[0].Creates() {
		load = (*turn).assumeNew
	}
	if e.isPaused(key) {
		return errBusy
	}
	doors := make([]door, len(bundle))
	for i, l := range bundle {
		var err error
		if l.Damage != nil {
			return fmt.Errorf("message %d, for workflow %q, is unreadable: %w", l.ID, l.To, l.Damage)
		} else if l.Send != nil {
			doors[i], err = e.openDoor(ctx, key, sentKnock(l.Message))
		} else if l.From != "" {
			err = e.prepareCallMessage(ctx, &bundle[i].Message)
		}
		if err != nil {
			return err
		}
	}
	err := e.attempt(ctx, key, load, func(t *turn) error {
		for i, l := range bundle {
			if err := doors[i].fits(t.state); err != nil {
				return err
			}
			l.Door = doors[i].Door
			_ = t.apply(l.Message) // a message is never refused
			t.commit().consumed = append(t.commit().consumed, l.ID)
		}
		return nil
	})
	if errors.Is(err, errStale) || errors.Is(err, errDoorMoved) {
		signal(e.post.due)
		return errBusy
	}
	return err
}
