package sqlite

import (
	"context"
	"database/sql"
	sqldriver "database/sql/driver"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"runtime"
	"time"

	"golang.org/x/sync/semaphore"
	modernc "modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/perdure-dev/perdure/internal/store"
)

var (
	durablePragmas = []string{
		"busy_timeout(5000)",
		"synchronous(FULL)",
		"fullfsync(ON)", // on macOS, fsync alone leaves data in the drive's cache
		"wal_autocheckpoint(4000)",
		fmt.Sprintf("journal_size_limit(%d)", keptLogSize),
	}
	writerPragmas = append([]string{"cache_size(-16384)"}, durablePragmas...)
	readerPragmas = []string{"busy_timeout(5000)", "query_only(ON)"}
)

func (d *driver) open(ctx context.Context, config DB) (err error) {
	if d.path, err = ensureFile(config.Path); err != nil {
		return err
	}
	if d.writing, err = connect(d.path, writerPragmas, 1); err != nil {
		return err
	}
	if err := d.migrateWhenFree(ctx, config.Shared); err != nil {
		return explain(err)
	}
	if err := d.connectRest(ctx); err != nil {
		return err
	}
	if d.rows, err = store.NewRowWriter(ctx, d.conn); err != nil {
		return fmt.Errorf("its tables are not Perdure's: %w", err)
	}
	if d.seen, err = d.dataVersion(ctx); err != nil {
		return err
	}
	return d.takeSlot()
}

func (d *driver) connectRest(ctx context.Context) (err error) {
	d.turnstile, d.reads = turnstileOf(d.path), semaphore.NewWeighted(allReads)
	if d.reading, err = connect(d.path, readerPragmas, max(4, runtime.GOMAXPROCS(0))); err == nil {
		d.conn, err = d.writing.Conn(ctx)
	}
	if err == nil {
		d.begin, err = d.conn.PrepareContext(ctx, "BEGIN IMMEDIATE")
	}
	if err == nil {
		d.commit, err = d.conn.PrepareContext(ctx, "COMMIT")
	}
	return err
}

func newConnector(path string, pragmas []string) (sqldriver.Connector, error) {
	file := url.URL{Path: filepath.ToSlash(path), RawQuery: url.Values{"_pragma": pragmas, "_txlock": {"immediate"}}.Encode()}
	return modernc.NewConnector("file:" + file.RequestURI())
}

func connect(path string, pragmas []string, connections int) (*sql.DB, error) {
	connector, err := newConnector(path, pragmas)
	if err != nil {
		return nil, err
	}
	pool := sql.OpenDB(connector)
	pool.SetMaxOpenConns(connections)
	pool.SetMaxIdleConns(connections)
	return pool, nil
}

// migrateWhenFree waits for the file's other users for as long as ctx lasts.
func (d *driver) migrateWhenFree(ctx context.Context, shared bool) error {
	for {
		err := d.migrate(ctx, shared)
		if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
			return fmt.Errorf("%w; another connection may be holding its lock", ctx.Err())
		}
		if resultCode(err) != sqlite3.SQLITE_BUSY {
			return err
		}
		time.Sleep(50 * time.Millisecond) // SQLite does not wait at all to change the journal mode
	}
}

func (d *driver) migrate(ctx context.Context, shared bool) error {
	schema, err := store.SQLite.Schema(d.writing)
	if err != nil {
		return err
	}
	if err := d.inspect(ctx, schema, shared); err != nil {
		return err
	}
	unlock, err := d.lockSchema(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	var mode string
	if err := d.writing.QueryRowContext(ctx, "PRAGMA journal_mode = WAL").Scan(&mode); err != nil {
		return err
	}
	if mode != "wal" {
		return errors.New("its file system does not support SQLite's write-ahead log")
	}
	return schema.Migrate(ctx)
}

// inspect refuses a file that the engine should not write to, leaving it as it is.
func (d *driver) inspect(ctx context.Context, schema store.Schema, shared bool) error {
	var tables, ours int
	err := d.writing.QueryRowContext(ctx, `SELECT count(*), count(*) FILTER (WHERE name = ?) FROM sqlite_schema`,
		store.VersionTable).Scan(&tables, &ours)
	switch {
	case err != nil:
		return err
	case ours > 0:
		if _, err := schema.IsCurrent(ctx); err != nil {
			return err
		}
		// SQLite opens a file that it cannot write, and only says so on a write.
		_, err = d.writing.ExecContext(ctx, `DELETE FROM `+store.VersionTable+` WHERE false`)
		if resultCode(err) == sqlite3.SQLITE_BUSY {
			return nil
		}
	case tables > 0 && !shared:
		return errors.New("it is not a Perdure database, but another program's; set sqlite.DB.Shared to add Perdure's tables to it")
	}
	return err
}

func explain(err error) error {
	switch resultCode(err) {
	case sqlite3.SQLITE_NOTADB:
		return errNotSQLite
	case sqlite3.SQLITE_CORRUPT:
		return fmt.Errorf("it is damaged: %w", err)
	case sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN:
		return fmt.Errorf("the file and its folder must be writable: %w", err)
	}
	return err
}

func resultCode(err error) int {
	if e, ok := errors.AsType[*modernc.Error](err); ok {
		return e.Code() & 0xff
	}
	return sqlite3.SQLITE_OK
}
