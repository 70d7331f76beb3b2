package store

import (
	"context"
	"errors"

	"github.com/perdure-dev/perdure/internal/history"
)

// A Payload is the record of a value that is stored outside history.
type Payload struct {
	history.Reference
	Namespace string
	Place     Place
	Object    string // its key there
	State     PayloadState
	ExpiresAt history.Time // zero while it has an owner
}

// A Place is where a payload's bytes are.
type Place string

// The places.
const (
	InFolder   Place = "folder"
	InDatabase Place = "database"
	InS3       Place = "s3"
)

// PayloadState says whether they are all there.
type PayloadState string

// The states, in order.
const (
	Writing  PayloadState = "writing"
	Ready    PayloadState = "ready"
	Deleting PayloadState = "deleting"
)

// Expired reports whether cleanup may take it.
func (p *Payload) Expired(now history.Time) bool { return p.ExpiresAt != 0 && p.ExpiresAt <= now }

const (
	payloadColumns = `id, size, sha256, namespace, place, object, state, expires_at`
	selectPayloads = `SELECT ` + payloadColumns + ` FROM perdure_payloads WHERE `
	// atLeast ends a CASE with the later of the expiry and $1. One that has an owner keeps none.
	atLeast = ` WHEN expires_at > 0 AND expires_at < $1 THEN $1 ELSE expires_at END `
)

func payloadFields(p *Payload) []any {
	return []any{&p.ID, &p.Size, &p.SHA256, &p.Namespace, &p.Place, &p.Object, &p.State, &p.ExpiresAt}
}

// Payload returns the namespace's one with that id, or nil.
func (s *Store) Payload(ctx context.Context, namespace, id string) (*Payload, error) {
	// One owner's release sets the expiry, and cleanup may have yet to see that there is another.
	const query = `SELECT id, size, sha256, namespace, place, object, state,
			CASE WHEN EXISTS (SELECT 1 FROM perdure_payload_owners WHERE payload = $1) THEN 0 ELSE expires_at END
		FROM perdure_payloads WHERE id = $1 AND namespace = $2`
	return first(collect(ctx, s, query, []any{id, namespace}, payloadFields))
}

// PayloadByHash returns the one that an upload of such bytes would be given, or nil.
func (s *Store) PayloadByHash(ctx context.Context, namespace, sha256 string) (*Payload, error) {
	return first(collect(ctx, s, selectPayloads+`namespace = $1 AND address = $2`, []any{namespace, sha256}, payloadFields))
}

// Payloads returns those of every namespace, in order of id.
func (s *Store) Payloads(ctx context.Context, after string, limit int) ([]Payload, error) {
	return collect(ctx, s, selectPayloads+`id > $1 ORDER BY id LIMIT $2`, []any{after, limit}, payloadFields)
}

// A Quota bounds a namespace's payloads. Zero stands for no limit.
type Quota struct{ Bytes, Objects int64 }

// These say which part of a [Quota] is used up.
var (
	ErrBytesExhausted   = errors.New("the namespace has used up its bytes of stored payloads")
	ErrObjectsExhausted = errors.New("the namespace has used up its number of stored payloads")
)

// RegisterPayload adds p. If the namespace has the same bytes, it returns their record
// instead, which it keeps at least until the given time, or as long as p if they have yet to be written.
func (s *Store) RegisterPayload(ctx context.Context, p Payload, until history.Time, quota Quota) (registered Payload, err error) {
	err = s.Transact(ctx, "payloads of "+p.Namespace, func(ctx context.Context, tx Tx) error {
		// A write that was given up must not tie the bytes to a place that is no longer used.
		const detach = `UPDATE perdure_payloads SET address = NULL WHERE namespace = $1 AND address = $2 AND state = 'writing' AND place <> $3`
		if _, err := tx.exec(ctx, detach, p.Namespace, p.SHA256, string(p.Place)); err != nil {
			return err
		}
		// A second writer always changes the expiry, which tells the first not to shorten it.
		const renew = `UPDATE perdure_payloads SET expires_at = CASE WHEN state = 'writing' AND expires_at < $4 THEN $4 WHEN state = 'writing' THEN expires_at + 1` +
			atLeast + `WHERE namespace = $2 AND address = $3 RETURNING ` + payloadColumns
		if found, err := tx.find(ctx, renew, []any{int64(until), p.Namespace, p.SHA256, int64(p.ExpiresAt)}, payloadFields(&registered)...); found || err != nil {
			return err
		}
		registered = p
		return tx.insertPayload(ctx, p, &p.SHA256, quota)
	})
	return registered, err
}

