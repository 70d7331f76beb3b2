package store

import (
	"context"
	"time"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A Worker is what a worker said of itself on registering.
type Worker struct {
	ID         string   `cbor:"-"`
	Queue      string   `cbor:"1,keyasint"`
	Runtime    string   `cbor:"2,keyasint"`
	SDKVersion string   `cbor:"3,keyasint,omitempty"`
	BuildID    string   `cbor:"4,keyasint,omitempty"`
	Workflows  []string `cbor:"5,keyasint,omitempty"`
	Activities []string `cbor:"6,keyasint,omitempty"`

	Contracts   []protocol.Contract   `cbor:"7,keyasint,omitempty"`
	Definitions []protocol.Definition `cbor:"8,keyasint,omitempty"`

	RegisteredAt history.Time `cbor:"9,keyasint,omitempty"`
	// Interval is how often it was asked to report. It is zero for a Go worker, which
	// reports only when it is busy or called.
	Interval time.Duration `cbor:"10,keyasint,omitempty"`
	// Slots are how many tasks of each kind it said that it runs at once.
	Slots [2]int `cbor:"11,keyasint,omitzero"`

	Sessions     int      `cbor:"12,keyasint,omitempty"` // how many it holds at once
	Capabilities []string `cbor:"13,keyasint,omitempty"`

	HeardAt  history.Time `cbor:"-"`
	CalledAt history.Time `cbor:"-"` // for a Go worker, of a roll call that it has yet to answer
	Report   []byte       `cbor:"-"` // the JSON in which it last spoke of its load
}

// ReportEvery is how often a busy Go worker is heard from.
const ReportEvery = 10 * time.Second

// StaleAfter is how long the worker may be silent and still count.
func (w *Worker) StaleAfter() time.Duration { return 3 * max(w.Interval, ReportEvery) }

// Live reports whether it has been heard from that lately.
func (w *Worker) Live(now history.Time) bool { return now.Sub(w.HeardAt) <= w.StaleAfter() }

// Worker returns the registration with that id, or nil.
func (s *Store) Worker(ctx context.Context, namespace, id string) (*Worker, error) {
	return first(collect(ctx, s, selectWorkers+`id = $2`, []any{namespace, id}, workerFields))
}

// Workers returns those of a queue, or of all, that were heard from last, the latest first.
func (s *Store) Workers(ctx context.Context, namespace, queue string, limit int) ([]Worker, error) {
	if queue == "" {
		return collect(ctx, s, selectWorkers+`true ORDER BY heard_at DESC LIMIT $2`, []any{namespace, limit}, workerFields)
	}
	return collect(ctx, s, selectWorkers+`queue = $2 ORDER BY heard_at DESC LIMIT $3`, []any{namespace, queue, limit}, workerFields)
}

const selectWorkers = `SELECT registration, id, heard_at, called_at, report FROM perdure_workers WHERE namespace = $1 AND `

func workerFields(w *Worker) []any {
	return []any{cborColumn[Worker]{w}, &w.ID, &w.HeardAt, &w.CalledAt, &w.Report}
}

// PutWorker stores a registration, in place of any with its id.
func (s *Store) PutWorker(ctx context.Context, namespace string, w *Worker, now history.Time) error {
	w.RegisteredAt = now
	_, err := s.Exec(ctx, `INSERT INTO perdure_workers (namespace, id, queue, registration, heard_at, called_at) VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (namespace, id) DO UPDATE SET queue = excluded.queue, registration = excluded.registration, heard_at = excluded.heard_at,
			called_at = excluded.called_at, report = NULL`,
		namespace, w.ID, w.Queue, cborValue(w), int64(now), -int64(w.Interval))
	return err
}

// TouchWorker notes that a worker is alive, and reports whether it is registered. It clears any
// roll call, whose time may be from a faster clock.
func (s *Store) TouchWorker(ctx context.Context, namespace, id string, now history.Time, report []byte) (bool, error) {
	rows, err := s.Exec(ctx, `UPDATE perdure_workers SET heard_at = $1, report = coalesce($4, report),
		called_at = CASE WHEN called_at > 0 THEN 0 ELSE called_at END WHERE namespace = $2 AND id = $3`, int64(now), namespace, id, report)
	return rows == 1, err
}

// CallWorkers asks the Go workers that have been silent since a time to show themselves, unless
// they have been asked already.
func (s *Store) CallWorkers(ctx context.Context, namespace string, since, now history.Time) error {
	rows, err := s.Exec(ctx, `UPDATE perdure_workers SET called_at = $1 WHERE namespace = $2 AND heard_at < $3 AND called_at = 0`,
		int64(now), namespace, int64(since))
	if rows > 0 {
		s.Announce(News{Workers: true})
	}
	return err
}

// A WorkerKey names a registration.
type WorkerKey struct{ Namespace, ID string }

// CalledWorkers returns those that have yet to answer, the latest to be called first.
func (s *Store) CalledWorkers(ctx context.Context, limit int) ([]WorkerKey, error) {
	return collect(ctx, s, `SELECT namespace, id FROM perdure_workers WHERE called_at > heard_at ORDER BY called_at DESC LIMIT $1`, []any{limit},
		func(k *WorkerKey) []any { return []any{&k.Namespace, &k.ID} })
}

// RemoveWorker reports whether it was registered.
func (s *Store) RemoveWorker(ctx context.Context, namespace, id string) (bool, error) {
	rows, err := s.Exec(ctx, `DELETE FROM perdure_workers WHERE namespace = $1 AND id = $2`, namespace, id)
	return rows == 1, err
}

// RemoveSilentWorkers removes those not heard from since a time.
func (s *Store) RemoveSilentWorkers(ctx context.Context, since history.Time) error {
	_, err := s.Exec(ctx, `DELETE FROM perdure_workers WHERE heard_at < $1`, int64(since))
	return err
}
