package api

import (
	"encoding/json"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

type appendRequest struct {
	MessageID string          `json:"message_id"`
	Input     json.RawMessage `json:"input"`

	// These are Perdure's own.
	CorrelationID string `json:"correlation_id"`
	Reference     string `json:"payload_reference"`
	ExpiresAt     string `json:"expires_at"`
}

type appendReply struct {
	commandReply
	Accepted  bool   `json:"accepted"`
	Duplicate bool   `json:"duplicate"`
	Stream    string `json:"stream_name"`
	MessageID string `json:"message_id"`
	Position  int64  `json:"position"`
	Cursor    int64  `json:"cursor_position"`
}

func appendMessage(c *call, in *appendRequest) (out appendReply, err error) {
	request := protocol.AppendRequest{
		WorkflowID: c.block.WorkflowID, Stream: c.name("stream_name", c.r.PathValue("stream")), Input: c.arguments("input", in.Input),
		Envelope: history.Envelope{ID: c.name("message_id", in.MessageID), Correlation: c.optionalName("correlation_id", in.CorrelationID), Reference: in.Reference},
	}
	if at, err := time.Parse(time.RFC3339, in.ExpiresAt); err == nil {
		request.ExpiresAt = max(history.TimeOf(at), 1)
	} else if in.ExpiresAt != "" {
		c.add("expires_at", "must be a time such as 2030-01-31T09:00:00Z")
	}
	if err := c.err(); err != nil {
		return out, err
	}
	added, err := c.namespace.Append(c.ctx, request)
	if err != nil {
		return out, err
	}
	outcome := "duplicate"
	if !added.Repeated {
		c.status, outcome = http.StatusAccepted, "accepted"
	}
	return appendReply{c.accepted(added.RunID, outcome), true, added.Repeated, request.Stream, request.ID, added.Position, added.Cursor}, nil
}

type streamRow struct {
	Name    string       `json:"stream_name"`
	Last    int64        `json:"last_position"`
	Cursor  int64        `json:"cursor_position"`
	Pending int64        `json:"pending_count"`
	Wait    *pendingWait `json:"pending_wait"`
}

type pendingWait struct {
	RunID string   `json:"run_id"`
	After int64    `json:"after_position"`
	Since optional `json:"since"`
}

type streamList struct {
	WorkflowID string      `json:"workflow_id"`
	Streams    []streamRow `json:"streams"`
}

func listStreams(c *call) (streamList, error) {
	d, err := c.describeRun()
	return streamList{d.WorkflowID, each(d.Streams, func(s protocol.Stream) streamRow {
		row := streamRow{Name: s.Name, Last: s.Last, Cursor: s.Cursor, Pending: s.Last - s.Cursor}
		if s.WaitingSince != 0 {
			row.Wait = &pendingWait{d.RunID.String(), s.Cursor, timeOf(s.WaitingSince)}
		}
		return row
	})}, err
}

type streamReply struct {
	WorkflowID string    `json:"workflow_id"`
	Stream     streamRow `json:"stream"`
}

func describeStream(c *call) (out streamReply, err error) {
	all, err := listStreams(c)
	if err != nil {
		return out, err
	}
	i := slices.IndexFunc(all.Streams, func(s streamRow) bool { return s.Name == c.r.PathValue("stream") })
	if i < 0 {
		return out, refuse(http.StatusNotFound, "message_stream_not_found", "the workflow has no stream %.130q", c.r.PathValue("stream"))
	}
	return streamReply{all.WorkflowID, all.Streams[i]}, nil
}

// A streamReport is what a worker adds to a workflow task's commands.
type streamReport struct {
	Cursors list[struct {
		Stream  string `json:"stream_name"`
		Through *int64 `json:"through_position"`
	}] `json:"message_stream_cursors"`
	Waits list[struct {
		Stream string `json:"stream_name"`
	}] `json:"message_stream_waits"`
}

// around puts the cursors first, and gives the waits to the command that opens one.
func (r streamReport) around(p *problems, commands []protocol.Command) (all []protocol.Command) {
	if max(len(r.Cursors), len(r.Waits)) > protocol.MaxStreams {
		p.add("message_stream_cursors", "and message_stream_waits must each be at most %d", protocol.MaxStreams)
		return nil
	}
	for _, cursor := range r.Cursors {
		all = append(all, &protocol.AdvanceCursor{MessageCursorAdvanced: history.MessageCursorAdvanced{
			Stream:  p.name("message_stream_cursors.stream_name", cursor.Stream),
			Through: int64(p.required("message_stream_cursors.through_position", cursor.Through, 0, math.MaxInt)),
		}})
	}
	for _, command := range commands {
		if wait, ok := command.(*protocol.OpenConditionWait); ok {
			for _, w := range r.Waits {
				wait.Streams = append(wait.Streams, p.name("message_stream_waits.stream_name", w.Stream))
			}
		}
	}
	return append(all, commands...)
}
