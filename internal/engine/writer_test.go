package engine_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/perdure-dev/perdure/internal/dbtest"
	"github.com/perdure-dev/perdure/internal/engine"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/store"
)

// A roomyDatabase takes two commits at once, and lets the test end each.
type roomyDatabase struct {
	store.Driver
	begun chan heldCommit
}

type heldCommit struct {
	ids []string
	end chan error
}

func (db roomyDatabase) Dialect() store.Dialect {
	dialect := db.Driver.Dialect()
	dialect.Overlap = store.PostgreSQL.Overlap
	return dialect
}

func (db roomyDatabase) Commit(ctx context.Context, writes []*store.Write) error {
	c := heldCommit{end: make(chan error)}
	for _, w := range writes {
		c.ids = append(c.ids, w.After.WorkflowID)
	}
	db.begun <- c
	if err := <-c.end; err != nil {
		return err
	}
	return db.Driver.Commit(ctx, writes)
}

func TestABacklogIsCommittedBesideASlowCommitButNeverAheadOfItsOwnRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		driver, err := dbtest.SQLite.Migrated(t).Open(t.Context())
		must(t, err)
		db := roomyDatabase{driver, make(chan heldCommit, 10)}
		e, err := engine.Open(t.Context(), engine.Config{Driver: db, Logger: slog.New(slog.DiscardHandler), Now: time.Now})
		must(t, err)
		defer e.Close()
		n := e.InProcess(protocol.DefaultNamespace)
		start := func(id string) func() (protocol.StartReply, error) {
			return begin(func() (protocol.StartReply, error) { return n.Start(t.Context(), order(id)) })
		}

		started := start("slow")
		slow := <-db.begun
		signalled := begin(func() (protocol.SignalReply, error) {
			return n.Signal(t.Context(), protocol.SignalRequest{RunRef: ref("slow"), Name: "next", Input: text("next")})
		})
		var others []func() (protocol.StartReply, error)
		for len(db.begun) == 0 && len(others) < 100 {
			others = append(others, start(fmt.Sprint(len(others))))
		}
		beside := <-db.begun
		if len(others) < 2 || len(beside.ids) != len(others) || slices.Contains(beside.ids, "slow") {
			t.Errorf("after %d more starts, the second commit had %q", len(others), beside.ids)
		}
		beside.end <- nil
		for _, other := range others {
			must(t, errOf(other()))
		}

		slow.end <- errors.New("it failed")
		wantError(t, protocol.Unavailable, errOf(started()))
		wantError(t, protocol.NotFound, errOf(signalled()))
		equal(t, "commits that rest on the failed one", 0, len(db.begun))
	})
}
