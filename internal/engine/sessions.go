package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/perdure-dev/perdure/internal/engine/admission"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/session"
	"github.com/perdure-dev/perdure/internal/store"
)

// This is what an official worker may ask about a session. keeper.go places their activities.

// A SessionRefusal is the contract's reason for one.
type SessionRefusal struct{ Reason, Message string }

func (r *SessionRefusal) Error() string { return r.Message }

func refuseSession(reason, format string, args ...any) error {
	return &SessionRefusal{reason, fmt.Sprintf(format, args...)}
}

// Sessions returns those that end last, each as it stands now.
func (n *Namespace) Sessions(ctx context.Context, limit int) ([]session.Session, error) {
	all, err := n.engine.store.Sessions(ctx, n.name, limit)
	if err != nil {
		return nil, n.engine.storeError(ctx, err)
	}
	return all, n.review(ctx, all)
}

// Session returns one as it stands now, which may not exist.
func (n *Namespace) Session(ctx context.Context, id string) (session.Session, error) {
	s, err := n.engine.store.Session(ctx, store.SessionKey{Namespace: n.name, ID: id})
	if err != nil {
		return s, n.engine.storeError(ctx, err)
	}
	one := []session.Session{s}
	err = n.review(ctx, one)
	return one[0], err
}

func (n *Namespace) review(ctx context.Context, sessions []session.Session) error {
	rolls := rollCalls{}
	for i, s := range sessions {
		if !s.Held() {
			continue
		}
		roll, err := rolls.of(ctx, n, s.Queue)
		if err != nil {
			return err
		}
		sessions[i].Review(n.engine.isAlive(s.Holder, roll), n.engine.now())
	}
	return nil
}

// changeSession shows decide the session as it stands now.
func (n *Namespace) changeSession(ctx context.Context, id string, decide func(context.Context, store.SessionTx, *session.Session) error) (session.Session, error) {
	e := n.engine
	if err := cmp.Or(protocol.CheckName("session id", id), e.Admit(admission.Finishing)); err != nil {
		return session.Session{}, err
	}
	seen, err := n.Session(ctx, id)
	if err != nil {
		return seen, err
	}
	s, err := e.store.ChangeSession(ctx, store.SessionKey{Namespace: n.name, ID: id}, e.now(), func(ctx context.Context, tx store.SessionTx, s *session.Session) error {
		s.Review(s.Holder != seen.Holder || seen.Ended != session.WorkerLost, e.now())
		return decide(ctx, tx, s)
	})
	if errors.As(err, new(*SessionRefusal)) {
		return s, err
	}
	return s, e.storeError(ctx, err)
}

// AcquireSession returns the contract's word for how the worker came by it.
func (n *Namespace) AcquireSession(ctx context.Context, w *store.Worker, terms history.Session, queue string) (s session.Session, outcome string, err error) {
	if err := protocol.CheckSession(&terms); err != nil {
		return s, "", err
	}
	s, err = n.changeSession(ctx, terms.ID, func(ctx context.Context, tx store.SessionTx, s *session.Session) error {
		now, lacking := n.engine.now(), session.Lacks(w.Capabilities, slices.Concat(s.Terms.Requirements, terms.Requirements))
		switch refusal := s.Refuses(terms, w.Queue, now); {
		case queue != w.Queue || refusal == session.OtherQueue:
			return refuseSession("session_queue_mismatch", "the session is not on the worker's queue")
		case len(lacking) > 0:
			return refuseSession("session_requirements_not_met", "the worker lacks the capabilities %q", lacking)
		case !s.Exists() && terms.MustExist:
			return refuseSession("session_missing", "there is no session %q", terms.ID)
		case s.Held() && s.Holder != w.Holder():
			return refuseSession("session_owned_by_another_worker", "worker %q has the session", s.Holder.ID)
		case s.Held():
			s.UsedAt, outcome = now, "reused"
			return nil
		case refusal == session.Closed:
			return refuseSession("session_closed", "the session is closed")
		case refusal != "":
			return refuseSession("session_reacquire_disallowed", "%s", refusal.Failure(terms.ID).Message)
		}
		if room, err := tx.HasRoom(ctx, w); !room {
			return cmp.Or(err, refuseSession("worker_session_limit_exceeded", "the worker holds at most %d sessions", w.Sessions))
		}
		if outcome = "created"; s.Exists() {
			outcome = "reacquired"
		}
		s.Acquire(w.Holder(), terms, queue, now)
		return nil
	})
	n.engine.noteSessions(n.name, terms.ID)
	return s, outcome, err
}

func requireHolder(s *session.Session, worker string) error {
	if !s.Exists() {
		return refuseSession("session_not_found", "there is no such session")
	} else if s.Holder.ID != worker {
		return refuseSession("session_owner_mismatch", "worker %q has the session", s.Holder.ID)
	}
	return nil
}

// RenewSession also changes the length of its lease, unless that is zero.
func (n *Namespace) RenewSession(ctx context.Context, id, worker string, lease time.Duration) (session.Session, error) {
	return n.changeSession(ctx, id, func(_ context.Context, _ store.SessionTx, s *session.Session) error {
		if s.Exists() && !s.Held() {
			return refuseSession("session_not_active", "%s", s.Ended.Failure(id).Message)
		}
		s.UsedAt, s.Terms.Lease = n.engine.now(), cmp.Or(lease, s.Terms.Lease)
		return requireHolder(s, worker)
	})
}

// CloseSession ends one for good. An official worker also closes its sessions as it shuts down, and those it only gives up.
func (n *Namespace) CloseSession(ctx context.Context, id, worker string, shutdown bool) (s session.Session, already bool, err error) {
	s, err = n.changeSession(ctx, id, func(_ context.Context, _ store.SessionTx, s *session.Session) error {
		why := session.Closed
		if already = s.Ended == why; shutdown {
			why = session.WorkerLost
		}
		s.End(why, n.engine.now())
		return requireHolder(s, worker)
	})
	n.engine.keeper.sweepBy(n.engine.now())
	return s, already, err
}
