package kernel

import (
	"cmp"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A Request names a message whose sender gave it a key. A workflow id takes each once.
// The empty Request stands for no key.
type Request string

func request(scope, key string) Request {
	if key == "" {
		return ""
	}
	return Request(scope + "\n" + key) // no name has a line break
}

// SignalRequest, UpdateRequest and StreamRequest keep the keys of each kind apart.
func SignalRequest(key string) Request         { return request("s", key) }
func UpdateRequest(id string) Request          { return request("u", id) }
func StreamRequest(stream, key string) Request { return request("m"+stream, key) }

// A Receipt is what is remembered of a request.
type Receipt struct {
	Digest int64
	// Position is a message's in its stream, or that of an update's outcome in history.
	Position int64
}

// A Door is what the engine found out about a message before the instance is given it.
type Door struct {
	Earlier *Receipt // if an earlier run had the request
	Refusal error    // if the workflow's contract has no place for it
	Trusted bool     // whether the contract says that the update needs no validation
	By      string   // who sent it
}

// Receipts returns this run's, which the caller must not change.
func (s *State) Receipts() map[Request]Receipt { return s.requests }

// repeats reports whether the workflow has had the request, even if that has since
// closed the run. It refuses one that was for something else.
func (s *State) repeats(r Request, digest int64, door Door) (bool, error) {
	receipt, repeated := s.requests[r]
	if !repeated && door.Earlier != nil {
		receipt, repeated = *door.Earlier, true
	}
	if repeated && receipt.Digest != digest {
		return true, protocol.KeyMismatch.Errorf("workflow %q was sent something else under that key", s.Run.WorkflowID)
	}
	return repeated, nil
}

// admit refuses a new message that the run cannot take.
func (t *transition) admit(to history.RunID, door Door, message history.Body) error {
	return cmp.Or(t.Run.Is(to), t.requireOpen(), t.requireCode(), door.Refusal, t.checkRoomFor(message))
}

func requestOf(message history.Body) (Request, Receipt) {
	switch m := message.(type) {
	case *history.SignalReceived:
		return SignalRequest(m.RequestID), Receipt{}
	case *history.MessageReceived:
		return StreamRequest(m.Stream, m.ID), Receipt{m.Digest, m.Position}
	}
	if call := history.NewUpdate(message); call != nil {
		return UpdateRequest(call.ID), Receipt{Digest: call.Digest}
	}
	return "", Receipt{}
}

func (s *State) isRepeat(message history.Body) bool {
	r, _ := requestOf(message)
	_, repeated := s.requests[r]
	return repeated
}

func (s *State) noteRequest(message history.Body) {
	if r, receipt := requestOf(message); r != "" {
		put(&s.requests, r, receipt)
	}
}
