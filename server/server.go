// Package server serves an engine over HTTP: to Go programs that use [flow.Dial],
// to the official Durable Workflow SDKs and their dw command, and to people as a web UI.
//
// The UI is at / and the routes are under /api. Both work under any prefix:
//
//	handler, err := server.New(engine, server.Config{Token: token})
//	...
//	mux.Handle("/workflows/", http.StripPrefix("/workflows", handler))
//	httpServer.RegisterOnShutdown(handler.Drain)
package server

import (
	"log/slog"
	"net/http"
	"time"

	"github.com/perdure-dev/perdure"
	"github.com/perdure-dev/perdure/internal/bundle"
	"github.com/perdure-dev/perdure/internal/engine"
	"github.com/perdure-dev/perdure/server/internal/api"
	"github.com/perdure-dev/perdure/server/internal/ui"
)

// Config is how a server behaves. Its zero value works.
//
// With no token at all, a server answers only callers on its own machine, and
// no web page from another origin.
type Config struct {
	// Token admits every request. Once any other token is set, it is only another
	// AdminToken.
	Token string
	// WorkerToken takes and finishes tasks, and reads history.
	WorkerToken string
	// ReaderToken inspects and queries workflows, reads the metrics, and changes nothing.
	ReaderToken string
	// OperatorToken starts, inspects, signals and stops workflows.
	OperatorToken string
	// AdminToken does what an operator may, and manages namespaces.
	AdminToken string
	// Principals are tokens that say who calls, and may be confined to one namespace.
	Principals []Principal

	// DefaultNamespace serves requests that name none. It is "default" if empty.
	DefaultNamespace string

	// SigningKey, if set, signs the bundles that the export route gives, and is wanted of those
	// that are imported. SigningKeyID names it in them.
	SigningKey, SigningKeyID string

	// MaxRequestSize bounds a JSON request, in bytes. It is 2 MiB if zero.
	MaxRequestSize int
	// MaxCommands bounds the commands of an official worker's workflow task. It is
	// 1,000 if zero, and at most 10,000.
	MaxCommands int
	// RequestTimeout is how long a caller may take to send a request, or to take
	// each part of the reply. It is 30 seconds if zero.
	RequestTimeout time.Duration

	// TransferTimeout is how long the upload or fetch of a large value may stand still. It
	// is RequestTimeout if zero.
	TransferTimeout time.Duration
	// PollTimeout is how long a long poll waits unless it asks otherwise. It is 30
	// seconds if zero, and at most a minute.
	PollTimeout time.Duration
	// WorkflowTaskTimeout is an official worker's lease on a workflow task. It is a
	// minute if zero.
	WorkflowTaskTimeout time.Duration
	// ActivityTaskTimeout is an official worker's lease on an activity task, which
	// each heartbeat renews. It is five minutes if zero.
	ActivityTaskTimeout time.Duration
	// HeartbeatInterval is how often official workers are asked to report. It is
	// ten seconds if zero.
	HeartbeatInterval time.Duration

	// DisableCompression stops large replies being sent with gzip.
	DisableCompression bool
	// DisableUI leaves only the routes for programs.
	DisableUI bool
	// Logger is slog.Default() if nil.
	Logger *slog.Logger
}

// A Server is an [http.Handler].
type Server struct {
	api *api.API
	ui  *ui.UI // nil if it is disabled
}

// New returns a server for the engine, or says what is wrong with the config.
func New(e *perdure.Engine, config Config) (*Server, error) {
	keys, err := config.keys()
	if err != nil {
		return nil, err
	}
	a, err := api.New((*engine.Engine)(e), api.Config{
		Keys: keys, DefaultNamespace: config.DefaultNamespace, SigningKey: config.SigningKey, SigningKeyID: config.SigningKeyID,
		MaxRequestSize: config.MaxRequestSize, MaxCommands: config.MaxCommands, RequestTimeout: config.RequestTimeout, TransferTimeout: config.TransferTimeout,
		PollTimeout: config.PollTimeout, WorkflowTaskTimeout: config.WorkflowTaskTimeout, ActivityTaskTimeout: config.ActivityTaskTimeout,
		HeartbeatInterval: config.HeartbeatInterval, DisableCompression: config.DisableCompression, Logger: config.Logger,
	})
	if err != nil {
		return nil, err
	}
	s := &Server{api: a}
	if c := a.Config(); !config.DisableUI {
		s.ui = ui.New((*engine.Engine)(e), ui.Config{
			Keys: keys, DefaultNamespace: c.DefaultNamespace, Signer: bundle.Signer{Key: c.SigningKey, KeyID: c.SigningKeyID},
			MaxRequestSize: c.MaxRequestSize, RequestTimeout: c.RequestTimeout, Compress: !c.DisableCompression, Throttle: a.Throttle, Logger: c.Logger,
		})
	}
	return s, nil
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if s.ui != nil && ui.Serves(r.URL.EscapedPath()) {
		s.ui.ServeHTTP(w, r)
	} else {
		s.api.ServeHTTP(w, r)
	}
}

// Drain ends long polls, now and from now on, and makes the server report that
// it is not ready. Other requests are still served. Pass it to
// [http.Server.RegisterOnShutdown], or a shutdown will wait for every poll.
func (s *Server) Drain() { s.api.Drain() }
