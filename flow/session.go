package flow

import (
	"cmp"
	"fmt"
	"time"

	"github.com/perdure-dev/perdure/flow/internal/coroutine"

	"github.com/perdure-dev/perdure/flow/internal/replay"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// SessionOptions say which worker a session needs. The zero value takes any on the workflow's
// queue that has room under its MaxSessions.
type SessionOptions struct {
	Queue string
	// Requires are what must be among the worker's Capabilities.
	Requires []string
	// Within bounds the wait for a worker, which then ends with a [*TimeoutError].
	Within time.Duration
	// Concurrency is how many of its activities run at once: one if zero, and at most 100.
	Concurrency int
	// TTL ends the session: after a day if zero.
	TTL time.Duration
}

// A Session is a place on one worker, for activities that share its files or memory.
// It ends when it is closed, when its run does, or when that worker stops.
type Session struct {
	terms         history.Session
	queue, worker string
	calls         []*coroutine.Gate // since it was last closed
}

// OpenSession waits for a worker to take a new session.
func OpenSession(ctx *Context, o SessionOptions) (*Session, error) {
	s := &Session{queue: o.Queue, terms: history.Session{
		ID: ctx.execution.NextID(), Requirements: o.Requires, Concurrency: cmp.Or(o.Concurrency, 1), TTL: cmp.Or(o.TTL, 24*time.Hour), Final: true, OfRun: true,
	}}
	open := Activity[None, string]{Name: protocol.OpenSession, Timeouts: Timeouts{ScheduleToStart: o.Within}}.In(s)
	worker, err := open.start(ctx, None{}, replay.CallerSite()).Get(ctx)
	if err != nil {
		return nil, err
	}
	s.worker, s.terms.MustExist = worker, true
	return s, nil
}

// ID returns the session's.
func (s *Session) ID() string { return s.terms.ID }

// Worker returns the id of the one that holds it.
func (s *Session) Worker() string { return s.worker }

// Close frees the worker's place, once the activities that were called before it have ended.
// A session that is lost closes without an error.
func (s *Session) Close(ctx *Context) error {
	for _, call := range s.calls { // one that waits to retry has no task for the engine to see
		ctx.execution.Wait(call)
	}
	s.calls = nil
	return Activity[None, None]{Name: protocol.CloseSession}.In(s).start(ctx, None{}, replay.CallerSite()).Wait(ctx)
}

// In returns the same activity, to be run by the session's worker. Once the session has
// ended, each call fails with a [*SessionLostError], whatever its [Retry].
func (a Activity[In, Out]) In(s *Session) Activity[In, Out] {
	a.Queue, a.session = s.queue, s
	return a
}

// A SessionLostError is an activity whose session has ended. What its worker held is gone, so
// open another and begin again.
type SessionLostError struct {
	SessionID string `json:"sessionId"`
	// Reason is "worker_heartbeat_stale", "ttl_expired", "closed" or "session_missing".
	Reason      string `json:"reason"`
	Explanation string `json:"explanation"`
}

func (e *SessionLostError) Error() string {
	return fmt.Sprintf("session %q is lost: %s", e.SessionID, e.Explanation)
}
