package cli

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/perdure-dev/perdure"
	"github.com/perdure-dev/perdure/internal/demo"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/release"
	"github.com/perdure-dev/perdure/server"
)

const (
	defaultDatabase = "perdure.db"
	defaultAddress  = "127.0.0.1:8080"
	// shutdownTimeout is how long requests under way get to finish.
	shutdownTimeout = 20 * time.Second
	idleTimeout     = 2 * time.Minute
	maxHeaderBytes  = 64 << 10
)

type serveOptions struct {
	server.Config
	limits              perdure.Limits
	storage             storage
	defaults            defaults
	principals          string
	admission           perdure.Admission
	listen, db          string
	tlsCert, tlsKey     string
	logFormat, logLevel string
	compress, ui, demo  bool
}

func serveCommand() *cobra.Command {
	var o serveOptions
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the engine as a server",
		Long: `Run the engine as a server, for Go workers and the official Durable Workflow SDKs,
with a web UI at its root.

Without a token it listens on loopback only. A flag overrides the variable named
beside it. Other users of a machine can read flags, so give tokens as variables.`,
		Args: cobra.NoArgs,
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&o.listen, "listen", defaultAddress, "address to listen on")
	flags.StringVar(&o.db, "db", defaultDatabase, "SQLite file or PostgreSQL URL")
	flags.BoolVar(&o.demo, "demo", false, "run sample workflows on a scratch database, to try the web UI")
	flags.BoolVar(&o.ui, "ui", true, "serve the web UI at /")
	flags.StringVar(&o.Token, "token", "", "token that admits every request")
	flags.StringVar(&o.WorkerToken, "worker-token", "", "token for taking and finishing tasks")
	flags.StringVar(&o.ReaderToken, "reader-token", "", "token for inspecting workflows and reading metrics")
	flags.StringVar(&o.OperatorToken, "operator-token", "", "token for starting, inspecting and stopping workflows")
	flags.StringVar(&o.AdminToken, "admin-token", "", "token for operating and for managing namespaces")
	flags.StringVar(&o.principals, "principals", "", "JSON list of tokens, each with a subject, roles and perhaps a tenant; or @FILE")
	flags.StringVar(&o.SigningKey, "signing-key", "", "key that signs exported bundles, and must have signed imported ones")
	flags.StringVar(&o.SigningKeyID, "signing-key-id", "", "name of that key in bundles")
	flags.StringVar(&o.tlsCert, "tls-cert", "", "PEM certificate chain, to serve HTTPS")
	flags.StringVar(&o.tlsKey, "tls-key", "", "PEM key of the certificate")
	flags.StringVar(&o.DefaultNamespace, "default-namespace", "default", "namespace of requests that name none")
	flags.IntVar(&o.MaxRequestSize, "max-request-size", 2<<20, "largest JSON request, in bytes")
	flags.IntVar(&o.MaxCommands, "max-commands", 1000, "most commands in an official worker's workflow task")
	limits := protocol.Limits{}.WithDefaults()
	flags.IntVar(&o.limits.PendingActivities, "max-pending-activities", limits.PendingActivities, "most activities that a run may have open")
	flags.IntVar(&o.limits.PendingChildren, "max-pending-children", limits.PendingChildren, "most children that a run may have open")
	flags.IntVar(&o.limits.PendingTimers, "max-pending-timers", limits.PendingTimers, "most timers that a run may have open")
	flags.IntVar(&o.limits.PendingSignals, "max-pending-signals", limits.PendingSignals, "most signals and messages that may wait in a run")
	flags.IntVar(&o.limits.PendingUpdates, "max-pending-updates", limits.PendingUpdates, "most updates that a run may have open")
	flags.IntVar(&o.limits.HistoryEvents, "max-history-events", limits.HistoryEvents, "length of history at which a run is parked")
	secondsVar(flags, &o.RequestTimeout, "request-timeout", 30*time.Second, "how long a caller may take to send a request or read on")
	secondsVar(flags, &o.PollTimeout, "poll-timeout", 30*time.Second, "how long a long poll waits unless it asks otherwise")
	secondsVar(flags, &o.WorkflowTaskTimeout, "workflow-task-timeout", time.Minute, "an official worker's lease on a workflow task")
	secondsVar(flags, &o.ActivityTaskTimeout, "activity-task-timeout", 5*time.Minute, "an official worker's lease on an activity task")
	secondsVar(flags, &o.HeartbeatInterval, "heartbeat-interval", 10*time.Second, "how often official workers report")
	o.defaults.addFlags(flags)
	o.storage.addFlags(flags)
	o.storage.addLimitFlags(flags)
	secondsVar(flags, &o.TransferTimeout, "payload-timeout", 0, "how long an upload or fetch may stand still (default: the request timeout)")
	flags.StringVar(&o.admission.File, "admission-file", "", "file in which a monitor says whether storage has room")
	flags.StringVar(&o.admission.Source, "admission-source", "", "name that the file must carry")
	secondsVar(flags, &o.admission.MaxAge, "admission-max-age", 15*time.Second, "age at which the file is stale")
	flags.BoolVar(&o.compress, "compress", true, "send large replies with gzip")
	flags.StringVar(&o.logFormat, "log-format", "text", "text or json")
	flags.StringVar(&o.logLevel, "log-level", "info", "debug, info, warn or error")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	cmd.MarkFlagsMutuallyExclusive("demo", "db")
	nameVariables(flags)
	completeFiles(cmd, "db", "tls-cert", "tls-key", "payload-folder", "admission-file")
	completeFrom(cmd, "log-format", "text", "json")
	completeFrom(cmd, "log-level", "debug", "info", "warn", "error")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := readEnvironment(flags, os.Environ()); err != nil {
			return err
		}
		if o.DisableCompression, o.DisableUI = !o.compress, !o.ui; o.demo {
			scratch, err := os.MkdirTemp("", "perdure-demo-")
			if err != nil {
				return err
			}
			defer os.RemoveAll(scratch)
			o.db, o.storage = filepath.Join(scratch, defaultDatabase), storage{} // so that no variable leads it to real storage
		}
		return o.serve(cmd.Context(), cmd.ErrOrStderr())
	}
	return cmd
}

