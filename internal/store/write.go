package store

import (
	"slices"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/kernel"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A Write is one or more transitions of one instance. It takes effect whole, if
// the stored run is still at Before's version, or not at all. One that changes
// nothing only checks that.
type Write struct {
	Before, After kernel.Run
	Events        history.Batch
	Tasks         []TaskWrite     // at most one for a step
	Held          []history.Event // the messages in After's inbox that were not in Before's
	Sent          []Letter
	Attributes    *history.Attributes               // if they changed
	Requests      map[kernel.Request]kernel.Receipt // of a run that another has just followed
	// Consumed are the ids of the messages that it acts on, which must all still
	// be there. With any, the instance need have no run.
	Consumed []int64
	// Stores must each still be at its revision too.
	Stores []*StoreWrite
	// Caps must each have room too, for a lease that it grants.
	Caps []Cap
	// Companions create the instance's other runs, if it had several since Before.
	Companions []*Write
	Recalled   []protocol.Lease // only for the news

	Lost bool // set by Commit if the guard did not match
}

// A TaskWrite stores a task, or removes the one for its step.
type TaskWrite struct {
	kernel.Task
	Removed bool
}

// Waits reports whether the task is left for a worker to take.
func (t TaskWrite) Waits() bool { return !t.Removed && t.Task.Waits() }

// Size returns about how many bytes the write holds.
func (w *Write) Size() int {
	size := w.Events.Len()
	for _, e := range w.Held {
		size += e.Size()
	}
	for _, write := range w.Stores {
		size += len(write.State)
	}
	for _, companion := range w.Companions {
		size += companion.Size()
	}
	return size
}

// Claims returns the ids of the payloads that the run comes to own.
func (w *Write) Claims() []string {
	ids := slices.Clone(w.Events.References)
	for _, e := range w.Held {
		ids = e.AppendReferences(ids)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// key tells the writes of a batch apart.
func (w *Write) key() int64 {
	if w.After.ID.IsZero() {
		return -w.Consumed[0]
	}
	return w.After.ID.Key()
}

func (w *Write) creates() bool    { return w.Before.Version == 0 }
func (w *Write) onlyChecks() bool { return w.After.Version == w.Before.Version }

// clearsInbox reports whether the stored messages have entered history, which
// they only ever do together.
func (w *Write) clearsInbox() bool { return w.Before.Held > 0 && w.After.Held == len(w.Held) }

// onlyAdvances reports whether the run's counters and wake-up alone changed, so that
// at most one index needs touching.
func (w *Write) onlyAdvances() bool {
	advanced := w.Before
	advanced.Version, advanced.Last, advanced.Seen, advanced.WakeAt = w.After.Version, w.After.Last, w.After.Seen, w.After.WakeAt
	return advanced == w.After
}
