package kernel

import (
	"strings"

	"github.com/perdure-dev/perdure/internal/avro"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// messageInput reads an input that talks to the workflow.
func (s *scenario) messageInput(l *line) Input {
	switch l.verb {
	case "signal":
		in := Signal{protocol.SignalRequest{Name: l.text("name", "approve"), Input: l.payload("input"), RequestID: l.text("request", "")}, l.door()}
		if in.RunID = s.pinned(l); l.unread["start"] != "" {
			in.Start = new(start(l.text("start", ""), text("x")).StartRequest)
			in.WorkflowID, in.Start.AgainIfClosed = testKey.WorkflowID, l.text("again", "") == "yes"
		}
		return in
	case "update":
		in := Update{protocol.UpdateRequest{ID: l.text("id", ""), Name: l.text("name", "add"), Input: l.payload("input")}, l.door()}
		in.RunID = s.pinned(l)
		return in
	case "withdraw":
		return WithdrawUpdate{ID: l.text("id", "")}
	case "append":
		envelope := history.Envelope{ID: l.text("id", ""), ExpiresAt: l.time("expires")}
		return Append{protocol.AppendRequest{Stream: l.text("stream", "orders"), Input: l.payload("input"), Envelope: envelope}, l.door()}
	case "sent":
		return Message{Link: history.Link{WorkflowID: "batch", RunID: childRun.RunID, Step: 1}, Send: new(l.letter(1)), Door: l.door()}
	case "delivered":
		step := l.number("step", 0)
		return Message{Link: s.state.link(step), Delivered: &history.MessageDelivered{Step: step, Refusal: l.text("refusal", "")}}
	}
	s.t.Fatalf("unknown input %q", l.verb)
	return nil
}

func (s *scenario) pinned(l *line) history.RunID {
	return oneOf(l, "run", map[string]history.RunID{"": {}, "first": testRun, "this": s.stored.run.ID})
}

func (l *line) door() Door {
	return oneOf(l, "door", map[string]Door{"": {}, "trusted": {Trusted: true}, "unknown": {Refusal: protocol.UnknownName.Errorf("it is not declared")}})
}

func (l *line) letter(step int) history.MessageSent {
	sent := history.MessageSent{Step: step, To: "parcel", Name: "approve", Input: l.payload("input")}
	if stream := l.text("stream", ""); stream != "" {
		sent.Name, sent.Envelope = stream, &history.Envelope{ID: l.text("id", "")}
	}
	return sent
}

// messageCommand reads a command about messages, conditions or tags.
func (l *line) messageCommand(step int) protocol.Command {
	switch l.verb {
	case "condition":
		c := &protocol.OpenConditionWait{Step: step, Condition: history.Condition{Key: l.text("key", "paid")}}
		if stream := l.text("stream", ""); stream != "" {
			c.Streams = []string{stream}
		}
		if timeout := l.duration("timeout"); timeout != 0 {
			c.Deadline = &protocol.Deadline{After: timeout}
		}
		return c
	case "satisfied", "timed-out":
		return &protocol.CloseConditionWait{Step: step, TimedOut: l.verb == "timed-out"}
	case "accept":
		return &protocol.AcceptUpdate{ID: l.text("id", "")}
	case "reject":
		return &protocol.RejectUpdate{ID: l.text("id", ""), Failure: *l.failure("error")}
	case "answer":
		return &protocol.CompleteUpdate{ID: l.text("id", ""), Result: l.result()}
	case "verdict":
		return &Validation{Rejection: l.failure("error")}
	case "send":
		return &protocol.SendMessage{MessageSent: l.letter(step)}
	case "consume":
		return &protocol.AdvanceCursor{MessageCursorAdvanced: history.MessageCursorAdvanced{Step: step, Stream: l.text("stream", "orders"), Through: int64(l.number("through", 0))}}
	case "memo":
		return &protocol.UpsertMemo{Step: step, Entries: avro.MapOf(map[string][]byte{l.text("name", "tier"): l.tagValue()})}
	case "attribute":
		return &protocol.UpsertAttributes{Step: step, Attributes: history.Attributes{{Name: l.text("name", "tier"), Value: l.tagValue()}}}
	case "continue":
		c := &protocol.ContinueAsNew{Workflow: l.text("workflow", "")}
		if l.unread["input"] != "" {
			c.Input = l.payload("input")
		}
		return c
	}
	l.t.Fatalf("unknown command %q", l.verb)
	return nil
}

// tagValue reads a string, or null, or "large" for over half of what a memo may hold.
func (l *line) tagValue() history.Payload {
	switch value := l.text("value", "x"); value {
	case "null":
		return history.Payload(avro.NullFrame)
	case "large":
		return text(strings.Repeat("x", protocol.MaxMemoSize/2))
	default:
		return text(value)
	}
}
