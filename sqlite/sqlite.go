// Package sqlite keeps an engine's data in one SQLite file. It needs no cgo.
//
//	engine, err := perdure.Open(ctx, perdure.Config{DB: sqlite.File("orders.db")})
//
// The file is in WAL mode and every commit is synced. Any number of processes
// on one machine may use it at once; a network file system will not do. Beside
// it stand SQLite's -wal and -shm files, and empty -lock files by which a
// process shows that it is alive and waits its turn to write. Large values go in
// a folder whose name is the file's with -payloads after it.
package sqlite

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/perdure-dev/perdure/internal/store"
)

// DB is a SQLite file, for perdure.Config.
type DB struct {
	// Path is the file, which is created if its folder exists.
	Path string
	// Shared lets the engine add its tables, whose names start with perdure_,
	// to a database that already has others. Without it such a file is refused,
	// as its path is probably a mistake.
	Shared bool
	// Poll is how often the engine looks for commits by other processes: every
	// 100 ms if zero. If negative it never looks, which suits a file that no
	// other process uses at the same time.
	Poll time.Duration
}

// File returns the database at path, with the default settings.
func File(path string) DB { return DB{Path: path} }

// Open is how perdure.Open reaches the file. Applications do not call it.
func (db DB) Open(ctx context.Context) (store.Driver, error) {
	d := &driver{poll: cmp.Or(db.Poll, 100*time.Millisecond), maxLogSize: maxLogSize, turn: make(chan struct{}, 1)}
	if err := d.open(ctx, db); err != nil {
		_ = d.Close()
		return nil, fmt.Errorf("opening database %q: %w", db.Path, err)
	}
	return d, nil
}
