package flow

import (
	"bytes"
	"cmp"
	"context"
	"iter"
	"time"

	"github.com/perdure-dev/perdure/internal/protocol"
)

// Read returns the store with that id, or [ErrNoSuchStore].
func (s Store[S]) Read(ctx context.Context, client *Client, id string) (Snapshot[S], error) {
	key, err := s.key(id)
	if err != nil {
		return Snapshot[S]{}, err
	}
	now, err := s.read(ctx, client, protocol.ReadStoreRequest{StoreKey: key}, false)
	return now.Snapshot, err
}

// Change is [Store.Update] for a client. It creates the store if need be, wakes the runs that wait
// for it, and returns the new state.
func (s Store[S]) Change(ctx context.Context, client *Client, id string, change func(*S) error) (Snapshot[S], error) {
	return s.change(ctx, client, id, "", change)
}

// ChangeOnce is Change made safe to repeat, as after [ErrUnavailable]. For a day, a store drops any
// change whose key it has seen, and returns its state as it then is.
func (s Store[S]) ChangeOnce(ctx context.Context, client *Client, id, key string, change func(*S) error) (Snapshot[S], error) {
	if err := protocol.CheckName("key", key); err != nil {
		return Snapshot[S]{}, err
	}
	return s.change(ctx, client, id, key, change)
}

func (s Store[S]) change(ctx context.Context, client *Client, id, request string, change func(*S) error) (none Snapshot[S], _ error) {
	key, err := s.key(id)
	for err == nil {
		var now stateRead[S]
		if now, err = s.read(ctx, client, protocol.ReadStoreRequest{StoreKey: key, RequestID: request}, true); err != nil || now.repeated {
			return now.Snapshot, err
		}
		if err := change(&now.State); err != nil {
			return none, err
		}
		write := protocol.StoreWrite{StoreKey: key, Revision: now.revision}
		if write.State, err = s.encode(now.State); err != nil {
			break
		} else if request == "" && bytes.Equal(write.State, now.frame) {
			return now.Snapshot, nil
		}
		var reply protocol.WriteStoreReply
		reply, err = client.engine.WriteStore(ctx, protocol.WriteStoreRequest{StoreWrite: write, RequestID: request})
		if now.Version++; err == nil && reply.Applied && (!reply.Repeated || request == "") {
			return now.Snapshot, nil
		}
	}
	return none, err
}

// Delete removes the store with that id, if there is one. A run that waits for it creates it again.
func (s Store[S]) Delete(ctx context.Context, client *Client, id string) error {
	key, err := s.key(id)
	if err == nil {
		_, err = client.engine.WriteStore(ctx, protocol.WriteStoreRequest{StoreWrite: protocol.StoreWrite{StoreKey: key}})
	}
	return err
}

// StoreInfo is a store without its state.
type StoreInfo struct {
	ID        string
	Instance  string
	Version   int64
	UpdatedAt time.Time
}

// List yields the stores of this name, in order of id. It ends after an error.
func (s Store[S]) List(ctx context.Context, client *Client) iter.Seq2[StoreInfo, error] {
	return func(yield func(StoreInfo, error) bool) {
		request := protocol.ListStoresRequest{Name: s.Name, Limit: protocol.MaxListSize}
		for more := true; more; {
			page, err := client.engine.ListStores(ctx, request)
			if err := cmp.Or(protocol.CheckName("store name", s.Name), err); err != nil {
				yield(StoreInfo{}, err)
				return
			}
			for _, store := range page.Stores {
				if request.After = store.StoreKey; !yield(StoreInfo{store.ID, store.Instance, store.Version, store.UpdatedAt.Std()}, nil) {
					return
				}
			}
			more = page.More
		}
	}
}
