// Package engine is the concurrent shell around the kernel. It caches
// instances, commits their transitions in groups, hands tasks to workers and
// wakes runs when something is due.
//
// Nothing here is needed for correctness except the guard on each write. A
// stale cache, a lost wake-up or a second engine costs only time.
package engine

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/perdure-dev/perdure/internal/engine/admission"
	"github.com/perdure-dev/perdure/internal/engine/board"
	"github.com/perdure-dev/perdure/internal/engine/dispatch"
	"github.com/perdure-dev/perdure/internal/engine/fair"
	"github.com/perdure-dev/perdure/internal/engine/rollout"
	"github.com/perdure-dev/perdure/internal/engine/watch"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/kernel"
	"github.com/perdure-dev/perdure/internal/payload"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/store"
)

const (
	// closeTimeout bounds how long Close waits for a database that does not answer.
	closeTimeout = 10 * time.Second
	// retryDelay is the pause after background work has failed.
	retryDelay = time.Second
)

// Config is what an engine is made of.
type Config struct {
	Driver store.Driver // closed with the engine
	Logger *slog.Logger
	Now    func() time.Time
	Limits protocol.Limits

	Payloads  payload.Config
	Admission admission.Gate
	// Defaults stand in for what a namespace has not set.
	Defaults protocol.Settings
}

// An Engine runs the workflows of one database, alone or beside others.
type Engine struct {
	store     *store.Store
	log       *slog.Logger
	clock     func() time.Time
	ids       runIDs
	env       kernel.Env
	post      *post
	recalls   *recalls
	wakeups   chan struct{} // fires when a topic may have changed
	locks     sync.Map
	callRates sync.Map // of operations
	tenants   tenants
	rotas     *fair.Rotas
	keeper    keeper
	observers atomic.Pointer[[]Observer]

	schedules, chores, unblock *alarm
	cache                      *cache
	writer                     *writer
	dispatcher                 *dispatch.Dispatcher
	visits                     *visits
	registry                   *registry
	rollouts                   rollout.Cache
	watchers                   watch.List
	readers                    watch.List // of runs' outputs
	expiries                   *alarm     // for those
	board                      board.Board
	queries                    atomic.Int64 // how many wait for an answer
	alarm                      *alarm
	payloads                   *payload.Service
	cleanup                    *alarm // for payloads
	gate                       admission.Gate
	ear                        *ear
	pauses                     atomic.Int64 // how many instances are paused
	jostling                   sync.Mutex
	graceEnds                  atomic.Int64 // until then, no lease lapses

	running    context.Context // ends when Close begins
	stop       context.CancelFunc
	spawning   sync.Mutex // keeps background from growing once running has ended
	background sync.WaitGroup
	close      func() error
}

// Open starts an engine, and frees the leases of processes that have ended.
// If it fails, it closes the driver.
func Open(ctx context.Context, config Config) (*Engine, error) {
	e := &Engine{
		store: store.New(config.Driver), log: config.Logger, clock: config.Now,
		cache: newCache(), registry: newRegistry(), visits: newVisits(), alarm: newAlarm(), wakeups: make(chan struct{}, 1),
	}
	e.ear, e.post, e.recalls = newEar(e.log), newPost(), newRecalls()
	e.payloads, e.cleanup, e.gate = payload.New(config.Driver, config.Payloads, config.Now), newAlarm(), config.Admission
	e.payloads.Expires = e.cleanup.setBy
	e.schedules, e.chores, e.unblock, e.expiries, e.rotas = newAlarm(), newAlarm(), newAlarm(), newAlarm(), fair.NewRotas()
	e.keeper.alarm = newAlarm()
	e.tenants.init(config.Defaults)
	e.observers.Store(new([]Observer))
	e.env = kernel.Env{NewRunID: e.ids.next, Limits: config.Limits.WithDefaults(), BuildFor: e.rollouts.BuildFor}
	e.dispatcher = dispatch.New(func(namespace string, tasks []protocol.Task) {
		e.spawn(func(ctx context.Context) { _ = e.handBack(ctx, namespace, tasks) }) // or else their leases lapse
	}, e.rollouts.Draining)
	// Without these, it would hand out tasks past their caps and start runs on no build.
	if err := cmp.Or(e.readRollouts(ctx), e.readTenants(ctx)); err != nil {
		return nil, errors.Join(protocol.Unavailable.Errorf("reading the namespaces and builds: %v", err), e.store.Close())
	}
	e.running, e.stop = context.WithCancel(context.WithoutCancel(ctx))
	e.writer = startWriter(e)
	e.close = sync.OnceValue(e.shutDown)
	if err := e.freeLeases(ctx, e.store.Gone); err != nil {
		e.log.Warn("the leases of ended processes are left to expire", "error", err)
	}
	e.noteOutage()
	e.spawn(e.runTimers)
	e.spawn(e.runPost)
	e.spawn(e.runSchedules)
	e.spawn(e.runChores)
	e.spawn(e.runUnblocks)
	e.spawn(e.runWakeups)
	e.spawn(e.runCleanup)
	e.spawn(e.runExpiries)
	e.spawn(e.runKeeper)
	e.spawn(e.runCatchUps)
	e.spawn(e.runExpectations)
	e.spawn(func(ctx context.Context) { e.store.Watch(ctx, e.ear) })
	return e, nil
}

