package api

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/perdure-dev/perdure/internal/engine"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/store"
)

type namespaceReply struct {
	Name        string   `json:"name"`
	Description optional `json:"description"`
	retention
	Quota     protocol.Quota `json:"quota"`
	Status    string         `json:"status"`
	CreatedAt optional       `json:"created_at"`
	UpdatedAt optional       `json:"updated_at"`

	Storage policyReply `json:"external_payload_storage"`
}

const day = 24 * time.Hour

// A retention has no days if it is for good.
type retention struct {
	Days *int64 `json:"retention_days"`
	Mode string `json:"retention_mode"`
}

// retentionOf rounds up.
func retentionOf(d time.Duration) retention {
	if d == 0 {
		return retention{Mode: "forever"}
	}
	return retention{new(int64(d/day + min(d%day, 1))), "bounded"}
}

func (a *API) namespaceOf(n store.Namespace) namespaceReply {
	return namespaceReply{
		Name: n.Name, Description: optional(n.Description), retention: retentionOf(a.engine.RetentionOf(n.Settings)), Quota: n.Quota, Status: "active",
		CreatedAt: wholeSecond(n.CreatedAt), UpdatedAt: wholeSecond(n.UpdatedAt), Storage: a.policyOf(n),
	}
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
	if _, err := a.engine.InProcess(name).PutNamespace(ctx, protocol.NamespaceRequest{Name: name}); err != nil {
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

type namespaceRequest struct {
	Name        string  `json:"name"`
	Description *string `json:"description"`
	retention
	Quota object[protocol.Quota] `json:"quota"`
}

// overseer is for the calls that are about other namespaces than their own.
func (a *API) overseer(c *call) *engine.Namespace {
	return a.engine.InProcess(protocol.DefaultNamespace).As(c.caller.Subject)
}

func (a *API) putNamespace(c *call, in *namespaceRequest, name string, mode protocol.PutMode) (out namespaceReply, err error) {
	request := protocol.NamespaceRequest{Name: strings.ToLower(c.id("name", name, namespaceName)), Mode: mode, Description: in.Description, Quota: in.Quota.fields}
	if in.Description != nil {
		c.prose("description", *in.Description)
	}
	if c.oneOf("retention_mode", cmp.Or(in.Mode, "bounded"), "bounded", "forever") == "forever" {
		request.Retention = new(protocol.Forever)
	} else if in.Days != nil || in.Mode != "" {
		request.Retention = new(time.Duration(c.required("retention_days", in.Days, 1, 36500)) * day)
	}
	if err := c.err(); err != nil {
		return out, err
	}
	if _, err = a.overseer(c).PutNamespace(c.ctx, request); err != nil {
		return out, reword(err, protocol.Exists, http.StatusConflict, "namespace_already_exists")
	}
	c.r.SetPathValue("namespace", name)
	return a.describeNamespace(c)
}

func (a *API) createNamespace(c *call, in *namespaceRequest) (namespaceReply, error) {
	c.status = http.StatusCreated
	return a.putNamespace(c, in, in.Name, protocol.OnlyCreate)
}

func (a *API) updateNamespace(c *call, in *namespaceRequest) (namespaceReply, error) {
	return a.putNamespace(c, in, c.r.PathValue("namespace"), protocol.OnlyUpdate)
}

type deletedNamespace struct {
	Name    string           `json:"name"`
	Status  string           `json:"status"`
	Deleted map[string]int64 `json:"deleted"`
}

func (a *API) deleteNamespace(c *call) (deletedNamespace, error) {
	name := strings.ToLower(c.r.PathValue("namespace"))
	deleted, err := a.overseer(c).DeleteNamespace(c.ctx, protocol.NamespaceRef{Name: name})
	return deletedNamespace{name, "deleted", deleted.Counts}, reword(err, protocol.Inapplicable, http.StatusConflict, "namespace_not_deletable")
}
