package payload_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/perdure-dev/perdure/internal/dbtest"
	"github.com/perdure-dev/perdure/internal/payload"
	"github.com/perdure-dev/perdure/internal/store"
)

func TestFolderThatHasGoneIsAnOutage(t *testing.T) {
	var log bytes.Buffer
	n := newNode(t, dbtest.SQLite, store.InFolder).node(payload.Config{Log: slog.New(slog.NewTextHandler(&log, nil))})
	r := n.uploaded(value(1))
	n.must(os.Rename(n.folder, n.folder+"-away"))
	n.must(os.Mkdir(n.folder, 0o700)) // as a mount point is left
	for range 2 {
		if _, err := n.Load(t.Context(), home, r); payload.OutcomeOf(err) != payload.Unavailable {
			t.Errorf("got %v, want an outage", err)
		}
	}
	if got := strings.Count(log.String(), "folder for large values is missing"); got != 1 {
		t.Errorf("want one warning, got:\n%s", &log)
	}

	n.wait(2 * time.Hour)
	if pass := n.clean(10); pass.References != 0 || pass.Failures != 1 {
		t.Errorf("the record of an object that is out of reach was not kept: %+v", pass)
	}
	n.must(errors.Join(os.Remove(n.folder), os.Rename(n.folder+"-away", n.folder)))
	if pass := n.clean(10); pass.References != 1 {
		t.Errorf("it was not deleted once the folder was back: %+v", pass)
	}
}

func TestEqualBytesLeaveAPlaceThatIsNoLongerConfigured(t *testing.T) {
	onEach(t, func(n *node) {
		old := n.uploaded(value(1))
		n.place = store.InDatabase
		n = n.node(payload.Config{})
		r := n.uploaded(value(1))
		if got, err := n.Load(n.Context(), home, r); r.ID == old.ID || !bytes.Equal(got, value(1)) {
			n.Errorf("the upload is tied to the old place: %v", err)
		}
	})
}

type stallingBucket struct{ payload.Objects }

func (stallingBucket) Put(ctx context.Context, _ string, _ *io.SectionReader) error {
	<-ctx.Done()
	return ctx.Err()
}

func TestTransferThatStallsIsCutOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNode(t, dbtest.SQLite, store.InDatabase).node(payload.Config{Bucket: &payload.Bucket{Name: "b", Objects: stallingBucket{}}})
		began := time.Now()
		if _, err := n.upload(home, value(1)); payload.OutcomeOf(err) != payload.Unavailable || time.Since(began) > time.Minute {
			t.Errorf("got %v after %v", err, time.Since(began))
		}
	})
}
