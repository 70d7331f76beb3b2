package payload

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/google/uuid"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/store"
)

// The bounds of a backup's hold.
const (
	DefaultHoldTerm = 15 * time.Minute
	MaxHoldTerm     = time.Hour
	maxHoldLife     = 24 * time.Hour
)

// These are why a hold is refused.
var (
	ErrHeldByAnother = errors.New("another backup has the hold")
	ErrNotHeld       = errors.New("this owner's hold is not active, so its backup cannot be trusted; start again with a new UUID")
)

// A Hold is one backup's, as the database last saw it.
type Hold struct {
	store.BackupHold
	Active bool
}

// Deadline returns the time past which it cannot be renewed.
func (h Hold) Deadline() history.Time { return h.AcquiredAt.Add(maxHoldLife) }

// AcquireHold stops all deletion, and returns once any that had begun is over. A repeat extends nothing.
func (s *Service) AcquireHold(ctx context.Context, owner uuid.UUID, term time.Duration) (Hold, error) {
	if err := checkTerm(term); err != nil {
		return Hold{}, err
	}
	_, err := s.changeHold(ctx, owner, func(h *store.Holds) error {
		switch {
		case h.Own.Owner != "":
			return requireOwn(h)
		case h.Active():
			return ErrHeldByAnother
		}
		h.Own = store.BackupHold{Owner: owner.String(), AcquiredAt: h.Now, ExpiresAt: h.Now.Add(term)}
		return nil
	})
	for deleting := true; deleting && err == nil; {
		if deleting, err = s.store.Deleting(ctx, s.now()); deleting {
			time.Sleep(50 * time.Millisecond)
		}
	}
	if err != nil {
		return Hold{}, err
	}
	return s.CheckHold(ctx, owner)
}

// RenewHold never shortens it.
func (s *Service) RenewHold(ctx context.Context, owner uuid.UUID, term time.Duration) (Hold, error) {
	if err := checkTerm(term); err != nil {
		return Hold{}, err
	}
	return s.changeHold(ctx, owner, func(h *store.Holds) error {
		err := requireOwn(h)
		if err == nil {
			h.Own.ExpiresAt = max(h.Own.ExpiresAt, min(h.Now.Add(term), h.Own.AcquiredAt.Add(maxHoldLife)))
		}
		return err
	})
}

// CheckHold fails unless the owner's is active.
func (s *Service) CheckHold(ctx context.Context, owner uuid.UUID) (Hold, error) {
	return s.changeHold(ctx, owner, requireOwn)
}

// ReleaseHold may be repeated.
func (s *Service) ReleaseHold(ctx context.Context, owner uuid.UUID) (Hold, error) {
	return s.changeHold(ctx, owner, func(h *store.Holds) error {
		switch {
		case h.Own.Owner != "":
			h.Own.ReleasedAt = cmp.Or(h.Own.ReleasedAt, h.Now)
		case h.Active():
			return ErrHeldByAnother
		}
		return nil
	})
}

// CurrentHold returns the one that is active, or else the last, which may be zero.
func (s *Service) CurrentHold(ctx context.Context) (Hold, error) {
	holds, err := s.store.ChangeHold(ctx, "", func(*store.Holds) error { return nil })
	return Hold{holds.Current, holds.Active()}, err
}

func (s *Service) changeHold(ctx context.Context, owner uuid.UUID, decide func(*store.Holds) error) (Hold, error) {
	holds, err := s.store.ChangeHold(ctx, owner.String(), decide)
	return Hold{holds.Own, holds.Own.ActiveAt(holds.Now)}, err
}

func requireOwn(h *store.Holds) error {
	if !h.Own.ActiveAt(h.Now) {
		return ErrNotHeld
	}
	return nil
}

func checkTerm(term time.Duration) error {
	if term < time.Second || term > MaxHoldTerm {
		return protocol.Invalid.Errorf("a hold lasts from 1 to %.0f seconds at a time, not %v", MaxHoldTerm.Seconds(), term)
	}
	return nil
}
