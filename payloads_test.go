package perdure_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/perdure-dev/perdure"
	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/sqlite"
)

func TestOpenRefusesAFolderThatCannotBeMade(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "file")
	if err := os.WriteFile(file, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, folder := range []string{file, filepath.Join(file, "below"), filepath.Join(dir, "no", "parent")} {
		_, err := perdure.Open(t.Context(), perdure.Config{DB: sqlite.File(filepath.Join(dir, "runs.db")), Payloads: perdure.Payloads{Folder: folder}})
		if !errors.Is(err, flow.ErrInvalid) || !strings.Contains(err.Error(), "not a folder") {
			t.Errorf("%s: got %v", folder, err)
		}
	}
}
