package payload_test

import (
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/internal/dbtest"
	"github.com/perdure-dev/perdure/internal/payload"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/store"
)

// lifecycle has one value claimed and another abandoned. It goes on after an error, as a server would.
func (n *node) lifecycle(round int) {
	kept := value(2 * round)
	r, err := n.upload(home, kept)
	if err != nil {
		n.equal(protocol.Unavailable, payload.OutcomeOf(err).Code())
		r, err = n.upload(home, kept)
	}
	if err == nil && n.Pin(n.Context(), home, r) == nil {
		_ = n.claim(r, kept)
	}
	_, _ = n.upload(home, value(2*round+1))
	n.wait(time.Hour)
	_, _ = n.Sweep(n.Context())
}

func TestAFaultAtAnyStepLosesNoClaimAndLeavesNoOrphan(t *testing.T) {
	everywhere(t, func(first *node) {
		round := 0
		for _, crashes := range []bool{true, false} {
			for fault, points := 1, 1; fault <= points; fault++ {
				n := first.node(payload.Config{})
				points, round = 0, round+1
				n.at = func(string) error {
					if points++; points == fault || crashes && points > fault {
						return io.ErrClosedPipe
					}
					return nil
				}
				n.lifecycle(round)
				n.settle()
				n.disown()
			}
		}
		if round < 24 {
			first.Errorf("only %d faults were tried", round)
		}
	})
}

// disown leaves every payload to the next pass, as if its runs had been deleted.
func (w *world) disown() {
	w.execute(`DELETE FROM perdure_payload_owners`)
	w.execute(`UPDATE perdure_payloads SET expires_at = 1`)
	clear(w.claimed)
	w.settle()
}

func TestAFaultAtAnyStepOfAProbeLeavesNoOrphan(t *testing.T) {
	onEach(t, func(n *node) {
		for _, point := range []string{"after probe", "after put", "before get", "before delete", "after delete"} {
			n.failAt(point)
			n.refused(payload.Unavailable, errOf(n.Probe(n.Context(), home, n.Resolve(nil), 100)))
			n.settle()
		}
		n.heal()
		n.must(errOf(n.Probe(n.Context(), home, n.Resolve(nil), 100)))
		n.wantOnlyClaimed()
	})
}

func TestAHalfWrittenFileGoesWithItsRecord(t *testing.T) {
	n := newNode(t, dbtest.SQLite, store.InFolder)
	n.must(n.claim(n.uploaded(value(1)), value(1)))
	n.failAt("after payloads of")
	n.refused(payload.Unavailable, errOf(n.upload(home, value(2))))
	id := n.column(`SELECT id FROM perdure_payloads WHERE state = 'writing'`)[0]
	n.must(os.WriteFile(filepath.Join(n.folder, ".partial", id+".ABC"), []byte("half"), 0o600))
	n.settle()
}

func TestAHalfWrittenFileGoesWhenItIsWrittenWhole(t *testing.T) {
	n := newNode(t, dbtest.SQLite, store.InFolder)
	n.must(n.claim(n.uploaded(value(1)), value(1)))
	n.failAt("after payloads of")
	n.refused(payload.Unavailable, errOf(n.upload(home, value(2))))
	id := n.column(`SELECT id FROM perdure_payloads WHERE state = 'writing'`)[0]
	n.must(os.WriteFile(filepath.Join(n.folder, ".partial", id+".ABC"), []byte("half"), 0o600))
	n.heal()
	n.must(n.claim(n.uploaded(value(2)), value(2)))
	n.wantOnlyClaimed()
}

func TestAWriteOutlastsAShortExpiry(t *testing.T) {
	for name, prepare := range map[string]func(*node){
		"the first": func(*node) {},
		"a retry": func(n *node) {
			n.failAt("before put")
			n.refused(payload.Unavailable, errOf(n.upload(home, value(1))))
			n.wait(9 * time.Minute)
		},
		"a repair": func(n *node) { delete(n.bucket, keyOf(n.uploaded(value(1)))) },
	} {
		t.Run(name, func(t *testing.T) {
			onEach(t, func(other *node) {
				n := other.node(payload.Config{UploadExpiry: time.Second})
				prepare(n)
				n.onceAt("before put", func() {
					n.wait(4 * time.Minute)
					n.equal(int64(0), other.clean(1).Objects) // or a crash after the write would orphan it
				})
				n.must(n.claim(n.uploaded(value(1)), value(1)))
				n.settle()
			})
		})
	}
}

func TestAWriteThatCleanupOvertookIsUndone(t *testing.T) {
	onEach(t, func(n *node) {
		n.onceAt("before put", n.settle)
		n.refused(payload.Unavailable, errOf(n.upload(home, value(1))))
		n.wantOnlyClaimed()
	})
}
