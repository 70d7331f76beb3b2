package engine

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/perdure-dev/perdure/internal/engine/admission"
	"github.com/perdure-dev/perdure/internal/kernel"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/store"
)

// keepStoreRequests is how long a client's write is safe to repeat.
const keepStoreRequests = 24 * time.Hour

// ReadStore implements [protocol.Engine].
func (n *Namespace) ReadStore(ctx context.Context, r protocol.ReadStoreRequest) (none protocol.StoreState, err error) {
	e := n.engine
	for err = r.Check(); err == nil; {
		switch state, err := e.store.StoreState(ctx, n.name, r.StoreKey, r.RequestID); {
		case err != nil:
			return none, e.storeError(ctx, err)
		case state != nil:
			return *state, nil
		case r.Initial == nil:
			return none, protocol.NoSuchStore.Errorf("no store %q has the id %q", r.Name, r.ID)
		}
		if err = cmp.Or(n.admit(ctx, admission.Finishing, &r), n.checkExists(ctx)); err == nil {
			created := protocol.StoreInfo{StoreKey: r.StoreKey, Revision: protocol.Revision{Instance: ulid.Make().String(), Version: 1}, UpdatedAt: e.now()}
			err = e.storeError(ctx, e.store.CreateStore(ctx, n.name, protocol.StoreState{StoreInfo: created, State: r.Initial}))
		}
	}
	return none, err
}

// WriteStore implements [protocol.Engine].
func (n *Namespace) WriteStore(ctx context.Context, r protocol.WriteStoreRequest) (reply protocol.WriteStoreReply, err error) {
	e, work := n.engine, admission.New
	if r.State == nil {
		work = admission.Finishing
	}
	if err := n.admit(ctx, work, &r); err != nil {
		return reply, err
	}
	unlock, err := n.lockStore(ctx, r.StoreKey)
	if err != nil {
		return reply, err
	}
	defer unlock()
	write := e.storeWrite(n.name, r.StoreWrite)
	reply, err = e.store.WriteStore(ctx, write, r.RequestID, e.now().Add(keepStoreRequests))
	e.wrote(write) // even after an error, which may hide a commit
	return reply, e.storeError(ctx, err)
}

// ListStores implements [protocol.Engine].
func (n *Namespace) ListStores(ctx context.Context, r protocol.ListStoresRequest) (list protocol.StoreList, err error) {
	if err := r.Check(); err != nil {
		return list, err
	}
	limit := r.Limit
	r.Limit++ // to learn whether there is another page
	stores, err := n.engine.store.Stores(ctx, n.name, r)
	return protocol.StoreList{Stores: stores[:min(len(stores), limit)], More: len(stores) > limit}, n.engine.storeError(ctx, err)
}

// advanceWriting is update for commands that write to a store. The commit checks the store's
// revision again, but losing there would cost the instance its place in the cache.
func (n *Namespace) advanceWriting(ctx context.Context, in *kernel.Advance, write *protocol.StoreWrite, decide func(*turn) error) error {
	e := n.engine
	key, err := n.key(in.WorkflowID)
	if err := cmp.Or(err, write.Check()); err != nil {
		return err
	}
	try := func() error {
		// A pause is sat out first, or a busy run would keep the store from everyone.
		if paused := e.cache.get(key).paused; paused != nil {
			if err := e.wait(ctx, paused, nil); err != nil {
				return err
			}
		}
		unlock, err := n.lockStore(ctx, write.StoreKey)
		if err != nil {
			return err
		}
		defer unlock()
		if in.Current, err = e.store.StoreIsAt(ctx, n.name, write); err != nil {
			return e.storeError(ctx, err)
		}
		return e.attempt(ctx, key, (*turn).load, decide)
	}
	for {
		if err := try(); !errors.Is(err, errStale) {
			return err
		}
	}
}

func (n *Namespace) lockStore(ctx context.Context, key protocol.StoreKey) (unlock func(), _ error) {
	return n.engine.lock(ctx, n.name+" "+key.Topic())
}

func (e *Engine) storeWrite(namespace string, w protocol.StoreWrite) *store.StoreWrite {
	return &store.StoreWrite{StoreWrite: w, Wakeup: e.wakeup(namespace, w.Topic()), KeepUntil: e.payloads.ReleasedUntil()}
}

func (e *Engine) wrote(w *store.StoreWrite) {
	if signal(e.wakeups); w.Releases() {
		e.cleanup.setBy(w.KeepUntil)
	}
}
