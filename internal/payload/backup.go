package payload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/store"
)

// backupTerm is short, so that a backup which is killed soon lets the next one begin.
const backupTerm = time.Minute

// BackUp makes a copy whose payloads are all in its own folder, or in itself.
func BackUp(ctx context.Context, backup store.Backup, config Config) (err error) {
	original, owner := New(backup.Original(), config, time.Now), uuid.New()
	defer func() {
		_, _ = original.ReleaseHold(context.WithoutCancel(ctx), owner) // or else it soon expires
	}()
	if _, err := original.AcquireHold(ctx, owner, backupTerm); err != nil {
		return err
	}
	renewing, stop := context.WithCancel(ctx)
	var renewer sync.WaitGroup
	defer renewer.Wait()
	defer stop()
	renewer.Go(func() { original.keepHold(renewing, owner) })

	snapshot, err := backup.Snapshot(ctx)
	if err != nil {
		return err
	}
	made := New(snapshot, Config{}, time.Now)
	if err := made.fillFrom(ctx, original); err != nil {
		return err
	}
	if _, err := original.CheckHold(ctx, owner); err != nil {
		return err
	}
	if _, err := made.ReleaseHold(ctx, owner); err != nil {
		return err
	}
	return backup.Publish()
}

func (s *Service) keepHold(ctx context.Context, owner uuid.UUID) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(backupTerm / 6):
			_, _ = s.RenewHold(ctx, owner, backupTerm) // it is checked at the end
		}
	}
}

// fillFrom leaves no record pointing at a bucket, whose objects a restored copy must not delete.
func (s *Service) fillFrom(ctx context.Context, original *Service) error {
	if err := s.store.Transact(ctx, "", func(ctx context.Context, tx store.Tx) error { return tx.ForgetUnowned(ctx) }); err != nil {
		return err
	}
	err := s.eachReady(ctx, func(p store.Payload) error {
		if p.Place != store.InDatabase {
			err := original.copyOut(ctx, p, func(text *io.SectionReader) error { return s.places[store.InFolder].Put(ctx, p.Object, text) })
			if p.Place = store.InFolder; err != nil {
				return err
			}
		}
		return s.read(ctx, p, discard)
	})
	if err != nil {
		return err
	}
	return s.store.Transact(ctx, "", func(ctx context.Context, tx store.Tx) error { return tx.MovePayloads(ctx, store.InS3, store.InFolder) })
}

// MoveFolderInto copies what is in the folder to another database, which has the same records.
func (s *Service) MoveFolderInto(ctx context.Context, target store.Tx) error {
	err := s.eachReady(ctx, func(p store.Payload) error {
		if p.Place != store.InFolder {
			return nil
		}
		return s.copyOut(ctx, p, func(text *io.SectionReader) error { return putParts(ctx, target.PutPart, p.Object, text) })
	})
	if err != nil {
		return err
	}
	return target.MovePayloads(ctx, store.InFolder, store.InDatabase)
}

func (s *Service) copyOut(ctx context.Context, p store.Payload, put func(*io.SectionReader) error) error {
	spool, err := s.spool(ctx, p)
	if err != nil {
		return err
	}
	defer spool.Close()
	return put(spool.Content())
}

// eachReady forgives damage to a payload that nothing owns.
func (s *Service) eachReady(ctx context.Context, visit func(store.Payload) error) error {
	for after := ""; ; {
		page, err := s.store.Payloads(ctx, after, MaxPassSize)
		if len(page) == 0 || err != nil {
			return err
		}
		for _, p := range page {
			if after = p.ID; p.State != store.Ready {
				continue
			}
			if err := cmp.Or(ctx.Err(), visit(p)); err != nil && (p.ExpiresAt == 0 || !errors.Is(err, protocol.Damaged)) {
				return fmt.Errorf("payload %s: %w", p.Object, err)
			}
		}
	}
}
