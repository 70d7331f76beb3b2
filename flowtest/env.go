package flowtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/perdure-dev/perdure"
	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/internal/engine"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/sqlite"
)

// WorkflowID is that of the run which [Execute] starts and [Signal] reaches.
const WorkflowID = "test"

// An Env is one test's engine and workers. Report failures through its T.
type Env struct {
	*testing.T
	Client *flow.Client

	config  Config
	opened  *perdure.Engine
	engine  *crashing
	logger  *slog.Logger
	workers map[string]*flow.Worker
	idle    []*flow.Worker // not yet running

	running    context.Context // ends with the test, or with the reason why it cannot go on
	stop       context.CancelCauseFunc
	background sync.WaitGroup
	spent      atomic.Int64
}

func open(t *testing.T, config Config, crashAt int) *Env {
	env := &Env{T: t, config: config, workers: map[string]*flow.Worker{}}
	env.running, env.stop = context.WithCancelCause(t.Context())
	env.logger = slog.New(parkWatch{slog.NewTextHandler(t.Output(), nil), env})
	var err error
	file := sqlite.DB{Path: filepath.Join(t.TempDir(), "test.db"), Poll: -1}
	if env.opened, err = perdure.Open(t.Context(), perdure.Config{DB: file, Logger: env.logger}); err != nil {
		t.Fatal(err)
	}
	env.engine = &crashing{Namespace: (*engine.Engine)(env.opened).InProcess(protocol.DefaultNamespace), t: t, at: int64(crashAt), spend: env.spend, meet: env.meet}
	env.Client = flow.NewClient(env.engine)
	return env
}

func (env *Env) close() {
	env.stop(nil)
	env.background.Wait()
	if err := env.opened.Close(); err != nil {
		env.Error(err)
	}
}

// Worker returns the worker of the default queue. Give it its handlers before the
// test first calls [Execute] or [Env.Sleep], which start it.
func (env *Env) Worker() *flow.Worker { return env.WorkerOn(protocol.DefaultQueue) }

// WorkerOn is [Env.Worker] for another queue.
func (env *Env) WorkerOn(queue string) *flow.Worker {
	if env.workers[queue] == nil {
		config := flow.WorkerConfig{Queue: queue, Logger: env.logger, CacheSize: -1, StopTimeout: -1}
		if env.config.Cached {
			config.CacheSize = 0
		}
		env.workers[queue] = flow.NewWorker(env.Client, config)
		env.idle = append(env.idle, env.workers[queue])
	}
	return env.workers[queue]
}

// meet orders what the test has done before the work that follows it. Time alone
// does not, and the race detector would report a test that looks at a stand-in.
func (env *Env) meet() { env.spent.Add(0) }

func (env *Env) startWorkers() {
	env.meet()
	for _, worker := range env.idle {
		env.background.Go(func() {
			if err := worker.Run(env.running); err != nil {
				env.abort(err)
			}
		})
	}
	env.idle = nil
}

func (env *Env) abort(why error) {
	env.Fail()
	env.stop(why)
}

// spend ends a test that keeps busy for good, as virtual years of that take real hours.
func (env *Env) spend() {
	if limit := cmp.Or(env.config.MaxCalls, 2000); env.spent.Add(1) == int64(limit) {
		env.abort(fmt.Errorf("workers have called the engine %d times, which is Config.MaxCalls; %s", limit, env.standing()))
	}
}

func (env *Env) standing() string {
	switch run, err := env.Client.Describe(env.running, WorkflowID); {
	case err != nil:
		return err.Error()
	case run.Parked != nil:
		return "the run is parked: " + run.Parked.Reason
	default:
		return fmt.Sprintf("the run waits for %+v", run.Pending)
	}
}

func (env *Env) requireRunning() {
	env.Helper()
	if env.running.Err() != nil {
		env.Fatal(context.Cause(env.running))
	}
}

// Sleep lets virtual time pass, and returns once everything is waiting again.
func (env *Env) Sleep(d time.Duration) {
	env.Helper()
	env.startWorkers()
	env.sleep(d)
	synctest.Wait()
	env.requireRunning()
}

func (env *Env) sleep(d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-env.running.Done():
		return false
	}
}

// After calls do, on another goroutine, once virtual time d has passed. An error
// fails the test. If the test ends first, do is not called.
func (env *Env) After(d time.Duration, do func(context.Context) error) {
	env.background.Go(func() {
		if env.sleep(max(d, time.Nanosecond)) { // which lets a run start first
			if err := do(env.running); err != nil && env.running.Err() == nil {
				env.Errorf("after %v: %v", d, err)
			}
		}
	})
}

// Signal sends a signal to the run of [Execute] once virtual time d has passed.
func Signal[T any](env *Env, d time.Duration, signal flow.Signal[T], value T) {
	env.After(d, func(ctx context.Context) error {
		_, err := signal.Send(ctx, env.Client, WorkflowID, value)
		return err
	})
}

// Cancel asks the run of [Execute] to cancel once virtual time d has passed.
func Cancel(env *Env, d time.Duration, reason string) {
	env.After(d, func(ctx context.Context) error {
		_, err := env.Client.Cancel(ctx, WorkflowID, flow.CancelOptions{Reason: reason})
		return err
	})
}

// Execute starts the workflow and returns its outcome. It ends the test,
// saying why, if the run is parked or would never close.
func Execute[In, Out any](env *Env, workflow flow.Workflow[In, Out], input In) (out Out, err error) {
	env.Helper()
	env.startWorkers()
	patience := cmp.Or(env.config.Patience, 5*365*24*time.Hour)
	ctx, cancel := context.WithTimeout(env.running, patience)
	defer cancel()
	if _, err := env.Client.Describe(ctx, WorkflowID); err == nil {
		env.Fatal("Execute may be called once in a test; start other runs through env.Client")
	}
	run, err := workflow.Start(ctx, env.Client, WorkflowID, input)
	if err == nil {
		out, err = run.Result(ctx)
	}
	if env.requireRunning(); ctx.Err() != nil {
		env.Fatalf("after %v, %s; does a worker handle it?", patience, env.standing())
	}
	return out, err
}

// A parkWatch ends the test when a worker logs that it has parked a run.
type parkWatch struct {
	slog.Handler
	env *Env
}

func (w parkWatch) Handle(ctx context.Context, record slog.Record) error {
	if record.Message == protocol.ParkedMessage && !w.env.config.AllowParking {
		defer w.env.abort(errors.New("a run was parked; the log above says why"))
	}
	return w.Handler.Handle(ctx, record)
}
