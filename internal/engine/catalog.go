package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/time/rate"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/kernel"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/service"
	"github.com/perdure-dev/perdure/internal/store"
	"github.com/perdure-dev/perdure/internal/visibility"
)

// PutService implements [protocol.Engine].
func (n *Namespace) PutService(ctx context.Context, r protocol.PutServiceRequest) (protocol.Changed, error) {
	if err := r.Entry.Check(); err != nil {
		return protocol.Changed{}, err
	} else if r.Entry.Target == n.name {
		return protocol.Changed{}, protocol.Invalid.Errorf("an endpoint cannot stand for itself")
	}
	return n.changeSettings(ctx, "the catalog of services", func(s *protocol.Settings) (err error) {
		s.Catalog, err = service.Catalog(s.Catalog).Put(r)
		return err
	})
}

// RemoveService implements [protocol.Engine].
func (n *Namespace) RemoveService(ctx context.Context, ref history.OperationRef) (protocol.None, error) {
	_, err := n.changeSettings(ctx, "the catalog of services", func(s *protocol.Settings) (err error) {
		s.Catalog, err = service.Catalog(s.Catalog).Remove(ref)
		return err
	})
	return protocol.None{}, err
}

func (e *Engine) catalog(namespace string) service.Catalog {
	if t := e.tenant(namespace); t.exists {
		return t.Catalog
	}
	return nil
}

// serving returns the namespace that an endpoint is in, for a caller that has named one or none.
func (n *Namespace) serving(named, endpoint string) *Namespace {
	name := cmp.Or(named, n.engine.catalog(n.name).Target(endpoint), n.name)
	return &Namespace{engine: n.engine, name: name, caller: n.caller}
}

// An offer is an operation that a call has been put to.
type offer struct {
	protocol.CatalogEntry
	at        *Namespace
	call      string // names it among those of every namespace
	rejection *protocol.Rejection
}

// offerFor does not let a rejection rest on a catalog that another engine has just changed.
func (n *Namespace) offerFor(ctx context.Context, r protocol.CallRequest) (o offer, err error) {
	look := func() {
		o.at = n.serving(r.Namespace, r.Operation.Endpoint)
		o.CatalogEntry, o.rejection = n.engine.catalog(o.at.name).Admit(o.at.name, service.Caller{Namespace: r.Caller, Confined: n.confined}, r)
	}
	if look(); o.rejection != nil {
		err = n.engine.readTenants(ctx)
		look()
	}
	o.call = o.at.name + " " + r.Operation.CallID(r.Caller, r.Key)
	return o, n.engine.storeError(ctx, err)
}

func (o offer) name() string { return o.at.name + " " + o.Ref.String() }

// holdCalls keeps this engine from judging the same calls, or counting those of their operations, until the ones that it admits now have arrived.
func (e *Engine) holdCalls(ctx context.Context, offers ...offer) (release func(), _ error) {
	var names []string
	var unlocks []func()
	release = func() {
		if len(unlocks) > 0 {
			e.flush(ctx)
		}
		for _, unlock := range unlocks {
			unlock()
		}
	}
	for _, o := range offers {
		if names = append(names, "call "+o.call); o.rejection == nil && o.Boundary.InFlight > 0 {
			names = append(names, "operation "+o.name())
		}
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		unlock, err := e.lock(ctx, name)
		if err != nil {
			return release, err
		}
		unlocks = append(unlocks, unlock)
	}
	return release, nil
}

// limit rejects a new call that the operation has no room for. ahead is how many are on their way to it.
func (o offer) limit(ctx context.Context, ahead int) (*protocol.Rejection, error) {
	e, b := o.at.engine, o.Boundary
	if b.InFlight > 0 {
		open := protocol.ListRequest{Workflow: protocol.CallHost, Statuses: []protocol.Status{protocol.Running}, Query: "BusinessKey = '" + o.Ref.String() + "'", Limit: 1}
		filters, err := visibility.Compile(open, nil)
		if err != nil {
			return nil, err
		}
		runs, err := e.store.List(ctx, store.Search{Namespace: o.at.name, Filters: filters, Limit: b.InFlight})
		if err != nil {
			return nil, e.storeError(ctx, err)
		} else if len(runs)+ahead >= b.InFlight {
			return protocol.Rejectf(history.CallCrowded, "operation %q takes at most %d calls at once", o.Ref, b.InFlight), nil
		}
	}
	room, done, err := o.at.reserveRuns(ctx, 1)
	if err != nil {
		return nil, err
	}
	if done(); room == 0 {
		return protocol.Rejectf(history.CallThrottled, "%s", protocol.DetailOf(o.at.errOpenRuns())), nil
	}
	if b.PerMinute > 0 {
		limiter, _ := e.callRates.LoadOrStore(fmt.Sprint(o.name(), " ", b.PerMinute), rate.NewLimiter(rate.Limit(b.PerMinute)/60, b.PerMinute))
		if !limiter.(*rate.Limiter).AllowN(e.clock(), 1) {
			return protocol.Rejectf(history.CallThrottled, "operation %q takes at most %d calls a minute", o.Ref, b.PerMinute), nil
		}
	}
	return nil, nil
}

// judge is the last word on a call. A repeat of one that was accepted is never turned away, as that would say that nothing was done.
func (o offer) judge(ctx context.Context, r protocol.CallRequest, ahead int) (_ *protocol.Rejection, repeated bool, _ error) {
	var mismatch error
	err := o.at.inspect(ctx, protocol.RunRef{WorkflowID: r.Operation.CallID(r.Caller, r.Key)}, func(s *kernel.State) { mismatch = s.IsCall(r) })
	switch {
	case mismatch != nil:
		return protocol.Rejectf(history.CallInvalid, "%s", protocol.DetailOf(mismatch)), true, err
	case !errors.Is(err, protocol.NotFound):
		return nil, true, err
	case o.rejection != nil:
		return o.rejection, false, nil
	}
	if err := o.at.admitAttributes(ctx, r.Options.Tags.Attributes); errors.Is(err, protocol.Invalid) {
		return protocol.Rejectf(history.CallInvalid, "%s", protocol.DetailOf(err)), false, nil
	} else if err != nil {
		return nil, false, err
	}
	rejection, err := o.limit(ctx, ahead)
	return rejection, false, err
}
