// Package service holds the rules of a namespace's catalog of operations, and of who may call them.
package service

import (
	"cmp"
	"slices"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A Catalog is in the order of its entries' names.
type Catalog []protocol.CatalogEntry

func (c Catalog) search(ref history.OperationRef) (int, bool) {
	return slices.BinarySearchFunc(c, ref.Folded(), func(e protocol.CatalogEntry, ref history.OperationRef) int {
		return cmp.Or(cmp.Compare(e.Ref.Endpoint, ref.Endpoint), cmp.Compare(e.Ref.Service, ref.Service), cmp.Compare(e.Ref.Operation, ref.Operation))
	})
}

// Find refuses a name that it lacks as [protocol.NoSuchService].
func (c Catalog) Find(ref history.OperationRef) (protocol.CatalogEntry, error) {
	i, found := c.search(ref)
	if !found {
		return protocol.CatalogEntry{}, protocol.NoSuchService.Errorf("there is no %s %.255q", Level(ref), ref)
	}
	return c[i], nil
}

// Level says whether a name is an endpoint's, a service's or an operation's.
func Level(ref history.OperationRef) string {
	switch {
	case ref.Operation != "":
		return "operation"
	case ref.Service != "":
		return "service"
	}
	return "endpoint"
}

// Parent returns the zero name for an endpoint.
func Parent(ref history.OperationRef) history.OperationRef {
	switch {
	case ref.Operation != "":
		return history.OperationRef{Endpoint: ref.Endpoint, Service: ref.Service}
	case ref.Service != "":
		return history.OperationRef{Endpoint: ref.Endpoint}
	}
	return history.OperationRef{}
}

// Under returns the entries that have that parent.
func (c Catalog) Under(parent history.OperationRef) Catalog {
	parent = parent.Folded()
	return slices.DeleteFunc(slices.Clone(c), func(e protocol.CatalogEntry) bool { return Parent(e.Ref) != parent })
}

// Put returns the catalog with the entry, and leaves this one as it is.
func (c Catalog) Put(r protocol.PutServiceRequest) (_ Catalog, err error) {
	e := r.Entry
	if e.Ref = e.Ref.Folded(); e.Ref.Service != "" {
		if c, err = c.withParent(e.Ref, r.Mode); err != nil {
			return nil, err
		}
	}
	i, exists := c.search(e.Ref)
	switch {
	case exists && r.Mode == protocol.OnlyCreate:
		return nil, protocol.Exists.Errorf("%s %q exists already", Level(e.Ref), e.Ref)
	case !exists && r.Mode == protocol.OnlyUpdate:
		_, err := c.Find(e.Ref)
		return nil, err
	case e.Target != "" && len(c.Under(e.Ref)) > 0:
		return nil, protocol.Inapplicable.Errorf("endpoint %q has services of its own", e.Ref)
	case exists:
		return slices.Replace(slices.Clone(c), i, i+1, e), nil
	case len(c) >= protocol.MaxCatalog:
		return nil, protocol.OverLimit.Errorf("a namespace may have at most %d endpoints, services and operations", protocol.MaxCatalog)
	}
	return slices.Insert(slices.Clone(c), i, e), nil
}

func (c Catalog) withParent(ref history.OperationRef, mode protocol.PutMode) (Catalog, error) {
	parent, err := c.Find(Parent(ref))
	if err != nil && mode == protocol.CreateOrUpdate {
		return c.Put(protocol.PutServiceRequest{Entry: protocol.CatalogEntry{Ref: Parent(ref)}})
	} else if parent.Target != "" {
		err = protocol.Inapplicable.Errorf("endpoint %q stands for the one in namespace %q", parent.Ref, parent.Target)
	}
	return c, err
}

// Remove returns the catalog without the entry.
func (c Catalog) Remove(ref history.OperationRef) (Catalog, error) {
	if _, err := c.Find(ref); err != nil {
		return nil, err
	} else if under := c.Under(ref); len(under) > 0 {
		return nil, protocol.Inapplicable.Errorf("%s %q still has %s %q", Level(ref), ref, Level(under[0].Ref), under[0].Ref)
	}
	i, _ := c.search(ref)
	return slices.Delete(slices.Clone(c), i, i+1), nil
}

// Target returns the namespace that an endpoint stands for, if it stands for one.
func (c Catalog) Target(endpoint string) string {
	e, _ := c.Find(history.OperationRef{Endpoint: endpoint})
	return e.Target
}
