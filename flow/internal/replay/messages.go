package replay

import (
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// feedMessage is the part of Feed that is about messages, conditions and tags.
func (x *Execution) feedMessage(e history.Event) {
	switch body := e.Body.(type) {
	case *history.SignalReceived:
		x.receive(body.Name, e)
	case *history.SignalWaitOpened:
		x.match(body.Step, label{protocol.KindSignal, body.Name}, body.Site)
	case *history.SignalApplied:
		x.matchApplied(body)

	case *history.ConditionWaitOpened:
		x.match(body.Step, label{protocol.KindCondition, body.Key}, body.Site)
	case *history.ConditionWaitSatisfied:
		x.matchCondition(body.ConditionRef, false)
	case *history.ConditionWaitTimedOut:
		x.matchCondition(body.ConditionRef, true)

	case *history.MessageReceived:
		st := x.streams[body.Stream]
		put(&x.streams, body.Stream, stream{st.cursor, append(st.pending, e)})
	case *history.MessageCursorCarried:
		put(&x.streams, body.Stream, stream{cursor: body.Through})
	case *history.MessageCursorAdvanced:
		if body.Step != 0 { // or else the engine passed over expired messages as the run closed
			x.match(body.Step, cursorLabel(body), body.Site)
		}
	case *history.MessageSent:
		x.match(body.Step, label{protocol.KindSend, body.Name}, body.Site)

	case *history.MemoUpserted:
		x.match(body.Step, label{kind: protocol.KindMemo}, body.Site)
	case *history.SearchAttributesUpserted:
		x.match(body.Step, label{kind: protocol.KindAttributes}, body.Site)
	default:
		x.feedUpdate(e)
	}
}

// isArrival reports whether the event brings the code a message.
func isArrival(body history.Body) bool {
	_, isMessage := body.(history.Message)
	return isMessage && (body.Type() != history.TypeUpdateAccepted || history.NewUpdate(body) != nil)
}
