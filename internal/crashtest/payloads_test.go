package crashtest

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/internal/payload"
	"github.com/perdure-dev/perdure/sqlite"
)

const threshold = 1 << 10

// A parcel is a stage's input or result. Those of one step and one activity are stored outside history.
type parcel struct {
	N       int
	Padding string
}

func pack(errandID string, stage, n int) parcel {
	if stage != 2 && stage != 5 {
		return parcel{N: n}
	}
	return parcel{n, fmt.Sprint(errandID, stage, strings.Repeat(".", threshold))}
}

func (p parcel) check(errandID string, stage int) error {
	if p != pack(errandID, stage, p.N) {
		return fmt.Errorf("stage %d of %s has the padding %.40q", stage, errandID, p.Padding)
	}
	return nil
}

// checkPayloads cleans up as of tomorrow. The folder must then hold what is claimed, and nothing else.
func checkPayloads(t *testing.T, path string) {
	ctx := t.Context()
	driver, err := sqlite.File(path).Open(ctx)
	must(t, err)
	defer driver.Close()
	cleaner := payload.New(driver, payload.Config{}, func() time.Time { return time.Now().Add(24 * time.Hour) })
	var orphans int64
	for pass := (payload.Pass{Full: true}); pass.Full; orphans += pass.Deleted {
		pass, err = cleaner.Sweep(ctx)
		must(t, err)
		must(t, pass.Cause)
	}

	onDisk, folder := map[string]string{}, os.DirFS(driver.Folder())
	must(t, fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := fs.ReadFile(folder, name)
		onDisk[name] = fmt.Sprintf("%x", sha256.Sum256(text))
		return err
	}))
	db, err := sqlite.File(path).Connect()
	must(t, err)
	defer db.Close()
	rows, err := db.QueryContext(ctx, `SELECT object, sha256, expires_at = 0 FROM perdure_payloads`)
	must(t, err)
	defer rows.Close()
	var records int
	for ; rows.Next(); records++ {
		var object, sum string
		var claimed bool
		must(t, rows.Scan(&object, &sum, &claimed))
		if !claimed || onDisk[object] != sum {
			t.Errorf("%s (claimed: %t) has the SHA-256 %q, want %s", object, claimed, onDisk[object], sum)
		}
		delete(onDisk, object)
	}
	must(t, rows.Err())
	if len(onDisk) > 0 || records == 0 {
		t.Errorf("beside %d records, these files have none: %v", records, onDisk)
	}
	t.Logf("%d large values are claimed, and cleanup deleted %d", records, orphans)
}
