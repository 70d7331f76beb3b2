// Package api serves the Durable Workflow routes and Perdure's own. Wire shapes
// come in and engine calls go out.
//
// What all routes share is written once: [API.serve] admits a request and sends
// its reply or refusal, and a handler only turns one typed value into another.
package api

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/klauspost/compress/gzhttp"

	"github.com/perdure-dev/perdure/internal/engine"
)

// compressFrom is the least size of reply, in bytes, that is worth compressing.
const compressFrom = 16 << 10

// API is the handler of every route under /api.
type API struct {
	mux       *http.ServeMux
	engine    *engine.Engine
	config    Config
	throttles sync.Map // by namespace
	sticky    stickyClaims
	metrics   http.Handler
	draining  context.Context
	// Drain ends every long poll.
	Drain context.CancelFunc
}

// New returns the routes of an engine.
func New(e *engine.Engine, config Config) (*API, error) {
	config = config.withDefaults()
	if err := config.check(); err != nil {
		return nil, err
	}
	a := &API{mux: http.NewServeMux(), engine: e, config: config, metrics: metricsOf(e), sticky: newStickyClaims()}
	a.draining, a.Drain = context.WithCancel(context.Background())

	compress, err := gzhttp.NewWrapper(gzhttp.MinSize(compressFrom), gzhttp.EnableZstd(false), gzhttp.CompressionLevel(1))
	if err != nil {
		return nil, err
	}
	a.mux.HandleFunc("/", a.noSuchRoute)
	for pattern, methods := range a.paths() {
		var handler http.Handler = a.dispatch(methods)
		if plane := methods.any().plane; !config.DisableCompression && plane != nativePlane && plane != payloadPlane {
			handler = compress(handler)
		}
		a.mux.Handle(pattern, handler)
	}
	return a, nil
}

// ServeHTTP refuses a path with an empty or dotted segment. The mux would redirect
// it, in HTML, to some other route and out of any prefix that was stripped.
func (a *API) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if given := r.URL.EscapedPath(); !path.IsAbs(given) || path.Clean(given) != given {
		a.noSuchRoute(w, r)
		return
	}
	a.mux.ServeHTTP(w, r)
}

// methods holds the routes of one path.
type methods map[string]*route

func (m methods) names() []string { return slices.Sorted(maps.Keys(m)) }
func (m methods) any() *route     { return m[m.names()[0]] }

func (a *API) paths() map[string]methods {
	paths := map[string]methods{}
	for _, r := range a.routes() {
		method, path, _ := strings.Cut(r.pattern, " ")
		if paths[path] == nil {
			paths[path] = methods{}
		}
		paths[path][method] = &r
	}
	return paths
}

// dispatch picks the method itself, because the mux would not refuse in JSON.
func (a *API) dispatch(m methods) http.HandlerFunc {
	wrongMethod := *m.any()
	wrongMethod.handle.serve = func(c *call) (reply, error) {
		allowed := strings.Join(m.names(), ", ")
		c.w.Header().Set("Allow", allowed)
		return nil, refuse(http.StatusMethodNotAllowed, "method_not_allowed", "this route takes %s", allowed)
	}
	return func(w http.ResponseWriter, r *http.Request) {
		a.serve(cmp.Or(m[strings.Replace(r.Method, http.MethodHead, http.MethodGet, 1)], &wrongMethod), w, r)
	}
}

// longPoll returns a context that ends after wait, or when the server drains.
func (a *API) longPoll(ctx context.Context, wait time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(ctx, wait)
	stop := context.AfterFunc(a.draining, cancel)
	return ctx, func() { stop(); cancel() }
}
