package engine

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/perdure-dev/perdure/internal/engine/admission"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/store"
	"github.com/perdure-dev/perdure/internal/visibility"
)

// settleDeletion is how long every engine gets to learn that a namespace has been deleted,
// before its name can be used again.
const settleDeletion = 5 * time.Second

func noSuchNamespace(name string) error {
	return protocol.NoSuchNamespace.Errorf("there is no namespace %q", name)
}

// Namespace returns the one with that name, or nil.
func (e *Engine) Namespace(ctx context.Context, name string) (*store.Namespace, error) {
	if err := protocol.CheckName("namespace", name); err != nil {
		return nil, err
	}
	found, err := e.store.Namespace(ctx, name)
	if found == nil || found.DeletedAt != 0 {
		return nil, e.storeError(ctx, err)
	}
	return found, nil
}

// Namespaces returns them all, by name.
func (e *Engine) Namespaces(ctx context.Context) ([]store.Namespace, error) {
	all, err := e.store.Namespaces(ctx)
	return slices.DeleteFunc(all, func(n store.Namespace) bool { return n.DeletedAt != 0 }), e.storeError(ctx, err)
}

// Namespaces implements [protocol.Engine].
func (n *Namespace) Namespaces(ctx context.Context, _ protocol.None) (reply protocol.Namespaces, _ error) {
	all, err := n.engine.Namespaces(ctx)
	for _, found := range all {
		reply.Namespaces = append(reply.Namespaces, found.Namespace)
	}
	return reply, err
}

// Settings implements [protocol.Engine].
func (n *Namespace) Settings(ctx context.Context, _ protocol.None) (protocol.Namespace, error) {
	found, err := n.engine.Namespace(ctx, n.name)
	if found == nil {
		return protocol.Namespace{}, cmp.Or(err, noSuchNamespace(n.name))
	}
	return found.Namespace, nil
}

// changeNamespace stores nothing if decide changes nothing, or refuses.
func (e *Engine) changeNamespace(ctx context.Context, name string, decide func(*store.Namespace) error) (_ store.Namespace, changed bool, _ error) {
	if err := e.Admit(admission.Finishing); err != nil {
		return store.Namespace{}, false, err
	}
	var refusal error
	n, err := e.store.ChangeNamespace(ctx, name, func(n *store.Namespace) bool {
		before := *n
		n.Caps, n.Attributes = slices.Clone(n.Caps), maps.Clone(n.Attributes)
		refusal = decide(n)
		if changed = refusal == nil && !reflect.DeepEqual(before, *n); changed {
			n.UpdatedAt = e.now()
		}
		return changed
	})
	if err == nil {
		err = e.readTenants(ctx)
	}
	if changed {
		e.store.Announce(store.News{Workers: true})
	}
	return n, changed, cmp.Or(refusal, e.storeError(ctx, err))
}

func (n *Namespace) changeSettings(ctx context.Context, what string, decide func(*protocol.Settings) error) (protocol.Changed, error) {
	_, changed, err := n.engine.changeNamespace(ctx, n.name, func(found *store.Namespace) error {
		if found.Name == "" || found.DeletedAt != 0 {
			return noSuchNamespace(n.name)
		}
		return decide(&found.Settings)
	})
	if changed && err == nil {
		n.engine.log.Info(what+" has changed", "namespace", n.name, "by", n.caller)
	}
	return protocol.Changed{Changed: changed}, err
}

// SetAttribute implements [protocol.Engine].
func (n *Namespace) SetAttribute(ctx context.Context, d protocol.AttributeDefinition) (protocol.Changed, error) {
	if err := d.Check(); err != nil {
		return protocol.Changed{}, err
	} else if visibility.Reserved(d.Name) {
		return protocol.Changed{}, protocol.Inapplicable.Errorf("the name %q is reserved", d.Name)
	}
	return n.changeSettings(ctx, "a search attribute", func(s *protocol.Settings) error {
		switch registered := s.Attributes[d.Name]; {
		case d.Type == "" && registered == "":
			return protocol.NoSuchAttribute.Errorf("no search attribute %q is registered", d.Name)
		case d.Type == "":
			delete(s.Attributes, d.Name)
		case registered != "" && registered != d.Type:
			return protocol.Exists.Errorf("search attribute %q is registered as a %s", d.Name, registered)
		case registered == "" && len(s.Attributes) >= protocol.MaxAttributes:
			return protocol.OverLimit.Errorf("a namespace may have at most %d search attributes", protocol.MaxAttributes)
		case s.Attributes == nil:
			s.Attributes = visibility.Types{d.Name: d.Type}
		default:
			s.Attributes[d.Name] = d.Type
		}
		return nil
	})
}

