// Package session holds the rules of a worker session: who may hold it, until when, and which of
// its activities may run.
package session

import (
	"fmt"
	"slices"

	"github.com/perdure-dev/perdure/internal/avro"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A Session is one as it is stored. It does not exist while it has no holder.
type Session struct {
	Terms  history.Session `cbor:"1,keyasint"`
	Queue  string          `cbor:"2,keyasint"`
	Holder Holder          `cbor:"3,keyasint"`
	Owner  int64           `cbor:"4,keyasint,omitempty"` // the key of the run that it ends with

	CreatedAt history.Time `cbor:"5,keyasint"`
	UsedAt    history.Time `cbor:"6,keyasint"`
	Ended     Ending       `cbor:"7,keyasint,omitempty"`
	EndedAt   history.Time `cbor:"8,keyasint,omitempty"`

	Active   []Task `cbor:"9,keyasint,omitempty"` // those that have been given to its holder
	Revision int64  `cbor:"10,keyasint"`
}

// A Holder is one process of a worker.
type Holder struct {
	ID           string       `cbor:"1,keyasint"`
	RegisteredAt history.Time `cbor:"2,keyasint"`
}

// A Task names an activity.
type Task struct {
	Run  int64 `cbor:"1,keyasint"`
	Step int   `cbor:"2,keyasint"`
}

// An Ending is why a session has no worker, in the contract's words where it has any.
type Ending string

// The endings.
const (
	Closed     Ending = "closed"
	Outlived   Ending = "ttl_expired"
	Idle       Ending = "lease_expired"
	WorkerLost Ending = "worker_heartbeat_stale"
	// The rest are never stored.
	Missing    Ending = "session_missing"
	OtherQueue Ending = "session_queue_mismatch"
)

var explanations = map[Ending]string{
	Closed: "it was closed", Outlived: "its time to live has passed", Idle: "it was idle for longer than its lease", WorkerLost: "its worker has gone",
	Missing: "it is no longer known", OtherQueue: "it is on another queue",
}

// Failure returns that of an activity which needs the session.
func (e Ending) Failure(id string) *history.Failure {
	return &history.Failure{
		Type: protocol.SessionLost, Message: fmt.Sprintf("session %q is lost: %s", id, explanations[e]), NonRetryable: true,
		Details: avro.MapOf(map[string][]byte{"sessionId": avro.Text(id), "reason": avro.Text(string(e)), "explanation": avro.Text(explanations[e])}),
	}
}

// Exists reports whether it has ever had a worker.
func (s *Session) Exists() bool { return s.Holder.ID != "" }

// Held reports whether it has one still.
func (s *Session) Held() bool { return s.Exists() && s.Ended == "" }

// TTLEnds returns when it ends for good.
func (s *Session) TTLEnds() history.Time { return s.CreatedAt.Add(s.Terms.TTL) }

// HeldUntil returns when it ends, or did, unless it is used meanwhile.
func (s *Session) HeldUntil() history.Time {
	if s.Ended != "" {
		return s.EndedAt
	} else if s.Terms.Lease == 0 || len(s.Active) > 0 {
		return s.TTLEnds()
	}
	return min(s.TTLEnds(), s.UsedAt.Add(s.Terms.Lease))
}

// End leaves one that has ended as it is, unless it is now closed.
func (s *Session) End(why Ending, now history.Time) {
	if s.Held() || s.Exists() && why == Closed && s.Ended != Closed {
		s.Ended, s.EndedAt = why, now
	}
}

// Review ends it if its time has come, or its holder is not alive.
func (s *Session) Review(alive bool, now history.Time) {
	switch {
	case now >= s.TTLEnds():
		s.End(Outlived, now)
	case now >= s.HeldUntil():
		s.End(Idle, now)
	case !alive:
		s.End(WorkerLost, now)
	}
}

// Refuses returns why no worker can ever run an activity with these terms, or nothing.
func (s *Session) Refuses(terms history.Session, queue string, now history.Time) Ending {
	switch {
	case !s.Exists() && terms.MustExist && terms.Final:
		return Missing
	case !s.Exists():
		return ""
	case s.Queue != queue:
		return OtherQueue
	case s.Ended == Closed || s.Terms.Final || terms.Final:
		return s.Ended
	case now >= s.TTLEnds():
		return Outlived
	}
	return ""
}

// Acquire gives it to a worker. Its time to live counts from when it was first given to any.
func (s *Session) Acquire(holder Holder, terms history.Session, queue string, now history.Time) {
	if !s.Exists() {
		s.Terms, s.Queue, s.CreatedAt = terms, queue, now
	}
	s.Holder, s.UsedAt, s.Ended, s.EndedAt = holder, now, "", 0
}

// Lacks returns the requirements that are not among a worker's capabilities.
func Lacks(capabilities, requirements []string) []string {
	return slices.DeleteFunc(slices.Clone(requirements), func(r string) bool { return slices.Contains(capabilities, r) })
}

// Keep forgets the active tasks that have ended.
func (s *Session) Keep(open func(Task) bool, now history.Time) {
	if kept := slices.DeleteFunc(slices.Clone(s.Active), func(t Task) bool { return !open(t) }); len(kept) < len(s.Active) {
		s.Active, s.UsedAt = kept, now
	}
}

// Admit reports whether a task is active, and makes it so if there is room.
func (s *Session) Admit(t Task) bool {
	if !slices.Contains(s.Active, t) && len(s.Active) < s.Terms.Concurrency {
		s.Active = append(slices.Clip(s.Active), t)
	}
	return slices.Contains(s.Active, t)
}
