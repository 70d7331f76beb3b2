package payload_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/internal/avro"
	"github.com/perdure-dev/perdure/internal/dbtest"
	"github.com/perdure-dev/perdure/internal/payload"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/store"
)

func TestAPolicyDecidesWhatLeavesHistory(t *testing.T) {
	huge := avro.Text(strings.Repeat("x", protocol.MaxInlineSize))
	onEach(t, func(n *node) {
		for _, test := range []struct {
			policy       store.PayloadPolicy
			leaves       bool
			upload, huge payload.Outcome
		}{
			{store.PayloadPolicy{Driver: payload.S3, Threshold: sized.Size}, false, "", ""},
			{store.PayloadPolicy{Driver: payload.S3, Threshold: sized.Size - 1, Bucket: "private-bucket"}, true, "", ""},
			{store.PayloadPolicy{Driver: payload.S3, Threshold: 1, Bucket: "another"}, false, payload.Unavailable, payload.Unavailable},
			{store.PayloadPolicy{Driver: payload.Local, Threshold: 1, Disabled: true}, false, payload.Unsupported, payload.Oversized},
		} {
			n.must(n.SetPolicy(n.Context(), home, test.policy, ""))
			kept, err := n.Offload(n.Context(), home, value(1))
			n.must(err)
			n.equal(test.leaves, kept.IsReference())
			n.refused(test.upload, errOf(n.upload(home, value(1))))
			n.refused(test.huge, n.Fits(n.Context(), home, huge))
		}
		n.equal(payload.BucketMismatch, n.Resolve(&store.PayloadPolicy{Driver: payload.S3, Bucket: "another"}).Problem)
		n.equal(payload.BucketMissing, payload.New(n.store.Driver, payload.Config{}, nil).Resolve(&store.PayloadPolicy{Driver: payload.S3}).Problem)
	})
}

func TestOtherNodesFollowAChangeOfPlaceWhichMovesNothing(t *testing.T) {
	onEach(t, func(n *node) {
		n.must(n.claim(n.uploaded(value(1)), value(1)))
		n.failAt("before put")
		n.refused(payload.Unavailable, errOf(n.upload(home, value(2))))
		n.must(n.node(payload.Config{}).SetPolicy(n.Context(), home, store.PayloadPolicy{Driver: payload.Local}, ""))
		n.wait(time.Second)
		n.must(n.claim(n.uploaded(value(2)), value(2))) // though its first write was to the bucket, which is still down
		n.settle()
		n.equal([]string{"database", "s3"}, n.column(`SELECT place FROM perdure_payloads`))
	})
}

func TestAPolicyCannotLeadOutOfTheFolder(t *testing.T) {
	n := newNode(t, dbtest.SQLite, store.InFolder)
	set := func(uri, prefix string) error {
		return n.SetPolicy(t.Context(), home, store.PayloadPolicy{Driver: payload.Local, Prefix: prefix}, uri)
	}
	for i, test := range [][3]string{
		{"", "/a/b", "a/b"}, {n.folder, "", ""}, {"file://" + n.folder + "/", "c/", "c"}, {"file://" + n.folder + "/d/../e", "f", "e/f"},
	} {
		n.must(set(test[0], test[1]))
		n.must(errOf(os.Stat(filepath.Join(n.folder, test[2], keyOf(n.uploaded(value(i)))))))
	}
	for _, uri := range []string{n.folder + "2", n.folder + "/..", "file://" + n.folder + "/%2e%2e/x", "file://host" + n.folder, "s3://" + n.folder, "a", "file:a", n.folder + "/.partial"} {
		n.is(protocol.Invalid, set(uri, ""))
	}
	for _, prefix := range []string{"..", "a/../..", ".partial", "a//b", `a\b`, "a*", "a\n", strings.Repeat("a", 200)} {
		n.is(protocol.Invalid, set("", prefix))
		n.is(protocol.Invalid, set(n.folder, prefix))
	}

	outside := t.TempDir()
	n.must(os.Symlink(outside, filepath.Join(n.folder, "link")))
	n.must(set("", "link"))
	n.refused(payload.Unavailable, errOf(n.upload(home, value(9))))
	n.must(os.Remove(outside)) // which fails unless it is empty
}
