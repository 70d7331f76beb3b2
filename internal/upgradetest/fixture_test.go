package upgradetest

import (
	"archive/zip"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"io/fs"
	"log/slog"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/perdure-dev/perdure"
	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/internal/dbtest"
	"github.com/perdure-dev/perdure/sqlite"
)

var record = flag.Bool("record", false, "record the fixtures that testdata lacks")

func TestMain(m *testing.M) { dbtest.Main(m) }

// A release fills a database, and says what a later one must be able to do with it.
type release struct {
	name         string
	fill, finish func(*site)
}

var releases = []release{{"format1", fillFormat1, finishFormat1}}

// A fixture is a zip of these files, and of the folder of a SQLite file.
const (
	sqliteFile    = "perdure.db"
	postgresDump  = "dump.sql"
	historiesFile = "histories.json"
)

func TestEveryReleasesDatabaseOpensWholeAndFinishes(t *testing.T) {
	for _, r := range releases {
		t.Run(r.name, func(t *testing.T) {
			dbtest.Each(t, func(t *testing.T, kind dbtest.Kind) {
				path := filepath.Join("testdata", r.name+"-"+string(kind)+".zip")
				if _, err := os.Stat(path); *record && errors.Is(err, fs.ErrNotExist) {
					onSite(t, kind.New(t), func(s *site) { r.fill(s); s.save(path) })
				}
				fixture, err := zip.OpenReader(path)
				must(t, err)
				defer fixture.Close()
				onSite(t, restore(t, kind, fixture), func(s *site) { s.compareHistories(fixture); r.finish(s) })
			})
		})
	}
}

func restore(t *testing.T, kind dbtest.Kind, fixture fs.FS) dbtest.DB {
	db := kind.New(t)
	if kind == dbtest.SQLite {
		must(t, os.CopyFS(filepath.Dir(db.Address), fixture))
		return db
	}
	dump, err := fs.ReadFile(fixture, postgresDump)
	must(t, err)
	_, err = db.SQL(t).Exec(string(dump))
	must(t, err)
	return db
}

// A site is an engine on a virtual clock, which starts at the same time in every test.
type site struct {
	*testing.T
	ctx     context.Context
	db      dbtest.DB
	engine  *perdure.Engine
	client  *flow.Client
	quiet   *slog.Logger
	working sync.WaitGroup
}

func onSite(t *testing.T, db dbtest.DB, use func(*site)) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithTimeout(t.Context(), 100*time.Hour)
		defer stop()
		s := &site{T: t, ctx: ctx, db: db, quiet: slog.New(slog.DiscardHandler)}
		s.engine = check(perdure.Open(ctx, perdure.Config{DB: db, Logger: s.quiet, Payloads: perdure.Payloads{Threshold: 2 << 10}}))(s)
		s.client = s.engine.Client()
		defer s.engine.Close()
		defer s.working.Wait()
		defer stop()
		use(s)
	})
}

func (s *site) work(client *flow.Client, config flow.WorkerConfig, handle func(*flow.Worker)) {
	config.Logger, config.StopTimeout = s.quiet, -1
	worker := flow.NewWorker(client, config)
	handle(worker)
	s.working.Go(func() { worker.Run(s.ctx) })
}

// histories returns those of the current runs, by workflow id.
func (s *site) histories() map[string][]flow.Event {
	all := map[string][]flow.Event{}
	for run, err := range s.client.Runs(s.ctx, flow.Filter{}) {
		must(s.T, err)
		all[run.WorkflowID] = nil
		for event, err := range s.client.History(s.ctx, run.WorkflowID) {
			must(s.T, err)
			all[run.WorkflowID] = append(all[run.WorkflowID], event)
		}
	}
	return all
}

// compareHistories allows more events, since timers are due as soon as the engine opens.
func (s *site) compareHistories(fixture fs.FS) {
	var recorded map[string][]flow.Event
	must(s.T, json.Unmarshal(check(fs.ReadFile(fixture, historiesFile))(s), &recorded))
	found := s.histories()
	for id, want := range recorded {
		got := found[id][:min(len(want), len(found[id]))]
		s.equal(string(check(json.MarshalIndent(got, "", " "))(s)), string(check(json.MarshalIndent(want, "", " "))(s)))
	}
}

// save takes the database as a crash would leave it, with leases held.
func (s *site) save(path string) {
	synctest.Wait()
	dir := s.TempDir()
	must(s.T, os.WriteFile(filepath.Join(dir, historiesFile), check(json.Marshal(s.histories()))(s), 0o600))
	if s.db.Kind == dbtest.SQLite {
		must(s.T, perdure.Backup(s.ctx, perdure.Config{DB: sqlite.File(s.db.Address)}, filepath.Join(dir, sqliteFile)))
	} else {
		must(s.T, os.WriteFile(filepath.Join(dir, postgresDump), []byte(s.dump()), 0o600))
	}
	file := check(os.Create(path))(s)
	archive := zip.NewWriter(file)
	must(s.T, errors.Join(archive.AddFS(os.DirFS(dir)), archive.Close(), file.Close()))
}

var ofItsOwnSchema = regexp.MustCompile(`(?m)^(\\|--|SET |SELECT pg_catalog.set_config|CREATE SCHEMA).*\n`)

// dump returns SQL that restores the engine's schema into any other.
func (s *site) dump() string {
	address := check(url.Parse(s.db.Address))(s)
	schema := address.Query().Get("search_path")
	address.RawQuery = ""
	text := check(exec.Command("pg_dump", "--schema", schema, "--inserts", "--no-owner", address.String()).Output())(s)
	return "SET check_function_bodies = false;\n" + strings.ReplaceAll(ofItsOwnSchema.ReplaceAllString(string(text), ""), schema+".", "")
}

func (s *site) equal(got, want any) {
	s.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		s.Errorf("(-want +got):\n%s", diff)
	}
}

func check[T any](value T, err error) func(*site) T {
	return func(s *site) T {
		s.Helper()
		must(s.T, err)
		return value
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
