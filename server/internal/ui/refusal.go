package ui

import (
	"errors"
	"net/http"
	"strings"

	"github.com/perdure-dev/perdure/internal/engine/admission"
	"github.com/perdure-dev/perdure/internal/payload"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A refusal is the pages' own. Any other error is the engine's.
type refusal struct {
	status  int
	message string
}

func (r refusal) Error() string { return r.message }

type refusalPage struct {
	frame
	Message string
}

func (v *visit) explain(err error) *refusalPage {
	r := v.refusalOf(err)
	return &refusalPage{frame{template: "refusal", status: r.status, Title: capital(strings.ToLower(http.StatusText(r.status)))}, r.message}
}

func (v *visit) refusalOf(err error) refusal {
	if own, ok := errors.AsType[refusal](err); ok {
		return own
	}
	r := refusal{http.StatusConflict, sentence(protocol.DetailOf(err))}
	switch code, _ := errors.AsType[protocol.Code](err); code {
	case protocol.Invalid, protocol.UnknownName, protocol.WrongArguments, protocol.TooLarge:
		r.status = http.StatusBadRequest
	case protocol.NotFound, protocol.NoSuchStore, protocol.NoSuchEffect, protocol.NoSuchSchedule, protocol.NoSuchNamespace:
		r.status = http.StatusNotFound
	case protocol.OverQuota:
		r.status = http.StatusTooManyRequests
	case protocol.Unavailable, protocol.Shutdown, "":
		if v.ctx.Err() == nil {
			v.config.Logger.Warn("request", "method", v.r.Method, "path", v.r.URL.Path, "error", err)
		}
		// A database's own words may name hosts and files.
		if r.status = http.StatusServiceUnavailable; payload.OutcomeOf(err) == "" && !errors.As(err, new(*admission.Refusal)) {
			r.message = "The database did not answer as it should. The server's log says more. It is safe to try again."
		}
	}
	return r
}
