package api

import (
	"cmp"
	"errors"
	"net/http"
	"time"

	"github.com/perdure-dev/perdure/internal/engine"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/session"
)

// sessionOptions are in a request, and in every reply about a session.
type sessionOptions struct {
	ID           string       `json:"session_id"`
	Queue        string       `json:"queue"`
	Requirements list[string] `json:"requirements"`
	Lease        *int64       `json:"lease_seconds"`
	TTL          *int64       `json:"ttl_seconds"`
	Concurrency  *int64       `json:"max_concurrent_activities"`
	Create       *bool        `json:"create_if_missing"`
	Reacquire    *bool        `json:"allow_reacquire_after_failure"`
}

func (o *sessionOptions) read(p *problems, prefix string) *history.Session {
	if o == nil {
		return nil
	}
	return &history.Session{
		ID: p.name(prefix+"session_id", o.ID), Requirements: p.names(prefix+"requirements", o.Requirements),
		Concurrency: int(p.between(prefix+"max_concurrent_activities", o.Concurrency, 1, protocol.MaxSessionConcurrency, 1)),
		Lease:       cmp.Or(p.duration(prefix+"lease_seconds", o.Lease, 1), 2*time.Minute), TTL: cmp.Or(p.duration(prefix+"ttl_seconds", o.TTL, 1), 30*time.Minute),
		MustExist: o.Create != nil && !*o.Create, Final: o.Reacquire != nil && !*o.Reacquire,
	}
}

// optionsOf returns nil for no session. A Go session's lease is its whole life.
func optionsOf(s *history.Session, queue string) *sessionOptions {
	if s == nil {
		return nil
	}
	return &sessionOptions{
		s.ID, queue, append([]string{}, s.Requirements...), new(seconds(cmp.Or(s.Lease, s.TTL))), new(seconds(s.TTL)), new(int64(s.Concurrency)), new(!s.MustExist), new(!s.Final),
	}
}

type sessionState struct {
	sessionOptions
	Status    string   `json:"status"`
	Owner     string   `json:"lease_owner"`
	LeaseEnds optional `json:"lease_expires_at"`
	TTLEnds   optional `json:"ttl_expires_at"`
	CreatedAt optional `json:"created_at"`
	ClosedAt  optional `json:"closed_at"`
	Failure   optional `json:"failure_reason"`
	Active    int      `json:"active_activity_count"`
}

var sessionStatuses = map[session.Ending]string{"": "active", session.Closed: "closed", session.WorkerLost: "orphaned", session.Outlived: "expired", session.Idle: "expired"}

func showSession(s session.Session) sessionState {
	out := sessionState{
		sessionOptions: *optionsOf(&s.Terms, s.Queue), Status: sessionStatuses[s.Ended], Owner: s.Holder.ID, LeaseEnds: timeOf(s.HeldUntil()), TTLEnds: timeOf(s.TTLEnds()),
		CreatedAt: timeOf(s.CreatedAt), Failure: optional(s.Ended), Active: len(s.Active),
	}
	if s.Ended == session.Closed {
		out.ClosedAt, out.Failure = timeOf(s.EndedAt), ""
	}
	return out
}

type sessionReply struct {
	Admitted bool         `json:"admitted"`
	Outcome  string       `json:"outcome"`
	Session  sessionState `json:"session"`
}

func sessionOutcome(s session.Session, outcome string, err error) (sessionReply, error) {
	if refused, ok := errors.AsType[*engine.SessionRefusal](err); ok && refused.Reason == "session_not_found" {
		err = refuse(http.StatusNotFound, refused.Reason, "%s", refused.Message)
	} else if ok {
		err = refuse(http.StatusConflict, refused.Reason, "%s", refused.Message)
	}
	return sessionReply{true, outcome, showSession(s)}, err
}

type acquireSessionRequest struct {
	WorkerID string `json:"worker_id"`
	sessionOptions
}

func acquireSession(c *call, in *acquireSessionRequest) (out sessionReply, _ error) {
	id, terms := c.name("worker_id", in.WorkerID), in.read(&c.problems, "")
	if err := c.err(); err != nil {
		return out, err
	}
	w, err := c.namespace.Worker(c.ctx, id)
	if w == nil {
		return out, cmp.Or(err, notRegistered(http.StatusPreconditionFailed, "worker_not_registered", id))
	}
	s, outcome, err := c.namespace.AcquireSession(c.ctx, w, *terms, cmp.Or(in.Queue, w.Queue))
	if outcome == "created" {
		c.status = http.StatusCreated
	}
	return sessionOutcome(s, outcome, err)
}

type sessionRequest struct {
	WorkerID string `json:"worker_id"`
	Lease    *int64 `json:"lease_seconds"`
	Reason   string `json:"reason"`
}

func renewSession(c *call, in *sessionRequest) (sessionReply, error) {
	id, lease := c.name("worker_id", in.WorkerID), c.duration("lease_seconds", in.Lease, 1)
	if err := c.err(); err != nil {
		return sessionReply{}, err
	}
	s, err := c.namespace.RenewSession(c.ctx, c.r.PathValue("session"), id, lease)
	return sessionOutcome(s, "heartbeat_recorded", err)
}

func closeSession(c *call, in *sessionRequest) (sessionReply, error) {
	if c.name("worker_id", in.WorkerID); c.err() != nil {
		return sessionReply{}, c.err()
	}
	s, already, err := c.namespace.CloseSession(c.ctx, c.r.PathValue("session"), in.WorkerID, in.Reason == "worker_shutdown")
	if already {
		return sessionOutcome(s, "already_closed", err)
	}
	return sessionOutcome(s, "closed", err)
}

type sessionList struct {
	Sessions []sessionState `json:"sessions"`
}

func listSessions(c *call) (sessionList, error) {
	const limit = 1000
	all, err := c.namespace.Sessions(c.ctx, limit)
	return sessionList{each(all, showSession)}, err
}

func describeSession(c *call) (sessionState, error) {
	id := c.name("session_id", c.r.PathValue("session"))
	if err := c.err(); err != nil {
		return sessionState{}, err
	}
	s, err := c.namespace.Session(c.ctx, id)
	if err == nil && !s.Exists() {
		err = refuse(http.StatusNotFound, "session_not_found", "there is no session %q", id)
	}
	return showSession(s), err
}
