package kernel

import (
	"cmp"
	"errors"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

func (t *transition) sendMessage(c *protocol.SendMessage) {
	sent := c.MessageSent
	t.record(&sent)
	t.post(&sent)
}

func (t *transition) post(sent *history.MessageSent) {
	owner := t.started.Lineage.Owner(sent.Step, history.Run{RunID: t.Run.ID})
	t.Sent = append(t.Sent, Message{To: sent.To, Link: t.link(sent.Step), Send: sent, Key: owner.RunID.StepID(sent.Step)})
}

// Request returns that which a Send makes of its receiver.
func (m Message) Request() Request {
	if m.Send.Envelope == nil {
		return SignalRequest(m.Key)
	}
	return StreamRequest(m.Send.Name, cmp.Or(m.Send.Envelope.ID, m.Key))
}

// receive takes what another workflow sent as it would a client's, and answers.
func (t *transition) receive(m Message) {
	var err error
	sent, delivered := m.Send, &history.MessageDelivered{Step: m.Link.Step}
	if sent.Envelope == nil {
		err = Signal{protocol.SignalRequest{Name: sent.Name, Input: sent.Input, RequestID: m.Key}, m.Door}.apply(t)
	} else {
		in := Append{protocol.AppendRequest{Stream: sent.Name, Input: sent.Input, Envelope: *sent.Envelope}, m.Door}
		in.From, in.ID = m.Link.WorkflowID, cmp.Or(in.ID, m.Key)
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