func (o *serveOptions) serve(ctx context.Context, logTo io.Writer) (err error) {
	if o.Logger, err = newLogger(logTo, o.logFormat, o.logLevel); err != nil {
		return err
	}
	if o.Principals, err = readPrincipals(o.principals); err != nil {
		return usagef("--principals or DW_PRINCIPAL_TOKENS: %w", err)
	}
	listener, url, err := o.open(ctx)
	if err != nil {
		return err
	}
	defer listener.Close()
	o.storage.Audit = o.Logger
	config := perdure.Config{DB: database(o.db), Logger: o.Logger, Limits: o.limits, Payloads: o.storage.config(), Admission: o.admission}
	o.defaults.applyTo(&config)
	engine, err := perdure.Open(ctx, config)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, engine.Close()) }()
	handler, err := server.New(engine, o.Config)
	if err != nil {
		return usagef("%w", err)
	}

	web := &http.Server{
		Handler: handler, ReadHeaderTimeout: o.RequestTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: maxHeaderBytes,
		ErrorLog: slog.NewLogLogger(o.Logger.Handler(), slog.LevelWarn),
	}
	defer web.Close()
	web.RegisterOnShutdown(handler.Drain)
	failed := make(chan error, 2)
	go func() { failed <- web.Serve(listener) }()
	if o.demo {
		var samples sync.WaitGroup
		running, stop := context.WithCancel(ctx)
		defer samples.Wait()
		defer stop()
		samples.Go(func() {
			if err := demo.Run(running, engine.Client()); err != nil {
				failed <- fmt.Errorf("the demo: %w", err)
			}
		})
	}
	o.Logger.Info("serving", "url", url, "version", release.Version())
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}

	o.Logger.Info("shutting down")
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTimeout)
	defer cancel()
	if err := web.Shutdown(ctx); err != nil {
		o.Logger.Warn("requests that were still under way are cut off", "error", err)
	}
	return nil
}

func (o *serveOptions) open(ctx context.Context) (_ net.Listener, url string, err error) {
	address, err := net.ResolveTCPAddr("tcp", o.listen)
	if err != nil {
		return nil, "", usagef("--listen: %w", err)
	}
	if !address.IP.IsLoopback() && o.Token+o.WorkerToken+o.ReaderToken+o.OperatorToken+o.AdminToken == "" && len(o.Principals) == 0 {
		return nil, "", usagef("other machines could reach %s; set a token with DW_AUTH_TOKEN or --token, or listen on 127.0.0.1", o.listen)
	}
	var certificate tls.Certificate
	if o.tlsCert != "" {
		if certificate, err = tls.LoadX509KeyPair(o.tlsCert, o.tlsKey); err != nil {
			return nil, "", usagef("--tls-cert and --tls-key: %w", err)
		}
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address.String())
	switch {
	case err != nil:
		return nil, "", err
	case o.tlsCert == "":
		return listener, "http://" + listener.Addr().String(), nil
	}
	return tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{certificate}}), "https://" + listener.Addr().String(), nil
}

func newLogger(to io.Writer, format, levelName string) (*slog.Logger, error) {
	var level slog.Level
	if level.UnmarshalText([]byte(levelName)) != nil {
		return nil, usagef("--log-level takes debug, info, warn or error, not %q", levelName)
	}
	switch options := (&slog.HandlerOptions{Level: level}); format {
	case "text":
		return slog.New(slog.NewTextHandler(to, options)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(to, options)), nil
	}
	return nil, usagef("--log-format takes text or json, not %q", format)
}
