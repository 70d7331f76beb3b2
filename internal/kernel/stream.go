package kernel

import (
	"cmp"
	"maps"
	"slices"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A stream is what history says of one.
type stream struct {
	cursor  int64
	pending []int64 // the position in history of each message after the cursor
}

func (st stream) last() int64 { return st.cursor + int64(len(st.pending)) }

// Append adds a message to one of the workflow's streams.
type Append struct {
	protocol.AppendRequest
	Door
}

func (in Append) apply(t *transition) error {
	if err := in.Check(); err != nil {
		return err
	}
	last := t.lastPosition(in.Stream)
	message := &history.MessageReceived{Stream: in.Stream, Position: last + 1, Input: in.Input, Envelope: in.Envelope, Routing: history.Routing{By: in.By}}
	if in.ID != "" {
		message.Digest = history.Digest(in.Correlation+"\n"+in.Reference, in.Input)
	}
	if repeated, err := t.repeats(StreamRequest(in.Stream, in.ID), message.Digest, in.Door); repeated {
		return err
	}
	switch err := t.admit(history.RunID{}, in.Door, message); {
	case err != nil:
		return err
	case last == 0 && len(t.streamNames()) >= protocol.MaxStreams:
		return protocol.OverLimit.Errorf("workflow %q already has %d streams", t.Run.WorkflowID, protocol.MaxStreams)
	case in.ExpiresAt != 0 && t.Run.Profile != Native:
		return protocol.Unsupported.Errorf("only Go code passes over a message that has expired")
	}
	t.fireDeadlines()
	t.deliver(message)
	return nil
}

// Reply returns the answer to an append that has been applied to s.
func (in Append) Reply(s *State) protocol.AppendReply {
	reply := protocol.AppendReply{RunID: s.Run.ID, Position: s.lastPosition(in.Stream), Cursor: s.streams[in.Stream].cursor}
	if receipt, ok := s.requests[StreamRequest(in.Stream, in.ID)]; ok {
		reply.Position = receipt.Position
	} else if in.Earlier != nil {
		reply.Position = in.Earlier.Position
	}
	return reply
}

func (s *State) lastPosition(name string) int64 {
	return cmp.Or(s.inbox.streams[name], s.streams[name].last())
}

func (s *State) streamNames() []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(s.streams)), maps.Keys(s.inbox.streams)))))
}

func (t *transition) advanceCursor(c *protocol.AdvanceCursor) {
	advanced := c.MessageCursorAdvanced
	if advanced.From = t.streams[c.Stream].cursor; advanced.Through > advanced.From || advanced.Step != 0 {
		t.record(&advanced)
	}
}

func (s *State) checkCursor(c *protocol.AdvanceCursor) error {
	if last := s.streams[c.Stream].last(); c.Through > last {
		return protocol.Invalid.Errorf("the cursor of stream %q cannot pass its last message, %d", c.Stream, last)
	}
	return nil
}

func (s *State) messageReceived(position int64, name string) {
	st := s.streams[name]
	st.pending = append(st.pending, position)
	put(&s.streams, name, st)
}

func (s *State) cursorAdvanced(name string, through int64) {
	st := s.streams[name]
	for ; st.cursor < through && len(st.pending) > 0; st.cursor, st.pending = st.cursor+1, st.pending[1:] {
		s.handled(st.pending[0])
	}
	st.cursor = max(st.cursor, through)
	put(&s.streams, name, st)
}

func (s *State) describeStreams() (streams []protocol.Stream) {
	names, since := s.streamNames(), map[string]history.Time{}
	for _, wait := range s.conditions {
		for _, name := range wait.Streams {
			names, since[name] = append(names, name), history.Earliest(since[name], wait.openedAt)
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		streams = append(streams, protocol.Stream{Name: name, Cursor: s.streams[name].cursor, Last: s.lastPosition(name), WaitingSince: since[name]})
	}
	return streams
}
