package store

import (
	"context"
	"strings"

	"github.com/perdure-dev/perdure/internal/history"
)

// cleanupLock keeps a deletion from beginning while a backup's hold is taken.
const cleanupLock = "payload cleanup"

// Expiring returns the payloads that have no owner, soonest first. An empty namespace stands for all.
func (s *Store) Expiring(ctx context.Context, namespace string, places []Place, limit int) ([]Payload, error) {
	var names []string
	for _, place := range places {
		names = append(names, "'"+string(place)+"'") // our own constants
	}
	return collect(ctx, s, selectPayloads+`expires_at > 0 AND $1 IN ('', namespace) AND place IN (`+strings.Join(names, ", ")+`) ORDER BY expires_at LIMIT $2`,
		[]any{namespace, limit}, payloadFields)
}

// Backlog counts the expired payloads, and returns when the first of them did.
func (s *Store) Backlog(ctx context.Context, namespace string, now history.Time) (count int64, oldest history.Time, err error) {
	const query = `SELECT count(*), coalesce(min(expires_at), 0) FROM perdure_payloads WHERE expires_at > 0 AND expires_at <= $1 AND $2 IN ('', namespace)`
	err = s.Query(ctx, query, []any{int64(now), namespace}, func(row Row) (bool, error) { return false, row.Scan(&count, &oldest) })
	return count, oldest, err
}

// A Verdict is what became of a payload that was found to have expired.
type Verdict uint8

// The verdicts.
const (
	Condemned Verdict = iota // nothing can come to own it, and its bytes are the caller's to delete
	Preserved                // it has an owner
	Renewed                  // it is no longer expired, or is gone
	OnHold                   // a backup is being taken
)

// Condemn looks again, under a lock. Until the deadline, no other pass takes the payload.
func (s *Store) Condemn(ctx context.Context, id string, now, deadline history.Time) (verdict Verdict, err error) {
	err = s.Transact(ctx, cleanupLock, func(ctx context.Context, tx Tx) error {
		if holds, err := s.holdsIn(ctx, tx, ""); err != nil || holds.Active() {
			verdict = OnHold
			return err
		}
		// Lock the row first, or PostgreSQL might still see an owner that let go while it waited.
		if _, err := tx.exec(ctx, `UPDATE perdure_payloads SET expires_at = expires_at WHERE id = $1`, id); err != nil {
			return err
		}
		const keep = `UPDATE perdure_payloads SET expires_at = 0 WHERE id = $1 AND EXISTS (SELECT 1 FROM perdure_payload_owners WHERE payload = $1)`
		if owned, err := tx.exec(ctx, keep, id); owned || err != nil {
			verdict = Preserved
			return err
		}
		const condemn = `UPDATE perdure_payloads SET state = 'deleting', address = NULL, expires_at = $1 WHERE id = $2 AND expires_at > 0 AND expires_at <= $3`
		condemned, err := tx.exec(ctx, condemn, int64(deadline), id, int64(now))
		if !condemned {
			verdict = Renewed
		}
		return err
	})
	return verdict, err
}

// DeferDeletion leaves one that failed for a later pass, behind the others.
func (s *Store) DeferDeletion(ctx context.Context, id string, now history.Time) error {
	_, err := s.Exec(ctx, `UPDATE perdure_payloads SET expires_at = $1 WHERE id = $2 AND state = 'deleting'`, int64(now), id)
	return err
}

// Deleting reports whether any payload's bytes are being deleted.
func (s *Store) Deleting(ctx context.Context, now history.Time) (bool, error) {
	p, err := first(collect(ctx, s, selectPayloads+`expires_at > 0 AND expires_at > $1 AND state = 'deleting' LIMIT 1`, []any{int64(now)}, payloadFields))
	return p != nil, err
}

// RemovePayload forgets one whose bytes are gone. counted adds it to its namespace's totals.
func (s *Store) RemovePayload(ctx context.Context, p Payload, counted bool) error {
	return s.Transact(ctx, cleanupLock, func(ctx context.Context, tx Tx) error {
		removed, err := tx.exec(ctx, `DELETE FROM perdure_payloads WHERE id = $1`, p.ID)
		if removed && counted {
			_, err = tx.exec(ctx, `INSERT INTO perdure_payload_cleanups (namespace, deleted) VALUES ($1, 1)
				ON CONFLICT (namespace) DO UPDATE SET deleted = perdure_payload_cleanups.deleted + 1`, p.Namespace)
		}
		return err
	})
}

// A Pass counts what one round of cleanup did. A failure of the storage is also counted as blocked.
type Pass struct {
	At        history.Time `cbor:"1,keyasint"`
	Deleted   int64        `cbor:"2,keyasint,omitempty"`
	Preserved int64        `cbor:"3,keyasint,omitempty"`
	Skipped   int64        `cbor:"4,keyasint,omitempty"`
	Blocked   int64        `cbor:"5,keyasint,omitempty"`
	Failures  int64        `cbor:"6,keyasint,omitempty"`
}

// Add counts another's work too.
func (p *Pass) Add(q Pass) {
	*p = Pass{p.At, p.Deleted + q.Deleted, p.Preserved + q.Preserved, p.Skipped + q.Skipped, p.Blocked + q.Blocked, p.Failures + q.Failures}
}

// RecordPass adds to a namespace's totals, in which its deletions already are.
func (s *Store) RecordPass(ctx context.Context, namespace string, p Pass) error {
	_, err := s.Exec(ctx, `INSERT INTO perdure_payload_cleanups AS c (namespace, passes, preserved, skipped, blocked, failures, last_pass) VALUES ($1, 1, $2, $3, $4, $5, $6)
		ON CONFLICT (namespace) DO UPDATE SET passes = c.passes + 1, preserved = c.preserved + excluded.preserved, skipped = c.skipped + excluded.skipped,
			blocked = c.blocked + excluded.blocked, failures = c.failures + excluded.failures, last_pass = excluded.last_pass`,
		namespace, p.Preserved, p.Skipped, p.Blocked, p.Failures, cborValue(&p))
	return err
}

// Cleanups are all the passes of one namespace.
type Cleanups struct {
	Pass   // their sum
	Passes int64
	Last   *Pass
}

// Cleanups returns zeros if it has had none.
func (s *Store) Cleanups(ctx context.Context, namespace string) (c Cleanups, err error) {
	const query = `SELECT passes, deleted, preserved, skipped, blocked, failures, last_pass FROM perdure_payload_cleanups WHERE namespace = $1`
	err = s.Query(ctx, query, []any{namespace}, func(row Row) (bool, error) {
		return false, row.Scan(&c.Passes, &c.Deleted, &c.Preserved, &c.Skipped, &c.Blocked, &c.Failures, cborColumn[*Pass]{&c.Last})
	})
	return c, err
}
