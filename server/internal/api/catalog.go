package api

import (
	"cmp"
	"encoding/json"
	"net/http"
	"reflect"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/service"
)

// A catalogEntry is an endpoint, a service or an operation, in a request and in a reply.
type catalogEntry struct {
	Endpoint    string          `json:"endpoint_name"`
	Service     string          `json:"service_name,omitempty"`
	Operation   string          `json:"operation_name,omitempty"`
	Namespace   string          `json:"namespace"`
	Description *string         `json:"description"`
	Metadata    json.RawMessage `json:"metadata"`
	Target      *string         `json:"target_namespace,omitempty"`
	operationTerms
}

// showEntry is undone by [catalogEntry.over].
func (c *call) showEntry(e protocol.CatalogEntry) catalogEntry {
	out := catalogEntry{
		Endpoint: e.Ref.Endpoint, Service: e.Ref.Service, Operation: e.Ref.Operation, Namespace: c.namespaceName,
		Description: &e.Description, Metadata: json.RawMessage(cmp.Or(e.Metadata, "null")),
	}
	if e.Target != "" {
		out.Target = &e.Target
	}
	if e.Ref.Operation != "" {
		out.operationTerms = termsOfOperation(e)
	}
	return out
}

// over changes what the request has, and keeps the rest.
func (in *catalogEntry) over(e protocol.CatalogEntry, p *problems) protocol.CatalogEntry {
	e.Description, e.Target = *cmp.Or(in.Description, &e.Description), *cmp.Or(in.Target, &e.Target)
	if in.Metadata != nil {
		e.Metadata = string(in.Metadata)
	}
	if e.Ref.Operation != "" {
		in.operationTerms.over(&e, p)
	} else if !reflect.ValueOf(in.operationTerms).IsZero() {
		p.add("request", "has a binding or a policy, which only an operation can")
	}
	return e
}

func (c *call) catalogRef() history.OperationRef {
	return history.OperationRef{Endpoint: c.r.PathValue("endpoint"), Service: c.r.PathValue("service"), Operation: c.r.PathValue("operation")}
}

// findEntry takes the zero name for the catalog itself.
func (c *call) findEntry(ref history.OperationRef) (e protocol.CatalogEntry, all service.Catalog, _ error) {
	settings, err := c.namespace.Settings(c.ctx, protocol.None{})
	if all = settings.Catalog; err == nil && ref.Endpoint != "" {
		e, err = all.Find(ref)
	}
	return e, all, reword(err, protocol.NoSuchService, http.StatusNotFound, service.Level(ref)+"_not_found")
}

type catalogList struct {
	Endpoints  []catalogEntry `json:"service_endpoints,omitzero"`
	Services   []catalogEntry `json:"services,omitzero"`
	Operations []catalogEntry `json:"operations,omitzero"`
}

func listCatalog(c *call) (catalogList, error) {
	parent := c.catalogRef()
	_, all, err := c.findEntry(parent)
	switch entries := each(all.Under(parent), c.showEntry); {
	case parent.Service != "":
		return catalogList{Operations: entries}, err
	case parent.Endpoint != "":
		return catalogList{Services: entries}, err
	default:
		return catalogList{Endpoints: entries}, err
	}
}

func describeEntry(c *call) (catalogEntry, error) {
	e, _, err := c.findEntry(c.catalogRef())
	return c.showEntry(e), err
}

func createEntry(c *call, in *catalogEntry) (catalogEntry, error) {
	ref := c.catalogRef()
	if _, _, err := c.findEntry(ref); err != nil {
		return catalogEntry{}, err
	}
	switch {
	case ref.Service != "":
		ref.Operation = c.name("operation_name", in.Operation)
	case ref.Endpoint != "":
		ref.Service = c.name("service_name", in.Service)
	default:
		ref.Endpoint = c.name("endpoint_name", in.Endpoint)
	}
	c.status = http.StatusCreated
	return c.putEntry(in.over(protocol.CatalogEntry{Ref: ref.Folded()}, &c.problems), protocol.OnlyCreate)
}

func updateEntry(c *call, in *catalogEntry) (catalogEntry, error) {
	e, _, err := c.findEntry(c.catalogRef())
	if err != nil {
		return catalogEntry{}, err
	}
	return c.putEntry(in.over(e, &c.problems), protocol.OnlyUpdate)
}

func (c *call) putEntry(e protocol.CatalogEntry, mode protocol.PutMode) (catalogEntry, error) {
	err := c.err()
	if err == nil {
		_, err = c.namespace.PutService(c.ctx, protocol.PutServiceRequest{Entry: e, Mode: mode})
	}
	err = reword(err, protocol.Exists, http.StatusConflict, service.Level(e.Ref)+"_already_exists")
	return c.showEntry(e), reword(err, protocol.Unsupported, http.StatusUnprocessableEntity, "unsupported_binding")
}

type removedEntry struct {
	catalogEntry
	Outcome string `json:"outcome"`
}

func deleteEntry(c *call) (removedEntry, error) {
	e, _, err := c.findEntry(c.catalogRef())
	if err == nil {
		_, err = c.namespace.RemoveService(c.ctx, e.Ref)
	}
	occupied := "service_has_operations"
	if e.Ref.Service == "" {
		occupied = "endpoint_has_services"
	}
	return removedEntry{c.showEntry(e), "deleted"}, reword(err, protocol.Inapplicable, http.StatusConflict, occupied)
}
