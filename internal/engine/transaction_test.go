package engine_test

import (
	"context"
	"database/sql"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/store"
)

type sqlTx struct{ tx *sql.Tx }

func (t sqlTx) QueryRow(ctx context.Context, query string, args ...any) protocol.Row {
	return t.tx.QueryRowContext(ctx, query, args...)
}

func (t sqlTx) Commit(context.Context) error   { return t.tx.Commit() }
func (t sqlTx) Rollback(context.Context) error { return t.tx.Rollback() }

// signalInTx sends signals to "a" in one transaction, each under its name as a key. It
// returns the last one's error.
func (f *fixture) signalInTx(end func(*sql.Tx) error, start *protocol.StartRequest, names ...string) (err error) {
	f.t.Helper()
	tx, err := f.where.SQL(f.t).Begin()
	must(f.t, err)
	for _, name := range names {
		must(f.t, err)
		_, err = f.In(sqlTx{tx}).Signal(f.ctx, protocol.SignalRequest{RunRef: ref("a"), Name: name, Input: text(name), RequestID: name, Start: start})
	}
	must(f.t, end(tx))
	time.Sleep(time.Second)
	return err
}

var commit, rollback = (*sql.Tx).Commit, (*sql.Tx).Rollback

func TestSignalWithStartSharesTheFateOfItsTransaction(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		start := new(again("a"))
		wantError(t, protocol.NotFound, f.signalInTx(commit, nil, "early"))
		must(t, f.signalInTx(rollback, start, "undone"))
		f.wantRuns("a")

		must(t, f.signalInTx(commit, start, "first", "second", "first"))
		must(t, f.signalInTx(rollback, nil, "undone"))
		f.wantHistory("a", "WorkflowStarted", "first", "second")

		f.stop("a", protocol.Cancelled)
		wantError(t, protocol.RunClosed, f.signalInTx(commit, nil, "late"))
		must(t, f.signalInTx(commit, start, "first"))
		f.wantRuns("a", protocol.Cancelled)

		must(t, f.signalInTx(commit, start, "third", "second"))
		f.signal("a", "first")
		f.wantRuns("a", protocol.Running, protocol.Cancelled)
		f.wantHistory("a", "WorkflowStarted", "third")
	})
}

func TestASignalInATransactionCrossesContinueAsNewOnce(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.start(order("a"))
		f.signal("a", "seen")
		hold := f.take(forWorkflow("w"))
		must(t, f.signalInTx(commit, nil, "missed"))
		f.decide(hold, &protocol.ContinueAsNew{})
		must(t, f.signalInTx(commit, nil, "seen", "missed", "next"))
		f.wantHistory("a", "WorkflowStarted", "missed", "next")
	})
}

func TestATransactionMeetsTheContractToo(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		takesNone := protocol.Contract{Workflow: "order", Complete: []protocol.MessageKind{protocol.SignalMessage}}
		must(t, f.Register(f.ctx, &store.Worker{ID: "w", Queue: "default", Workflows: []string{"order"}, Contracts: []protocol.Contract{takesNone}}))
		wantError(t, protocol.UnknownName, f.signalInTx(commit, new(order("a")), "any"))
		f.wantRuns("a")
		f.start(order("a"))
		wantError(t, protocol.UnknownName, f.signalInTx(commit, nil, "any"))
		f.wantHistory("a", "WorkflowStarted")
	})
}
