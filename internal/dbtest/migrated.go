package dbtest

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"testing"
)

// Migrated is New for a test that does not care how the tables came to be, which
// is most of the cost of a short one.
func (k Kind) Migrated(t testing.TB) DB {
	t.Helper()
	if k == Postgres {
		return recycledSchema(t)
	}
	db := k.New(t)
	file, err := migratedFile()
	if err = errors.Join(err, os.WriteFile(db.Address, file, 0o600)); err != nil {
		t.Fatal(err)
	}
	return db
}

var migratedFile = sync.OnceValues(func() ([]byte, error) {
	dir, err := os.MkdirTemp("", "perdure-template")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "perdure.db")
	if err := migrate(DB{SQLite, path, -1}); err != nil {
		return nil, err
	}
	return os.ReadFile(path)
})

func migrate(db DB) error {
	driver, err := db.Open(context.Background())
	if err != nil {
		return err
	}
	return driver.Close()
}

// spares are the migrated schemas that no test is using.
var spares struct {
	sync.Mutex
	names []string
}

func takeSpare() (name string) {
	spares.Lock()
	defer spares.Unlock()
	if last := len(spares.names) - 1; last >= 0 {
		name, spares.names = spares.names[last], spares.names[:last]
	}
	return name
}

const (
	// shape changes if a test adds or alters a table.
	shape = `SELECT string_agg(concat(relname, relnatts, relchecks, relhastriggers), ' ' ORDER BY relname)
		FROM pg_class WHERE relnamespace = current_schema()::regnamespace AND relname <> 'pristine'`
	remember = `CREATE TABLE pristine AS SELECT (` + shape + `) AS shape, perdure_namespaces AS namespace FROM perdure_namespaces`
	wipe     = `DO $$ BEGIN
		IF (` + shape + `) <> (SELECT shape FROM pristine) THEN RAISE 'changed'; END IF;
		EXECUTE (SELECT 'WITH ' || string_agg(format('%I AS (DELETE FROM %I)', 'from_' || tablename, tablename), ', ') || ' SELECT'
			FROM pg_tables WHERE schemaname = current_schema() AND tablename NOT IN ('pristine', 'perdure_migrations'));
		INSERT INTO perdure_namespaces SELECT (namespace).* FROM pristine;
	END $$`
)

func recycledSchema(t testing.TB) DB {
	t.Helper()
	name := takeSpare()
	if name == "" {
		name = createSchema(t)
		if err := errors.Join(migrate(inSchema(name)), execute(inSchema(name).Address, remember)); err != nil {
			t.Fatal(err)
		}
	}
	db := inSchema(name)
	t.Cleanup(func() {
		if execute(db.Address, wipe) != nil {
			administer(t, dropSchema(name))
			return
		}
		spares.Lock()
		defer spares.Unlock()
		spares.names = append(spares.names, name)
	})
	return db
}
