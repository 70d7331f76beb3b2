package ledger

import "time"

type Book[T any] struct{}

func (*Book[T]) Stamp() time.Time { return time.Now() }

func Trace() time.Time {
	return time.Now() //flowvet:ignore it goes only to a trace
}
