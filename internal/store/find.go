package store

import (
	"context"
	"math"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/kernel"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// These queries find instances that need attention. Their answers are hints:
// the kernel decides again from the instance's own state.

// A Line is the tasks that wait for one kind of handler.
type Line struct {
	Namespace string
	Queue     string
	Kind      protocol.TaskKind
	Name      string
	Build     string `json:",omitempty"` // if the handler must be of one
}

func lineFields(l *Line) []any { return []any{&l.Namespace, &l.Queue, &l.Kind, &l.Name, &l.Build} }

// LineOf returns the line in which a task waits.
func LineOf(run *kernel.Run, task kernel.Task) Line {
	return Line{run.Namespace, task.Queue, task.Kind(), task.Name, task.LineOn(run)}
}

// OccupiedLines returns the lines in which tasks wait. If too many tasks do for
// that to be quick, complete is false.
func (s *Store) OccupiedLines(ctx context.Context) (lines []Line, complete bool, err error) {
	const limit = 500
	const query = `SELECT namespace, queue, kind, name, build, count(*) FROM (
			SELECT namespace, queue, kind, name, build FROM perdure_tasks WHERE fence = 0 ORDER BY namespace, queue, kind, name, build LIMIT $1
		) waiting GROUP BY namespace, queue, kind, name, build`
	total := 0
	err = s.Query(ctx, query, []any{limit}, func(row Row) (bool, error) {
		var line Line
		var tasks int
		err := row.Scan(append(lineFields(&line), &tasks)...)
		lines, total = append(lines, line), total+tasks
		return true, err
	})
	return lines, total < limit, err
}

// Lines returns up to limit of those in which a namespace's tasks wait. It steps from one to
// the next in the index, so their lengths do not matter.
func (s *Store) Lines(ctx context.Context, namespace string, limit int) (lines []Line, _ error) {
	const query = `SELECT namespace, queue, kind, name, build FROM perdure_tasks
		WHERE fence = 0 AND namespace = $1 AND (queue, kind, name, build, priority) > ($2, $3, $4, $5, $6) ORDER BY queue, kind, name, build LIMIT 1`
	for last := (Line{}); len(lines) < limit; lines = append(lines, last) {
		next, err := first(collect(ctx, s, query, []any{namespace, last.Queue, last.Kind, last.Name, last.Build, int64(math.MaxInt64)}, lineFields))
		if next == nil {
			return lines, err
		}
		last = *next
	}
	return lines, nil
}

// A Position is a task's in its line.
type Position struct {
	Priority int
	Key      string // its fairness key
	ReadyAt  history.Time
	Run      int64
	Step     int
}

// A WaitingTask is a task that no worker has.
type WaitingTask struct {
	Position
	WorkflowID string
	Weight     int
}

// Waiting returns the tasks of a line after a position.
func (s *Store) Waiting(ctx context.Context, line Line, after Position, limit int) ([]WaitingTask, error) {
	const query = `SELECT t.priority, t.lane, t.ready_at, t.run, t.step, r.workflow_id, t.weight
		FROM perdure_tasks t CROSS JOIN perdure_runs r
		WHERE r.id = t.run AND t.fence = 0 AND t.namespace = $1 AND t.queue = $2 AND t.kind = $3 AND t.name = $4 AND t.build = $5
			AND (t.priority, t.lane, t.ready_at, t.run, t.step) > ($6, $7, $8, $9, $10)
		ORDER BY t.priority, t.lane, t.ready_at, t.run, t.step LIMIT $11`
	args := []any{line.Namespace, line.Queue, line.Kind, line.Name, line.Build, after.Priority, after.Key, int64(after.ReadyAt), after.Run, after.Step, limit}
	return collect(ctx, s, query, args, func(t *WaitingTask) []any {
		return []any{&t.Priority, &t.Key, &t.ReadyAt, &t.Run, &t.Step, &t.WorkflowID, &t.Weight}
	})
}

// A Sleeper is a run with something due at a time.
type Sleeper struct {
	kernel.Key
	WakeAt history.Time
	row    int64
}

// Sleepers returns the runs that wake next after the given one, which may be
// the zero Sleeper.
func (s *Store) Sleepers(ctx context.Context, after Sleeper, limit int) ([]Sleeper, error) {
	// SQLite seeks to the first of two lower bounds.
	const query = `SELECT namespace, workflow_id, wake_at, id FROM perdure_runs
		WHERE (wake_at, id) > ($1, $2) AND wake_at > 0 ORDER BY wake_at, id LIMIT $3`
	return collect(ctx, s, query, []any{after.WakeAt, after.row, limit},
		func(r *Sleeper) []any { return []any{&r.Namespace, &r.WorkflowID, &r.WakeAt, &r.row} })
}

// Overdue returns a namespace's runs that should have woken by now, the longest overdue first.
func (s *Store) Overdue(ctx context.Context, namespace string, now history.Time, limit int) ([]kernel.Run, error) {
	return collect(ctx, s, `SELECT `+runColumns+` FROM perdure_runs r WHERE wake_at > 0 AND wake_at <= $1 AND namespace || '' = $2 ORDER BY wake_at LIMIT $3`,
		[]any{int64(now), namespace, limit}, runFields)
}

// A ParkedRun is a run that its code could not go on with.
type ParkedRun struct {
	WorkflowID string
	Workflow   string
	row        int64
}

// Parked returns a queue's parked runs after the given one, which may be the
// zero ParkedRun.
func (s *Store) Parked(ctx context.Context, namespace, queue string, after ParkedRun, limit int) ([]ParkedRun, error) {
	const query = `SELECT workflow_id, workflow, id FROM perdure_runs
		WHERE parked IS NOT NULL AND namespace = $1 AND queue = $2 AND id > $3 ORDER BY id LIMIT $4`
	return collect(ctx, s, query, []any{namespace, queue, after.row, limit},
		func(r *ParkedRun) []any { return []any{&r.WorkflowID, &r.Workflow, &r.row} })
}

// A Lease is a task that a worker has.
type Lease struct {
	protocol.Lease
	Namespace    string
	Node, Worker string
	ExpiresAt    history.Time
}

// NodeLeases returns the leases of workers that live in an engine's process.
func (s *Store) NodeLeases(ctx context.Context) ([]Lease, error) {
	return s.leases(ctx, `t.fence > 0 AND t.node <> ''`)
}

// WorkerLeases returns the leases of one worker.
func (s *Store) WorkerLeases(ctx context.Context, namespace, worker string) ([]Lease, error) {
	return s.leases(ctx, `t.fence > 0 AND t.namespace = $1 AND t.worker = $2`, namespace, worker)
}

// QueueLeases returns those of a queue that end soonest.
func (s *Store) QueueLeases(ctx context.Context, namespace, queue string, limit int) ([]Lease, error) {
	return s.leases(ctx, `t.fence > 0 AND t.namespace = $1 AND t.queue = $2 ORDER BY t.expires_at LIMIT $3`, namespace, queue, limit)
}

func (s *Store) leases(ctx context.Context, condition string, args ...any) ([]Lease, error) {
	const query = `SELECT r.namespace, r.workflow_id, r.run_id, t.step, t.fence, t.node, t.worker, t.expires_at
		FROM perdure_tasks t CROSS JOIN perdure_runs r WHERE r.id = t.run AND `
	return collect(ctx, s, query+condition, args, func(l *Lease) []any {
		return []any{&l.Namespace, &l.WorkflowID, runIDColumn{&l.RunID}, &l.Step, &l.Fence, &l.Node, &l.Worker, &l.ExpiresAt}
	})
}

// PollLease returns the lease that a worker's poll was given, if it still stands.
func (s *Store) PollLease(ctx context.Context, namespace string, kind protocol.TaskKind, holder kernel.Holder) (*Lease, error) {
	return first(s.leases(ctx, `t.poll <> '' AND t.poll = $1 AND t.namespace = $2 AND t.kind = $3 AND t.worker = $4`,
		holder.Poll, namespace, kind, holder.Worker))
}

// Progress is how far a run has come.
type Progress struct {
	Key    int64
	Last   int64
	Status protocol.Status
}

// Progress returns that of each run with one of the keys.
func (s *Store) Progress(ctx context.Context, keys []int64) ([]Progress, error) {
	return collect(ctx, s, `SELECT id, last_event, status FROM perdure_runs WHERE id IN `+s.Dialect().integers("$1"), []any{jsonList(keys)},
		func(p *Progress) []any { return []any{&p.Key, &p.Last, &p.Status} })
}
