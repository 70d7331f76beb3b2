package flow

import (
	"context"
	"time"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// Dispatch says where a run's or an activity's tasks stand when they must wait for a worker.
// What is zero is inherited: by an activity from its run, and by a child from its parent.
type Dispatch struct {
	// Priority is from 0 to 9, as in new(2), and 5 by default. A lower number always goes first.
	Priority *int
	// Key is whose work it is, such as a customer's id. At one priority, the keys take turns,
	// so that one with a backlog delays no other. A [Cap] can apply to each.
	Key string
	// Weight is how many tasks the key's turn is worth: from 1, the default, to 1,000.
	Weight int
}

func (d Dispatch) placement() history.Placement {
	p := history.Placement{Key: d.Key, Weight: d.Weight}
	if d.Priority != nil {
		p.Priority = history.PriorityOf(*d.Priority)
	}
	return p
}

// These stand in a [Cap] for every queue, or every key, with a cap of its own.
const (
	EachQueue = protocol.Each
	EachKey   = protocol.Each
)

// A Cap holds tasks back, across all workers and engines. A task waits until every cap on it has room.
type Cap struct {
	// Queue is one queue, [EachQueue], or empty for all of the namespace's together.
	Queue string
	// Key is one [Dispatch.Key], [EachKey], or empty for all tasks together. One that is named overrides EachKey.
	Key string
	// Workflows makes it a cap on workflow tasks, and so on the Steps in them, instead of on activities.
	Workflows bool
	// Concurrency is how many may be under way at once. That of a worker which dies is freed with its lease.
	Concurrency int
	// Rate is how many may start in each Per, which is a second if zero. They are evenly spaced.
	Rate int
	Per  time.Duration
}

// SetCap replaces the cap with the same Queue, Key and Workflows. One with no limit removes it.
func (c *Client) SetCap(ctx context.Context, limit Cap) error {
	_, err := c.engine.SetCap(ctx, protocol.Cap(limit))
	return err
}

// A Queue is the tasks of one, and its workers.
type Queue struct {
	Name                  string
	Workflows, Activities Backlog
	Caps                  []Cap
	Workers               []WorkerInfo
}

// A Backlog counts tasks of one kind.
type Backlog struct {
	Waiting, Running int64
	Oldest           time.Time // since when the first has waited
}

// WorkerInfo is a worker that has registered.
type WorkerInfo struct {
	ID, Runtime, Build    string
	Workflows, Activities []string
	HeardAt               time.Time
	Live                  bool
}

// Queues returns all that have a task or a worker, by name.
func (c *Client) Queues(ctx context.Context) (queues []Queue, _ error) {
	fleet, err := c.engine.Fleet(ctx, protocol.FleetRequest{})
	workers := map[string][]WorkerInfo{}
	for _, w := range fleet.Workers {
		workers[w.Queue] = append(workers[w.Queue], WorkerInfo{w.ID, w.Runtime, w.Build, w.Workflows, w.Activities, w.HeardAt.Std(), w.Live})
	}
	backlog := func(t protocol.TaskCounts) Backlog { return Backlog{t.Ready, t.Leased, t.Oldest.Std()} }
	for _, q := range fleet.Queues {
		queues = append(queues, Queue{q.Name, backlog(q.Tasks[protocol.WorkflowTask]), backlog(q.Tasks[protocol.ActivityTask]), capsOf(q.Caps), workers[q.Name]})
	}
	return queues, err
}

func capsOf(given []protocol.Cap) (caps []Cap) {
	for _, c := range given {
		caps = append(caps, Cap(c))
	}
	return caps
}
