package api

import (
	"context"
	"net/http"
	"strings"

	"github.com/perdure-dev/perdure/internal/engine"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/store"
)

type namespaceReply struct {
	Name          string   `json:"name"`
	Description   optional `json:"description"`
	RetentionDays *int     `json:"retention_days"`
	Status        string   `json:"status"`
	CreatedAt     optional `json:"created_at"`
	UpdatedAt     optional `json:"updated_at"`

	Storage policyReply `json:"external_payload_storage"`
}

func (a *API) namespaceOf(n store.Namespace) namespaceReply {
	out := namespaceReply{Name: n.Name, Description: optional(n.Description), Status: "active", Storage: a.policyOf(n)}
	out.CreatedAt, out.UpdatedAt = wholeSecond(n.CreatedAt), wholeSecond(n.CreatedAt)
	if n.RetentionDays != 0 {
		out.RetentionDays = &n.RetentionDays
	}
	return out
}

// wholeSecond is the form of times that are not a run's.
func wholeSecond(t history.Time) optional {
	if t == 0 {
		return ""
	}
	return optional(t.Std().Format("2006-01-02T15:04:05-07:00"))
}

// served creates the default namespace when it is first used.
func (a *API) served(ctx context.Context, name string) (*engine.Namespace, error) {
	namespace, err := a.engine.Served(ctx, name)
	if namespace != nil || err != nil || name != a.config.DefaultNamespace {
		return namespace, err
	}
	if _, err := a.engine.CreateNamespace(ctx, &store.Namespace{Name: name}); err != nil {
		return nil, err
	}
	return a.engine.Served(ctx, name)
}

func noSuchNamespace(name string) error {
	return refuse(http.StatusNotFound, "namespace_not_found", "there is no namespace %.130q", name)
}

type namespaceList struct {
	Namespaces []namespaceReply `json:"namespaces"`
}

func (a *API) listNamespaces(c *call) (namespaceList, error) {
	all, err := a.engine.Namespaces(c.ctx)
	return namespaceList{each(all, a.namespaceOf)}, err
}

func (a *API) describeNamespace(c *call) (out namespaceReply, err error) {
	name := strings.ToLower(c.r.PathValue("namespace"))
	switch found, err := a.engine.Namespace(c.ctx, name); {
	case err != nil:
		return out, err
	case found == nil:
		return out, noSuchNamespace(name)
	default:
		return a.namespaceOf(*found), nil
	}
}

type createNamespaceRequest struct {
	Name          string `json:"name"`
	Description   string `json:"description"`
	RetentionDays *int64 `json:"retention_days"`
}

func (a *API) createNamespace(c *call, in *createNamespaceRequest) (out namespaceReply, err error) {
	namespace := store.Namespace{
		Name:          strings.ToLower(c.id("name", in.Name, namespaceName)),
		Description:   c.prose("description", in.Description),
		RetentionDays: int(c.between("retention_days", in.RetentionDays, 1, 365, 0)),
	}
	if err := c.err(); err != nil {
		return out, err
	}
	created, err := a.engine.CreateNamespace(c.ctx, &namespace)
	if err == nil && !created {
		err = refuse(http.StatusConflict, "namespace_already_exists", "there is already a namespace %q", namespace.Name)
	}
	c.status = http.StatusCreated
	return a.namespaceOf(namespace), err
}
