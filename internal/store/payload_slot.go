package store

import (
	"context"
	"errors"

	"github.com/perdure-dev/perdure/internal/history"
)

// A Slot is one field of a task's completion, and the bytes that were uploaded for it.
type Slot struct {
	Namespace, Lease, Name string
	history.Reference      // without an id
}

// These are why a slot cannot be taken.
var (
	ErrSlotTaken     = errors.New("other bytes have been uploaded for this slot")
	ErrSlotsExceeded = errors.New("the task has used up its allowance of uploads")
)

const selectSlot = `SELECT sha256 FROM perdure_payload_slots WHERE namespace = $1 AND lease = $2 AND slot = $3`

// HasSlot reports whether it has been taken, for the same bytes.
func (s *Store) HasSlot(ctx context.Context, slot Slot) (bool, error) {
	hash, err := first(collect(ctx, s, selectSlot, []any{slot.Namespace, slot.Lease, slot.Name}, func(hash *string) []any { return []any{hash} }))
	return hash != nil && *hash == slot.SHA256, err
}

// TakeSlot charges it to its lease's allowance, once. It forgets any that have expired.
func (s *Store) TakeSlot(ctx context.Context, slot Slot, allowance Quota, now, expiresAt history.Time) error {
	return s.Transact(ctx, "slots", func(ctx context.Context, tx Tx) error {
		if _, err := tx.exec(ctx, `DELETE FROM perdure_payload_slots WHERE expires_at <= $1`, int64(now)); err != nil {
			return err
		}
		var hash string
		if found, err := tx.find(ctx, selectSlot, []any{slot.Namespace, slot.Lease, slot.Name}, &hash); found && hash != slot.SHA256 {
			return ErrSlotTaken
		} else if found || err != nil {
			return err
		}
		const usage = `SELECT CAST(coalesce(sum(size), 0) AS bigint), count(*) FROM perdure_payload_slots WHERE namespace = $1 AND lease = $2`
		var used Quota
		if err := tx.QueryRow(ctx, usage, slot.Namespace, slot.Lease).Scan(&used.Bytes, &used.Objects); err != nil {
			return err
		} else if used.Objects >= allowance.Objects || used.Bytes+slot.Size > allowance.Bytes {
			return ErrSlotsExceeded
		}
		_, err := tx.exec(ctx, `INSERT INTO perdure_payload_slots (namespace, lease, slot, size, sha256, expires_at) VALUES ($1, $2, $3, $4, $5, $6)`,
			slot.Namespace, slot.Lease, slot.Name, slot.Size, slot.SHA256, int64(expiresAt))
		return err
	})
}
