package store

import (
	"context"

	"github.com/perdure-dev/perdure/internal/history"
)

// A BackupHold keeps every payload from being deleted while a backup is taken.
type BackupHold struct {
	Owner                             string
	AcquiredAt, ExpiresAt, ReleasedAt history.Time
}

// ActiveAt is false for the zero hold.
func (h BackupHold) ActiveAt(now history.Time) bool { return h.ReleasedAt == 0 && h.ExpiresAt > now }

// Holds are those that a decision about one owner rests on. Either may be zero.
type Holds struct {
	Now     history.Time // by the database's clock
	Current BackupHold   // the one that is active, or else the last
	Own     BackupHold
}

// Active reports whether any hold is.
func (h Holds) Active() bool { return h.Current.ActiveAt(h.Now) }

// ChangeHold stores what decide leaves as the owner's hold.
func (s *Store) ChangeHold(ctx context.Context, owner string, decide func(*Holds) error) (holds Holds, err error) {
	err = s.Transact(ctx, cleanupLock, func(ctx context.Context, tx Tx) (err error) {
		if holds, err = s.holdsIn(ctx, tx, owner); err != nil {
			return err
		}
		before := holds.Own
		if err := decide(&holds); err != nil || holds.Own == before {
			return err
		}
		_, err = tx.exec(ctx, `INSERT INTO perdure_backup_holds (owner, acquired_at, expires_at, released_at) VALUES ($1, $2, $3, $4)
			ON CONFLICT (owner) DO UPDATE SET expires_at = excluded.expires_at, released_at = excluded.released_at`,
			owner, int64(holds.Own.AcquiredAt), int64(holds.Own.ExpiresAt), int64(holds.Own.ReleasedAt))
		return err
	})
	return holds, err
}

func (s *Store) holdsIn(ctx context.Context, tx Tx, owner string) (h Holds, err error) {
	const selectHold = `SELECT owner, acquired_at, expires_at, released_at FROM perdure_backup_holds `
	fields := func(h *BackupHold) []any { return []any{&h.Owner, &h.AcquiredAt, &h.ExpiresAt, &h.ReleasedAt} }
	if err = tx.QueryRow(ctx, `SELECT `+s.Dialect().now).Scan(&h.Now); err == nil {
		_, err = tx.find(ctx, selectHold+`ORDER BY released_at = 0 AND expires_at > $1 DESC, acquired_at DESC LIMIT 1`, []any{int64(h.Now)}, fields(&h.Current)...)
	}
	if err == nil && owner != "" {
		_, err = tx.find(ctx, selectHold+`WHERE owner = $1`, []any{owner}, fields(&h.Own)...)
	}
	return h, err
}
