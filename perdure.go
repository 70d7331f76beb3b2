// Package perdure is a durable workflow engine that runs inside your program.
//
// [Open] an engine on a database from package sqlite or postgres. Then use its
// [Engine.Client] with package flow, which says how to write a workflow:
//
//	engine, err := perdure.Open(ctx, perdure.Config{DB: sqlite.File("orders.db")})
//	...
//	defer engine.Close()
//
//	worker := flow.NewWorker(engine.Client(), flow.WorkerConfig{})
//	PlaceOrder.Handle(worker, placeOrder)
//	go worker.Run(ctx)
//
//	run, err := PlaceOrder.Start(ctx, engine.Client(), "order-42", order)
//	...
//	receipt, err := run.Result(ctx)
//
// Package server gives the engine a web UI and remote workers, package flowtest
// tests workflows, and package telemetry has metrics and traces.
package perdure

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/internal/engine"
	"github.com/perdure-dev/perdure/internal/engine/admission"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/store"
)

// A Database is where an engine keeps everything. Packages sqlite and postgres
// provide one; applications cannot.
type Database interface {
	Open(context.Context) (store.Driver, error)
}

// Config is what an engine is opened with.
type Config struct {
	// DB is required.
	DB Database
	// Logger is slog.Default() if nil.
	Logger *slog.Logger
	// Limits should be the same for every engine on the database.
	Limits Limits
	// Payloads says where large values go. The zero value works.
	Payloads Payloads
	// Admission, if it names a file, stops the engine before its disks are full.
	Admission Admission

	// The rest should be the same for every engine on the database. A namespace may have its own
	// retention and quota.

	// Retention is how long a run is kept after it has closed: for good, if zero. Once a run has been
	// deleted, its workflow id can be started again.
	Retention time.Duration
	Quota     flow.Quota

	// Caps apply to each namespace besides its own, which cannot lift them.
	Caps []flow.Cap
}

// Limits bound one run. Zero stands for the default. Go code that passes one is
// parked, and goes on when there is room or the limit is raised.
type Limits struct {
	// PendingActivities is 2,000 by default. Steps are not counted.
	PendingActivities int
	// PendingChildren is 1,000 by default, and counts joins and starts too.
	PendingChildren int
	// PendingTimers is 2,000 by default.
	PendingTimers int
	// PendingSignals is how many signals and messages may wait to be received: 5,000 by default.
	PendingSignals int
	// PendingUpdates is how many may have no outcome yet: 500 by default.
	PendingUpdates int
	// HistoryEvents is 50,000 by default.
	HistoryEvents int
}

// An Engine records workflows and hands their tasks to workers. It runs no
// workflow code itself. Any number of engines may share a database.
type Engine engine.Engine

// Open creates or upgrades the database's tables and starts an engine. Work that
// a process had under way when it died is taken again: at once on SQLite, and on
// PostgreSQL within ten seconds. ctx bounds only the opening.
func Open(ctx context.Context, config Config) (*Engine, error) {
	if config.DB == nil {
		return nil, errors.New(`perdure: Config.DB is required, such as sqlite.File("perdure.db")`)
	}
	if l := config.Limits; min(l.PendingActivities, l.PendingChildren, l.PendingTimers, l.PendingSignals, l.PendingUpdates, l.HistoryEvents) < 0 {
		return nil, protocol.Invalid.Errorf("a limit cannot be negative")
	}
	defaults, err := config.defaults()
	if err != nil {
		return nil, err
	}
	log := cmp.Or(config.Logger, slog.Default())
	payloads, err := config.Payloads.open(ctx)
	if payloads.Log = log; err == nil {
		err = cmp.Or(checkFolder(payloads.Folder), config.Admission.check())
	}
	if err != nil {
		return nil, err
	}
	driver, err := config.DB.Open(ctx)
	if err != nil {
		return nil, err
	}
	if payloads.Folder != "" && driver.Folder() == "" {
		log.Warn("large values go in a folder, which every node on this database must share; if there are several, leave it out or use S3")
	}
	if b := payloads.Bucket; b != nil && b.Problem != "" {
		log.Warn("S3 cannot be used for large values", "configuration_error", b.Problem)
	}
	core, err := engine.Open(ctx, engine.Config{
		Driver: driver, Logger: log, Now: time.Now, Limits: protocol.Limits(config.Limits),
		Payloads: payloads, Admission: admission.Gate(config.Admission), Defaults: defaults,
	})
	return (*Engine)(core), err
}

func (c Config) defaults() (protocol.Settings, error) {
	s := protocol.Settings{Retention: c.Retention, Quota: protocol.Quota(c.Quota)}
	err := cmp.Or(protocol.CheckRetention(s.Retention), s.Quota.Check())
	for _, given := range c.Caps {
		s.Caps, err = append(s.Caps, protocol.Cap(given)), cmp.Or(err, protocol.Cap(given).Check())
	}
	return s, err
}

// Client returns a client for this engine, whose calls never leave the process.
func (e *Engine) Client() *flow.Client {
	return flow.NewClient((*engine.Engine)(e).InProcess(protocol.DefaultNamespace))
}

// ClientOf is Client for another namespace, which [flow.Client.PutNamespace] creates.
func (e *Engine) ClientOf(ctx context.Context, namespace string) (*flow.Client, error) {
	core := (*engine.Engine)(e)
	if found, err := core.Served(ctx, namespace); found == nil {
		return nil, cmp.Or(err, protocol.NoSuchNamespace.Errorf("there is no namespace %q", namespace))
	}
	return flow.NewClient(core.InProcess(namespace)), nil
}

// Close finishes the commits under way and closes the database. Calls that are
// waiting, and later ones, return [flow.ErrEngineClosed].
//
// Stop workers first, so that their steps can finish. Steps that are still
// running are cancelled, and run again when the database is next opened.
func (e *Engine) Close() error { return (*engine.Engine)(e).Close() }
