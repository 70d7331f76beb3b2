// Package dbtest gives tests an empty database of each kind.
//
// PostgreSQL is the server at the URL in PERDURE_TEST_POSTGRES, or else a throwaway
// one started from the installed binaries. With neither its cases are skipped,
// unless PERDURE_REQUIRE_POSTGRES is set.
package dbtest

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/perdure-dev/perdure/internal/store"
	"github.com/perdure-dev/perdure/postgres"
	"github.com/perdure-dev/perdure/sqlite"
)

// A Kind is a database product.
type Kind string

// The kinds.
const (
	SQLite   Kind = "sqlite"
	Postgres Kind = "postgres"
)

// Kinds lists them all.
var Kinds = []Kind{SQLite, Postgres}

var shared struct {
	url     string
	missing error
}

// Main is the TestMain of a package that uses PostgreSQL.
func Main(m *testing.M) {
	if shared.url = os.Getenv("PERDURE_TEST_POSTGRES"); shared.url == "" {
		server, err := StartServer("fsync=off")
		switch {
		case Missing(err):
			shared.missing = err
			fmt.Println("skipping the cases for PostgreSQL:", err)
		case err != nil:
			panic(err)
		default:
			defer server.Close()
			shared.url = server.URL
		}
	}
	m.Run()
	for name := takeSpare(); name != ""; name = takeSpare() {
		_ = execute(shared.url, dropSchema(name))
	}
}

// Missing reports whether an error of [StartServer] is a reason to skip.
func Missing(err error) bool {
	return errors.Is(err, errNotInstalled) && os.Getenv("PERDURE_REQUIRE_POSTGRES") == ""
}

// Each runs a subtest for each kind.
func Each(t *testing.T, test func(*testing.T, Kind)) {
	t.Helper()
	for _, kind := range Kinds {
		t.Run(string(kind), func(t *testing.T) { test(t, kind) })
	}
}

// A DB is a database for perdure.Config.
type DB struct {
	Kind
	Address string // a path or URL, as --db takes it
	// Poll is negative at first, because a connection that waits for notifications
	// would stop a virtual clock.
	Poll time.Duration
}

// New returns an empty database, which lasts as long as the test.
func (k Kind) New(t testing.TB) DB {
	t.Helper()
	if k == SQLite {
		return DB{k, filepath.Join(t.TempDir(), "perdure.db"), -1}
	}
	name := createSchema(t)
	t.Cleanup(func() { administer(t, dropSchema(name)) })
	return inSchema(name)
}

func createSchema(t testing.TB) (name string) {
	t.Helper()
	if shared.missing != nil {
		t.Skip(shared.missing)
	}
	if _, err := url.Parse(shared.url); err != nil || shared.url == "" {
		t.Fatal("the package needs dbtest.Main, and PERDURE_TEST_POSTGRES must be a URL if it is set")
	}
	name = "test_" + strings.ToLower(rand.Text())
	administer(t, "CREATE SCHEMA "+name)
	return name
}

func dropSchema(name string) string { return "DROP SCHEMA " + name + " CASCADE" }

func inSchema(name string) DB {
	address, _ := url.Parse(shared.url) // createSchema has checked it
	query := address.Query()
	query.Set("search_path", name)
	address.RawQuery = query.Encode()
	return DB{Postgres, address.String(), -1}
}

func administer(t testing.TB, statement string) {
	t.Helper()
	if err := execute(shared.url, statement); err != nil {
		t.Fatal(err)
	}
}

func execute(address, statement string) error {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, address)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, statement)
	return err
}

// Open implements perdure.Database.
func (db DB) Open(ctx context.Context) (store.Driver, error) {
	if db.Kind == SQLite {
		return sqlite.DB{Path: db.Address, Poll: db.Poll}.Open(ctx)
	}
	return postgres.DB{URL: db.Address, Poll: db.Poll}.Open(ctx)
}

// SQL returns the handle that an application would have, until the test ends.
func (db DB) SQL(t testing.TB) *sql.DB {
	t.Helper()
	connect := func() (*sql.DB, error) { return sql.Open("pgx", db.Address) }
	if db.Kind == SQLite {
		connect = sqlite.File(db.Address).Connect
	}
	handle, err := connect()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = handle.Close() })
	return handle
}

// Dump returns a line for each of an engine's rows, sorted.
func Dump(t testing.TB, driver store.Driver) (lines []string) {
	t.Helper()
	tables, err := store.New(driver).Tables(t.Context())
	for _, table := range tables {
		err = errors.Join(err, driver.Query(t.Context(), table.Select(), nil, func(row store.Row) (bool, error) {
			values, err := table.Values(row)
			lines = append(lines, fmt.Sprint(table.Name, values))
			return true, err
		}))
	}
	if err != nil {
		t.Fatal(err)
	}
	slices.Sort(lines)
	return lines
}
