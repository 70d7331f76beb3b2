package payload_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"log/slog"
	"os"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/perdure-dev/perdure/internal/avro"
	"github.com/perdure-dev/perdure/internal/dbtest"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/payload"
	"github.com/perdure-dev/perdure/internal/store"
)

// spilling is a value whose text does not stay in memory.
var spilling = history.Payload(avro.Text(strings.Repeat("é", payload.SpillAbove*3/8)))

func TestEqualBytesHaveOneIDThatMeansNothingInAnotherNamespace(t *testing.T) {
	onEach(t, func(n *node) {
		ctx, r := n.Context(), n.uploaded(value(1))
		n.equal(r, n.uploaded(value(1)))
		theirs, err := n.upload("other", value(1))
		n.must(err)
		n.refused(payload.NotFound, errOf(n.Open(ctx, home, theirs)))
		n.refused(payload.NotFound, n.Pin(ctx, "other", r))
		r.Size++
		n.refused(payload.IntegrityMismatch, n.Pin(ctx, home, r))
	})
}

func TestAValueOverTheSpillComesBackAndLeavesNoTemporaryFile(t *testing.T) {
	n, temporary := newNode(t, dbtest.SQLite, store.InFolder), t.TempDir()
	t.Setenv("TMPDIR", temporary)
	spool, err := n.Open(t.Context(), home, n.uploaded(spilling))
	n.must(err)
	got, err := io.ReadAll(spool.Content())
	spool.Close()
	want, _ := spilling.Text()
	n.equal(true, err == nil && bytes.Equal(want, got))
	n.must(os.Remove(temporary)) // which fails unless it is empty
	err = errOf(n.upload(home, spilling))
	n.refused(payload.Unavailable, err)
	n.equal(false, strings.Contains(err.Error(), temporary))
}

func TestARefusedUploadLeavesNothing(t *testing.T) {
	everywhere(t, func(n *node) {
		text, declared := value(1).Text()
		other, _ := value(2).Text()
		for want, bodies := range map[payload.Outcome][]io.Reader{
			payload.IntegrityMismatch: {bytes.NewReader(other), bytes.NewReader(text[1:]), strings.NewReader(string(text) + "A")},
			payload.Unavailable:       {io.MultiReader(bytes.NewReader(text[:9]), iotest.ErrReader(io.ErrUnexpectedEOF))},
		} {
			for _, body := range bodies {
				n.refused(want, errOf(n.Upload(n.Context(), home, declared, body)))
			}
		}
		for _, invalid := range []history.Payload{nil, value(1)[:99], spilling[:len(spilling)-1]} {
			n.refused(payload.Unsupported, errOf(n.upload(home, invalid)))
		}
		n.refused(payload.Oversized, errOf(n.node(payload.Config{MaxSize: declared.Size - 1}).upload(home, value(1))))
		n.wantOnlyClaimed()
	})
}

func TestDamageIsReportedAndAnUploadRepairsIt(t *testing.T) {
	everywhere(t, func(n *node) {
		ctx, r, objects := n.Context(), n.uploaded(value(1)), n.Objects(n.place)
		n.must(n.claim(r, value(1)))
		text, _ := value(1).Text()
		other, _ := value(2).Text()
		for _, damaged := range []string{"", string(other), string(text[4:]), string(text) + "AAAA", "*" + string(text[1:]), strings.Repeat("A", payload.PartSize+1)} {
			want := payload.NotFound
			if n.must(objects.Delete(ctx, keyOf(r))); damaged != "" {
				want = payload.IntegrityMismatch
				n.must(objects.Put(ctx, keyOf(r), content(damaged)))
			}
			n.refused(want, errOf(n.Load(ctx, home, r)))
			n.refused(want, errOf(n.Open(ctx, home, r)))
			n.refused(want, n.Pin(ctx, home, r))
			n.equal(r, n.uploaded(value(1)))
			n.settle()
		}
	})
}

func TestAnOutageIsNotTakenForDamage(t *testing.T) {
	onEach(t, func(n *node) {
		r := n.uploaded(value(1))
		for _, point := range []string{"before get", "before SELECT"} {
			n.failAt(point)
			n.refused(payload.Unavailable, errOf(n.Load(n.Context(), home, r)))
			n.refused(payload.Unavailable, n.Pin(n.Context(), home, r))
		}
	})
}

func TestErrorsAndTheAuditLogRevealNoPlaceOrID(t *testing.T) {
	var said bytes.Buffer
	n := newNode(t, dbtest.SQLite, store.InFolder).node(payload.Config{Audit: slog.New(slog.NewTextHandler(&said, nil))})
	ctx, r := t.Context(), n.uploaded(value(1))
	fails := func(want payload.Outcome, err error) { t.Helper(); n.refused(want, err); said.WriteString(err.Error()) }
	n.must(errOf(n.Load(ctx, home, r)))
	file := n.folder + "/" + keyOf(r)
	n.must(os.WriteFile(file, []byte("AAAA"), 0o600))
	fails(payload.IntegrityMismatch, errOf(n.Load(ctx, home, r)))
	n.must(os.Remove(file))
	fails(payload.NotFound, errOf(n.Load(ctx, home, r)))
	n.must(os.Mkdir(file, 0o700))
	fails(payload.Unavailable, errOf(n.Open(ctx, home, r)))
	n.must(os.RemoveAll(n.folder))
	n.must(os.WriteFile(n.folder, nil, 0o600))
	fails(payload.Unavailable, errOf(n.upload(home, value(2))))
	n.abandon(0)
	said.WriteString(n.clean(10).Cause.Error())

	digest := sha256.Sum256([]byte(r.ID))
	for text, want := range map[string]bool{
		payload.Uploaded: true, payload.Fetched: true, payload.Rejected: true, hex.EncodeToString(digest[:]): true, "ep_": false, "private": false,
	} {
		if strings.Contains(said.String(), text) != want {
			t.Errorf("want %q to be there: %t, in\n%s", text, want, &said)
		}
	}
}
