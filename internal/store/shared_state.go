package store

import (
	"context"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// This file is about what workflows call stores.

const (
	storeColumns = `name, store_id, instance, version, updated_at`
	whereStore   = ` WHERE namespace = $1 AND name = $2 AND store_id = $3`
)

func storeFields(s *protocol.StoreInfo) []any {
	return []any{&s.Name, &s.ID, &s.Instance, &s.Version, &s.UpdatedAt}
}

// StoreState returns nil if there is no such store.
func (s *Store) StoreState(ctx context.Context, namespace string, key protocol.StoreKey, request string) (*protocol.StoreState, error) {
	const query = `SELECT ` + storeColumns + `, state,
		EXISTS (SELECT 1 FROM perdure_store_requests WHERE namespace = $1 AND topic = $4 AND request = $5) FROM perdure_stores` + whereStore
	return first(collect(ctx, s, query, []any{namespace, key.Name, key.ID, key.Topic(), request},
		func(s *protocol.StoreState) []any {
			return append(storeFields(&s.StoreInfo), (*[]byte)(&s.State), &s.Repeated)
		}))
}

// StoreIsAt reports whether the write would find the store at its revision.
func (s *Store) StoreIsAt(ctx context.Context, namespace string, w *protocol.StoreWrite) (bool, error) {
	found, err := first(collect(ctx, s, `SELECT `+storeColumns+` FROM perdure_stores`+whereStore, []any{namespace, w.Name, w.ID}, storeFields))
	return found != nil && found.Revision == w.Revision, err
}

// Stores returns those that the request asks for.
func (s *Store) Stores(ctx context.Context, namespace string, r protocol.ListStoresRequest) ([]protocol.StoreInfo, error) {
	where := `(name, store_id) > ($2, $3)`
	if r.Name != "" {
		where, r.After.Name = `name = $2 AND store_id > $3`, r.Name
	}
	return collect(ctx, s, `SELECT `+storeColumns+` FROM perdure_stores WHERE namespace = $1 AND `+where+` ORDER BY name, store_id LIMIT $4`,
		[]any{namespace, r.After.Name, r.After.ID, r.Limit}, storeFields)
}

// CreateStore does nothing if there is one.
func (s *Store) CreateStore(ctx context.Context, namespace string, state protocol.StoreState) error {
	return s.Transact(ctx, ownerOf(namespace, state.Topic()), func(ctx context.Context, tx Tx) error {
		r, stored := state.State.Reference()
		created, err := tx.exec(ctx, `INSERT INTO perdure_stores (namespace, `+storeColumns+`, payload, state) VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT DO NOTHING`,
			namespace, state.Name, state.ID, state.Instance, state.Version, int64(state.UpdatedAt), r.ID, []byte(state.State))
		if created && stored {
			err = tx.own(ctx, ownerOf(namespace, state.Topic()), r.ID)
		}
		return err
	})
}

// ownerOf names a store or an effect among the owners of payloads.
func ownerOf(namespace, topic string) string { return namespace + " " + topic }

// A StoreWrite is one as it is committed.
type StoreWrite struct {
	protocol.StoreWrite
	Wakeup Wakeup
	// KeepUntil is when a large state that it replaces expires, as a reader may have yet to fetch that.
	KeepUntil history.Time

	replaces string // the id of that payload
}

// Releases reports, once it has been committed, whether it replaced a large state.
func (w *StoreWrite) Releases() bool { return w.replaces != "" }

// WriteStore is for a client. It remembers the request, if there is one, until a time.
func (s *Store) WriteStore(ctx context.Context, w *StoreWrite, request string, until history.Time) (reply protocol.WriteStoreReply, err error) {
	namespace, topic := w.Wakeup.Namespace, w.Wakeup.Topic
	err = s.Transact(ctx, ownerOf(namespace, topic), func(ctx context.Context, tx Tx) (err error) {
		const seen = `SELECT 1 FROM perdure_store_requests WHERE namespace = $1 AND topic = $2 AND request = $3`
		if reply.Repeated, err = tx.find(ctx, seen, []any{namespace, topic, request}, new(int)); reply.Repeated || err != nil {
			reply.Applied = reply.Repeated
			return err
		}
		if reply.Applied, err = tx.lockStore(ctx, w, s.Dialect().lock); !reply.Applied {
			return err
		}
		if request != "" {
			const remember = `INSERT INTO perdure_store_requests (namespace, topic, request, expires_at) VALUES ($1, $2, $3, $4)`
			if _, err := tx.exec(ctx, remember, namespace, topic, request, int64(until)); err != nil {
				return err
			}
		}
		return tx.writeStore(ctx, w)
	})
	return reply, err
}

// ForgetStoreRequests removes those that have expired.
func (s *Store) ForgetStoreRequests(ctx context.Context, now history.Time) error {
	_, err := s.Exec(ctx, `DELETE FROM perdure_store_requests WHERE expires_at <= $1`, int64(now))
	return err
}

func (tx Tx) lockStore(ctx context.Context, w *StoreWrite, locking string) (current bool, err error) {
	return tx.find(ctx, `SELECT payload FROM perdure_stores`+whereStore+` AND ($4 = '' OR instance = $4 AND version = $5)`+locking,
		[]any{w.Wakeup.Namespace, w.Name, w.ID, w.Instance, w.Version}, &w.replaces)
}

func (tx Tx) writeStore(ctx context.Context, w *StoreWrite) (err error) {
	namespace, owner := w.Wakeup.Namespace, ownerOf(w.Wakeup.Namespace, w.Wakeup.Topic)
	r, stored := w.State.Reference()
	if w.State == nil {
		_, err = tx.exec(ctx, `DELETE FROM perdure_stores`+whereStore, namespace, w.Name, w.ID)
	} else {
		_, err = tx.exec(ctx, `UPDATE perdure_stores SET version = version + 1, updated_at = $4, payload = $5, state = $6`+whereStore,
			namespace, w.Name, w.ID, int64(w.Wakeup.At), r.ID, []byte(w.State))
	}
	if err == nil && w.Releases() {
		err = tx.disown(ctx, owner, w.replaces, w.KeepUntil)
	}
	if err == nil && stored {
		err = tx.own(ctx, owner, r.ID)
	}
	if err == nil {
		err = tx.wake(ctx, w.Wakeup)
	}
	return err
}
