package store

import (
	"context"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A query is stored only when its asker and its worker are at different engines. Its
// row holds the question until an answer takes its place.

// A QuestionRow says what the table has.
type QuestionRow struct {
	Namespace, ID string
	ExpiresAt     history.Time
	Answered      bool
}

// Questions returns the rows that have not expired.
func (s *Store) Questions(ctx context.Context, now history.Time) ([]QuestionRow, error) {
	return collect(ctx, s, `SELECT namespace, id, expires_at, answered = 1 FROM perdure_questions WHERE expires_at > $1 ORDER BY expires_at`, []any{int64(now)},
		func(q *QuestionRow) []any { return []any{&q.Namespace, &q.ID, &q.ExpiresAt, &q.Answered} })
}

// Question returns nil once it has been answered.
func (s *Store) Question(ctx context.Context, row QuestionRow) (*protocol.Question, error) {
	return questionBody[protocol.Question](ctx, s, row, 0)
}

// Answer returns nil until there is one.
func (s *Store) Answer(ctx context.Context, row QuestionRow) (*protocol.Answer, error) {
	return questionBody[protocol.Answer](ctx, s, row, 1)
}

func questionBody[T any](ctx context.Context, s *Store, row QuestionRow, answered int64) (*T, error) {
	return first(collect(ctx, s, `SELECT body FROM perdure_questions WHERE namespace = $1 AND id = $2 AND answered = $3`, []any{row.Namespace, row.ID, answered},
		func(body *T) []any { return []any{cborColumn[T]{body}} }))
}

const insertQuestion = `INSERT INTO perdure_questions (namespace, id, expires_at, answered, body) VALUES ($1, $2, $3, $4, $5) ON CONFLICT (namespace, id) DO `

// PutQuestion offers it to the other engines.
func (s *Store) PutQuestion(ctx context.Context, namespace string, q protocol.Question, expiresAt history.Time) error {
	_, err := s.Exec(ctx, insertQuestion+`NOTHING`, namespace, q.ID, int64(expiresAt), int64(0), cborValue(&q))
	s.Announce(News{Questions: true})
	return err
}

// PutAnswer leaves it for the engine that asked.
func (s *Store) PutAnswer(ctx context.Context, namespace string, a protocol.Answer, expiresAt history.Time) error {
	_, err := s.Exec(ctx, insertQuestion+`UPDATE SET answered = 1, body = excluded.body WHERE perdure_questions.answered = 0`,
		namespace, a.ID, int64(expiresAt), int64(1), cborValue(&a))
	s.Announce(News{Questions: true})
	return err
}

// RemoveQuestion also removes any that have expired, whose askers have died.
func (s *Store) RemoveQuestion(ctx context.Context, namespace, id string, now history.Time) error {
	_, err := s.Exec(ctx, `DELETE FROM perdure_questions WHERE namespace = $1 AND id = $2 OR expires_at <= $3`, namespace, id, int64(now))
	return err
}

// RemoveExpiredQuestions is for a deployment in which no more are asked.
func (s *Store) RemoveExpiredQuestions(ctx context.Context, now history.Time) error {
	_, err := s.Exec(ctx, `DELETE FROM perdure_questions WHERE expires_at <= $1`, int64(now))
	return err
}
