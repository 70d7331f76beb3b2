// Package ui serves the web pages. They are rendered here, and work without their script.
//
// A namespace's pages are all at /ns/{namespace}/{page}, and every id is in the query. So each link is
// relative and holds under any prefix, and no id can be taken for part of a path.
package ui

import (
	"log/slog"
	"net/http"
	"path"
	"regexp"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/klauspost/compress/gzhttp"

	"github.com/perdure-dev/perdure/internal/history"

	"github.com/perdure-dev/perdure/internal/bundle"
	"github.com/perdure-dev/perdure/internal/engine"
	"github.com/perdure-dev/perdure/server/internal/auth"
)

// Config is the part of server.Config that concerns the pages, with its defaults filled in.
type Config struct {
	Keys             auth.Keys
	DefaultNamespace string
	Signer           bundle.Signer
	MaxRequestSize   int
	RequestTimeout   time.Duration
	Compress         bool
	// Throttle counts a command against its namespace's quota.
	Throttle func(*engine.Namespace) (done func(), _ error)
	Logger   *slog.Logger
}

// UI is the handler of every path that it [Serves].
type UI struct {
	http.Handler
	engine  *engine.Engine
	config  Config
	origins http.CrossOriginProtection
	errors  *lru.Cache[history.RunID, string] // of failed runs, which a live page would read again and again
}

// New returns the pages of an engine.
func New(e *engine.Engine, config Config) *UI {
	mux := http.NewServeMux()
	u := &UI{Handler: mux, engine: e, config: config}
	u.errors, _ = lru.New[history.RunID, string](10 * sampleSize) // fails only for no size
	for _, route := range routes() {
		mux.HandleFunc(route.pattern, func(w http.ResponseWriter, r *http.Request) { u.serve(route, w, r) })
	}
	if config.Compress {
		u.Handler = gzhttp.GzipHandler(mux)
	}
	return u
}

var ownPath = regexp.MustCompile(`^/(ns/.+|static/.+|sign-in|sign-out)$`)

// Serves leaves out a path with an empty or dotted segment, which a mux would redirect out of any prefix.
func Serves(escaped string) bool {
	return escaped == "/" || ownPath.MatchString(escaped) && path.Clean(escaped) == strings.TrimSuffix(escaped, "/")
}
