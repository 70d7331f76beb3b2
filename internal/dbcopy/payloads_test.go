package dbcopy_test

import (
	"bytes"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/perdure-dev/perdure"
	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/internal/dbcopy"
	"github.com/perdure-dev/perdure/internal/dbtest"
	"github.com/perdure-dev/perdure/internal/engine"
	"github.com/perdure-dev/perdure/internal/s3test"
	"github.com/perdure-dev/perdure/sqlite"
)

var join = flow.Workflow[string, string]{Name: "join"}

func large(word string) string { return strings.Repeat(word, 500) }

// startLarge leaves a run whose input and signal are both outside history.
func (d deployment) startLarge() {
	must(d.t, errOf(join.Start(d.ctx, d.client, "large", large("input"))))
	must(d.t, errOf(proceed.Send(d.ctx, d.client, "large", large("signal"))))
}

func (d deployment) finishLarge() {
	d.work(func(worker *flow.Worker) {
		join.Handle(worker, func(ctx *flow.Context, input string) (string, error) {
			signal, err := proceed.Receive(ctx)
			return input + signal, err
		})
	})
	got, err := join.Result(d.ctx, d.client, "large")
	must(d.t, err)
	equal(d.t, large("input")+large("signal"), got)
}

func (d deployment) wantNoHold() {
	hold, err := (*engine.Engine)(d.Engine).Payloads().CurrentHold(d.ctx)
	must(d.t, err)
	equal(d.t, [2]bool{true, false}, [2]bool{hold.Owner != "", hold.Active})
}

// objectsOf wants the two that startLarge made to be in the file's own folder.
func objectsOf(t *testing.T, db dbtest.DB) []string {
	t.Helper()
	files, _ := filepath.Glob(db.Address + "-payloads/default/*")
	if len(files) != 2 {
		t.Fatalf("want two objects, got %q", files)
	}
	return files
}

func TestABackupNeedsNothingButItsOwnFolder(t *testing.T) {
	for name, payloads := range map[string]perdure.Payloads{
		"the usual folder": {}, "another folder": {Folder: t.TempDir()}, "S3": {S3: s3test.Fake(t)},
	} {
		t.Run(name, func(t *testing.T) {
			live, backup := openWith(t, dbtest.SQLite.New(t), payloads), dbtest.SQLite.New(t)
			live.startLarge()
			must(t, perdure.Backup(t.Context(), perdure.Config{DB: sqlite.File(live.db.Address), Payloads: payloads}, backup.Address))
			live.wantNoHold()
			objectsOf(t, backup)
			restored := open(t, backup)
			restored.wantNoHold()
			restored.finishLarge()
		})
	}
}

var damages = map[string]func(string) error{
	"missing": os.Remove,
	"changed": func(file string) error { return os.WriteFile(file, []byte("AAAA"), 0o600) },
}

func TestADamagedObjectFailsABackupOnlyIfItIsClaimed(t *testing.T) {
	for name, damage := range damages {
		t.Run(name, func(t *testing.T) {
			live, folder := open(t, dbtest.SQLite.New(t)), t.TempDir()
			live.startLarge()
			must(t, damage(objectsOf(t, live.db)[1]))
			config, to := perdure.Config{DB: sqlite.File(live.db.Address)}, filepath.Join(folder, "backup.db")
			if err := perdure.Backup(t.Context(), config, to); !errors.Is(err, flow.ErrDamaged) {
				t.Errorf("want ErrDamaged, got %v", err)
			}
			left, _ := filepath.Glob(folder + "/*")
			equal(t, nil, left)
			live.wantNoHold()

			must(t, errOf(live.db.SQL(t).Exec(`DELETE FROM perdure_payload_owners; UPDATE perdure_payloads SET expires_at = 1 << 62`)))
			must(t, perdure.Backup(t.Context(), config, to))
			var unclaimed int
			must(t, dbtest.DB{Address: to, Kind: live.db.Kind}.SQL(t).QueryRow(`SELECT count(*) FROM perdure_payloads`).Scan(&unclaimed))
			equal(t, 0, unclaimed)
		})
	}
}

func TestACopyMovesTheFolderIntoPostgreSQLUnlessItIsDamaged(t *testing.T) {
	m := &move{t, dbtest.SQLite.New(t), dbtest.Postgres.New(t), func(dbcopy.Progress) {}}
	old := open(t, m.from)
	old.startLarge()
	must(t, old.Close())
	file := objectsOf(t, m.from)[1]
	intact, err := os.ReadFile(file)
	must(t, err)
	for reason, damage := range damages {
		must(t, damage(file))
		m.wantRefusal(t.Context(), reason)
		must(t, os.WriteFile(file, intact, 0o600))
	}
	must(t, m.copy(t.Context()))
	must(t, os.RemoveAll(m.from.Address+"-payloads"))
	open(t, m.to).finishLarge()
}

func TestOnlyAFolderOnPostgreSQLIsWarnedOf(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, kind dbtest.Kind) {
		db := kind.New(t)
		for _, folder := range []string{"", t.TempDir()} {
			var log bytes.Buffer
			e, err := perdure.Open(t.Context(), perdure.Config{DB: db, Payloads: perdure.Payloads{Folder: folder}, Logger: slog.New(slog.NewTextHandler(&log, nil))})
			must(t, err)
			must(t, e.Close())
			equal(t, kind == dbtest.Postgres && folder != "", strings.Contains(log.String(), "must share"))
		}
	})
}