// SetCap implements [protocol.Engine]. One with no limit removes that of its scope.
func (n *Namespace) SetCap(ctx context.Context, c protocol.Cap) (protocol.Changed, error) {
	if err := c.Check(); err != nil {
		return protocol.Changed{}, err
	}
	return n.changeSettings(ctx, "a cap", func(s *protocol.Settings) error {
		inScope := func(other protocol.Cap) bool { return other.Scope() == c.Scope() }
		switch i := slices.IndexFunc(s.Caps, inScope); {
		case c.Concurrency == 0 && c.Rate == 0:
			s.Caps = slices.DeleteFunc(s.Caps, inScope)
		case i >= 0:
			s.Caps[i] = c
		case len(s.Caps) >= protocol.MaxCaps:
			return protocol.OverLimit.Errorf("a namespace may have at most %d caps; one for the key %q covers every key", protocol.MaxCaps, protocol.Each)
		default:
			s.Caps = append(s.Caps, c)
		}
		return nil
	})
}

var errStillDeleting = errors.New("the namespace of that name is being deleted")

// PutNamespace implements [protocol.Engine].
func (n *Namespace) PutNamespace(ctx context.Context, r protocol.NamespaceRequest) (protocol.Namespace, error) {
	e := n.engine
	if err := cmp.Or(r.Check(), e.Admit(admission.New)); err != nil {
		return protocol.Namespace{}, err
	}
	put, changed, err := e.changeNamespace(ctx, r.Name, func(found *store.Namespace) error {
		switch exists := found.Name != "" && found.DeletedAt == 0; {
		case exists && r.Mode == protocol.OnlyCreate:
			return protocol.Exists.Errorf("there is already a namespace %q", r.Name)
		case !exists && r.Mode == protocol.OnlyUpdate:
			return noSuchNamespace(r.Name)
		case found.DeletedAt != 0:
			return errStillDeleting
		case !exists:
			found.Name, found.CreatedAt = r.Name, e.now()
		}
		r.Apply(&found.Settings)
		return nil
	})
	if errors.Is(err, errStillDeleting) {
		if err = e.wait(ctx, nil, time.After(min(put.DeletedAt.Add(settleDeletion).Sub(e.now()), settleDeletion))); err == nil {
			err = e.storeError(ctx, e.finishDeletion(ctx, put))
		}
		if err == nil {
			return n.PutNamespace(ctx, r)
		}
	} else if changed && err == nil {
		e.log.Info("a namespace has changed", "namespace", r.Name, "by", n.caller)
	}
	return put.Namespace, err
}

// DeleteNamespace implements [protocol.Engine]. If it is cut short, any engine finishes the work.
func (n *Namespace) DeleteNamespace(ctx context.Context, ref protocol.NamespaceRef) (protocol.Deleted, error) {
	e := n.engine
	if err := protocol.CheckNamespace(ref.Name); err != nil {
		return protocol.Deleted{}, err
	} else if ref.Name == protocol.DefaultNamespace {
		return protocol.Deleted{}, protocol.Inapplicable.Errorf("the namespace %q cannot be deleted", ref.Name)
	}
	deleted, _, err := e.changeNamespace(ctx, ref.Name, func(found *store.Namespace) error {
		if found.Name == "" || found.DeletedAt != 0 {
			return noSuchNamespace(ref.Name)
		}
		found.DeletedAt = e.now()
		return nil
	})
	if err != nil {
		return protocol.Deleted{}, err
	}
	e.log.Warn("a namespace is being deleted", "namespace", ref.Name, "by", n.caller)
	counts, err := e.purge(ctx, deleted)
	return protocol.Deleted{Counts: counts}, e.storeError(ctx, err)
}

func (e *Engine) purge(ctx context.Context, n store.Namespace) (map[string]int64, error) {
	counts, err := e.store.Purge(ctx, n, e.now())
	e.cleanup.setBy(e.now())
	e.workersChanged()
	if errors.Is(err, store.ErrPurged) {
		err = nil
	}
	return counts, err
}

// finishDeletion also removes what an engine wrote before it had heard.
func (e *Engine) finishDeletion(ctx context.Context, n store.Namespace) error {
	_, err := e.purge(ctx, n)
	if err == nil {
		err = e.store.RemoveNamespace(ctx, n)
	}
	if err != nil && !errors.Is(err, store.ErrPurged) {
		return err
	}
	e.workersChanged()
	return e.readTenants(ctx)
}
