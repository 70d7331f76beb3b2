package sqlite_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/perdure-dev/perdure"
	"github.com/perdure-dev/perdure/sqlite"
)

// The backup of a whole deployment under load is tested in internal/dbcopy, beside
// the fixture that fills every table.

func TestABackupHasWhatIsCommittedAndItsSnapshotWaitsForNoWriter(t *testing.T) {
	path, to := newPath(t), filepath.Join(t.TempDir(), "it's a copy?.db")
	must(t, start(t.Context(), open(t, alone(path)), "a"))
	execute(t, path, `CREATE TABLE orders (item TEXT); INSERT INTO orders VALUES ('committed')`)
	tx, err := connect(t, path).Begin()
	must(t, err)
	defer tx.Rollback()
	_, err = tx.Exec(`INSERT INTO orders VALUES ('pending')`)
	must(t, err)

	backup, err := sqlite.File(path).BeginBackup(t.Context(), to)
	must(t, err)
	_, err = backup.Snapshot(t.Context())
	must(t, err)
	must(t, backup.Publish())
	must(t, backup.Close())
	if left := contents(t, filepath.Dir(to))[1:]; len(left) != 1 {
		t.Errorf("want one file, got %q", left)
	}
	restored := newPath(t)
	must(t, os.Rename(to, restored))
	if got := ask(t, restored, `SELECT group_concat(item) FROM orders`); got != "committed" {
		t.Errorf("the copy has the orders %q", got)
	}
	engine := open(t, alone(restored))
	work(t, engine, strict(t), exclaim)
	must(t, await(t.Context(), engine, "a"))
}

func TestABackupThatFailsChangesNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, open(t, alone("ours.db")).Close())
	execute(t, "theirs.db", `CREATE TABLE orders (item TEXT)`)
	for _, name := range []string{"notes.txt", "logged.db-wal", "journalled.db-journal"} {
		must(t, os.WriteFile(name, []byte("something that must be kept"), 0o600))
	}
	before := contents(t, "./")
	wantFailure := func(ctx context.Context, from, to, reason string) {
		t.Helper()
		if err := perdure.Backup(ctx, perdure.Config{DB: sqlite.File(from)}, to); err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("%s to %s: want %q, got %v", from, to, reason, err)
		}
		if diff := cmp.Diff(before, contents(t, "./")); diff != "" {
			t.Fatalf("%s to %s changed the folder:\n%s", from, to, diff)
		}
	}
	for _, test := range []struct{ from, to, reason string }{
		{"ours.db", "notes.txt", "notes.txt already exists"},
		{"ours.db", "ours.db", "ours.db already exists"},
		{"ours.db", "logged.db", "logged.db-wal already exists"},
		{"ours.db", "journalled.db", "journalled.db-journal already exists"},
		{"ours.db", "absent/copy.db", "the copy cannot be created"},
		{"absent.db", "copy.db", "absent.db"},
		{".", "copy.db", "it is a folder"},
		{"notes.txt", "copy.db", "nor any SQLite file"},
		{"theirs.db", "copy.db", "it is not a Perdure database"},
	} {
		wantFailure(t.Context(), test.from, test.to, test.reason)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	wantFailure(ctx, "ours.db", "copy.db", "context canceled")
}
