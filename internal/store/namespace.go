package store

import (
	"context"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A Namespace is one as it is stored.
type Namespace struct {
	protocol.Namespace
	DeletedAt history.Time
	Payloads  *PayloadPolicy // nil until one is set
}

// A PayloadPolicy says where a namespace's large values go.
type PayloadPolicy struct {
	Driver    string `cbor:"1,keyasint"`
	Disabled  bool   `cbor:"2,keyasint,omitempty"`
	Threshold int64  `cbor:"3,keyasint,omitempty"`
	Bucket    string `cbor:"4,keyasint,omitempty"`
	Prefix    string `cbor:"5,keyasint,omitempty"`
}

const selectNamespaces = `SELECT name, created_at, updated_at, deleted_at, settings, payload_policy FROM perdure_namespaces`

func namespaceFields(n *Namespace) []any {
	return []any{&n.Name, &n.CreatedAt, &n.UpdatedAt, &n.DeletedAt, cborColumn[protocol.Settings]{&n.Settings}, cborColumn[*PayloadPolicy]{&n.Payloads}}
}

// Namespaces returns them all by name, with those that are being deleted.
func (s *Store) Namespaces(ctx context.Context) ([]Namespace, error) {
	return collect(ctx, s, selectNamespaces+` ORDER BY name`, nil, namespaceFields)
}

// An Edition differs after any change to the namespaces.
type Edition [3]int64

// Edition costs less than reading them.
func (s *Store) Edition(ctx context.Context) (e Edition, err error) {
	const query = `SELECT count(*), CAST(sum(revision) AS bigint), CAST(sum(created_at % 1000000007) AS bigint) FROM perdure_namespaces`
	err = s.Query(ctx, query, nil, func(row Row) (bool, error) { return false, row.Scan(&e[0], &e[1], &e[2]) })
	return e, err
}

// Namespace returns the one with that name, or nil.
func (s *Store) Namespace(ctx context.Context, name string) (*Namespace, error) {
	return first(collect(ctx, s, selectNamespaces+` WHERE name = $1`, []any{name}, namespaceFields))
}

func namespaceLock(name string) string { return "namespace " + name }

// ChangeNamespace stores what decide makes of it, if that reports a change. It has no name if there is none.
func (s *Store) ChangeNamespace(ctx context.Context, name string, decide func(*Namespace) bool) (n Namespace, err error) {
	err = s.Transact(ctx, namespaceLock(name), func(ctx context.Context, tx Tx) error {
		if _, err := tx.find(ctx, selectNamespaces+` WHERE name = $1`, []any{name}, namespaceFields(&n)...); err != nil || !decide(&n) {
			return err
		}
		_, err := tx.exec(ctx, `INSERT INTO perdure_namespaces AS n (name, revision, created_at, updated_at, deleted_at, settings) VALUES ($1, 1, $2, $3, $4, $5)
			ON CONFLICT (name) DO UPDATE SET revision = n.revision + 1, updated_at = $3, deleted_at = $4, settings = $5`,
			name, int64(n.CreatedAt), int64(n.UpdatedAt), int64(n.DeletedAt), cborValue(&n.Settings))
		return err
	})
	return n, err
}

// SetPayloadPolicy does nothing if there is no such namespace.
func (s *Store) SetPayloadPolicy(ctx context.Context, namespace string, policy PayloadPolicy) error {
	_, err := s.Exec(ctx, `UPDATE perdure_namespaces SET payload_policy = $1 WHERE name = $2`, cborValue(&policy), namespace)
	return err
}
