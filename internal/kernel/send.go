package kernel

import (
	"errors"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

func (t *transition) sendMessage(c *protocol.SendMessage) {
	sent := c.MessageSent
	t.record(&sent)
	t.Sent = append(t.Sent, Message{To: c.To, Link: t.link(c.Step), Send: &sent})
}

// receive takes what another workflow sent as it would a client's, and answers.
func (t *transition) receive(m Message) {
	var err error
	sent, delivered := m.Send, &history.MessageDelivered{Step: m.Link.Step}
	if sent.Envelope == nil {
		err = Signal{protocol.SignalRequest{Name: sent.Name, Input: sent.Input}, m.Door}.apply(t)
	} else {
		in := Append{protocol.AppendRequest{Stream: sent.Name, Input: sent.Input, Envelope: *sent.Envelope}, m.Door}
		in.From = m.Link.WorkflowID
		if err = in.apply(t); err == nil {
			delivered.Position = in.Reply(t.State).Position
		}
	}
	if refusal, refused := errors.AsType[*protocol.Error](err); refused {
		delivered.Refusal, delivered.Reason = string(refusal.Code), refusal.Detail
	} else {
		delivered.RunID = t.Run.ID
	}
	t.reply(m.Link, Message{Delivered: delivered})
}
