package flow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/perdure-dev/perdure/durable"
	"github.com/perdure-dev/perdure/flow/internal/replay"
	"github.com/perdure-dev/perdure/flow/internal/worker"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// WorkerConfig tunes a [Worker]. The zero value works.
type WorkerConfig struct {
	// Queue is where it takes work from: "default" if empty.
	Queue string
	// BuildID names this version of the code. Once a build is promoted, new runs are pinned to
	// it, and only its workers take them. See [Client.RollOut].
	BuildID string
	// MaxWorkflows is how many runs it advances at once: 1,000 if zero. A run
	// counts while its code or one of its steps is running, not while it waits.
	MaxWorkflows int
	// MaxActivities is how many activities it runs at once: 1,000 if zero.
	MaxActivities int
	// MaxSessions is how many sessions it holds at once: none if zero. See [OpenSession].
	MaxSessions int
	// Capabilities are what it has that a session may require, such as "gpu".
	Capabilities []string
	// CacheSize is how many waiting runs it keeps in memory, ready to go on without
	// a replay: 1,000 if zero. If negative it keeps none and replays a run after
	// every event, which is slow but quick to expose code that is not repeatable.
	CacheSize int
	// StopTimeout is how long steps and activities get to finish when the worker
	// stops, before their contexts are cancelled: 10 s if zero, none if negative.
	StopTimeout time.Duration
	// Interceptors follow those of its client.
	Interceptors []Interceptor
	// Logger is slog.Default() if nil.
	Logger *slog.Logger
}

// A Worker runs the workflows and activities that it has been given through
// their Handle methods.
type Worker struct {
	client   *Client
	config   worker.Config
	handled  map[string]bool
	mistakes []error
	started  atomic.Bool
}

// NewWorker returns a worker that handles nothing yet. One that only checks bundles needs no client.
func NewWorker(client *Client, config WorkerConfig) *Worker {
	const defaultLimit = 1000
	w := &Worker{client: client, handled: map[string]bool{}, config: worker.Config{
		Build:         config.BuildID,
		Failed:        func(err error) protocol.Result { return failedAttempt(NonRetryable(err)) },
		Queue:         cmp.Or(config.Queue, protocol.DefaultQueue),
		Workflows:     map[string]replay.Workflow{},
		Activities:    map[string]worker.Activity{},
		Logger:        cmp.Or(config.Logger, slog.Default()),
		MaxWorkflows:  cmp.Or(config.MaxWorkflows, defaultLimit),
		MaxActivities: cmp.Or(config.MaxActivities, defaultLimit),
		MaxSessions:   config.MaxSessions,
		Capabilities:  config.Capabilities,
		CacheSize:     max(cmp.Or(config.CacheSize, defaultLimit), 0),
		StopTimeout:   cmp.Or(config.StopTimeout, 10*time.Second),
	}}
	if client != nil {
		w.config.Engine, w.config.Load = client.plain, client.values.Load
		config.Interceptors = slices.Concat(client.interceptors, config.Interceptors)
	}
	interceptWorker(&w.config, config.Interceptors)
	if min(config.MaxWorkflows, config.MaxActivities, config.MaxSessions) < 0 {
		w.mistakes = append(w.mistakes, errors.New("MaxWorkflows, MaxActivities and MaxSessions cannot be negative"))
	}
	return w
}

// Run works until ctx ends. It then takes no new work, lets what is under way
// finish within the StopTimeout, hands the rest back for other workers, and
// returns nil. Stopping never changes the outcome of a run.
//
// If a handler is mistaken, Run logs that and returns it at once, having done
// nothing. It returns [ErrEngineClosed] if an embedded engine closes first, and
// [ErrDenied] if a server refuses the worker's token. It outlasts a server's restart.
func (w *Worker) Run(ctx context.Context) error {
	w.started.Store(true)
	err := w.ready(true)
	if err == nil {
		err = worker.Run(ctx, w.config)
	}
	// Run is often started with go, where nobody would see the error.
	if err != nil && !errors.Is(err, ErrEngineClosed) {
		w.config.Logger.Error("the worker cannot run", "error", err)
	}
	return err
}

func (w *Worker) ready(needsClient bool) error {
	switch {
	case len(w.mistakes) > 0:
		return errors.Join(w.mistakes...)
	case len(w.handled) == 0:
		return errors.New("the worker has no handlers; call Handle on a Workflow or Activity first")
	case needsClient && w.client == nil:
		return errors.New("the worker has no client")
	}
	return nil
}

// admit reports whether a handler may be added, and notes why not for Run.
func admit[In, Out any](w *Worker, kind, name, queue string, missing bool) bool {
	handler := fmt.Sprintf("%s %q", kind, name)
	if w.started.Load() {
		panic("flow: " + handler + " was given to a worker that is already running")
	}
	err := cmp.Or(protocol.CheckName("its name", name), durable.Check[In](), durable.Check[Out]())
	switch {
	case missing:
		err = errors.New("its function is nil")
	case w.handled[handler]:
		err = errors.New("it is handled twice")
	case queue != "" && queue != w.config.Queue:
		err = fmt.Errorf("it is declared on queue %q, but the worker serves %q", queue, w.config.Queue)
	}
	if err != nil {
		w.mistakes = append(w.mistakes, fmt.Errorf("%s: %w", handler, err))
	}
	w.handled[handler] = true
	return err == nil
}
