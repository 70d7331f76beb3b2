package replay

import (
	"github.com/perdure-dev/perdure/internal/history"
)

// feedMessage is the part of Feed that is about messages and conditions.
func (x *Execution) feedMessage(e history.Event) {
	switch body := e.Body.(type) {
	case *history.SignalReceived:
		x.receive(body.Name, e)
	case *history.SignalApplied:
		x.matchApplied(body)

	case *history.ConditionWaitSatisfied:
		x.matchCondition(body.ConditionRef, false)
	case *history.ConditionWaitTimedOut:
		x.matchCondition(body.ConditionRef, true)

	case *history.MessageReceived:
		st := x.streams[body.Stream]
		put(&x.streams, body.Stream, stream{st.cursor, append(st.pending, e)})
	case *history.MessageCursorCarried:
		put(&x.streams, body.Stream, stream{cursor: body.Through})
	default:
		x.feedUpdate(e)
	}
}

// isArrival reports whether the event brings the code a message.
func isArrival(body history.Body) bool {
	_, isMessage := body.(history.Message)
	return isMessage && (body.Type() != history.TypeUpdateAccepted || history.NewUpdate(body) != nil)
}
