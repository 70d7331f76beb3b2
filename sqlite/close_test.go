package sqlite_test

import (
	"errors"
	"io/fs"
	"os"
	"testing"
	"testing/synctest"

	"github.com/perdure-dev/perdure/internal/store"
)

func TestCloseWaitsForARead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := newPath(t)
		driver, err := alone(path).Open(t.Context())
		must(t, err)
		const tables = "SELECT name FROM sqlite_schema"
		closed := make(chan error, 1)
		must(t, driver.Query(t.Context(), tables, nil, func(store.Row) (bool, error) {
			go func() { closed <- driver.Close() }()
			synctest.Wait()
			if len(closed) > 0 {
				t.Error("Close returned during a read")
			}
			if driver.Query(t.Context(), tables, nil, func(store.Row) (bool, error) { return false, nil }) == nil {
				t.Error("a read began during Close")
			}
			return false, nil
		}))
		must(t, <-closed)
		if _, err := os.Stat(path + "-wal"); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("the log outlasted Close (%v)", err)
		}
	})
}
