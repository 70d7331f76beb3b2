package kernel

import (
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// Question returns a query as a worker needs it, with every message accepted so far.
func (s *State) Question(request protocol.QueryRequest) protocol.Question {
	request.RunID = s.Run.ID
	q := protocol.Question{QueryRequest: request, Workflow: s.Run.Workflow, Queue: s.Run.Queue, Status: s.Run.Status, Through: s.Run.Last}
	if q.Held = s.held(); s.Open() { // the build of a closed run may be long gone
		q.Build = s.Run.Build
	}
	return q
}

// held returns the inbox as if it followed the history.
func (s *State) held() (page protocol.Page) {
	for i, e := range s.inbox.events {
		page.Events = append(page.Events, history.Event{Seq: s.Run.Last + 1 + int64(i), Time: e.Time, Body: e.Body})
	}
	return page
}