// DetachPayload keeps later uploads from being given it.
func (s *Store) DetachPayload(ctx context.Context, id string) error {
	_, err := s.Exec(ctx, `UPDATE perdure_payloads SET address = NULL WHERE id = $1`, id)
	return err
}

// ForgetUnowned is for a copy of the database, whose cleanup must not delete what the original may yet claim.
func (tx Tx) ForgetUnowned(ctx context.Context) error {
	const unowned = ` FROM perdure_payloads WHERE id NOT IN (SELECT payload FROM perdure_payload_owners)`
	if _, err := tx.exec(ctx, `DELETE FROM perdure_payload_parts WHERE object IN (SELECT object`+unowned+`)`); err != nil {
		return err
	}
	_, err := tx.exec(ctx, `DELETE`+unowned)
	return err
}

// AddPayload adds one that no upload will be given, so it waits for no other transaction.
func (tx Tx) AddPayload(ctx context.Context, p Payload, quota Quota) error {
	return tx.insertPayload(ctx, p, nil, quota)
}

func (tx Tx) insertPayload(ctx context.Context, p Payload, address *string, quota Quota) error {
	if quota != (Quota{}) {
		const usage = `SELECT CAST(coalesce(sum(size), 0) AS bigint), count(*) FROM perdure_payloads WHERE namespace = $1`
		var used Quota
		switch err := tx.QueryRow(ctx, usage, p.Namespace).Scan(&used.Bytes, &used.Objects); {
		case err != nil:
			return err
		case quota.Objects != 0 && used.Objects >= quota.Objects:
			return ErrObjectsExhausted
		case quota.Bytes != 0 && used.Bytes+p.Size > quota.Bytes:
			return ErrBytesExhausted
		}
	}
	_, err := tx.exec(ctx, `INSERT INTO perdure_payloads (`+payloadColumns+`, address) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)`,
		p.ID, p.Size, p.SHA256, p.Namespace, string(p.Place), p.Object, string(p.State), int64(p.ExpiresAt), address)
	return err
}

// PromotePayload makes it ready, and reports false if cleanup has taken it. It brings the expiry
// forward only if that is still as added, which is zero for a caller that joined another's record.
func (s *Store) PromotePayload(ctx context.Context, id string, added, expiresAt history.Time) (bool, error) {
	rows, err := s.Exec(ctx, `UPDATE perdure_payloads SET state = 'ready', expires_at = CASE WHEN state = 'writing' AND expires_at = $3 THEN $1`+
		atLeast+`WHERE id = $2 AND state <> 'deleting'`, int64(expiresAt), id, int64(added))
	return rows == 1, err
}

// PinPayload keeps it from expiring before a time, and reports false if cleanup has taken it.
func (s *Store) PinPayload(ctx context.Context, id string, until history.Time) (bool, error) {
	rows, err := s.Exec(ctx, `UPDATE perdure_payloads SET expires_at = CASE`+atLeast+`WHERE id = $2 AND state = 'ready'`, int64(until), id)
	return rows == 1, err
}

// MovePayloads says that those in one place have been copied to another.
func (tx Tx) MovePayloads(ctx context.Context, from, to Place) error {
	_, err := tx.exec(ctx, `UPDATE perdure_payloads SET place = $1 WHERE place = $2`, string(to), string(from))
	return err
}

// disown lets a payload expire, unless cleanup then finds that it has another owner.
func (tx Tx) disown(ctx context.Context, owner, id string, expiresAt history.Time) error {
	if _, err := tx.exec(ctx, `DELETE FROM perdure_payload_owners WHERE owner = $1 AND payload = $2`, owner, id); err != nil {
		return err
	}
	_, err := tx.exec(ctx, `UPDATE perdure_payloads SET expires_at = $1 WHERE id = $2`, int64(expiresAt), id)
	return err
}
