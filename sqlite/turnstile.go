package sqlite

import (
	"context"
	"time"

	sqlite3 "modernc.org/sqlite/lib"
)

const turnstileSuffix = "-lock-turn"

// A turnstile is the file lock that a writer holds while it waits for SQLite's.
type turnstile interface {
	TryLock() (bool, error)
	Unlock() error
	Close() error
}

// inTurn waits its turn among the file's writers for as long as ctx lasts. SQLite
// only polls for its lock, so a busy engine would take it again and again, were
// it not held up at the turnstile by the writer that is waiting.
func inTurn(ctx context.Context, t turnstile, begin func() error) error {
	for ctx.Err() == nil {
		if passed, err := t.TryLock(); err != nil {
			return err
		} else if passed {
			defer t.Unlock() //nolint:errcheck // it fails only for a file that is closed, which also unlocks it
			return untilFree(ctx, begin)
		}
		time.Sleep(time.Millisecond)
	}
	return ctx.Err()
}

func untilFree(ctx context.Context, begin func() error) error {
	for {
		if err := begin(); resultCode(err) != sqlite3.SQLITE_BUSY || ctx.Err() != nil {
			return err
		}
	}
}
