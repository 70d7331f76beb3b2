package engine_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func TestAHundredThousandTasksOfOneKeyDelayNoOther(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		start := func(id, key string) {
			request := order(id)
			request.Placement = history.Placement{Key: key}
			f.start(request)
		}
		poll := func() string {
			reply, err := f.Poll(f.ctx, protocol.PollRequest{Worker: "w", Queue: "default", Names: []string{"order"}, Slots: 1})
			must(t, err)
			return reply.Tasks[0].WorkflowID
		}
		for i := range 10 {
			start(fmt.Sprint("big", i), "big")
			pass(time.Millisecond)
		}
		// The copies stand behind those, and are never reached.
		must(t, errOf(f.db.Exec(f.ctx, `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 10000)
			INSERT INTO perdure_tasks (run, step, ready_at, namespace, queue, kind, name, worker, node, poll, fence, expires_at, beat_at, build, priority, lane, weight)
			SELECT run, i, ready_at + 50000, namespace, queue, kind, name, worker, node, poll, fence, expires_at, beat_at, build, priority, lane, weight FROM perdure_tasks, n`)))
		equal(t, "tasks", 100_010, f.rowsOf("perdure_tasks"))
		equal(t, "the first", "big0", poll())
		pass(100 * time.Millisecond)
		start("small", "small")
		before := f.db.rows.Load()
		if got := []string{poll(), poll()}; !slices.Contains(got, "small") {
			t.Errorf("the next tasks are %v", got)
		}
		if rows := f.db.rows.Load() - before; rows > 100 {
			t.Errorf("two dispatches read %d rows", rows)
		}
		must(t, errOf(f.db.Exec(f.ctx, `DELETE FROM perdure_tasks WHERE step > 0`)))
	})
}

// A job takes a second. Its input is its queue and key.
var job = flow.Activity[[2]string, flow.None]{Name: "job"}

// A shop has a worker for each of two queues, at each of two engines.
type shop struct {
	*fixture
	other *fixture

	mu         sync.Mutex
	busy, peak map[string]int // by queue, by key, and in "all"
	starts     []time.Time
	queued     int
}

func inShop(t *testing.T, test func(*testing.T, *shop)) {
	t.Helper()
	run(t, func(t *testing.T, f *fixture) {
		test(t, &shop{fixture: f, other: f.beside(), busy: map[string]int{}, peak: map[string]int{}})
	})
}

func (s *shop) work() {
	for _, at := range []*fixture{s.fixture, s.other} {
		for _, queue := range []string{"p", "q"} {
			workWith(s.t, at.client(), flow.WorkerConfig{Queue: queue}, func(w *flow.Worker) { job.Handle(w, s.do) })
		}
	}
	synctest.Wait()
}

func (s *shop) do(_ context.Context, of [2]string) (flow.None, error) {
	count := func(n int) {
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, scope := range []string{"all", of[0], of[1]} {
			s.busy[scope] += n
			s.peak[scope] = max(s.peak[scope], s.busy[scope])
		}
		if n > 0 {
			s.starts = append(s.starts, time.Now())
		}
	}
	count(1)
	time.Sleep(time.Second)
	count(-1)
	return flow.None{}, nil
}

func (s *shop) seen() (starts []time.Time, peak map[string]int) {
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.starts), maps.Clone(s.peak)
}

func (s *shop) wantStarted(want int) {
	s.t.Helper()
	starts, _ := s.seen()
	equal(s.t, "jobs started", want, len(starts))
}

// queue starts them through each engine in turn.
func (s *shop) queue(count int, queue, key string) {
	s.t.Helper()
	placed := job.With(flow.Dispatch{Key: key})
	placed.Queue = queue
	for range count {
		s.queued++
		must(s.t, errOf(placed.Start(s.ctx, []*fixture{s.fixture, s.other}[s.queued%2].client(), fmt.Sprint(s.queued), [2]string{queue, key})))
	}
}

func (s *shop) limit(caps ...flow.Cap) {
	s.t.Helper()
	for _, c := range caps {
		must(s.t, s.client().SetCap(s.ctx, c))
	}
	synctest.Wait()
}

