package perdure

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/perdure-dev/perdure/internal/payload"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/store"
)

// Payloads says how values that are too large for history are kept. Workflow code sees no
// difference. Sizes are of a value's base64 text, and zero stands for the default.
type Payloads struct {
	// Folder is where they go without S3, and is made if its parent exists. By default that
	// is a folder beside a SQLite file, or PostgreSQL's own tables.
	Folder string
	// S3 is where they go, unless a namespace's policy says otherwise.
	S3 Bucket

	// Threshold is the size above which a value leaves history: 1 MiB by default.
	Threshold int64
	// MaxSize bounds one: 64 MiB by default. Go code cannot make a larger one.
	MaxSize int64
	// NamespaceBytes and NamespaceObjects bound all of a namespace's. There is no default limit.
	NamespaceBytes, NamespaceObjects int64
	// CompletionAllowance bounds what one task may upload while storage drains: MaxSize by default.
	CompletionAllowance int64
	// UploadExpiry is how long one is kept that no run has come to own: an hour by default.
	UploadExpiry time.Duration

	// Audit, if set, is told of each upload, fetch, claim and refusal.
	Audit *slog.Logger
}

// A Bucket is an object store. Package s3 provides one; applications cannot.
type Bucket interface {
	Open(context.Context) *payload.Bucket
}

func (p Payloads) open(ctx context.Context) (config payload.Config, err error) {
	if min(p.Threshold, p.MaxSize, p.NamespaceBytes, p.NamespaceObjects, p.CompletionAllowance, int64(p.UploadExpiry)) < 0 {
		return config, protocol.Invalid.Errorf("a limit on payloads cannot be negative")
	}
	config = payload.Config{
		Threshold: p.Threshold, MaxSize: p.MaxSize, CompletionAllowance: p.CompletionAllowance, UploadExpiry: p.UploadExpiry,
		Quota: store.Quota{Bytes: p.NamespaceBytes, Objects: p.NamespaceObjects}, Audit: p.Audit,
	}
	if p.S3 != nil {
		config.Bucket = p.S3.Open(ctx)
	}
	if p.Folder != "" {
		config.Folder, err = filepath.Abs(p.Folder)
	}
	return config, err
}

// checkFolder finds now what would otherwise stall the first run with a large value.
func checkFolder(folder string) error {
	info, err := os.Stat(folder)
	if errors.Is(err, fs.ErrNotExist) {
		info, err = os.Stat(filepath.Dir(folder))
	}
	if folder != "" && (err != nil || !info.IsDir()) {
		return protocol.Invalid.Errorf("%q is not a folder for large values, and cannot be made one", folder)
	}
	return nil
}

// Admission names a file that a monitor of the disks keeps up to date. While that says
// "draining", the engine only finishes the tasks that have begun. While it says "fenced", or is
// missing or stale, the engine writes nothing. Callers are told [flow.ErrUnavailable].
type Admission struct {
	File string
	// Source must match the file's, so that no other deployment's is believed.
	Source string
	// MaxAge is when the file is stale: after 15 s if zero.
	MaxAge time.Duration
}

func (a Admission) check() error {
	if (a.File == "") != (a.Source == "") || a.MaxAge < 0 {
		return protocol.Invalid.Errorf("storage admission needs both a file and a source, and no negative age")
	}
	return nil
}

// Backup writes a consistent copy of a SQLite database to a new file, and of its large values
// to that file's folder, while engines go on using it. It does not upgrade the original. The copy
// appears only once it is complete, verified and on disk. To restore it, open it.
func Backup(ctx context.Context, config Config, to string) (err error) {
	db, ok := config.DB.(interface {
		BeginBackup(context.Context, string) (store.Backup, error)
	})
	if !ok {
		return protocol.Unsupported.Errorf("only SQLite is backed up this way; use pg_dump for PostgreSQL")
	}
	payloads, err := config.Payloads.open(ctx)
	if err != nil {
		return err
	}
	backup, err := db.BeginBackup(ctx, to)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, backup.Close()) }()
	return payload.BackUp(ctx, backup, payloads)
}
