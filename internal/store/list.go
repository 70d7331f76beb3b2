package store

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/kernel"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A ListedRun is a row of a list.
type ListedRun struct {
	kernel.Run
	Attributes history.Attributes
}

// List returns the runs of a namespace that the request asks for, newest first.
func (s *Store) List(ctx context.Context, namespace string, request protocol.ListRequest) ([]ListedRun, error) {
	before := int64(math.MaxInt64)
	if !request.Before.IsZero() {
		before = request.Before.Key()
	}
	// Only our own constants enter the text, so there are few statements to keep.
	var statuses []string
	for _, status := range protocol.Statuses {
		if len(request.Statuses) == 0 || slices.Contains(request.Statuses, status) {
			statuses = append(statuses, "'"+string(status)+"'")
		}
	}
	args, ofOneID, order := []any{namespace, before, request.Workflow, request.Limit}, "", "id"
	if request.WorkflowID != "" { // the order must not tempt the planner to walk the namespace
		args, ofOneID, order = append(args, request.WorkflowID), "AND workflow_id = $5", "number"
	}
	query := `SELECT ` + runColumns + `, (SELECT attributes FROM perdure_attributes WHERE run = r.id) FROM perdure_runs r
		WHERE namespace = $1 AND id < $2 AND $3 IN ('', workflow) AND status IN (` + strings.Join(statuses, ", ") + `)
		` + ofOneID + ` ORDER BY ` + order + ` DESC LIMIT $4`
	return collect(ctx, s, query, args, func(r *ListedRun) []any {
		return append(runFields(&r.Run), cborColumn[history.Attributes]{&r.Attributes})
	})
}
