package payload_test

import (
	"bytes"
	"fmt"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/payload"
	"github.com/perdure-dev/perdure/internal/store"
)

var _, sized = value(0).Text()

func TestAQuotaCountsWritesUnderWayAndNoDuplicate(t *testing.T) {
	onEach(t, func(first *node) {
		for want, quota := range map[payload.Outcome]store.Quota{payload.BytesExhausted: {Bytes: 2 * sized.Size}, payload.ObjectsExhausted: {Objects: 2}} {
			n := first.node(payload.Config{Quota: quota, Threshold: 1})
			n.uploaded(value(1))
			n.failAt("before put")
			n.refused(payload.Unavailable, errOf(n.upload(home, value(2))))
			n.failAt("before payloads of")
			n.refused(payload.QuotaUnavailable, errOf(n.upload(home, value(3))))
			n.heal()
			n.refused(want, errOf(n.upload(home, value(3))))
			n.uploaded(value(1))
			n.uploaded(value(2))
			n.must(errOf(n.upload("other", value(3))))
			kept, err := n.Offload(n.Context(), home, value(3))
			n.must(err)
			n.equal(value(3), kept)
			n.settle()
			n.uploaded(value(3))
			n.settle()
		}
	})
}

func (n *node) complete(lease, name string, leased bool, v history.Payload) (history.Reference, error) {
	text, declared := v.Text()
	return n.UploadFor(n.Context(), store.Slot{Namespace: home, Lease: lease, Name: name, Reference: declared}, leased, bytes.NewReader(text))
}

func TestALeasesSlotsShareOneAllowanceAndCannotChange(t *testing.T) {
	onEach(t, func(first *node) {
		n := first.node(payload.Config{CompletionAllowance: 2 * sized.Size})
		for range 2 {
			n.must(errOf(n.complete("lease", "a", true, value(1))))
			n.must(errOf(n.complete("lease", "b", true, value(2))))
		}
		n.refused(payload.CompletionConflict, errOf(n.complete("lease", "a", true, value(3))))
		n.refused(payload.CompletionExhausted, errOf(n.complete("lease", "c", true, value(3))))
		n.must(errOf(n.complete("next", "a", true, value(3))))

		n.wait(24 * time.Hour)
		for slot := range payload.MaxSlots {
			n.must(errOf(first.complete("many", fmt.Sprint(slot), true, value(1))))
		}
		n.refused(payload.CompletionExhausted, errOf(first.complete("many", "more", true, value(1))))
		n.equal([]string{"many"}, n.column(`SELECT DISTINCT lease FROM perdure_payload_slots`))
	})
}

func TestAfterItsLeaseOnlyARepeatIsAnsweredAndNothingIsKeptLonger(t *testing.T) {
	onEach(t, func(n *node) {
		r, err := n.complete("lease", "a", true, value(1))
		n.must(err)
		n.uploaded(value(2))
		n.wait(time.Hour - time.Second)
		n.failAt("before put")
		again, err := n.complete("lease", "a", false, value(1))
		n.must(err)
		n.equal(r, again)
		n.refused(payload.CompletionNotLeased, errOf(n.complete("lease", "a", false, value(2))))
		n.refused(payload.CompletionNotLeased, errOf(n.complete("lease", "b", false, value(1))))
		n.wait(time.Second)
		n.refused(payload.CompletionNotLeased, errOf(n.complete("lease", "a", false, value(1))))
	})
}
