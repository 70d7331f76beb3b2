package store

import (
	"context"
	"fmt"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/kernel"
)

const selectRun = `SELECT ` + runColumns + ` FROM perdure_runs r WHERE namespace = $1 AND workflow_id = $2 AND successor = 0`

// Run returns the row of one of an instance's runs, or for the zero id its last.
// If it has no such run, that is its last or only the key.
func (s *Store) Run(ctx context.Context, key kernel.Key, id history.RunID) (kernel.Run, error) {
	if !id.IsZero() {
		run, err := first(collect(ctx, s, `SELECT `+runColumns+` FROM perdure_runs r WHERE id = $1`, []any{id.Key()}, runFields))
		if err != nil {
			return kernel.Run{Key: key}, err
		}
		if run != nil && run.Key == key && run.ID == id {
			return *run, nil
		}
	}
	run, err := first(collect(ctx, s, selectRun, []any{key.Namespace, key.WorkflowID}, runFields))
	if run == nil {
		return kernel.Run{Key: key}, err
	}
	return *run, nil
}

// Load returns the instance as it is stored, which may be not yet started. It
// reads only the events that the checkpoint lacks, and adds them to it.
func (s *Store) Load(ctx context.Context, key kernel.Key, checkpoint *kernel.Checkpoint) (*kernel.State, error) {
	stored, err := s.rows(ctx, key)
	if err != nil || stored.Run.Version == 0 {
		return kernel.New(key), err
	}
	// History only grows, so it agrees with the rows however much later it is read.
	return s.Fold(ctx, stored, checkpoint)
}

// Fold returns the state of a run whose rows have been read.
func (s *Store) Fold(ctx context.Context, stored kernel.Stored, checkpoint *kernel.Checkpoint) (_ *kernel.State, err error) {
	defer func() { // one damaged run must not end the process
		if fault := recover(); fault != nil {
			*checkpoint, err = kernel.Checkpoint{}, fmt.Errorf("the history of workflow %q contradicts itself: %v", stored.Run.WorkflowID, fault)
		}
	}()
	err = s.events(ctx, stored.Run, checkpoint.Resume(stored.Run), func(batch []history.Event) bool {
		checkpoint.Add(batch)
		return true
	})
	if err != nil {
		return nil, err
	}
	return checkpoint.Restore(stored), nil
}

// rows reads again if the inbox has entered history between its two queries.
func (s *Store) rows(ctx context.Context, key kernel.Key) (kernel.Stored, error) {
	for previous := int64(0); ; {
		stored, err := s.runAndTasks(ctx, key)
		if err == nil && stored.Run.Held > 0 {
			stored.Inbox, err = s.inbox(ctx, stored.Run)
		}
		switch {
		case err != nil || len(stored.Inbox) == stored.Run.Held:
			return stored, err
		case stored.Run.Version == previous:
			return stored, fmt.Errorf("the inbox of workflow %q has %d messages, not %d", key.WorkflowID, len(stored.Inbox), stored.Run.Held)
		}
		previous = stored.Run.Version
	}
}

func (s *Store) runAndTasks(ctx context.Context, key kernel.Key) (stored kernel.Stored, err error) {
	const query = `SELECT ` + runColumns + `, coalesce(t.step, -1), coalesce(t.name, ''), coalesce(t.queue, ''), coalesce(t.ready_at, 0),
			coalesce(t.worker, ''), coalesce(t.node, ''), coalesce(t.poll, ''), coalesce(t.fence, 0), coalesce(t.expires_at, 0), coalesce(t.beat_at, 0), t.progress,
			CASE WHEN t.session <> '' THEN t.build ELSE '' END
		FROM perdure_runs r LEFT JOIN perdure_tasks t ON t.run = r.id WHERE r.namespace = $1 AND r.workflow_id = $2 AND r.successor = 0`
	var t kernel.Task
	var progress []byte
	into := append(runFields(&stored.Run), &t.Step, &t.Name, &t.Queue, &t.ReadyAt, &t.Holder.Worker, &t.Holder.Node, &t.Holder.Poll, &t.Fence, &t.ExpiresAt,
		&t.HeartbeatAt, &progress, &t.Pin)
	err = s.Query(ctx, query, []any{key.Namespace, key.WorkflowID}, func(row Row) (bool, error) {
		err := row.Scan(into...)
		if t.Progress = string(progress); t.Step >= 0 {
			stored.Tasks = append(stored.Tasks, t)
		}
		return true, err
	})
	return stored, err
}

func (s *Store) inbox(ctx context.Context, run kernel.Run) (inbox []history.Event, err error) {
	const query = `SELECT version, events FROM perdure_inbox WHERE run = $1 AND version <= $2 ORDER BY version`
	err = s.Query(ctx, query, []any{run.ID.Key(), run.Version}, func(row Row) (bool, error) {
		batch, err := scanBatch(row)
		inbox = append(inbox, batch...)
		return true, err
	})
	return inbox, err
}

// Jostle raises an open run's version, so that whichever engine keeps winning its
// guard must start again like any other.
func (s *Store) Jostle(ctx context.Context, key kernel.Key) error {
	_, err := s.Exec(ctx, `UPDATE perdure_runs SET version = version + 1 WHERE namespace = $1 AND workflow_id = $2 AND successor = 0 AND status = 'running' AND `+s.Dialect().brief,
		key.Namespace, key.WorkflowID)
	return err
}
