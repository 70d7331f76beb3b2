package store

import (
	"context"

	"github.com/perdure-dev/perdure/internal/history"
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
