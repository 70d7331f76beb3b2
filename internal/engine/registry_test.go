package engine_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/store"
)

func (f *fixture) register(id string) *store.Worker {
	f.t.Helper()
	worker := &store.Worker{ID: id, Queue: "default", Runtime: "python", Workflows: []string{"order"}, Activities: []string{"charge"}}
	must(f.t, f.Register(f.ctx, worker))
	synctest.Wait()
	return worker
}

// wantWorker takes nil for no registration.
func (f *fixture) wantWorker(id string, want *store.Worker) {
	f.t.Helper()
	got, err := f.Worker(f.ctx, id)
	must(f.t, err)
	if got != nil {
		got = new(*got)
		got.HeardAt = 0
	}
	equal(f.t, "the registration of "+id, want, got)
}

func (f *fixture) heartbeat(id string) (registered bool) {
	f.t.Helper()
	registered, err := f.Touch(f.ctx, id, nil)
	must(f.t, err)
	return registered
}

func (f *fixture) deregister(id string) (freed int, registered bool) {
	f.t.Helper()
	leases, registered, err := f.Deregister(f.ctx, id)
	must(f.t, err)
	return len(leases), registered
}

func TestARegistrationLastsUntilItIsReplaced(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.wantWorker("w", nil)
		first := f.register("w")
		f.restart()
		f.wantWorker("w", first)

		second := &store.Worker{ID: "w", Queue: "billing", Runtime: "php", SDKVersion: "2.0", BuildID: "b2"}
		must(t, f.Register(f.ctx, second))
		f.wantWorker("w", second)
	})
}

func TestDeregisteringFreesLeasesAndEndsPolls(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.wantWorker("w", f.register("w"))
		for _, id := range []string{"a", "b", "kept"} {
			f.start(order(id))
		}
		f.decide(f.take(forWorkflow("w")), charge())
		f.take(forActivity("w"))
		f.take(forWorkflow("w"))
		f.take(forWorkflow("other"))
		wait := f.beginPoll(forWorkflow("w"))

		if freed, registered := f.deregister("w"); freed != 2 || !registered {
			t.Errorf("freed %d leases, and registered is %v", freed, registered)
		}
		f.wantEndedEarly(wait())
		equal(t, "the freed activity's run", "a", f.take(forActivity("other")).WorkflowID)
		equal(t, "the freed workflow task's run", "b", f.take(forWorkflow("other")).WorkflowID)
		f.wantNoTask(forWorkflow("other"))

		f.wantWorker("w", nil)
		if _, registered := f.deregister("w"); registered || f.heartbeat("w") {
			t.Error("the worker is still registered")
		}
	})
}

// Or else a poll could be let in, and take a task that is being freed.
func TestAWorkerIsUnknownWhileItsLeasesAreFreed(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.wantWorker("w", f.register("w"))
		f.start(order("a"))
		f.take(forWorkflow("w"))
		defer synctest.Wait()
		defer f.db.stall()()
		go f.deregister("w")
		synctest.Wait()
		f.wantWorker("w", nil)
	})
}

func TestRegisteringAgainEndsTheOldProcessesLeasesAndPolls(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.register("w")
		f.start(order("a"))
		old := f.take(forWorkflow("w"))
		dead := f.beginPoll(forWorkflow("w")) // on a connection that nobody has closed

		f.register("w")
		f.wantEndedEarly(dead())
		_, err := f.Decide(f.ctx, old, nil)
		wantError(t, protocol.LeaseLost, err)
		f.take(forWorkflow("w"))
	})
}

func TestRegisteringResumesParkedRuns(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.start(order("a"))
		f.decide(f.take(forWorkflow("broken")), &protocol.Park{Fault: protocol.Fault{Reason: "mismatch"}})
		f.wantNoTask(forWorkflow("broken"))
		f.register("fixed")
		f.take(forWorkflow("fixed"))
	})
}

func TestLongSilentWorkersAreForgotten(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		alive := f.register("alive")
		f.wantWorker("silent", f.register("silent"))
		f.skip(20 * 24 * time.Hour)
		equal(t, "registered", true, f.heartbeat("alive"))
		f.skip(20 * 24 * time.Hour)
		f.register("new")
		f.wantWorker("alive", alive)
		f.wantWorker("silent", nil)
	})
}

func TestAnotherEnginesDeregistrationIsNoticed(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.wantWorker("w", f.register("w"))
		open(t, f.where).deregister("w")
		f.db.hint(store.News{Workers: true})
		f.wantWorker("w", nil)
	})
}

func TestNamespacesShareNothing(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		if served, err := f.engine.Served(f.ctx, "tenant"); served != nil || err != nil {
			t.Fatalf("got %v, %v for a namespace that was never created", served, err)
		}
		tenant := f.inNewNamespace("tenant")
		wantError(t, protocol.Exists, errOf(f.PutNamespace(f.ctx, protocol.NamespaceRequest{Name: "tenant", Mode: protocol.OnlyCreate})))
		f.wantWorker("w", f.register("w"))
		f.start(order("a"))
		tenant.wantWorker("w", nil)
		tenant.wantNoTask(forWorkflow("w"))
		equal(t, "the tenant's runs", []string{""}, tenant.list(protocol.ListRequest{Limit: 10}))
		equal(t, "existed", false, tenant.start(order("a")).Existed)

		hold := f.take(forWorkflow("w"))
		tenant.register("w")
		tenant.deregister("w")
		f.decide(hold)
	})
}
