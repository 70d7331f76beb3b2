package engine_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/perdure-dev/perdure/internal/dbtest"
	"github.com/perdure-dev/perdure/internal/engine"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/store"
)

type unreadableTable struct {
	store.Driver
	name string
}

func (db unreadableTable) Query(ctx context.Context, query string, args []any, visit func(store.Row) (bool, error)) error {
	if strings.Contains(query, db.name) {
		return errors.New("the connection was cut")
	}
	return db.Driver.Query(ctx, query, args, visit)
}

func TestAnEngineDoesNotOpenWithoutKnowingItsCapsAndBuilds(t *testing.T) {
	for _, table := range []string{"perdure_namespaces", "perdure_rollouts"} {
		synctest.Test(t, func(t *testing.T) {
			driver, err := dbtest.SQLite.Migrated(t).Open(t.Context())
			must(t, err)
			_, err = engine.Open(t.Context(), engine.Config{Driver: unreadableTable{driver, table}, Logger: slog.New(slog.DiscardHandler), Now: time.Now})
			wantError(t, protocol.Unavailable, err)
		})
	}
}
