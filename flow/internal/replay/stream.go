package replay

import (
	"fmt"
	"iter"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A stream is the messages that the code has been shown and has not consumed.
type stream struct {
	cursor  int64
	pending []history.Event
}

// Cursor returns the position of the last message that was consumed.
func (x *Execution) Cursor(name string) int64 { return x.streams[name].cursor }

// Messages yields those that are pending and have not expired, each with its event's position.
func (x *Execution) Messages(name string) iter.Seq2[int64, *history.MessageReceived] {
	return func(yield func(int64, *history.MessageReceived) bool) {
		for _, e := range x.streams[name].pending {
			if m := e.Body.(*history.MessageReceived); !m.Expired(x.now) && !yield(e.Seq, m) {
				return
			}
		}
	}
}

// Consume is a step that moves the cursor. unreadable says that the last message did not decode.
func (x *Execution) Consume(name string, through int64, unreadable bool, site string) {
	advanced := history.MessageCursorAdvanced{Step: x.nextStep(), Stream: name, Through: through, Unreadable: unreadable, Site: site}
	x.mark(cursorLabel(&advanced), site, &protocol.AdvanceCursor{MessageCursorAdvanced: advanced})
	st := x.streams[name]
	clear(st.pending[:through-st.cursor])
	x.streams[name] = stream{through, st.pending[through-st.cursor:]}
}

func cursorLabel(e *history.MessageCursorAdvanced) label {
	if e.Unreadable {
		return label{protocol.KindReceive, fmt.Sprintf("%s through %d, which does not decode", e.Stream, e.Through)}
	}
	return label{protocol.KindReceive, fmt.Sprintf("%s through %d", e.Stream, e.Through)}
}

// Send starts a step that sends a signal or a message. It fills in the command's step number.
func (x *Execution) Send(scope *Scope, command *protocol.SendMessage) *Step {
	if step := x.refused(scope); step != nil {
		return step
	}
	command.Step = x.nextStep()
	return x.open(scope, label{protocol.KindSend, command.Name}, command.Site, command, true)
}
