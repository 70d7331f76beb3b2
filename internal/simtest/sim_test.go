package simtest

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/perdure-dev/perdure/internal/dbtest"
	"github.com/perdure-dev/perdure/internal/store"
)

var (
	oneSeed   = flag.Uint64("seed", 0, "simulate only this seed")
	firstSeed = flag.Uint64("from", 1, "the first seed")
	seedCount = flag.Uint64("seeds", 12, "how many seeds to simulate")
	only      = flag.String("stories", "", "tell only the stories with these names, between commas")
)

func TestMain(m *testing.M) { dbtest.Main(m) }

const (
	// stormLasts is how long things go wrong.
	stormLasts = 90 * time.Second
	// patience is how long after that every story must have ended.
	patience = 30 * time.Minute
)

func TestSimulation(t *testing.T) {
	first, count := *firstSeed, *seedCount
	if *oneSeed != 0 {
		first, count = *oneSeed, 1
	} else if testing.Short() {
		count = min(count, 6)
	}
	var struck [faultKinds]atomic.Int64
	var simulated atomic.Int64
	t.Cleanup(func() {
		for f := range faultKinds {
			if t.Logf("%s: %d", f, struck[f].Load()); struck[f].Load() == 0 && simulated.Load() >= 5 {
				t.Errorf("no seed had a fault of the kind %q", f)
			}
		}
	})
	for seed := first; seed < first+count; seed++ {
		t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) { simulate(t, seed, &struck) })
			simulated.Add(1)
		})
	}
}

// A sim is one deployment, and all that is known to have happened in it.
type sim struct {
	*testing.T
	dice
	weather
	witness
	ctx     context.Context
	began   time.Time
	db      dbtest.DB
	driver  store.Driver    // the audit's
	drivers [3]store.Driver // each of which a node reaches through a [cable]
	app     application
	nodes   [3]atomic.Pointer[node]
	lives   atomic.Int64
	logs    journal
	spawn   sync.WaitGroup
}

func simulate(t *testing.T, seed uint64, struck *[faultKinds]atomic.Int64) {
	kind := dbtest.SQLite
	if seed%4 == 0 {
		kind = dbtest.Postgres
	}
	ctx, stop := context.WithCancel(t.Context())
	s := &sim{T: t, ctx: ctx, began: time.Now(), db: kind.Migrated(t)}
	s.seed(seed, 0)
	plan := new(dice).seed(seed, 1)
	s.forecast(plan, struck)
	s.connect()
	defer func() {
		stop()
		s.spawn.Wait()
		if t.Failed() {
			t.Logf("on %s with %v; repeat it with: go test ./internal/simtest -seed %d -count 20\n%s", kind, s.kinds, seed, s.logs.String())
		}
	}()

	s.install()
	for slot := range s.nodes {
		s.boot(slot)
	}
	defer s.shutDown()
	remotes := []*remoteWorker{s.hire(), s.hire()}
	dismiss := s.hireOfficial()

	s.raging.Store(true)
	var storm sync.WaitGroup
	schedule := new(dice).seed(seed, 2)
	storm.Go(func() { s.rage(schedule, remotes) })
	s.tellStories(plan)
	storm.Wait()

	dismiss()
	for _, r := range remotes {
		r.stop()
	}
	if !t.Failed() {
		s.audit()
	}
}

// connect gives PostgreSQL's nodes connections of their own, so that their commits race. SQLite's never can.
func (s *sim) connect() {
	open := func() store.Driver {
		driver, err := s.db.Open(s.ctx)
		s.must(err)
		s.Cleanup(func() { s.must(driver.Close()) })
		return driver
	}
	s.driver = open()
	for slot := range s.drivers {
		if s.drivers[slot] = s.driver; s.db.Kind == dbtest.Postgres {
			s.drivers[slot] = open()
		}
	}
}

func (s *sim) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *sim) logger(process string) *slog.Logger {
	sinceStart := func(_ []string, a slog.Attr) slog.Attr {
		if a.Key == slog.TimeKey {
			a.Value = slog.DurationValue(time.Since(s.began))
		}
		return a
	}
	return slog.New(slog.NewTextHandler(&s.logs, &slog.HandlerOptions{Level: slog.LevelWarn, ReplaceAttr: sinceStart})).With("process", process)
}

// A journal keeps the log, but for the lines that every injected fault causes.
type journal struct {
	mu   sync.Mutex
	text strings.Builder
}

func (j *journal) Write(line []byte) (int, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if !strings.Contains(string(line), errInjected.Error()) {
		j.text.Write(line)
	}
	return len(line), nil
}

func (j *journal) String() string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.text.String()
}

// dice may be thrown from any goroutine.
type dice struct {
	mu     sync.Mutex
	random *rand.Rand
}

func (d *dice) seed(seed, stream uint64) *dice {
	d.random = rand.New(rand.NewPCG(seed, stream))
	return d
}

func (d *dice) below(n int) int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.random.IntN(n)
}

func (d *dice) oneIn(n int) bool { return d.below(n) == 0 }

// upTo favours short times, as races need them.
func (d *dice) upTo(longest time.Duration) time.Duration {
	return time.Duration(d.below(int(longest/time.Millisecond)>>d.below(6)+1)) * time.Millisecond
}

// sleep reports false if ctx ends first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
