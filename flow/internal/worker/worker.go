// Package worker takes tasks from an engine and runs them. It knows nothing of
// the user's types, which package flow has wrapped by the time they get here.
package worker

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/perdure-dev/perdure/flow/internal/replay"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

const (
	// cancelGrace is how long a stopping worker waits for work that it has
	// cancelled, in case that succeeds all the same.
	cancelGrace = time.Second
	// handBackTimeout bounds how long it waits for an engine that does not answer.
	handBackTimeout = 5 * time.Second
)

// An Activity is the code for one activity name.
type Activity func(context.Context, history.Payload) protocol.Result

// Config has no defaults.
type Config struct {
	Engine       protocol.Engine
	Load         func(context.Context, history.Payload) (history.Payload, error) // what a reference stands for
	Failed       func(error) protocol.Result                                     // for good
	Around       func(context.Context, replay.Work) protocol.Result              // may be nil, as may the next
	Ended        func(context.Context, *replay.Execution)
	Queue, Build string
	Workflows    map[string]replay.Workflow
	Activities   map[string]Activity
	Contracts    []protocol.Contract
	Definitions  []protocol.Definition
	Logger       *slog.Logger

	Capabilities                             []string
	MaxWorkflows, MaxActivities, MaxSessions int
	CacheSize                                int // zero to replay a run after every event
	StopTimeout                              time.Duration
}

type worker struct {
	Config
	id     string
	leases *leases
	runs   *runs

	// A stop goes through these stages in turn.
	draining atomic.Bool     // no new Step starts
	working  context.Context // ends to cancel Steps and activities
	calling  context.Context // ends to give up on the engine

	fatal func(error) // stops the worker at once
}

// Run works until ctx ends, then stops gracefully and returns nil. It returns
// an error if the engine closes first, or refuses the worker.
func Run(ctx context.Context, config Config) error {
	w := &worker{Config: config, id: rand.Text(), runs: newRuns(config.CacheSize)}
	var stopWork, stopCalls context.CancelFunc
	w.working, stopWork = context.WithCancel(context.WithoutCancel(ctx))
	w.calling, stopCalls = context.WithCancel(context.WithoutCancel(ctx))
	polling, stopPolls := context.WithCancel(ctx)
	var failure error
	var once sync.Once
	w.fatal = func(err error) {
		once.Do(func() { failure = err })
		stopPolls()
		stopWork()
	}
	w.leases = newLeases(w)

	var keeper, pollers sync.WaitGroup
	keeper.Go(w.leases.keep)
	keeper.Go(w.leases.heedRecalls)
	workflows, activities := slices.Sorted(maps.Keys(w.Workflows)), slices.Sorted(maps.Keys(w.Activities))
	if w.enrol(polling, protocol.Registration{
		Worker: w.id, Queue: w.Queue, Workflows: workflows, Activities: activities, Contracts: w.Contracts, Build: w.Build, Definitions: w.Definitions,
		Sessions: w.MaxSessions, Capabilities: w.Capabilities,
	}) {
		pollers.Go(func() { w.poll(polling, protocol.WorkflowTask, workflows, w.MaxWorkflows, w.startConversation) })
		pollers.Go(func() { w.poll(polling, protocol.ActivityTask, activities, w.MaxActivities, w.startActivity) })
		pollers.Go(func() { w.answerQueries(polling, workflows) })
		pollers.Go(func() { w.resign(polling) })
	}
	<-polling.Done()
	w.draining.Store(true)
	pollers.Wait()

	w.leases.awaitNone(w.working, w.StopTimeout)
	stopWork()
	w.leases.awaitNone(w.calling, cancelGrace)
	w.handBack(w.leases.loseAll())
	stopCalls()
	keeper.Wait()
	w.runs.close()
	once.Do(func() {})
	return failure
}

func (w *worker) enrol(ctx context.Context, r protocol.Registration) bool {
	_, err := persist(ctx, w, nil, w.Engine.Enrol, r)
	if err != nil && ctx.Err() == nil {
		w.fatal(err)
	}
	return err == nil
}

// resign ends the registration once polling has. If it cannot, newer workers outweigh it.
func (w *worker) resign(polling context.Context) {
	<-polling.Done()
	ctx, cancel := context.WithTimeout(w.calling, handBackTimeout)
	defer cancel()
	_, _ = w.Engine.Leave(ctx, protocol.LeaveRequest{Worker: w.id, Enrolled: true})
}

// handBack frees tasks for other workers, sooner than their leases would.
func (w *worker) handBack(leases []protocol.Lease) {
	ctx, cancel := context.WithTimeout(w.calling, handBackTimeout)
	defer cancel()
	var group errgroup.Group
	for _, lease := range leases {
		group.Go(func() error {
			_, err := w.Engine.Abandon(ctx, lease)
			return err
		})
	}
	w.warnOfLapse(group.Wait())
}

func (w *worker) warnOfLapse(err error) {
	// An engine that closes frees the leases itself, and Run reports a refusal.
	if err != nil && !errors.Is(err, protocol.Shutdown) && !errors.Is(err, protocol.Denied) && w.calling.Err() == nil {
		w.Logger.Warn("tasks could not be handed back, and will wait out their leases", "error", err)
	}
}
