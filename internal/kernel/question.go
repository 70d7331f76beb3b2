package kernel

import (
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// Question returns a query as a worker needs it, with every message accepted so far.
func (s *State) Question(request protocol.QueryRequest) protocol.Question {
	request.RunID = s.Run.ID
	q := protocol.Question{QueryRequest: request, Workflow: s.Run.Workflow, Queue: s.Run.Queue, Status: s.Run.Status, Through: s.Run.Last}
	for i, e := range s.inbox.events {
		q.Held.Events = append(q.Held.Events, history.Event{Seq: s.Run.Last + 1 + int64(i), Time: e.Time, Body: e.Body})
	}
	return q
}
