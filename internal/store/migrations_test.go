package store_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/perdure-dev/perdure/internal/apitest"
)

// A database that has had a migration is never given it again, so an edit would reach only new ones.
func TestNoMigrationIsEdited(t *testing.T) {
	files, _ := filepath.Glob("migrations/*/*.sql")
	var lines []string
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		lines = append(lines, fmt.Sprintf("%s %x", filepath.ToSlash(file), sha256.Sum256(bytes.ReplaceAll(text, []byte("\r"), nil))))
	}
	apitest.Compare(t, "../../api/migrations.txt", lines)
}
