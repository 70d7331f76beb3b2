package flow_test

import (
	"context"
	"io"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/internal/engine"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/remote"
	"github.com/perdure-dev/perdure/internal/remote/remotetest"
	"github.com/perdure-dev/perdure/server"
)

const token = "secret"

// A wire is what lies between the engine of a remote world and its callers.
type wire struct {
	network remotetest.Network
	hangUp  func()
	tap     atomic.Pointer[tap]
}

// A tap sees each piece of a response. If it says so, the piece is lost, and the
// connection with it.
type tap func(piece []byte) (lose bool)

func (w *world) dial(to flow.Remote) *flow.Client {
	w.Helper()
	to.URL, to.HTTPClient = remotetest.URL, w.network.Client()
	client, err := flow.Dial(to)
	w.must(err)
	return client
}

func (w *world) listen() {
	handler := w.handler()
	w.hangUp = w.network.Serve(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		ctx, cancel := context.WithCancel(request.Context())
		defer cancel()
		tapped := &tappedResponse{ResponseWriter: response, tap: &w.tap, cancel: cancel}
		if handler.ServeHTTP(tapped, request.WithContext(ctx)); tapped.lost {
			panic(http.ErrAbortHandler)
		}
	}))
}

func (w *world) handler() http.Handler {
	namespace, err := (*engine.Engine)(w.engine).Served(w.ctx, protocol.DefaultNamespace)
	w.must(err)
	transfers, err := server.New(w.engine, server.Config{Token: token, Logger: w.logger()})
	w.must(err)
	return http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		if strings.HasPrefix(request.URL.Path, remote.PayloadPath) || strings.HasSuffix(request.URL.Path, remote.ImportPath) {
			transfers.ServeHTTP(response, request)
		} else if request.Header.Get("Authorization") != "Bearer "+token {
			response.WriteHeader(http.StatusUnauthorized)
		} else if body, err := io.ReadAll(request.Body); err == nil {
			_ = remote.Serve(request.Context(), response, body, remote.Host{Engine: namespace, AsWorker: true, AsClient: true})
		}
	})
}

type tappedResponse struct {
	http.ResponseWriter
	tap    *atomic.Pointer[tap]
	cancel context.CancelFunc
	lost   bool
}

func (r *tappedResponse) Write(piece []byte) (int, error) {
	if tap := r.tap.Load(); r.lost || tap != nil && (*tap)(piece) {
		r.lost = true
		r.cancel()
		return 0, io.ErrClosedPipe
	}
	return r.ResponseWriter.Write(piece)
}

func (r *tappedResponse) Unwrap() http.ResponseWriter { return r.ResponseWriter }
