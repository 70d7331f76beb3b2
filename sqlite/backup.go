package sqlite

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/perdure-dev/perdure/internal/store"
)

// BeginBackup is how perdure.Backup reaches the file. Applications do not call it.
func (db DB) BeginBackup(ctx context.Context, to string) (store.Backup, error) {
	b := &backup{to: to}
	if err := b.begin(ctx, db.Path); err != nil {
		return nil, errors.Join(fmt.Errorf("backing up %q to %q: %w", db.Path, to, err), b.Close())
	}
	return b, nil
}

// A backup is made in a folder of its own, and appears only once it is complete and on disk.
type backup struct {
	to, workshop   string
	original, copy *driver
}

func (b *backup) begin(ctx context.Context, path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if err := checkKind(info); err != nil {
		return err
	}
	// SQLite would apply a stray log or journal to the copy.
	for _, taken := range []string{b.to, b.to + "-wal", b.to + "-journal", b.to + folderSuffix} {
		if _, err := os.Lstat(taken); err == nil {
			return fmt.Errorf("%s already exists", taken)
		}
	}
	if b.workshop, err = os.MkdirTemp(filepath.Dir(b.to), filepath.Base(b.to)+".partial-*"); err != nil {
		return fmt.Errorf("the copy cannot be created: %w", errors.Unwrap(err))
	}
	if b.original, err = attach(ctx, path); err != nil {
		return explain(err)
	}
	var ours bool
	if err := b.original.conn.QueryRowContext(ctx, `SELECT count(*) FROM sqlite_schema WHERE name = ?`, store.VersionTable).Scan(&ours); err != nil {
		return explain(err)
	} else if !ours {
		return errors.New("it is not a Perdure database")
	}
	return nil
}

// attach opens a file as it is.
func attach(ctx context.Context, path string) (d *driver, err error) {
	d = &driver{maxLogSize: maxLogSize, turn: make(chan struct{}, 1)}
	if d.path, err = trueName(path); err != nil {
		return d, err
	}
	if d.writing, err = connect(d.path, durablePragmas, 1); err != nil {
		return d, err
	}
	return d, d.connectRest(ctx)
}

func (b *backup) Original() store.Driver { return b.original }

func (b *backup) Snapshot(ctx context.Context) (_ store.Driver, err error) {
	path, err := filepath.Abs(filepath.Join(b.workshop, "db")) // or SQLite may take it for a URI
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		return nil, err
	}
	pool, err := connect(b.original.path, durablePragmas, 1) // the hold is renewed through the other
	if err != nil {
		return nil, err
	}
	defer pool.Close()
	if _, err = pool.ExecContext(ctx, `VACUUM INTO ?`, path); err != nil {
		return nil, explain(err)
	}
	b.copy, err = attach(ctx, path)
	return b.copy, err
}

func (b *backup) Publish() error {
	made := b.copy
	b.copy = nil
	if err := errors.Join(made.Close(), syncPath(made.path)); err != nil {
		return err
	}
	if err := os.Rename(made.Folder(), b.to+folderSuffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := syncPath(filepath.Dir(b.to)); err != nil { // the file must not outlast a crash without its folder
		return err
	}
	if err := os.Rename(made.path, b.to); err != nil {
		return err
	}
	return syncPath(filepath.Dir(b.to))
}

func syncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

func (b *backup) Close() (err error) {
	for _, d := range []*driver{b.original, b.copy} {
		if d != nil {
			err = errors.Join(err, d.Close())
		}
	}
	return errors.Join(err, os.RemoveAll(b.workshop))
}
