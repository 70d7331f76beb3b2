package ui

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/perdure-dev/perdure/internal/engine"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/server/internal/auth"
)

// A visit is one request being served.
type visit struct {
	*UI
	ctx context.Context
	w   http.ResponseWriter
	r   *http.Request
	now history.Time

	query     url.Values
	caller    auth.Caller
	namespace *engine.Namespace // nil outside one
	wanted    history.Payload   // the value that was asked for by itself, once the page has come to it
}

const securityPolicy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

var errSignedOut = errors.New("the caller has not signed in")

func (u *UI) serve(route route, w http.ResponseWriter, r *http.Request) {
	v := &visit{UI: u, ctx: r.Context(), w: w, r: r, now: history.TimeOf(time.Now()), query: r.URL.Query()}
	w.Header().Set("Content-Security-Policy", securityPolicy)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Referrer-Policy", "same-origin")
	w.Header().Set("Cache-Control", "no-store")

	var shown page
	err := v.admit(route)
	if err == nil {
		shown, err = route.handle(v)
	}
	if err == nil && v.query.Has(wantedValue) && shown != nil {
		shown, err = showValue(v, shown)
	}
	switch {
	case errors.Is(err, errSignedOut):
		_, _ = v.redirect(v.root() + link("sign-in", "next", strings.TrimPrefix(r.URL.RequestURI(), "/")))
	case err != nil:
		v.render(v.explain(err))
	case shown != nil:
		v.render(shown)
	}
}

// admit checks the caller first, so that a stranger learns nothing of which namespaces exist.
func (v *visit) admit(route route) (err error) {
	if len(v.config.Keys) > 0 {
		v.caller = v.session()
	} else if err := auth.RequireLocal(v.r); err != nil {
		return refusal{http.StatusForbidden, sentence(err.Error())}
	} else {
		v.caller = auth.Caller{Roles: auth.Any}
	}
	name := v.r.PathValue("namespace")
	switch {
	case v.origins.Check(v.r) != nil:
		return refusal{http.StatusForbidden, "This request came from another site, and nothing was done."}
	case route.roles != 0 && !v.caller.Has(auth.Reading):
		return errSignedOut
	case name != "" && !v.caller.Reaches(name):
		return refusal{http.StatusForbidden, fmt.Sprintf("Your token is confined to namespace %q.", v.caller.Tenant)}
	case name != "":
		if v.namespace, err = v.engine.Served(v.ctx, name); v.namespace == nil {
			return cmp.Or(err, protocol.NoSuchNamespace.Errorf("there is no namespace %.128q", name))
		}
		v.namespace = v.namespace.As(v.caller.Subject)
	}
	if route.roles != 0 && !v.caller.Has(route.roles) {
		return refusal{http.StatusForbidden, "Your token can only read. Sign in with an operator's to do this."}
	}
	return v.readForm()
}

func (v *visit) readForm() error {
	connection := http.NewResponseController(v.w) // without deadlines of its own, the http.Server's apply
	_ = connection.SetReadDeadline(time.Now().Add(v.config.RequestTimeout))
	v.r.Body = http.MaxBytesReader(v.w, v.r.Body, int64(v.config.MaxRequestSize))
	switch err := v.r.ParseForm(); {
	case errors.As(err, new(*http.MaxBytesError)):
		return refusal{http.StatusRequestEntityTooLarge, fmt.Sprintf("The form is over the limit of %s. Go back to shorten it.", size(int64(v.config.MaxRequestSize)))}
	case err != nil:
		return protocol.Invalid.Errorf("the request cannot be read: %v", err)
	}
	_ = connection.SetReadDeadline(time.Time{}) // or it would end a wait for an answer
	return nil
}

// param returns one from the URL, without the spaces that come of pasting.
func (v *visit) param(name string) string { return strings.TrimSpace(v.query.Get(name)) }

// number is zero if the parameter is missing.
func (v *visit) number(name string) (int, error) {
	n, err := strconv.ParseUint(cmp.Or(v.param(name), "0"), 10, 31)
	if err != nil {
		return 0, protocol.Invalid.Errorf("the %s must be a whole number, not %.40q", name, v.param(name))
	}
	return int(n), nil
}

// runID is zero for no text.
func runID(text string) (history.RunID, error) {
	if text == "" {
		return history.RunID{}, nil
	}
	id, err := history.ParseRunID(text)
	if err != nil {
		return id, protocol.Invalid.Errorf("%v", err)
	}
	return id, nil
}

// describe returns the run that the URL names.
func (v *visit) describe() (protocol.Description, error) {
	id, err := runID(v.param("run"))
	if err != nil {
		return protocol.Description{}, err
	}
	return v.namespace.Describe(v.ctx, protocol.RunRef{WorkflowID: v.query.Get("id"), RunID: id})
}
