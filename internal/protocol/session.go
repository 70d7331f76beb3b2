package protocol

import (
	"cmp"

	"github.com/perdure-dev/perdure/internal/history"
)

// The engine itself does the activities of these names, each in its turn among a session's.
const (
	OpenSession  = "perdure.open_session" // whose result is the worker's id
	CloseSession = "perdure.close_session"
)

// SessionLost is the type of the failure of an activity whose session has ended.
const SessionLost = "WorkerSessionLost"

// MaxSessionConcurrency bounds how many activities of a session run at once.
const MaxSessionConcurrency = 100

// CheckSession allows none.
func CheckSession(s *history.Session) error {
	switch {
	case s == nil:
		return nil
	case s.Concurrency < 1 || s.Concurrency > MaxSessionConcurrency:
		return Invalid.Errorf("a session runs 1 to %d activities at once, not %d", MaxSessionConcurrency, s.Concurrency)
	case s.TTL <= 0 || s.Lease < 0:
		return Invalid.Errorf("a session needs a time to live, and its lease cannot be negative")
	}
	return cmp.Or(CheckName("session id", s.ID), checkCapabilities(s.Requirements))
}

func checkCapabilities(names []string) (err error) {
	const limit = 100
	if len(names) > limit {
		return Invalid.Errorf("a worker has, and a session requires, at most %d capabilities", limit)
	}
	for _, name := range names {
		err = cmp.Or(err, CheckName("capability", name))
	}
	return err
}
