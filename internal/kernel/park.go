package kernel

import (
	"time"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A parked run is tried again after delays that grow between these. It may then
// meet another worker, and a panic may have had a passing cause.
const (
	firstParkDelay = time.Second
	maxParkDelay   = 10 * time.Minute
)

// Parked says why a run is set aside. Its history still grows meanwhile, but
// wakes no code. It stays parked until a worker advances it.
type Parked struct {
	Fault    protocol.Fault `cbor:"1,keyasint"`
	Failures int            `cbor:"2,keyasint,omitempty"` // since it was last resumed
	RetryAt  history.Time   `cbor:"3,keyasint,omitempty"` // zero while it is being tried
	AtLimit  bool           `cbor:"4,keyasint,omitempty"`
}

func (t *transition) park(fault protocol.Fault, before *Parked) {
	failures := 1
	if before != nil {
		failures += before.Failures
	}
	t.removeTask(workflowStep)
	t.setParked(&Parked{fault, failures, t.now.Add(backoff(firstParkDelay, maxParkDelay, 2, failures)), t.atLimit})
}

func (t *transition) retryParked() {
	t.setParked(&Parked{Fault: t.Run.Parked.Fault, Failures: t.Run.Parked.Failures, AtLimit: t.Run.Parked.AtLimit})
}

// Resume tries a parked run again now, because new code may have arrived.
// That cannot help one whose history is still at its limit.
type Resume struct{}

func (Resume) apply(t *transition) error {
	if parked := t.Run.Parked; parked != nil && parked.Failures > 0 && !t.isTooLong() {
		t.setParked(&Parked{Fault: parked.Fault, AtLimit: parked.AtLimit})
	}
	return nil
}

func (s *State) setParked(parked *Parked) {
	s.Run.Parked = parked
	if parked != nil && parked.RetryAt != 0 {
		s.deadlines.set(workflowStep, parked.RetryAt)
	} else {
		s.deadlines.remove(workflowStep)
	}
}
