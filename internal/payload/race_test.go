package payload_test

import (
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/perdure-dev/perdure/internal/dbtest"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/payload"
	"github.com/perdure-dev/perdure/internal/store"
)

// Between any two steps of one node, another may do anything.
func TestUploadsAndClaimsInterleavedWithCleanupAndTheHold(t *testing.T) {
	everywhere(t, func(first *node) {
		config := payload.Config{Threshold: 1, UploadExpiry: time.Second}
		n, other := first.node(config), first.node(config)
		ctx, random := n.Context(), rand.New(rand.NewPCG(7, 7))
		var owner uuid.UUID
		var held []string // the objects that were there when the hold was taken
		release := func() {
			for _, key := range held {
				n.equal([]string{key}, n.column(`SELECT object FROM perdure_payloads WHERE state = 'ready' AND object = '`+key+`'`))
			}
			n.must(errOf(other.ReleaseHold(ctx, owner)))
			owner, held = uuid.Nil, nil
		}
		act := func(n *node) {
			v := value(len(n.claimed) + random.IntN(2))
			switch random.IntN(8) {
			case 0, 1:
				_, _ = n.upload(home, v)
			case 2:
				if r, err := n.upload(home, v); err == nil && n.Pin(ctx, home, r) == nil {
					n.must(n.claim(r, v))
				}
			case 3:
				stored, err := n.Offload(ctx, home, v)
				n.must(err)
				r, _ := stored.Reference()
				n.must(n.claim(r, v))
			default:
				n.wait(2 * time.Second)
				n.clean(10)
			}
		}
		n.at = func(string) error {
			if random.IntN(3) == 0 {
				act(other)
			}
			return nil
		}
		for range 40 {
			if act(n); owner != uuid.Nil {
				release()
			} else if random.IntN(4) == 0 {
				owner = uuid.New()
				n.must(errOf(other.AcquireHold(ctx, owner, time.Hour)))
				held = n.column(`SELECT object FROM perdure_payloads WHERE state = 'ready'`)
			}
			n.wait(time.Duration(random.IntN(3)) * payload.PinFor)
		}
		release()
		status, err := other.Status(ctx, home)
		if n.must(err); len(n.claimed) == 0 || status.Totals.Objects == 0 {
			n.Errorf("%d claims and %d deletions prove nothing", len(n.claimed), status.Totals.Objects)
		}
		n.settle()
	})
}

func TestAnOffloadStaysPinnedWhenAnUploadOfTheSameBytesFinishesFirst(t *testing.T) {
	onEach(t, func(first *node) {
		config := payload.Config{Threshold: 1, UploadExpiry: time.Second}
		n, other := first.node(config), first.node(config)
		var r history.Reference
		n.onceAt("before put", func() { r = other.uploaded(value(1)) })
		stored, err := n.Offload(n.Context(), home, value(1))
		n.must(err)
		n.equal(r.Payload(), stored)
		n.wait(payload.PinFor - time.Second)
		other.clean(1)
		n.must(n.claim(r, value(1)))
		n.settle()
	})
}

// With no pin, only the database's locks decide.
func TestALateClaimEitherFailsOrKeepsItsBytes(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, func(t *testing.T, kind dbtest.Kind) {
		n := newNode(t, kind, store.InDatabase)
		for i := range 30 {
			r := n.uploaded(value(i))
			n.wait(time.Hour)
			var cleaner sync.WaitGroup
			cleaner.Go(func() { _, _ = n.Sweep(t.Context()) })
			for range i % 10 { // each query lets the pass get further
				n.column(`SELECT 'x'`)
			}
			_ = n.claim(r, value(i))
			cleaner.Wait()
		}
		n.wantOnlyClaimed()
	})
}

func TestBytesThatAreBeingDeletedAreUploadedAfresh(t *testing.T) {
	onEach(t, func(n *node) {
		other, old := n.node(payload.Config{}), n.uploaded(value(1))
		n.wait(time.Hour)
		n.onceAt("before delete", func() {
			n.refused(payload.Expired, other.Pin(n.Context(), home, old))
			n.equal(true, other.claim(old, value(1)) != nil)
			n.must(other.claim(other.uploaded(value(1)), value(1)))
		})
		n.equal(int64(1), n.clean(1).Objects)
		n.equal(1, len(n.claimed))
		n.wantOnlyClaimed()
	})
}
