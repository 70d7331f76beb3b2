//go:build unix

package sqlite

import (
	"errors"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// An openTurnstile keeps its file open. Package flock opens one for each lock,
// which would be a tenth of the work of a small commit.
type openTurnstile struct {
	path string

	mu     sync.Mutex // as Close may come at any time
	file   *os.File   // nil until the first write, so that a reader leaves no file behind
	closed bool
}

func turnstileOf(path string) turnstile { return &openTurnstile{path: path + turnstileSuffix} }

func (t *openTurnstile) TryLock() (_ bool, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed {
		return false, os.ErrClosed
	} else if t.file == nil {
		if t.file, err = os.OpenFile(t.path, os.O_RDONLY|os.O_CREATE, 0o600); err != nil {
			return false, err
		}
	}
	if err = t.flock(unix.LOCK_EX | unix.LOCK_NB); errors.Is(err, unix.EWOULDBLOCK) {
		return false, nil
	}
	return err == nil, err
}

func (t *openTurnstile) Unlock() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.flock(unix.LOCK_UN)
}

func (t *openTurnstile) flock(how int) error { return unix.Flock(int(t.file.Fd()), how) }

func (t *openTurnstile) Close() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed = true; t.file == nil {
		return nil
	}
	return t.file.Close()
}
