package flow

import (
	"context"
	"errors"
	"time"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A Service is a group of operations that one namespace offers to others. Its names are up to 80
// letters, digits or any of . _ - and their case does not count.
type Service struct {
	Endpoint, Name string
	// Namespace is the one that publishes it. If it is empty, that is the caller's own, or the
	// one that the caller's has linked the endpoint to with [Client.LinkEndpoint].
	Namespace string
}

// Operation declares one thing that a [Service] does. Its callers know only its name and types,
// and its publisher decides what serves it.
type Operation[In, Out any] struct {
	Service Service
	Name    string

	options CallOptions
}

func (op Operation[In, Out]) ref() history.OperationRef {
	return history.OperationRef{Endpoint: op.Service.Endpoint, Service: op.Service.Name, Operation: op.Name}
}

// A Handler serves an [Operation]. It is a [Workflow], which each call starts; an [Activity]; or an [Update],
// [Query] or [Signal], which each call sends to a workflow.
type Handler[In, Out any] interface {
	binding(In, Out) history.Binding
}

func (wf Workflow[In, Out]) binding(In, Out) history.Binding {
	return history.Binding{Kind: history.BindWorkflow, Name: wf.Name, Queue: wf.Queue, Retry: wf.settings().Retry.policy()}
}

func (a Activity[In, Out]) binding(In, Out) history.Binding {
	scheduled := a.scheduled("")
	return history.Binding{Kind: history.BindActivity, Name: a.Name, Queue: a.Queue, Retry: scheduled.Retry, Timeouts: scheduled.Timeouts}
}

func (u Update[In, Out]) binding(In, Out) history.Binding {
	return history.Binding{Kind: history.BindUpdate, Name: u.Name}
}

func (q Query[In, Out]) binding(In, Out) history.Binding {
	return history.Binding{Kind: history.BindQuery, Name: q.Name}
}

func (s Signal[T]) binding(T, None) history.Binding {
	return history.Binding{Kind: history.BindSignal, Name: s.Name}
}

// An OperationPolicy says which calls an operation takes, and on what terms.
type OperationPolicy struct {
	// Allow, if it is not empty, is all the other namespaces that may call. A tenant's
	// token may call only if it has that tenant, or "*".
	Allow []string
	// Deny is namespaces that may not. "*" is all others that Allow does not name.
	Deny []string
	// PerMinute bounds the new calls at each engine, and InFlight those that are open.
	PerMinute, InFlight int
	// Suspended rejects every new call.
	Suspended bool

	// WorkflowID is the one that calls go to. If it is empty, each caller chooses.
	WorkflowID string
	// Timeout ends a call, and cancels its handler.
	Timeout time.Duration
	// Uncancellable keeps a caller from doing so.
	Uncancellable bool
}

// Publish offers the operation in the client's namespace, or changes how it is offered. Calls that are
// open keep their handler. On a server, it takes an admin.
func (op Operation[In, Out]) Publish(ctx context.Context, client *Client, handler Handler[In, Out], p OperationPolicy) error {
	b := handler.binding(*new(In), *new(Out))
	b.WorkflowID, b.Timeout, b.Uncancellable = p.WorkflowID, p.Timeout, p.Uncancellable
	if op.Name == "" {
		return protocol.Invalid.Errorf("an operation needs a name")
	}
	_, err := client.engine.PutService(ctx, protocol.PutServiceRequest{Entry: protocol.CatalogEntry{
		Ref: op.ref(), Binding: b, Boundary: protocol.Boundary{Allow: p.Allow, Deny: p.Deny, PerMinute: p.PerMinute, InFlight: p.InFlight, Suspended: p.Suspended},
	}})
	return err
}

// Withdraw ends the offer, if there is one. Calls that are open go on.
func (op Operation[In, Out]) Withdraw(ctx context.Context, client *Client) error {
	if _, err := client.engine.RemoveService(ctx, op.ref()); !errors.Is(err, protocol.NoSuchService) {
		return err
	}
	return nil
}

// LinkEndpoint sends this namespace's calls of an endpoint to the one of that name in another, so
// that code need not name it. On a server, it takes an admin.
func (c *Client) LinkEndpoint(ctx context.Context, endpoint, namespace string) error {
	if err := protocol.CheckNamespace(namespace); err != nil {
		return err
	}
	_, err := c.engine.PutService(ctx, protocol.PutServiceRequest{Entry: protocol.CatalogEntry{Ref: history.OperationRef{Endpoint: endpoint}, Target: namespace}})
	return err
}
