package api

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"os"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/perdure-dev/perdure/internal/bundle"
	"github.com/perdure-dev/perdure/internal/engine"
	"github.com/perdure-dev/perdure/internal/payload"
	"github.com/perdure-dev/perdure/internal/remote"
	"github.com/perdure-dev/perdure/internal/store"
	"github.com/perdure-dev/perdure/server/internal/auth"
)

// A call is one request being served.
type call struct {
	ctx context.Context
	w   http.ResponseWriter
	r   *http.Request

	caller        auth.Caller
	body          []byte
	namespaceName string
	namespace     *engine.Namespace // nil on a global route
	problems                        // with the request's fields

	poller *store.Worker // of a poll
	pollID string

	inlining
	status    int  // of the reply, unless it is a refusal
	answering bool // whether that has been sent, so that it is too late to refuse
	block     controlBlock
}

// A handler serves a route.
type handler struct {
	// serve returns what to send. If it returns neither, it has answered.
	serve func(*call) (reply, error)
	// in and out are the types of the JSON bodies, where there are such.
	in, out reflect.Type
}

// raw adapts a function that makes its own reply.
func raw(serve func(*call) (reply, error)) handler { return handler{serve: serve} }

// get adapts a function that reads no body.
func get[Out any](handle func(*call) (Out, error)) handler {
	return handler{out: reflect.TypeFor[Out](), serve: func(c *call) (reply, error) {
		out, err := handle(c)
		return replyOf(out), err
	}}
}

// post adapts a function of a JSON body.
func post[In, Out any](handle func(*call, *In) (Out, error)) handler {
	h := get(func(c *call) (out Out, err error) {
		in := new(In)
		if err := decode(c.r.Header.Get("Content-Type"), c.body, in); err != nil {
			return out, err
		}
		return handle(c, in)
	})
	h.in = reflect.TypeFor[In]()
	return h
}

func (a *API) serve(route *route, w http.ResponseWriter, r *http.Request) {
	c := &call{ctx: r.Context(), w: w, r: r, status: http.StatusOK, block: newControlBlock(route.operation, r)}
	c.inlining = a.inliningFor(route, r)
	began := time.Now()
	route.plane.announce(w.Header())

	var out reply
	err := a.admit(route, c)
	if err == nil && route.scope == oneNamespace && (route.plane == controlPlane || route.plane == ownPlane) {
		var done func()
		if done, err = a.Throttle(c.namespace); err == nil {
			defer done()
		}
	}
	if err == nil {
		out, err = route.handle.serve(c)
	}
	if err = cmp.Or(err, c.unfetched); err == nil && out != nil {
		err = a.send(route, c, out)
	}
	cut := err
	if err != nil && !c.answering {
		refused := a.refusalFor(route, c, err)
		if c.status = refused.status; refused.retryAfter > 0 {
			w.Header().Set("Retry-After", strconv.Itoa(refused.retryAfter))
		}
		cut = a.send(route, c, refused)
	}
	if cut != nil {
		defer panic(http.ErrAbortHandler) // so that part of a reply is not taken for all of it
		err = cut
	}

	level := slog.LevelDebug
	if c.status >= http.StatusInternalServerError && c.ctx.Err() == nil && a.draining.Err() == nil ||
		c.status == http.StatusRequestEntityTooLarge && route.plane == workerPlane { // its task will be given out again and again
		level = slog.LevelWarn
	}
	if log := a.config.Logger; log.Enabled(c.ctx, level) {
		path := r.URL.Path
		if route.plane == payloadPlane {
			path = r.Pattern // without the reference
		}
		log.Log(c.ctx, level, "request", "method", r.Method, "path", path, "status", c.status, "took", time.Since(began), "error", err)
	}
}

func (a *API) refusalFor(route *route, c *call, err error) *refusal {
	refused := c.refusalOf(err)
	switch {
	case c.unfetched != nil && route.plane == workerPlane: // the worker is not at fault, and must poll again
		return c.echoed(unavailable(refused.message))
	case c.hasBadReference():
		a.engine.Payloads().Audit(payload.Rejected, c.namespaceName, "", slog.String("reason", refused.reason))
		return refused
	case route.plane != payloadPlane:
		return c.echoed(refused)
	}
	if refused = refused.forTransfer(); payload.OutcomeOf(err) == "" { // or else the storage has logged it
		a.engine.Payloads().Audit(payload.Rejected, c.namespaceName, "", slog.String("reason", refused.reason))
	}
	return refused
}

// admit checks the caller first, so that a stranger can neither make the server
// hold a body nor learn which namespaces exist.
func (a *API) admit(route *route, c *call) (err error) {
	// Not every ResponseWriter has deadlines. Without them the http.Server's apply.
	connection := http.NewResponseController(c.w)
	_ = connection.SetReadDeadline(time.Now().Add(a.config.RequestTimeout))
	if c.caller, err = a.authenticate(c.r, route.roles); err != nil {
		return err
	}
	name := c.r.Header.Get("X-Namespace")
	if name == "" {
		name = cmp.Or(c.query("namespace"), c.caller.Tenant, a.config.DefaultNamespace)
	}
	c.namespaceName = strings.ToLower(name)
	if err := cmp.Or(c.confine(route), route.plane.negotiate(c.r.Header)); err != nil {
		return err
	}
	if c.body, err = a.readBody(route, c); err != nil {
		return err
	}
	_ = connection.SetReadDeadline(time.Time{}) // or it would end a long poll

	if route.scope != oneNamespace {
		return nil
	}
	if namespaceName.matches(c.namespaceName) {
		c.namespace, err = a.served(c.ctx, c.namespaceName)
	}
	if c.namespace == nil && err == nil {
		return noSuchNamespace(c.namespaceName)
	} else if err == nil {
		if c.namespace = c.namespace.As(c.caller.Subject); c.caller.Tenant != "" {
			c.namespace = c.namespace.Confined()
		}
	}
	return err
}

func (a *API) readBody(route *route, c *call) ([]byte, error) {
	limit := a.config.MaxRequestSize
	switch route.plane {
	case noPlane:
		limit = 1 << 10
	case payloadPlane:
		return nil, nil
	case nativePlane:
		limit = remote.MaxRequestSize
	}
	isBundle := route.operation == "import"
	if isBundle {
		limit = bundle.MaxSize + 64<<10 // with its options
	}
	var body []byte
	var err error = &http.MaxBytesError{}
	if c.r.ContentLength <= int64(limit) || !isBundle { // a small one is read, or its sender might miss the refusal
		body, err = io.ReadAll(http.MaxBytesReader(c.w, c.r.Body, int64(limit)))
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge && isBundle {
		return nil, bundle.ErrTooLarge
	} else if tooLarge {
		return nil, refuse(http.StatusRequestEntityTooLarge, "payload_too_large", "the request is over the limit of %d bytes", limit).
			with(struct {
				Limit int `json:"limit"`
			}{limit})
	}
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, refuse(http.StatusRequestTimeout, "request_timeout", "the request did not arrive within %v", a.config.RequestTimeout)
	case err != nil:
		return nil, refuse(http.StatusBadRequest, "malformed_json", "the request was cut short: %v", err)
	}
	return body, nil
}

func (c *call) query(name string) string { return c.r.URL.Query().Get(name) }