// Close ends every wait, hands back the leases of workers in this process,
// finishes the commits under way and closes the database.
func (e *Engine) Close() error { return e.close() }

func (e *Engine) shutDown() error {
	e.spawning.Lock()
	e.stop()
	e.spawning.Unlock()
	e.background.Wait()

	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, e.writer.giveUp)()
	err := e.freeLeases(ctx, func(node string) bool { return node == e.store.Node() })
	for _, p := range e.dispatcher.Regulars() {
		err = errors.Join(err, e.handBack(ctx, p.Namespace, p.Leave()))
	}
	e.writer.stop()
	return errors.Join(err, e.store.Close())
}

func (e *Engine) spawn(work func(context.Context)) {
	e.spawning.Lock()
	defer e.spawning.Unlock()
	if e.running.Err() == nil {
		e.background.Go(func() { work(e.running) })
	}
}

// persist repeats background work until it succeeds or the engine closes.
func (e *Engine) persist(ctx context.Context, what string, work func(context.Context) error) {
	for err := work(ctx); err != nil && ctx.Err() == nil; err = work(ctx) {
		e.log.Warn(what+" failed; trying again", "error", err)
		sleep(ctx, retryDelay)
	}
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

// Ping reports whether the engine is open and its database answers.
func (e *Engine) Ping(ctx context.Context) error {
	if e.running.Err() != nil {
		return protocol.Shutdown
	}
	_, err := e.store.Namespace(ctx, protocol.DefaultNamespace)
	return e.storeError(ctx, err)
}

// Limits returns those in force.
func (e *Engine) Limits() protocol.Limits { return e.env.Limits }

func (e *Engine) now() history.Time { return history.TimeOf(e.clock()) }

// storeError turns a failure of the database into a refusal.
func (e *Engine) storeError(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case e.running.Err() != nil:
		return protocol.Shutdown
	}
	return protocol.Unavailable.Errorf("%v", err)
}

// lock keeps this engine's work under one name from racing itself.
func (e *Engine) lock(ctx context.Context, name string) (unlock func(), _ error) {
	for mine := make(chan struct{}); ; {
		held, busy := e.locks.LoadOrStore(name, mine)
		if !busy {
			return func() { e.locks.Delete(name); close(mine) }, nil
		}
		if err := e.wait(ctx, held.(chan struct{}), nil); err != nil {
			return nil, err
		}
	}
}

// refusalOr is storeError for a transaction, which a refusal also ends.
func (e *Engine) refusalOr(ctx context.Context, err error) error {
	if errors.As(err, new(*protocol.Error)) {
		return err
	}
	return e.storeError(ctx, err)
}

// together runs work for every item at once, so that the transitions share
// commits. It returns the first error.
func together[T any](items []T, work func(T) error) error {
	var group errgroup.Group
	group.SetLimit(maxBatch)
	for _, item := range items {
		group.Go(func() error { return work(item) })
	}
	return group.Wait()
}
