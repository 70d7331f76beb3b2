package protocol

import "github.com/perdure-dev/perdure/internal/history"

// A Queue is the tasks of one, and who takes them.
type Queue struct {
	Name        string
	Tasks       [2]TaskCounts // by kind
	Live, Stale int           // workers
}

// TaskCounts are those of one kind.
type TaskCounts struct {
	Ready, Leased, Expired int64
	Oldest                 history.Time // when the first that is ready became so
}
