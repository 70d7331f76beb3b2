package flow

import (
	"context"
	"time"

	"github.com/perdure-dev/perdure/internal/protocol"
)

// A Namespace holds workflows, schedules, queues and stores that know nothing of those in any other.
type Namespace struct {
	// Name is lower-case letters, digits or any of . _ -
	Name        string
	Description string
	// Retention is how long a run is kept after it has closed: the engine's if zero, or [Forever].
	Retention time.Duration
	Quota     Quota
}

// Forever is the retention that deletes nothing.
const Forever = protocol.Forever

// A Quota bounds a namespace. What is zero is the engine's, which by default is no limit.
type Quota struct {
	// OpenRuns refuses a client's or a schedule's start, but never a child. With several
	// engines, it may be passed by the starts of one second.
	OpenRuns int
	// Schedules is 10,000 by default.
	Schedules int
	// These two bound the requests of clients, not of workers, at each server.
	RequestsPerMinute, ConcurrentRequests int
}

// PutNamespace creates it, or gives it these settings. On a server, that takes an admin who has no tenant.
func (c *Client) PutNamespace(ctx context.Context, n Namespace) error {
	_, err := c.engine.PutNamespace(ctx, protocol.NamespaceRequest{Name: n.Name, Description: &n.Description, Retention: &n.Retention, Quota: new(protocol.Quota(n.Quota))})
	return err
}

// Namespaces returns them all, by name.
func (c *Client) Namespaces(ctx context.Context) (all []Namespace, _ error) {
	reply, err := c.engine.Namespaces(ctx, protocol.None{})
	for _, n := range reply.Namespaces {
		all = append(all, Namespace{n.Name, n.Description, n.Retention, Quota(n.Quota)})
	}
	return all, err
}

// DeleteNamespace deletes all that it holds, open runs and stored payloads too. No workflow code is told.
// The namespace "default" is [ErrInapplicable].
func (c *Client) DeleteNamespace(ctx context.Context, name string) error {
	_, err := c.engine.DeleteNamespace(ctx, protocol.NamespaceRef{Name: name})
	return err
}
