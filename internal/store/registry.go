package store

import (
	"context"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A Namespace holds workflows that know nothing of those in any other.
type Namespace struct {
	Name          string
	Description   string
	RetentionDays int            // zero for the server's default
	CreatedAt     history.Time   // zero for the one that every database starts with
	Payloads      *PayloadPolicy // nil until one is set
}

// A PayloadPolicy says where a namespace's large values go.
type PayloadPolicy struct {
	Driver    string `cbor:"1,keyasint"`
	Disabled  bool   `cbor:"2,keyasint,omitempty"`
	Threshold int64  `cbor:"3,keyasint,omitempty"`
	Bucket    string `cbor:"4,keyasint,omitempty"`
	Prefix    string `cbor:"5,keyasint,omitempty"`
}

const selectNamespaces = `SELECT name, description, retention_days, created_at, payload_policy FROM perdure_namespaces`

func namespaceFields(n *Namespace) []any {
	return []any{&n.Name, &n.Description, &n.RetentionDays, &n.CreatedAt, cborColumn[*PayloadPolicy]{&n.Payloads}}
}

// Namespaces returns them all, by name.
func (s *Store) Namespaces(ctx context.Context) ([]Namespace, error) {
	return collect(ctx, s, selectNamespaces+` ORDER BY name`, nil, namespaceFields)
}

// Namespace returns the one with that name, or nil.
func (s *Store) Namespace(ctx context.Context, name string) (*Namespace, error) {
	return first(collect(ctx, s, selectNamespaces+` WHERE name = $1`, []any{name}, namespaceFields))
}

// CreateNamespace reports false, and changes nothing, if the name is taken.
func (s *Store) CreateNamespace(ctx context.Context, n Namespace) (bool, error) {
	rows, err := s.Exec(ctx, `INSERT INTO perdure_namespaces (name, description, retention_days, created_at)
		VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`, n.Name, n.Description, n.RetentionDays, int64(n.CreatedAt))
	return rows == 1, err
}

// SetPayloadPolicy does nothing if there is no such namespace.
func (s *Store) SetPayloadPolicy(ctx context.Context, namespace string, policy PayloadPolicy) error {
	_, err := s.Exec(ctx, `UPDATE perdure_namespaces SET payload_policy = $1 WHERE name = $2`, cborValue(&policy), namespace)
	return err
}

// A Worker is what a worker said of itself on registering.
type Worker struct {
	ID         string   `cbor:"-"`
	Queue      string   `cbor:"1,keyasint"`
	Runtime    string   `cbor:"2,keyasint"`
	SDKVersion string   `cbor:"3,keyasint,omitempty"`
	BuildID    string   `cbor:"4,keyasint,omitempty"`
	Workflows  []string `cbor:"5,keyasint,omitempty"`
	Activities []string `cbor:"6,keyasint,omitempty"`

	Contracts []protocol.Contract `cbor:"7,keyasint,omitempty"`
	HeardAt   history.Time        `cbor:"-"`
}

// Worker returns the registration with that id, or nil.
func (s *Store) Worker(ctx context.Context, namespace, id string) (*Worker, error) {
	return first(collect(ctx, s, selectWorkers+`id = $2`, []any{namespace, id}, workerFields))
}

// Workers returns those of a queue that were heard from last, the latest first.
func (s *Store) Workers(ctx context.Context, namespace, queue string, limit int) ([]Worker, error) {
	return collect(ctx, s, selectWorkers+`queue = $2 ORDER BY heard_at DESC LIMIT $3`, []any{namespace, queue, limit}, workerFields)
}

const selectWorkers = `SELECT registration, id, heard_at FROM perdure_workers WHERE namespace = $1 AND `

func workerFields(w *Worker) []any { return []any{cborColumn[Worker]{w}, &w.ID, &w.HeardAt} }

// PutWorker stores a registration, in place of any with its id.
func (s *Store) PutWorker(ctx context.Context, namespace string, w *Worker, now history.Time) error {
	_, err := s.Exec(ctx, `INSERT INTO perdure_workers (namespace, id, queue, registration, heard_at) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (namespace, id) DO UPDATE SET queue = excluded.queue, registration = excluded.registration, heard_at = excluded.heard_at`,
		namespace, w.ID, w.Queue, cborValue(w), int64(now))
	return err
}

// TouchWorker notes that a worker is alive, and reports whether it is registered.
func (s *Store) TouchWorker(ctx context.Context, namespace, id string, now history.Time) (bool, error) {
	rows, err := s.Exec(ctx, `UPDATE perdure_workers SET heard_at = $1 WHERE namespace = $2 AND id = $3`, int64(now), namespace, id)
	return rows == 1, err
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
