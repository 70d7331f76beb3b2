package payload_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"

	"github.com/perdure-dev/perdure/internal/dbtest"
	"github.com/perdure-dev/perdure/internal/payload"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/store"
)

var monday, tuesday = uuid.UUID{1}, uuid.UUID{2}

// ageHolds stands in for the passing of the database's time.
func (w *world) ageHolds(d time.Duration) {
	w.execute(`UPDATE perdure_backup_holds SET acquired_at = acquired_at - $1, expires_at = expires_at - $1`, d.Microseconds())
}

func (w *world) hold(h payload.Hold, err error) payload.Hold {
	w.Helper()
	w.must(err)
	return h
}

func (w *world) is(want, err error) {
	w.Helper()
	if !errors.Is(err, want) {
		w.Fatalf("want %v, got %v", want, err)
	}
}

func TestAHoldStopsDeletionInEveryNamespaceAndNothingElse(t *testing.T) {
	onEach(t, func(n *node) {
		n.must(errOf(n.upload("other", value(0))))
		n.abandon(1)
		n.hold(n.AcquireHold(n.Context(), monday, time.Minute))
		n.wait(100 * 365 * 24 * time.Hour) // a node's clock has no say
		n.equal(payload.Counts{Processed: 2, Blocked: 2}, n.clean(10).Counts)
		n.must(n.claim(n.uploaded(value(1)), value(1)))
		n.equal(3, len(n.objects()))
		n.ageHolds(time.Minute)
		n.settle()
	})
}

func TestAHoldIsOneOwnersAndOnlyRenewalExtendsIt(t *testing.T) {
	onEach(t, func(n *node) {
		ctx := n.Context()
		n.equal(payload.Hold{}, n.hold(n.CurrentHold(ctx)))
		n.is(payload.ErrNotHeld, errOf(n.RenewHold(ctx, monday, time.Minute)))
		first := n.hold(n.AcquireHold(ctx, monday, time.Minute))
		n.equal([]any{true, time.Minute}, []any{first.Active, first.ExpiresAt.Sub(first.AcquiredAt)})
		n.equal(first, n.hold(n.AcquireHold(ctx, monday, time.Hour)))
		n.equal(first, n.hold(n.RenewHold(ctx, monday, time.Second)))

		n.is(payload.ErrHeldByAnother, errOf(n.AcquireHold(ctx, tuesday, time.Minute)))
		n.is(payload.ErrHeldByAnother, errOf(n.ReleaseHold(ctx, tuesday)))
		n.is(payload.ErrNotHeld, errOf(n.RenewHold(ctx, tuesday, time.Minute)))
		n.is(payload.ErrNotHeld, errOf(n.CheckHold(ctx, tuesday)))
		n.equal(first, n.hold(n.CurrentHold(ctx)))

		for _, term := range []time.Duration{0, time.Second - 1, time.Hour + 1} {
			n.is(protocol.Invalid, errOf(n.AcquireHold(ctx, monday, term)))
			n.is(protocol.Invalid, errOf(n.RenewHold(ctx, monday, term)))
		}
		for range 30 {
			n.hold(n.RenewHold(ctx, monday, time.Hour))
			n.ageHolds(47 * time.Minute)
		}
		last := n.hold(n.RenewHold(ctx, monday, time.Hour))
		n.equal(24*time.Hour, last.ExpiresAt.Sub(last.AcquiredAt))
		n.equal(last.ExpiresAt, last.Deadline())
	})
}

func TestAHoldThatHasEndedIsNeverRevived(t *testing.T) {
	for name, end := range map[string]func(*node){
		"expired": func(n *node) { n.ageHolds(time.Minute) },
		"released": func(n *node) {
			n.equal(n.hold(n.ReleaseHold(n.Context(), monday)), n.hold(n.ReleaseHold(n.Context(), monday)))
		},
	} {
		t.Run(name, func(t *testing.T) {
			onEach(t, func(n *node) {
				ctx := n.Context()
				n.hold(n.AcquireHold(ctx, monday, time.Minute))
				end(n)
				n.equal(false, n.hold(n.CurrentHold(ctx)).Active)
				n.is(payload.ErrNotHeld, errOf(n.CheckHold(ctx, monday)))
				n.is(payload.ErrNotHeld, errOf(n.RenewHold(ctx, monday, time.Minute)))
				n.is(payload.ErrNotHeld, errOf(n.AcquireHold(ctx, monday, time.Minute)))
				next := n.hold(n.AcquireHold(ctx, tuesday, time.Minute))
				n.hold(n.ReleaseHold(ctx, monday))
				n.equal(next, n.hold(n.CurrentHold(ctx)))
				n.hold(n.ReleaseHold(ctx, tuesday))
				n.is(payload.ErrNotHeld, errOf(n.AcquireHold(ctx, monday, time.Minute)))
			})
		})
	}
}

func TestAcquiringWaitsForADeletionInFlight(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, func(t *testing.T, kind dbtest.Kind) {
		synctest.Test(t, func(t *testing.T) {
			n := newNode(t, kind, store.InS3)
			n.abandon(2)
			backup, acquired := n.node(payload.Config{}), make(chan error, 1)
			n.onceAt("before delete", func() {
				go func() { acquired <- errOf(backup.AcquireHold(t.Context(), monday, time.Minute)) }()
				time.Sleep(time.Second)
				n.equal(0, len(acquired))
			})
			n.equal(payload.Counts{Processed: 2, References: 1, Objects: 1, Blocked: 1}, n.clean(10).Counts)
			n.must(<-acquired)
		})
	})
}

func TestADeletionThatCrashedHoldsUpNoBackupForLong(t *testing.T) {
	onEach(t, func(n *node) {
		n.abandon(1)
		n.failAt("after payload cleanup")
		n.refused(payload.Unavailable, errOf(n.Sweep(n.Context())))
		n.equal([]string{"deleting"}, n.column(`SELECT state FROM perdure_payloads`))
		n.heal()
		n.wait(time.Minute)
		n.hold(n.AcquireHold(n.Context(), monday, time.Minute))
	})
}

// A slowBackup takes longer over its snapshot than its hold lasts.
type slowBackup struct {
	store.Backup
	original, snapshot *node
}

func (b slowBackup) Original() store.Driver { return b.original.store.Driver }

func (b slowBackup) Snapshot(ctx context.Context) (store.Driver, error) {
	b.original.equal(true, b.original.hold(b.original.CurrentHold(ctx)).Active)
	b.original.ageHolds(time.Hour)
	return b.snapshot.store.Driver, nil
}

func (slowBackup) Publish() error { return nil }

func TestABackupWhoseHoldLapsedFails(t *testing.T) {
	n := newNode(t, dbtest.SQLite, store.InFolder)
	n.is(payload.ErrNotHeld, payload.BackUp(t.Context(), slowBackup{original: n, snapshot: newNode(t, dbtest.SQLite, store.InFolder)}, payload.Config{}))
}
