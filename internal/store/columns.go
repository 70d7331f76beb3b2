package store

import (
	"fmt"

	"github.com/fxamacker/cbor/v2"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/kernel"
)

const runColumns = `r.run_id, r.namespace, r.workflow_id, r.workflow, r.queue, r.business_key, r.started_at, r.number,
	r.version, r.last_event, r.seen_event, r.held, r.profile, r.status, r.closed_at, r.wake_at, r.parked, r.build, r.reason, r.detail, r.successor`

func runFields(r *kernel.Run) []any {
	return []any{
		runIDColumn{&r.ID}, &r.Namespace, &r.WorkflowID, &r.Workflow, &r.Queue, &r.BusinessKey, &r.StartedAt, &r.Number,
		&r.Version, &r.Last, &r.Seen, &r.Held, &r.Profile, &r.Status, &r.ClosedAt, &r.WakeAt, cborColumn[*kernel.Parked]{&r.Parked},
		&r.Build, &r.Reason, &r.Detail, &r.Successor,
	}
}

type runIDColumn struct{ id *history.RunID }

func (c runIDColumn) Scan(value any) error {
	stored, ok := value.([]byte)
	if !ok || len(stored) != len(c.id) {
		return fmt.Errorf("%v is not a run id", value)
	}
	*c.id = history.RunID(stored)
	return nil
}

// A cborColumn leaves its target alone for NULL.
type cborColumn[T any] struct{ target *T }

func (c cborColumn[T]) Scan(value any) error {
	if stored, ok := value.([]byte); ok {
		return history.Decoding.Unmarshal(stored, c.target)
	}
	return nil
}

// cborValue returns nil, for NULL, or CBOR.
func cborValue[T any](value *T) []byte {
	if value == nil {
		return nil
	}
	stored, _ := cbor.Marshal(value) // strings and integers always marshal
	return stored
}
