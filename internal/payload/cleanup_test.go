package payload_test

import (
	"errors"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/payload"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// abandon returns expired uploads, oldest first.
func (n *node) abandon(count int) (all []history.Reference) {
	for i := range count {
		all = append(all, n.uploaded(value(i)))
		n.wait(time.Second)
	}
	n.wait(time.Hour)
	return all
}

func TestAnUploadExpiresUnlessItIsPinnedOrClaimed(t *testing.T) {
	onEach(t, func(n *node) {
		ctx, left, pinned := n.Context(), n.uploaded(value(1)), n.uploaded(value(2))
		n.must(n.claim(n.uploaded(value(3)), value(3)))
		n.wait(time.Hour - time.Second)
		pass, err := n.Sweep(ctx)
		n.must(err)
		n.equal([]any{int64(0), history.TimeOf(n.now.Add(time.Second))}, []any{pass.Deleted, pass.Next})
		n.must(n.Pin(ctx, home, pinned))
		n.wait(payload.PinFor - time.Second)
		n.refused(payload.Expired, errOf(n.Load(ctx, home, left)))
		n.equal(int64(1), n.clean(10).Objects)
		n.refused(payload.NotFound, errOf(n.Load(ctx, home, left)))
		n.must(errOf(n.Load(ctx, home, pinned)))
		n.uploaded(value(3)) // which must not give it an expiry again
		n.settle()
	})
}

func TestAPassIsBoundedAndTakesTheOldestFirst(t *testing.T) {
	onEach(t, func(n *node) {
		began := n.now
		all := n.abandon(5)
		n.equal(payload.Report{
			Counts: payload.Counts{Processed: 3, References: 3, Objects: 3}, Limit: 3, Full: true,
			Backlog: payload.Backlog{Expired: 2, Since: began.Add(time.Hour + 3*time.Second)},
		}, n.clean(3))
		n.equal([]string{keyOf(all[3]), keyOf(all[4])}, n.objects())
		n.equal(false, n.clean(2).Full)
		status, err := n.Status(n.Context(), home)
		n.must(err)
		n.equal([]int64{2, 5, 2, 0}, []int64{status.Totals.Passes, status.Totals.Objects, status.Last.Objects, status.Backlog.Expired})
		for _, limit := range []int{0, payload.MaxPassSize + 1} {
			n.equal(true, errors.Is(errOf(n.Clean(n.Context(), "", limit)), protocol.Invalid))
		}
	})
}

func TestAPassInOneNamespaceLeavesTheSameBytesInAnother(t *testing.T) {
	onEach(t, func(n *node) {
		n.must(errOf(n.upload("other", value(0))))
		ours := n.abandon(1)[0]
		n.must(errOf(n.Clean(n.Context(), "other", 10)))
		n.equal([]string{keyOf(ours)}, n.objects())
		status, err := n.Status(n.Context(), home)
		n.must(err)
		n.equal([]int64{1, 0}, []int64{status.Backlog.Expired, status.Totals.Processed})
	})
}

func TestAPassLooksAgainBeforeItDeletes(t *testing.T) {
	onEach(t, func(n *node) {
		other, all := n.node(payload.Config{}), n.abandon(2)
		n.onceAt("before payload cleanup", func() {
			n.must(other.claim(all[0], value(0)))
			n.equal(all[1], other.uploaded(value(1)))
		})
		n.equal(payload.Counts{Processed: 2, Preserved: 1, Skipped: 1}, n.clean(10).Counts)
		n.execute(`UPDATE perdure_payloads SET expires_at = 1`) // the owners decide, whatever this says
		n.equal(payload.Counts{Processed: 2, Preserved: 1, References: 1, Objects: 1}, n.clean(10).Counts)
		n.wantOnlyClaimed()
	})
}

func TestAnObjectThatCannotBeDeletedStarvesNoOther(t *testing.T) {
	onEach(t, func(n *node) {
		stuck := keyOf(n.abandon(3)[0])
		n.failAt("before delete " + stuck)
		report := n.clean(1)
		n.equal(payload.Counts{Processed: 1, Blocked: 1, Failures: 1}, report.Counts)
		n.equal(true, report.Cause != nil)
		n.clean(1)
		n.clean(1)
		n.equal([]string{stuck}, n.objects())
		n.settle()
	})
}

func TestAPlaceThatANodeCannotReachStarvesNoOther(t *testing.T) {
	onEach(t, func(n *node) {
		stranded := keyOf(n.abandon(1)[0])
		bucketless := &node{world: n.world, Service: payload.New(n.store.Driver, payload.Config{Folder: n.folder}, func() time.Time { return n.now })}
		bucketless.uploaded(value(1))
		n.wait(time.Hour)
		n.equal(int64(1), bucketless.clean(1).Objects)
		n.equal(payload.Counts{Processed: 1, Blocked: 1, Failures: 1}, bucketless.clean(1).Counts)
		pass, err := bucketless.Sweep(n.Context())
		n.must(err)
		n.equal(int64(0), pass.Blocked)
		n.equal([]string{stranded}, n.objects())
		n.settle()
	})
}
