package kernel

import "github.com/perdure-dev/perdure/internal/history"

// foldMessage is the part of the fold that is about messages, waits and tags.
func (s *State) foldMessage(e history.Event) {
	switch body := e.Body.(type) {
	case *history.SignalReceived:
		s.signalReceived(e.Seq, body.Name)
		s.arrived(e)
	case *history.SignalWaitOpened:
		put(&s.waits, body.Step, body)
	case *history.SignalApplied:
		s.signalApplied(body)

	case *history.ConditionWaitOpened:
		put(&s.conditions, body.Step, condition{body, e.Seq, e.Time, s.messages})
	case *history.ConditionWaitSatisfied:
		delete(s.conditions, body.Step)
	case *history.ConditionWaitTimedOut:
		delete(s.conditions, body.Step)

	case *history.MessageReceived:
		s.messageReceived(e.Seq, body.Stream)
		s.arrived(e)
	case *history.MessageCursorCarried:
		s.cursorAdvanced(body.Stream, body.Through)
		s.lastNews = e.Seq
	case *history.MessageCursorAdvanced:
		s.cursorAdvanced(body.Stream, body.Through)
	case *history.MessagesCarried:
		s.messagesCarried(body.Events)

	case *history.MessageSent:
		put(&s.sends, body.Step, body.To)
	case *history.MessageDelivered:
		delete(s.sends, body.Step)

	case *history.MemoUpserted:
		s.tags.Memo, s.lastMark = body.Merged, body.Step
	case *history.SearchAttributesUpserted:
		s.tags.Attributes, s.lastMark = body.Merged, body.Step
	default:
		s.foldUpdate(e)
	}
}

// arrived keeps a message until it is handled, since the next run may need it.
func (s *State) arrived(e history.Event) {
	message := e.Body.(history.Message)
	if signal, ok := message.(*history.SignalReceived); ok && signal.AcceptedAt == 0 {
		dated := *signal
		dated.AcceptedAt, message = e.Time, &dated
	}
	put(&s.unhandled, e.Seq, message)
	s.unhandledBytes += e.Size()
	s.messages++
	s.noteRequest(e.Body)
	if s.lastNews = e.Seq; history.NewUpdate(e.Body) == nil {
		s.lastMessage = e.Seq
	}
}

func (s *State) handled(position int64) {
	if message, ok := s.unhandled[position]; ok {
		s.unhandledBytes -= history.Event{Body: message}.Size()
		delete(s.unhandled, position)
	}
}
