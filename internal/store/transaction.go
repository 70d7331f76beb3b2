package store

import (
	"context"
	"database/sql"
	"errors"
	"strings"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/kernel"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A Tx writes within a transaction, which may be the application's. It never waits
// for the engine's writer, which on SQLite is waiting for that transaction.
type Tx struct {
	protocol.Querier
}

// find reports whether the query had a row.
func (tx Tx) find(ctx context.Context, query string, args []any, into ...any) (bool, error) {
	err := tx.QueryRow(ctx, query, args...).Scan(into...)
	if errors.Is(err, sql.ErrNoRows) {
		return false, nil
	}
	return err == nil, err
}

// exec reports whether the statement changed a row.
func (tx Tx) exec(ctx context.Context, statement string, args ...any) (bool, error) {
	return tx.find(ctx, statement+` RETURNING 1`, args, new(int))
}

// Create stores a new run, and reports false if its id or key is taken. The row
// itself reserves the id until the transaction ends.
func (tx Tx) Create(ctx context.Context, w *Write) (bool, error) {
	if created, err := tx.exec(ctx, insertRun, w.newRun()...); !created {
		return false, err
	}
	ctx = context.WithoutCancel(ctx) // half a run must not be left to commit
	_, err := tx.exec(ctx, insertEvents, w.newEvents()...)
	for i := 0; err == nil && i < len(w.Tasks); i++ {
		_, err = tx.exec(ctx, insertTask, w.task(w.Tasks[i])...)
	}
	if err == nil && w.Attributes != nil {
		_, err = tx.exec(ctx, putAttributes, w.attributes()...)
	}
	for _, key := range w.searchKeys() {
		if err == nil {
			_, err = tx.exec(ctx, insertSearchKey, key...)
		}
	}
	if err == nil {
		err = tx.claim(ctx, w)
	}
	return true, err
}

func (tx Tx) claim(ctx context.Context, w *Write) error {
	return tx.own(ctx, w.After.ID.String(), w.Claims()...)
}

func (tx Tx) own(ctx context.Context, owner string, payloads ...string) error {
	for _, id := range payloads {
		if _, err := tx.exec(ctx, keepPayload, id); err != nil {
			return err
		}
		if _, err := tx.exec(ctx, insertOwner, owner, id); err != nil {
			return err
		}
	}
	return nil
}

// Supersede gives up a closed run's place, and reports false if the run has changed.
func (tx Tx) Supersede(ctx context.Context, run kernel.Run, requests map[kernel.Request]kernel.Receipt) (bool, error) {
	const update = `UPDATE perdure_runs SET successor = $1, version = $2 WHERE id = $3 AND version = $4`
	if superseded, err := tx.exec(ctx, update, run.Successor, run.Version, run.ID.Key(), run.Version-1); !superseded {
		return false, err
	}
	err := tx.keepRequests(context.WithoutCancel(ctx), &Write{After: run, Requests: requests})
	return err == nil, err
}

func (tx Tx) keepRequests(ctx context.Context, w *Write) error {
	for request := range w.Requests {
		if _, err := tx.exec(ctx, insertRequest, w.request(request)...); err != nil {
			return err
		}
	}
	return nil
}

// Lock keeps the instance's current run as it is until the transaction ends, and returns
// it, or nil if the transaction sees none.
func (tx Tx) Lock(ctx context.Context, key kernel.Key) (*kernel.Run, error) {
	const lock = `UPDATE perdure_runs SET version = version WHERE namespace = $1 AND workflow_id = $2 AND successor = 0 RETURNING `
	var run kernel.Run
	if found, err := tx.find(ctx, lock+strings.ReplaceAll(runColumns, "r.", ""), []any{key.Namespace, key.WorkflowID}, runFields(&run)...); !found {
		return nil, err
	}
	return &run, nil
}

// Beginning returns the instance with only its first events folded, which is
// enough to answer a repeated start.
func (tx Tx) Beginning(ctx context.Context, key kernel.Key) (*kernel.State, error) {
	var stored kernel.Stored
	if found, err := tx.find(ctx, selectRun, []any{key.Namespace, key.WorkflowID}, runFields(&stored.Run)...); !found {
		return kernel.New(key), err
	}
	batch, err := scanBatch(tx.QueryRow(ctx, `SELECT last_event, events FROM perdure_history WHERE run = $1 ORDER BY last_event LIMIT 1`, stored.Run.ID.Key()))
	if err != nil {
		return nil, err
	}
	var checkpoint kernel.Checkpoint
	checkpoint.Add(batch[:1])
	return checkpoint.Restore(stored), nil
}

// Hold adds a message to the inbox of an open run, and returns that run's id or
// zero. Raising the version makes every engine see the message before it next
// changes the run, and the wake-up sees to it that one does.
func (tx Tx) Hold(ctx context.Context, key kernel.Key, message history.Event) (history.RunID, error) {
	const update = `UPDATE perdure_runs SET version = version + 1, held = held + 1, wake_at = $1
		WHERE namespace = $2 AND workflow_id = $3 AND successor = 0 AND status = 'running' RETURNING run_id, version`
	w := Write{Held: []history.Event{message}}
	found, err := tx.find(ctx, update, []any{int64(message.Time), key.Namespace, key.WorkflowID}, runIDColumn{&w.After.ID}, &w.After.Version)
	if ctx = context.WithoutCancel(ctx); found {
		_, err = tx.exec(ctx, insertHeld, w.newlyHeld()...)
	}
	if found && err == nil {
		err = tx.claim(ctx, &w)
	}
	return w.After.ID, err
}
