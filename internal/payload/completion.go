package payload

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/store"
)

const (
	// MaxSlots bounds the uploads for one lease while storage is draining.
	MaxSlots = 128
	// keepSlotsFor is longer than any lease can be expected to last.
	keepSlotsFor = 24 * time.Hour
)

// UploadFor is [Service.Upload] against the allowance of a lease. Once that has ended, a
// repeat is still answered, but nothing is written or kept longer.
func (s *Service) UploadFor(ctx context.Context, slot store.Slot, leased bool, text io.Reader) (history.Reference, error) {
	if !leased {
		r, err := s.uploadedFor(ctx, slot)
		s.audited("", slot.Namespace, r, err)
		return r, err
	}
	if err := s.takeSlot(ctx, slot); err != nil {
		s.audited("", slot.Namespace, slot.Reference, err)
		return history.Reference{}, err
	}
	return s.Upload(ctx, slot.Namespace, slot.Reference, text)
}

func (s *Service) takeSlot(ctx context.Context, slot store.Slot) error {
	policy, err := s.Policy(ctx, slot.Namespace)
	if err := cmp.Or(err, s.usable(policy, slot.Size)); err != nil {
		return err
	}
	switch err := s.store.TakeSlot(ctx, slot, store.Quota{Bytes: s.config.CompletionAllowance, Objects: MaxSlots}, s.now(), s.now().Add(keepSlotsFor)); {
	case errors.Is(err, store.ErrSlotTaken):
		return CompletionConflict.Errorf("%v", err)
	case errors.Is(err, store.ErrSlotsExceeded):
		return CompletionExhausted.Errorf("%v", err)
	default:
		return unavailable(err)
	}
}

func (s *Service) uploadedFor(ctx context.Context, slot store.Slot) (history.Reference, error) {
	var p *store.Payload
	taken, err := s.store.HasSlot(ctx, slot)
	if taken {
		p, err = s.store.PayloadByHash(ctx, slot.Namespace, slot.SHA256)
	}
	if p == nil || p.State != store.Ready || p.Size != slot.Size || p.Expired(s.now()) {
		return history.Reference{}, cmp.Or(unavailable(err), CompletionNotLeased.Errorf("the worker does not hold that task's lease"))
	}
	return p.Reference, nil
}
