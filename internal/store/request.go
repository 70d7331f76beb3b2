package store

import (
	"context"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/kernel"
)

// An EarlierRequest is one that a run had before another followed it.
type EarlierRequest struct {
	kernel.Receipt
	RunID history.RunID
}

const selectRequest = `SELECT r.run_id, coalesce(earlier.run_id, r.run_id), coalesce(q.digest, 0), coalesce(q.position, 0) FROM perdure_runs r
	LEFT JOIN perdure_requests q ON q.namespace = r.namespace AND q.workflow_id = r.workflow_id AND q.request = $3
	LEFT JOIN perdure_runs earlier ON earlier.id = q.run
	WHERE r.namespace = $1 AND r.workflow_id = $2 AND r.successor = 0`

// Request looks in all the runs of an instance that came before the one it returns.
func (s *Store) Request(ctx context.Context, key kernel.Key, request kernel.Request) (current history.RunID, earlier *EarlierRequest, err error) {
	err = s.Query(ctx, selectRequest, []any{key.Namespace, key.WorkflowID, string(request)}, func(row Row) (_ bool, err error) {
		current, earlier, err = scanRequest(row)
		return false, err
	})
	return current, earlier, err
}

// Request is [Store.Request] for an instance that the transaction has locked.
func (tx Tx) Request(ctx context.Context, key kernel.Key, request kernel.Request) (*EarlierRequest, error) {
	_, earlier, err := scanRequest(tx.QueryRow(ctx, selectRequest, key.Namespace, key.WorkflowID, string(request)))
	return earlier, err
}

func scanRequest(row Row) (current history.RunID, _ *EarlierRequest, err error) {
	var earlier EarlierRequest
	if err := row.Scan(runIDColumn{&current}, runIDColumn{&earlier.RunID}, &earlier.Digest, &earlier.Position); err != nil || earlier.RunID == current {
		return current, nil, err
	}
	return current, &earlier, nil
}
