package cli

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"regexp"

	"github.com/perdure-dev/perdure"
	"github.com/perdure-dev/perdure/postgres"
	"github.com/perdure-dev/perdure/sqlite"
)

// connectionString also matches what is nearly one, which as the name of a new
// file would show its password.
var connectionString = regexp.MustCompile(`://|^\s*postgres(ql)?:|(^|\s)(host|dbname|user|password|service)\s*=`)

// database returns the one that a --db flag names.
func database(db string) perdure.Database {
	if connectionString.MatchString(db) {
		return postgres.URL(db)
	}
	return sqlite.File(db)
}

func openExisting(ctx context.Context, db string, log *slog.Logger) (*perdure.Engine, error) {
	payloads, err := storageOfEnvironment()
	if err := cmp.Or(err, requireFile(db)); err != nil {
		return nil, err
	}
	return perdure.Open(ctx, perdure.Config{DB: database(db), Logger: log, Payloads: payloads})
}

// requireFile is for commands to which a new, empty file is of no use.
func requireFile(db string) error {
	if _, err := os.Stat(db); errors.Is(err, fs.ErrNotExist) && !connectionString.MatchString(db) {
		return usagef("there is no database %q", db)
	}
	return nil
}
