package store

import (
	"context"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/kernel"
)

// A Letter is a message as it is stored.
type Letter struct {
	kernel.Message
	ID     int64  // given by the database, in the order of sending
	Node   string // that sent it
	SentAt history.Time
	Damage error // why its body cannot be read, if it cannot
}

// Letters returns the oldest messages: limit of them, or as many as fill budget bytes.
func (s *Store) Letters(ctx context.Context, limit, budget int) (letters []Letter, more bool, err error) {
	const query = `SELECT id, namespace, workflow_id, node, sent_at, body FROM perdure_messages ORDER BY id LIMIT $1`
	err = s.Query(ctx, query, []any{limit}, func(row Row) (bool, error) {
		var l Letter
		var body []byte
		if err := row.Scan(&l.ID, &l.Namespace, &l.To, &l.Node, &l.SentAt, &body); err != nil {
			return false, err
		}
		l.Damage = history.Decoding.Unmarshal(body, &l.Message)
		letters, budget = append(letters, l), budget-len(body)
		return budget > 0, nil
	})
	return letters, len(letters) == limit || budget <= 0, err
}
