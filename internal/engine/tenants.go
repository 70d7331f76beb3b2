package engine

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/store"
)

// tenants caches every namespace's settings, so that starts and dispatch need no query.
type tenants struct {
	defaults protocol.Settings
	missing  *tenant
	byName   atomic.Pointer[map[string]*tenant]

	reading sync.Mutex
	edition store.Edition
}

// A tenant is a namespace with the engine's defaults filled in. It is replaced, never changed in place.
type tenant struct {
	store.Namespace
	exists       bool
	retention    time.Duration // zero for good
	quota        protocol.Quota
	caps         []protocol.Cap // its own, and then the engine's
	countsLeases bool
	census       *census
}

func (ts *tenants) init(defaults protocol.Settings) {
	ts.defaults = defaults
	ts.missing = ts.resolve(store.Namespace{})
	ts.byName.Store(new(map[string]*tenant))
}

func (ts *tenants) resolve(n store.Namespace) *tenant {
	t := &tenant{
		Namespace: n, exists: n.Name != "" && n.DeletedAt == 0, retention: ts.retention(n.Settings),
		quota: n.Quota.Or(ts.defaults.Quota), caps: slices.Concat(n.Caps, ts.defaults.Caps), census: new(census),
	}
	t.countsLeases = slices.ContainsFunc(t.caps, func(c protocol.Cap) bool { return c.Concurrency > 0 })
	return t
}

func (e *Engine) tenant(name string) *tenant {
	return cmp.Or((*e.tenants.byName.Load())[name], e.tenants.missing)
}

// NamespaceNames returns those that this engine has heard of, in order.
func (e *Engine) NamespaceNames() (names []string) {
	for name, t := range *e.tenants.byName.Load() {
		if t.exists {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func (e *Engine) readTenants(ctx context.Context) error {
	ts := &e.tenants
	ts.reading.Lock()
	defer ts.reading.Unlock()
	edition, err := e.store.Edition(ctx)
	if err != nil || edition == ts.edition {
		return err
	}
	all, err := e.store.Namespaces(ctx)
	if err != nil {
		return err
	}
	byName, capped := map[string]*tenant{}, false
	for _, n := range all {
		t, before := ts.resolve(n), e.tenant(n.Name)
		if byName[n.Name], capped = t, capped || !slices.Equal(t.caps, before.caps); before.exists {
			t.census = before.census
		}
		if t.DeletedAt != before.DeletedAt || t.retention != 0 && (t.retention != before.retention || !before.exists) {
			e.chores.setBy(e.now())
		}
	}
	ts.edition = edition
	if ts.byName.Store(&byName); capped {
		e.dispatcher.Reconsider()
	}
	return nil
}

// withSettings does not let a refusal rest on settings that another engine has just changed.
func (n *Namespace) withSettings(ctx context.Context, use func(*protocol.Settings) error) error {
	e := n.engine
	if use(&e.tenant(n.name).Settings) == nil {
		return nil
	} else if err := e.readTenants(ctx); err != nil {
		return e.storeError(ctx, err)
	}
	return use(&e.tenant(n.name).Settings)
}

// Quota returns the one in force.
func (n *Namespace) Quota() protocol.Quota { return n.engine.tenant(n.name).quota }

// Retention returns the one in force, or zero if runs are kept for good.
func (n *Namespace) Retention() time.Duration { return n.engine.tenant(n.name).retention }

// RetentionOf is [Namespace.Retention] for a namespace with these settings.
func (e *Engine) RetentionOf(s protocol.Settings) time.Duration { return e.tenants.retention(s) }

func (ts *tenants) retention(s protocol.Settings) time.Duration {
	return max(cmp.Or(s.Retention, ts.defaults.Retention), 0)
}

// capsOn keeps the engine's caps as ceilings, which a tenant's own cannot lift.
func (t *tenant) capsOn(queue string, kind protocol.TaskKind, key string) []protocol.Cap {
	if len(t.caps) == 0 {
		return nil
	}
	return protocol.Tightest(protocol.CapsOn(t.Caps, queue, kind, key), protocol.CapsOn(t.caps[len(t.Caps):], queue, kind, key))
}

// CapsOn returns those that hold back every task of a kind on the queue.
func (n *Namespace) CapsOn(queue string, kind protocol.TaskKind) []protocol.Cap {
	return n.engine.tenant(n.name).capsOn(queue, kind, "")
}
