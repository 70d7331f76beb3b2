package engine_test

import (
	"testing"
	"testing/synctest"

	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/store"
)

func (f *fixture) continueAsNew() {
	f.t.Helper()
	f.decide(f.take(forWorkflow("w")), &protocol.ContinueAsNew{})
}

func TestAKeyOutlivesItsRun(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.start(order("a"))
		stale := open(t, f.where)
		stale.signal("a", "first") // it now has the first run cached
		f.continueAsNew()
		f.signal("a", "second")
		f.continueAsNew()

		for _, at := range []*fixture{stale, f, open(t, f.where)} {
			at.signal("a", "second")
			at.signal("a", "first")
		}
		f.wantHistory("a", "WorkflowStarted")

		f.start(order("b"))
		f.signal("b", "first")
		f.wantHistory("b", "WorkflowStarted", "first")
	})
}

func TestKeysOutliveRunsThatEndInOneCommit(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.start(order("a"))
		f.signal("a", "first")
		hold := f.take(forWorkflow("w"))
		resume, before := f.db.stall(), f.db.commits.Load()
		for _, call := range []func(){
			func() {
				f.start(protocol.StartRequest{WorkflowID: "b", Workflow: "other", Queue: "default", Input: text("b")})
			}, // only occupies the writer
			func() { f.signal("a", "second") }, // it is carried to the second run
			func() { f.decide(hold, &protocol.ContinueAsNew{}) },
			func() { f.stop("a", protocol.Cancelled) },
			func() { f.start(again("a")) },
		} {
			go call()
			synctest.Wait()
		}
		// These come before the keys are in the database.
		go f.signal("a", "first")
		go f.signal("a", "second")
		synctest.Wait()
		equal(t, "commits", before, f.db.commits.Load())
		resume()
		synctest.Wait()

		f.restart()
		f.signal("a", "first")
		f.signal("a", "second")
		f.wantRuns("a", protocol.Running, protocol.Cancelled, protocol.Continued)
		f.wantHistory("a", "WorkflowStarted")
	})
}

func TestAMessageIsNotRefusedOnAStaleContract(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		declaring := func(name string) *store.Worker {
			return &store.Worker{ID: name, Queue: "default", Workflows: []string{"order"}, Contracts: []protocol.Contract{{
				Workflow: "order", Complete: []protocol.MessageKind{protocol.SignalMessage},
				Handlers: []protocol.Handler{{Kind: protocol.SignalMessage, Name: name, Parameters: protocol.AnyArguments}},
			}}}
		}
		f.start(order("a"))
		must(t, f.Register(f.ctx, declaring("old")))
		_, err := f.Signal(f.ctx, protocol.SignalRequest{RunRef: ref("a"), Name: "new", Input: text("new")})
		wantError(t, protocol.UnknownName, err)

		must(t, open(t, f.where).Register(f.ctx, declaring("new"))) // of which f hears nothing
		f.signal("a", "new")
		f.wantHistory("a", "WorkflowStarted", "new")
	})
}
