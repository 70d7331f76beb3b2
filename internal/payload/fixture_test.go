package payload_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/perdure-dev/perdure/internal/avro"
	"github.com/perdure-dev/perdure/internal/dbtest"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/kernel"
	"github.com/perdure-dev/perdure/internal/payload"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/store"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

const home = protocol.DefaultNamespace

// A world is one database and its storage, on a clock that only the test moves.
type world struct {
	*testing.T
	store   *store.Store
	place   store.Place
	folder  string
	now     time.Time
	bucket  map[string][]byte
	claimed map[history.Reference]history.Payload
	runs    int64
}

// A node is a process in a world.
type node struct {
	*world
	*payload.Service
	// at is called before and after each step of the database or bucket, and may fail it.
	at func(point string) error
}

func newNode(t *testing.T, kind dbtest.Kind, place store.Place) *node {
	t.Helper()
	driver, err := kind.Migrated(t).Open(t.Context())
	w := &world{
		T: t, store: store.New(driver), place: place, folder: filepath.Join(t.TempDir(), "private-folder"),
		now: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), bucket: map[string][]byte{}, claimed: map[history.Reference]history.Payload{},
	}
	w.must(err)
	t.Cleanup(func() { w.must(driver.Close()) })
	return w.node(payload.Config{})
}

func (w *world) node(config payload.Config) *node {
	n := &node{world: w, at: func(string) error { return nil }}
	switch w.place {
	case store.InFolder:
		config.Folder = w.folder
	case store.InS3:
		config.Bucket = &payload.Bucket{Name: "private-bucket", Objects: faultyBucket{n}}
	case store.InDatabase:
	}
	n.Service = payload.New(faultyDriver{w.store.Driver, n}, config, func() time.Time { return w.now })
	return n
}

// onEach runs a test on each database, with a bucket.
func onEach(t *testing.T, test func(*node)) {
	t.Parallel()
	dbtest.Each(t, func(t *testing.T, kind dbtest.Kind) { test(newNode(t, kind, store.InS3)) })
}

// everywhere runs it for each place too.
func everywhere(t *testing.T, test func(*node)) {
	t.Parallel()
	dbtest.Each(t, func(t *testing.T, kind dbtest.Kind) {
		for _, place := range []store.Place{store.InFolder, store.InDatabase, store.InS3} {
			t.Run(string(place), func(t *testing.T) { test(newNode(t, kind, place)) })
		}
	})
}

func (n *node) step(name string, do func() error) error {
	if err := n.at("before " + name); err != nil {
		return err
	}
	if err := do(); err != nil {
		return err
	}
	return n.at("after " + name)
}

// failAt fails every point whose name has that in it.
func (n *node) failAt(part string) {
	n.at = func(point string) error {
		if strings.Contains(point, part) {
			return io.ErrClosedPipe
		}
		return nil
	}
}

// onceAt acts at the first such point.
func (n *node) onceAt(part string, act func()) {
	n.at = func(point string) error {
		if strings.Contains(point, part) {
			n.heal()
			act()
		}
		return nil
	}
}

func (n *node) heal() { n.at = func(string) error { return nil } }

type faultyDriver struct {
	store.Driver
	node *node
}

func (faultyDriver) Folder() string { return "" }

func (d faultyDriver) Query(ctx context.Context, query string, args []any, visit func(store.Row) (bool, error)) error {
	return d.node.step(query, func() error { return d.Driver.Query(ctx, query, args, visit) })
}

func (d faultyDriver) Exec(ctx context.Context, statement string, args ...any) (rows int64, err error) {
	err = d.node.step(statement, func() error { rows, err = d.Driver.Exec(ctx, statement, args...); return err })
	if err != nil {
		return 0, err
	}
	return rows, nil
}

func (d faultyDriver) Transact(ctx context.Context, lock string, work func(context.Context, store.Tx) error) error {
	return d.node.step(lock, func() error { return d.Driver.Transact(ctx, lock, work) })
}

type faultyBucket struct{ *node }

func (b faultyBucket) Put(_ context.Context, key string, content *io.SectionReader) error {
	return b.step("put "+key, func() (err error) { b.bucket[key], err = io.ReadAll(content); return err })
}

