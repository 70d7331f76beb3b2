package cli

import (
	"context"
	"errors"

	"github.com/perdure-dev/perdure/internal/payload"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// Scripts rely on these numbers.
const (
	exitFailure     = 1
	exitUsage       = 2
	exitUnavailable = 3
	exitDenied      = 4
	exitNotFound    = 5
	exitConflict    = 6
	exitTimeout     = 7
	exitUnfinished  = 8
)

const exitHelp = `Exit codes:
  0  success
  1  any other failure
  2  a wrong command line or input
  3  the server or database cannot be reached, or no worker answers a query
  4  the token is refused
  5  there is no such workflow, update, effect, store, schedule, namespace or declared name
  6  the id, key or hold is taken, the effect has another outcome, a quota is used up, or the run cannot take the request
  7  --timeout passed
  8  the awaited run closed without completing, or an update or query failed`

var errUnfinished = errors.New("the run did not complete")

func exitCode(err error) int {
	code, _ := errors.AsType[protocol.Code](err)
	switch {
	case errors.Is(err, errUnfinished), errors.Is(err, errHandler):
		return exitUnfinished
	case errors.Is(err, context.DeadlineExceeded):
		return exitTimeout
	case code == protocol.Invalid, code == protocol.WrongArguments, code == protocol.TooLarge, code == protocol.BadBundle, errors.As(err, new(usageError)):
		return exitUsage
	case code == protocol.Unavailable, code == protocol.NoWorker, code == protocol.Unanswered:
		return exitUnavailable
	case errors.Is(err, payload.ErrHeldByAnother), errors.Is(err, payload.ErrNotHeld):
		return exitConflict
	case code == protocol.Denied:
		return exitDenied
	case code == protocol.NotFound, code == protocol.NoSuchUpdate, code == protocol.NoSuchStore, code == protocol.NoSuchEffect, code == protocol.UnknownName,
		code == protocol.NoSuchSchedule, code == protocol.NoSuchNamespace, code == protocol.NoSuchAttribute, code == protocol.NoSuchOutput,
		code == protocol.NoSuchService, code == protocol.NoSuchCall:
		return exitNotFound
	case code == protocol.RunClosed, code == protocol.StartMismatch, code == protocol.KeyMismatch, code == protocol.OverLimit, code == protocol.Unsupported,
		code == protocol.Inapplicable, code == protocol.Exists, code == protocol.OverQuota, code == protocol.OutputEnded:
		return exitConflict
	}
	return exitFailure
}