func TestCapsOnConcurrencyHoldAcrossEngines(t *testing.T) {
	for name, test := range map[string]struct {
		caps  []flow.Cap
		peaks map[string]int
		takes time.Duration
	}{
		"namespace":  {[]flow.Cap{{Concurrency: 3}}, map[string]int{"all": 3}, 4 * time.Second},
		"each queue": {[]flow.Cap{{Queue: flow.EachQueue, Concurrency: 2}}, map[string]int{"p": 2, "q": 2, "all": 4}, 3 * time.Second},
		"one key":    {[]flow.Cap{{Key: "a", Concurrency: 1}}, map[string]int{"a": 1, "b": 6}, 6 * time.Second},
		"each key":   {[]flow.Cap{{Key: flow.EachKey, Concurrency: 2}, {Key: "b", Concurrency: 3}}, map[string]int{"a": 2, "b": 3}, 3 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			inShop(t, func(t *testing.T, s *shop) {
				s.limit(test.caps...)
				s.work()
				for _, key := range []string{"a", "b"} {
					s.queue(3, "p", key)
					s.queue(3, "q", key)
				}
				pass(test.takes - time.Second/2)
				s.wantStarted(12)
				_, peaks := s.seen()
				for scope, want := range test.peaks {
					equal(t, "the most at once in "+scope, want, peaks[scope])
				}
			})
		})
	}
}

func TestARateHoldsAcrossEngines(t *testing.T) {
	inShop(t, func(t *testing.T, s *shop) {
		const gap, burst = 3 * time.Second, 100 * time.Millisecond
		s.limit(flow.Cap{Rate: 20, Per: time.Minute})
		s.work()
		pass(10 * time.Second) // saves up nothing
		queued := time.Now()
		s.queue(3, "p", "a")
		s.queue(3, "q", "b")
		pass(5*gap + burst)
		s.wantStarted(6)
		starts, _ := s.seen()
		for i, at := range starts {
			if after := at.Sub(queued); after < time.Duration(i)*gap-burst {
				t.Errorf("job %d started after %v", i, after)
			}
		}
	})
}

func TestALapsedLeaseFreesItsPlace(t *testing.T) {
	inShop(t, func(t *testing.T, s *shop) {
		s.limit(flow.Cap{Concurrency: 1})
		s.queue(1, "p", "a")
		must(t, errOf(s.Poll(s.ctx, protocol.PollRequest{Worker: "dead", Kind: protocol.ActivityTask, Queue: "p", Names: []string{job.Name}, Slots: 1})))
		s.queue(1, "q", "a")
		s.work()
		pass(protocol.LeaseTerm - time.Second)
		s.wantStarted(0)
		pass(4 * time.Second)
		s.wantStarted(2)
	})
}

func TestChangingACapWakesItsTasks(t *testing.T) {
	inShop(t, func(_ *testing.T, s *shop) {
		s.limit(flow.Cap{Rate: 1, Per: time.Hour})
		s.queue(6, "p", "a")
		workWith(s.t, s.other.client(), flow.WorkerConfig{Queue: "p"}, func(w *flow.Worker) { job.Handle(w, s.do) })
		s.wantStarted(1)
		s.limit(flow.Cap{Concurrency: 2})
		s.wantStarted(2)
		s.limit(flow.Cap{Concurrency: 4})
		s.wantStarted(4)
		s.limit(flow.Cap{})
		s.wantStarted(6)
	})
}

func TestACapOnWorkflowsHoldsTheirSteps(t *testing.T) {
	inShop(t, func(t *testing.T, s *shop) {
		stepper := flow.Workflow[flow.None, flow.None]{Name: "stepper"}
		s.limit(flow.Cap{Workflows: true, Concurrency: 2})
		for _, at := range []*fixture{s.fixture, s.other} {
			work(t, at.client(), cachedRuns, func(w *flow.Worker) {
				stepper.Handle(w, func(ctx *flow.Context, _ flow.None) (flow.None, error) {
					return flow.Step(ctx, "job", func(ctx context.Context) (flow.None, error) { return s.do(ctx, [2]string{"p", "a"}) })
				})
			})
		}
		synctest.Wait()
		for i := range 5 {
			must(t, errOf(stepper.Start(s.ctx, s.client(), fmt.Sprint(i), flow.None{})))
		}
		pass(2500 * time.Millisecond)
		starts, peaks := s.seen()
		equal(t, "steps, and the most at once", []int{5, 2}, []int{len(starts), peaks["all"]})
	})
}
