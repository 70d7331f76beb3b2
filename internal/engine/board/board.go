// Package board matches queries with the workers that poll one engine for them.
package board

import (
	"slices"
	"sync"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A Board holds the questions that have no answer yet. The zero value has none.
type Board struct {
	mu      sync.Mutex
	notices map[noticeKey]*Notice
	queues  map[queueKey]*queue
}

type (
	noticeKey struct{ namespace, id string }
	queueKey  struct{ namespace, queue string }
)

// A queue exists while it has notices on offer, or watchers.
type queue struct {
	offered  []*Notice
	watchers map[chan struct{}]struct{}
}

// A Notice is one question on the board.
type Notice struct {
	protocol.Question
	Namespace string
	ExpiresAt history.Time
	// Answered is nil if the question was asked at another engine.
	Answered chan protocol.Answer

	taken bool
}

// Post puts a notice on offer, unless the board has one with its id.
func (b *Board) Post(n *Notice) {
	b.mu.Lock()
	defer b.mu.Unlock()
	key := noticeKey{n.Namespace, n.ID}
	if b.notices[key] != nil {
		return
	}
	if b.notices == nil {
		b.notices = map[noticeKey]*Notice{}
	}
	b.notices[key] = n
	q := b.queue(queueKey{n.Namespace, n.Queue})
	q.offered = append(q.offered, n)
	for woken := range q.watchers {
		select {
		case woken <- struct{}{}:
		default:
		}
	}
}

func (b *Board) queue(key queueKey) *queue {
	if b.queues == nil {
		b.queues = map[queueKey]*queue{}
	}
	if b.queues[key] == nil {
		b.queues[key] = &queue{watchers: map[chan struct{}]struct{}{}}
	}
	return b.queues[key]
}

func (b *Board) tidy(key queueKey) {
	if q := b.queue(key); len(q.offered)+len(q.watchers) == 0 {
		delete(b.queues, key)
	}
}

// Find returns the notice with an id, or nil.
func (b *Board) Find(namespace, id string) *Notice {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.notices[noticeKey{namespace, id}]
}

// Taken reports whether a worker at this engine has been given it.
func (b *Board) Taken(n *Notice) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return n.taken
}

// Remove takes down the notices that match.
func (b *Board) Remove(matches func(*Notice) bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, n := range b.notices {
		if matches(n) {
			b.remove(n)
		}
	}
}

// Withdraw takes down one.
func (b *Board) Withdraw(n *Notice) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.remove(n)
}

func (b *Board) remove(n *Notice) {
	delete(b.notices, noticeKey{n.Namespace, n.ID})
	key := queueKey{n.Namespace, n.Queue}
	q := b.queue(key)
	q.offered = slices.DeleteFunc(q.offered, func(other *Notice) bool { return other == n })
	b.tidy(key)
}

// Watch returns a channel that fires when a queue has a new notice.
func (b *Board) Watch(namespace, queue string) (_ <-chan struct{}, stop func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	key, woken := queueKey{namespace, queue}, make(chan struct{}, 1)
	b.queue(key).watchers[woken] = struct{}{}
	return woken, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		delete(b.queue(key).watchers, woken)
		b.tidy(key)
	}
}

// Suits reports whether a worker of the build may be asked the question.
func Suits(q protocol.Question, build string, draining bool) bool {
	if q.Build == "" {
		return !draining
	}
	return q.Build == build
}

// Take returns the oldest questions about the workflows, and whether it left any.
func (b *Board) Take(namespace string, request protocol.QuestionsRequest, draining bool, now history.Time) (taken []protocol.Question, more bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	key := queueKey{namespace, request.Queue}
	defer b.tidy(key)
	q := b.queue(key)
	q.offered = slices.DeleteFunc(q.offered, func(n *Notice) bool {
		switch {
		case n.Answered == nil && n.ExpiresAt <= now:
			return true
		case !slices.Contains(request.Names, n.Workflow), !Suits(n.Question, request.Build, draining):
		case len(taken) < request.Slots:
			taken, n.taken = append(taken, n.Question), true
		default:
			more = true
		}
		return n.taken
	})
	return taken, more
}