func (b faultyBucket) Get(_ context.Context, key string) (content io.ReadCloser, err error) {
	err = b.step("get "+key, func() error {
		if content = io.NopCloser(bytes.NewReader(b.bucket[key])); b.bucket[key] == nil {
			return fs.ErrNotExist
		}
		return nil
	})
	return content, err
}

func (b faultyBucket) Delete(_ context.Context, key string) error {
	return b.step("delete "+key, func() error { delete(b.bucket, key); return nil })
}

func (w *world) wait(d time.Duration) { w.now = w.now.Add(d) }

// value returns one of a fixed size, which is too large to stay under a low threshold.
func value(n int) history.Payload { return avro.Text(fmt.Sprintf("%0600d", n)) }

func (n *node) upload(namespace string, v history.Payload) (history.Reference, error) {
	text, declared := v.Text()
	return n.Upload(n.Context(), namespace, declared, bytes.NewReader(text))
}

func (n *node) uploaded(v history.Payload) history.Reference {
	n.Helper()
	r, err := n.upload(home, v)
	n.must(err)
	return r
}

// claim commits a new run whose input is the reference.
func (n *node) claim(r history.Reference, v history.Payload) error {
	n.runs++
	w := &store.Write{After: kernel.Run{
		Key: kernel.Key{Namespace: home, WorkflowID: fmt.Sprint(n.runs)}, ID: history.NewRunID(n.runs, 7), Version: 1, Last: 1, Status: protocol.Running,
	}}
	w.Events.Append(history.Event{Seq: 1, Time: 1, Body: &history.WorkflowStarted{Input: r.Payload()}})
	return n.step("claim", func() error {
		err := n.store.Commit(n.Context(), []*store.Write{w})
		if err == nil {
			n.claimed[r] = v
		}
		return err
	})
}

func (n *node) clean(limit int) payload.Report {
	n.Helper()
	report, err := n.Clean(n.Context(), "", limit)
	n.must(err)
	return report
}

func (w *world) column(query string) (values []string) {
	w.Helper()
	w.must(w.store.Query(w.Context(), query, nil, func(row store.Row) (bool, error) {
		values = append(values, "")
		return true, row.Scan(&values[len(values)-1])
	}))
	slices.Sort(values)
	return values
}

func (w *world) execute(statement string, args ...any) {
	w.Helper()
	_, err := w.store.Exec(w.Context(), statement, args...)
	w.must(err)
}

// objects lists the keys in every place, and any partial files.
func (w *world) objects() []string {
	keys := slices.AppendSeq(w.column(`SELECT DISTINCT object FROM perdure_payload_parts`), maps.Keys(w.bucket))
	w.must(fs.WalkDir(os.DirFS(w.folder), ".", func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && !entry.IsDir() {
			keys = append(keys, path)
		}
		return nil
	}))
	slices.Sort(keys)
	return keys
}

func keyOf(r history.Reference) string { return home + "/" + r.ID }

// wantOnlyClaimed wants a record and an intact object for each claim, and nothing else.
func (w *world) wantOnlyClaimed() {
	w.Helper()
	var keys []string
	reader := w.node(payload.Config{})
	for r, want := range w.claimed {
		got, err := reader.Load(w.Context(), home, r)
		w.must(err)
		w.equal(true, bytes.Equal(want, got))
		keys = append(keys, keyOf(r))
	}
	slices.Sort(keys)
	w.equal(keys, w.column(`SELECT object FROM perdure_payloads`))
	w.equal(keys, w.objects())
}

// settle is wantOnlyClaimed after a sound node has had time to clean up.
func (w *world) settle() {
	w.Helper()
	w.wait(2 * time.Hour)
	w.node(payload.Config{}).clean(payload.MaxPassSize)
	w.wantOnlyClaimed()
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) equal(want, got any) {
	w.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		w.Fatalf("(-want +got):\n%s", diff)
	}
}

func (w *world) refused(want payload.Outcome, err error) {
	w.Helper()
	if payload.OutcomeOf(err) != want {
		w.Fatalf("want %s, got %s: %v", want, payload.OutcomeOf(err), err)
	}
}

func errOf[T any](_ T, err error) error { return err }
