package store

import (
	"context"
)

const putPart = `INSERT INTO perdure_payload_parts (object, part, content) VALUES ($1, $2, $3)
	ON CONFLICT (object, part) DO UPDATE SET content = excluded.content`

// PutPart stores one piece of an object. They are numbered from 0.
func (s *Store) PutPart(ctx context.Context, object string, part int64, content []byte) error {
	_, err := s.Exec(ctx, putPart, object, part, content)
	return err
}

// PutPart is [Store.PutPart].
func (tx Tx) PutPart(ctx context.Context, object string, part int64, content []byte) error {
	_, err := tx.exec(ctx, putPart, object, part, content)
	return err
}

// Part returns nil past the object's end.
func (s *Store) Part(ctx context.Context, object string, part int64) (content []byte, err error) {
	err = s.Query(ctx, `SELECT content FROM perdure_payload_parts WHERE object = $1 AND part = $2`, []any{object, part},
		func(row Row) (bool, error) { return false, row.Scan(&content) })
	return content, err
}

// RemoveParts removes an object from that part on.
func (s *Store) RemoveParts(ctx context.Context, object string, from int64) error {
	_, err := s.Exec(ctx, `DELETE FROM perdure_payload_parts WHERE object = $1 AND part >= $2`, object, from)
	return err
}
