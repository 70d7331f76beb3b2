package worker

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/perdure-dev/perdure/flow/internal/replay"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A Step that ends quickly costs one commit and nothing else. A slower one
// makes the worker watch the history, so that signals and timers still reach the
// run, and then report that the Step has started, so that an operator sees it.
const (
	watchAfter  = 50 * time.Millisecond
	reportAfter = time.Second
)

// parkAfter is how long Steps under way get to finish before their run is parked.
const parkAfter = 10 * time.Second

// steps tracks the attempts that a conversation has started.
type steps struct {
	launched map[int]launched // by step, until its result is sent
	skipped  bool             // whether an attempt was not started, or did not count
	timer    *time.Timer
	reported bool // whether the engine knows of every attempt under way

	news      chan protocol.Page // from the watch, if there is one
	stopWatch context.CancelFunc

	finished chan struct{} // fires when running falls
	mu       sync.Mutex
	running  int
	ended    []ended
	fault    *protocol.Fault // that one of them found
	dropped  bool
}

type ended struct {
	step    int
	command protocol.Command
	writes  bool
}

type launched struct {
	attempt int
	cancel  context.CancelFunc
}

func (s *steps) interrupt(steps []int) {
	for _, step := range steps {
		if l, ok := s.launched[step]; ok {
			l.cancel()
		}
	}
}

func (s *steps) init() {
	s.launched, s.finished = map[int]launched{}, make(chan struct{}, 1)
}

func (c *conversation) launch(attempts []replay.Attempt) {
	s := &c.steps
	for _, a := range attempts {
		if s.launched[a.Step].attempt >= a.Number {
			continue
		}
		movedAway := c.execution.MovedTo != "" && c.execution.MovedTo != c.w.Build
		if c.w.draining.Load() || c.execution.Paused || movedAway || c.lease.ctx.Err() != nil {
			s.skipped = true
			continue
		}
		if a.Watches {
			signal(c.w.leases.mayBeRecalled)
		}
		attempt := &Attempt{Run: c.execution.Run, Step: a.Step, Number: a.Number, Name: a.Name, call: a.Call, Context: c.execution.Started.Terms.Context, worker: c.w}
		attempt.Owner, attempt.Root = c.execution.Started.Lineage.Owner(a.Step, attempt.Run).RunID, c.execution.Started.Terms.Root
		ctx, cancel := context.WithCancel(c.lease.ctx)
		interrupt := cancel
		if a.Steadfast {
			interrupt = func() { attempt.unwanted.Store(true) }
		}
		if a.Interrupted {
			interrupt()
		}
		s.launched[a.Step], s.reported = launched{a.Number, interrupt}, false
		s.mu.Lock()
		s.running++
		s.mu.Unlock()
		go c.w.perform(ctx, c.lease, attempt, a.Work, func(result protocol.Result, counts bool) {
			cancel()
			s.mu.Lock()
			defer s.mu.Unlock()
			s.running--
			switch {
			case !counts:
				s.dropped = true
			case attempt.fault != nil:
				s.fault = attempt.fault
			default:
				s.ended = append(s.ended, ended{a.Step, attempt.command(a.Round, result), attempt.write != nil})
			}
			signal(s.finished)
		})
	}
}

// collect returns the results that have come in, which the caller must send, and how many
// attempts are still under way. One request can write to a store only once, so others wait.
func (s *steps) collect() (results []protocol.Command, running int, fault *protocol.Fault) {
	s.mu.Lock()
	wrote := false
	s.ended = slices.DeleteFunc(s.ended, func(e ended) bool {
		if e.writes && wrote {
			return false
		}
		wrote, results = wrote || e.writes, append(results, e.command)
		delete(s.launched, e.step)
		return true
	})
	running, fault, s.skipped = s.running, s.fault, s.skipped || s.dropped
	s.mu.Unlock()
	if running == 0 {
		s.stopWatching()
	}
	return results, running, fault
}

// awaitSteps blocks until an attempt ends, there is news, or it is time to
// report the attempts that are under way.
func (c *conversation) awaitSteps() (news protocol.Page, report bool, err error) {
	s := &c.steps
	var patience <-chan time.Time
	if s.news == nil {
		patience = s.after(watchAfter)
	} else if !s.reported {
		patience = s.after(reportAfter)
	}
	select {
	case <-s.finished:
	case news = <-s.news:
	case <-c.lease.roused:
		report = true // the reply says who is awake
	case <-c.lease.lost:
		err = protocol.LeaseLost
	case <-patience:
		if report = s.news != nil; report {
			s.reported = true
		} else {
			c.watch()
		}
	}
	return news, report, err
}

func (c *conversation) awaitAllSteps() {
	s := &c.steps
	for patience := s.after(parkAfter); s.anyRunning(); {
		select {
		case <-s.finished:
		case <-patience:
			return
		case <-c.lease.lost:
			return
		}
	}
}

func (s *steps) anyRunning() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.running > 0
}

func (s *steps) after(d time.Duration) <-chan time.Time {
	if s.timer == nil {
		s.timer = time.NewTimer(d)
	} else {
		s.timer.Reset(d)
	}
	return s.timer.C
}

// watch follows the run's history from where the execution stands.
func (c *conversation) watch() {
	ctx, cancel := context.WithCancel(c.w.calling)
	news := make(chan protocol.Page)
	c.steps.news, c.steps.stopWatch = news, cancel
	request := protocol.HistoryRequest{RunRef: c.lease.Run(), After: c.execution.Fed(), Wait: true}
	go func() {
		for {
			page, err := persist(ctx, c.w, c.lease.lost, c.w.Engine.History, request)
			if err != nil {
				return // the next exchange brings the events anyway
			}
			if page.Closed {
				c.w.leases.end(c.lease.Lease)
				return
			}
			select {
			case news <- page:
				request.After = page.Last
			case <-ctx.Done():
				return
			}
		}
	}()
}

func (s *steps) stopWatching() {
	if s.news != nil {
		s.stopWatch()
		s.news = nil
	}
}
