package ui

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// awaitFor is how long a form waits for an update's outcome.
const awaitFor = 10 * time.Second

// An answer is what a query or an update gave.
type answer struct {
	Note    string
	Result  string
	Failure *failure
}

// messageFields offers the names that the run is waiting for, and those that its workers declare.
func (v *visit) messageFields(d protocol.Description, kind protocol.MessageKind) ([]field, error) {
	var names []string
	for _, p := range d.Pending {
		if p.Kind == protocol.KindSignal && kind == protocol.SignalMessage {
			names = append(names, p.Name)
		}
	}
	workers, err := v.namespace.Workers(v.ctx, d.Queue)
	for _, w := range workers {
		for _, c := range w.Contracts {
			for _, h := range c.Handlers {
				if c.Workflow == d.Workflow && h.Kind == kind {
					names = append(names, h.Name)
				}
			}
		}
	}
	return []field{nameField(capital(string(kind)), distinct(names)), argumentsField}, err
}

// whoever names no run, so that a message is not lost if this one continues as new.
func whoever(d protocol.Description) protocol.RunRef {
	if !d.Current {
		return d.RunRef // which the engine then refuses
	}
	return protocol.RunRef{WorkflowID: d.WorkflowID}
}

func prepareSignal(v *visit, d protocol.Description, f *form) (err error) {
	f.Submit, f.About = "Send the signal", "It is recorded at once, and waits until the workflow's code receives it."
	f.submit = func(v *visit) (page, error) {
		input, err := v.givenArguments()
		if err == nil {
			_, err = v.namespace.Signal(v.ctx, protocol.SignalRequest{RunRef: whoever(d), Name: v.field("name"), Input: input, RequestID: v.requestID()})
		}
		return v.backTo(whoever(d), "signal", err)
	}
	f.Fields, err = v.messageFields(d, protocol.SignalMessage)
	return err
}

func prepareQuery(v *visit, d protocol.Description, f *form) (err error) {
	f.Submit, f.About = "Ask", "A worker answers from the workflow's state. Nothing is changed or recorded."
	f.submit = func(v *visit) (page, error) {
		input, err := v.givenArguments()
		if err != nil {
			return nil, err
		}
		reply, err := v.namespace.Query(v.ctx, protocol.QueryRequest{RunRef: d.RunRef, Name: v.field("name"), Input: input})
		if err == nil {
			f.Answer = v.answer(reply.Result, reply.Failure)
		}
		return f, err
	}
	f.Fields, err = v.messageFields(d, protocol.QueryMessage)
	return err
}

func prepareUpdate(v *visit, d protocol.Description, f *form) (err error) {
	f.Submit, f.About = "Send the update", "The workflow's code may reject it. If not, it handles it and answers."
	f.submit = func(v *visit) (page, error) {
		input, err := v.givenArguments()
		if err != nil {
			return nil, err
		}
		id := v.requestID()
		if _, err := v.namespace.Update(v.ctx, protocol.UpdateRequest{RunRef: whoever(d), ID: id, Name: v.field("name"), Input: input}); err != nil {
			return nil, err
		}
		ctx, cancel := context.WithTimeout(v.ctx, awaitFor)
		defer cancel()
		status, err := v.namespace.AwaitUpdate(ctx, protocol.UpdateWait{WorkflowID: d.WorkflowID, ID: id, Until: protocol.UpdateClosed})
		if err != nil {
			f.Submit, f.Answer = "Wait longer", &answer{Note: "The update is recorded, and has no outcome yet. The run's timeline will show it."}
			return f, nil // it has been sent, whatever became of the wait
		}
		if f.Key, f.Answer = rand.Text(), v.answer(status.Result, status.Failure); status.Rejected {
			f.Answer.Note = "The update was rejected, and changed nothing."
		}
		return f, nil
	}
	f.Fields, err = v.messageFields(d, protocol.UpdateMessage)
	return err
}

// answer loads all that it shows, since no link could ask for it again.
func (v *visit) answer(result history.Payload, failed *history.Failure) *answer {
	if failed != nil {
		shown := v.failure("answer", failed, onRequest)
		if shown.Details != nil && shown.Details.Href != "" {
			shown.Details = nil
		}
		return &answer{Failure: shown}
	}
	loaded, err := v.load(result)
	if err != nil {
		return &answer{Note: "The result cannot be shown. " + v.refusalOf(err).message}
	}
	return &answer{Result: (&value{frame: loaded}).Text()}
}
