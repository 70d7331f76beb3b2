package protocol

import (
	"cmp"
	"time"

	"github.com/perdure-dev/perdure/internal/history"
)

// QueryTerm is how long a query waits for its answer.
const QueryTerm = 25 * time.Second

// QueryRequest asks workflow code about its state.
type QueryRequest struct {
	RunRef
	Name  string
	Input history.Payload
}

// Check refuses a malformed request.
func (r QueryRequest) Check() error {
	return cmp.Or(CheckName("query name", r.Name), CheckPayload("query input", r.Input))
}

// QueryReply is what the handler returned.
type QueryReply struct {
	RunID   history.RunID
	Result  history.Payload
	Failure *history.Failure // instead of a Result
}

// A Question is a query as a worker is given it. It is not leased: it changes
// nothing, so any number of workers may answer it.
type Question struct {
	QueryRequest
	ID       string
	Workflow string
	Queue    string
	Build    string `cbor:",omitempty"` // whose workers alone may answer
	Status   Status
	Through  int64 // the history to answer from ends here
	Held     Page  // the accepted messages that have yet to follow it
}

// QuestionsRequest asks for the questions about some workflows.
type QuestionsRequest struct {
	Queue string
	Names []string
	Slots int
	Build string `cbor:",omitempty"`
}

// Questions holds them.
type Questions struct {
	Questions []Question
}

// An Answer is a worker's to a [Question].
type Answer struct {
	ID      string
	Result  history.Payload
	Failure *history.Failure // instead of a Result
	// Refusal, with a Failure, means that the handler was not called.
	Refusal Code
}

// Check refuses a malformed answer.
func (a Answer) Check() error {
	switch a.Refusal {
	case "", UnknownName, WrongArguments, Unanswered:
	default:
		return Invalid.Errorf("a query cannot be refused as %.40q", a.Refusal)
	}
	return cmp.Or(CheckName("question id", a.ID), Result{Value: a.Result, Failure: a.Failure}.Check())
}
