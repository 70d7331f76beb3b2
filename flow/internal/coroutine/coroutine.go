// Package coroutine runs functions one at a time, in an order that depends only
// on what they do and on the order in which they are woken.
package coroutine

import (
	"container/heap"
	"iter"
	"maps"
	"runtime"
	"slices"
	"sync/atomic"
)

// A Scheduler owns a set of coroutines. The zero value has none.
type Scheduler struct {
	live    map[int]*coroutine
	ready   readyQueue
	created int
	opened  int
	halted  bool
	crash   *Crash

	// These are atomic so that a call from a stray goroutine is caught, not raced.
	current  atomic.Pointer[coroutine]
	stopping atomic.Bool
}

type coroutine struct {
	id    int // in order of creation
	next  func() (struct{}, bool)
	stop  func()
	yield func(struct{}) bool
}

// Go adds a coroutine, which starts once the current one blocks.
func (s *Scheduler) Go(body func()) {
	s.created++
	c := &coroutine{id: s.created}
	c.next, c.stop = iter.Pull(func(yield func(struct{}) bool) {
		c.yield = yield
		returned := false
		defer func() {
			// Recovering here, not in Run, keeps the stack of the panic.
			if value := recover(); !returned && !s.stopping.Load() {
				s.crash, s.halted = newCrash(value), true
				yield(struct{}{}) // or a Goexit would go on to end the caller of Run
			}
		}()
		body()
		returned = true
	})
	if s.live == nil {
		s.live = map[int]*coroutine{}
	}
	s.live[c.id] = c
	heap.Push(&s.ready, c)
}

// Run resumes ready coroutines, oldest first, until all are blocked or one has
// halted the scheduler. It returns the crash that did so, if any.
func (s *Scheduler) Run() *Crash {
	for len(s.ready) > 0 && !s.halted {
		c := heap.Pop(&s.ready).(*coroutine)
		s.current.Store(c)
		if _, blocked := c.next(); !blocked {
			delete(s.live, c.id)
		}
		s.current.Store(nil)
	}
	return s.crash
}

// Halt keeps any coroutine from being resumed again.
func (s *Scheduler) Halt() { s.halted = true }

// Halted reports whether that has been done.
func (s *Scheduler) Halted() bool { return s.halted }

// HasReady reports whether Run has a coroutine to resume.
func (s *Scheduler) HasReady() bool { return len(s.ready) > 0 }

// Inside reports whether the caller can be a running coroutine. If the
// scheduler is being stopped it does not return, so deferred code does no work.
func (s *Scheduler) Inside() bool {
	if s.stopping.Load() {
		runtime.Goexit()
	}
	return s.current.Load() != nil
}

// Stopping reports whether the coroutines are being, or have been, unwound.
func (s *Scheduler) Stopping() bool { return s.stopping.Load() }

// A Gate is something that coroutines wait for, and that opens once. The zero
// value is shut.
type Gate struct {
	order   int // among the gates that have opened, from 1
	waiting []*coroutine
	hooks   []func()
}

// IsOpen reports whether waiting would return at once.
func (g *Gate) IsOpen() bool { return g.order != 0 }

// Order returns how many gates had opened once this one had.
func (g *Gate) Order() int { return g.order }

// OnOpen has a gate that is shut call hook, which must not block, as it opens.
func (g *Gate) OnOpen(hook func()) { g.hooks = append(g.hooks, hook) }

// Wait blocks the current coroutine until the gate is open.
func (s *Scheduler) Wait(g *Gate) {
	if g.IsOpen() {
		return
	}
	c := s.current.Load()
	g.waiting = append(g.waiting, c)
	if !c.yield(struct{}{}) {
		runtime.Goexit() // unlike a panic, this cannot be recovered
	}
}

// Open makes the gate's coroutines ready.
func (s *Scheduler) Open(g *Gate) {
	if g.IsOpen() {
		return
	}
	for _, c := range g.waiting {
		heap.Push(&s.ready, c)
	}
	s.opened++
	hooks := g.hooks
	*g = Gate{order: s.opened}
	for _, hook := range hooks {
		hook()
	}
}

// Stop ends the scheduler. It returns nil if no coroutine is left, or else a
// function that unwinds them, which runs their deferred calls and so may block.
func (s *Scheduler) Stop() (unwind func()) {
	s.halted = true
	s.stopping.Store(true)
	if len(s.live) == 0 {
		return nil
	}
	return func() {
		// One at a time, because their deferred calls may share variables.
		for _, id := range slices.Backward(slices.Sorted(maps.Keys(s.live))) {
			unwound := make(chan struct{})
			go func() { // iter.Pull repeats the Goexit in the caller of stop
				defer close(unwound)
				s.live[id].stop()
			}()
			<-unwound
		}
	}
}

type readyQueue []*coroutine

func (q *readyQueue) Len() int           { return len(*q) }
func (q *readyQueue) Less(i, j int) bool { return (*q)[i].id < (*q)[j].id }
func (q *readyQueue) Swap(i, j int)      { (*q)[i], (*q)[j] = (*q)[j], (*q)[i] }
func (q *readyQueue) Push(c any)         { *q = append(*q, c.(*coroutine)) }

func (q *readyQueue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
