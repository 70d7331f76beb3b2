package engine_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/store"
)

func (f *fixture) enrol() {
	f.t.Helper()
	must(f.t, errOf(f.Enrol(f.ctx, protocol.Registration{Worker: "idle", Queue: "default", Activities: []string{"charge"}, Sessions: 1})))
}

// idle keeps a poll of the enrolled worker open, until end is called.
func (f *fixture) idle() (end func()) {
	ctx, cancel := context.WithCancel(f.ctx)
	go f.Poll(ctx, protocol.PollRequest{ //nolint:errcheck // it ends by being cancelled
		Worker: "poller", Registration: "idle", Kind: protocol.ActivityTask, Queue: "default", Names: []string{"charge"}, Slots: 1,
	})
	synctest.Wait()
	return func() { cancel(); synctest.Wait() }
}

func (f *fixture) seesLive() bool {
	workers, err := f.Workers(f.ctx, "default")
	if err != nil || len(workers) != 1 {
		f.t.Errorf("got %v, %v for the workers", workers, err)
		return false
	}
	return workers[0].Live(history.TimeOf(time.Now()).Add(time.Duration(f.skipped.Load())))
}

func TestAnIdleWorkerIsLiveBetweenItsPolls(t *testing.T) {
	for name, asker := range map[string]func(*fixture) *fixture{"here": func(f *fixture) *fixture { return f }, "elsewhere": (*fixture).beside} {
		t.Run(name, func(t *testing.T) {
			run(t, func(t *testing.T, f *fixture) {
				asker := asker(f)
				f.enrol()
				end := f.idle()
				time.Sleep(time.Minute)
				end()
				time.Sleep(time.Second)
				equal(t, "live", true, asker.seesLive())
				time.Sleep(time.Minute)
				equal(t, "live a minute after its last poll", false, asker.seesLive())
			})
		})
	}
}

func TestEveryoneWhoAsksWaitsForARollCallUnderWay(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		asker := open(t, f.where)
		f.enrol()
		defer f.idle()()
		time.Sleep(time.Minute)
		live := make(chan bool, 2)
		for range 2 {
			go func() { live <- asker.seesLive() }()
			synctest.Wait()
		}
		f.db.hint(store.News{Workers: true})
		equal(t, "live", []bool{true, true}, []bool{<-live, <-live})
	})
}

func TestARollCallIsAnsweredByAnEngineWithASlowerClock(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		asker := f.beside()
		asker.skip(time.Second)
		f.enrol()
		defer f.idle()()
		for range 2 {
			time.Sleep(time.Minute)
			equal(t, "live", true, asker.seesLive())
		}
	})
}

func TestAWorkerThatMissedARollCallIsLiveOnceItIsBack(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		asker := f.beside()
		f.enrol()
		for range 2 { // the engine knows its poller the second time
			time.Sleep(time.Minute)
			equal(t, "live while it is cut off", false, asker.seesLive())
			end := f.idle()
			equal(t, "live", true, asker.seesLive())
			end()
		}
	})
}

func (f *fixture) acquire(workerID, id string, ttl time.Duration) {
	f.t.Helper()
	worker, err := f.Worker(f.ctx, workerID)
	must(f.t, err)
	_, _, err = f.AcquireSession(f.ctx, worker, history.Session{ID: id, Concurrency: 1, TTL: ttl}, worker.Queue)
	must(f.t, err)
}

func TestASessionOutlivesTheEngineThatItsWorkerPolled(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		other := f.beside()
		held := func() bool {
			s, err := other.Session(f.ctx, "files")
			must(t, err)
			return s.Held()
		}
		f.enrol()
		f.acquire("idle", "files", time.Hour)
		end := f.idle()
		time.Sleep(2 * time.Minute)
		end()
		must(t, f.engine.Close())

		equal(t, "held at once", true, held())
		time.Sleep(29 * time.Second)
		equal(t, "held while the worker looks for an engine", true, held())
		end = other.idle()
		time.Sleep(time.Minute)
		equal(t, "held once it has found one", true, held())

		end()
		time.Sleep(11 * time.Second)
		equal(t, "held when it is called", true, held())
		time.Sleep(30 * time.Second)
		equal(t, "held when it has not answered", false, held())
	})
}

func TestASessionsWorkerIsJudgedAsOfTheRollCall(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		// The sessions are listed by when they end, so the wait for the silent worker comes between the two of the other.
		hold := func(id string, ttls ...time.Duration) {
			must(t, errOf(f.Enrol(f.ctx, protocol.Registration{Worker: id, Queue: id, Activities: []string{"charge"}, Sessions: 2})))
			for _, ttl := range ttls {
				f.acquire(id, ttl.String(), ttl)
			}
		}
		hold("silent", 2*time.Hour)
		time.Sleep(time.Minute)
		hold("heard", time.Hour, 3*time.Hour)
		time.Sleep(30*time.Second - time.Millisecond)

		sessions, err := f.Sessions(f.ctx, 3)
		must(t, err)
		var held []bool
		for _, s := range sessions {
			held = append(held, s.Held())
		}
		equal(t, "held", []bool{true, true, true}, held)
	})
}
