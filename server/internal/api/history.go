package api

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"strconv"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

const (
	maxHistoryPage = 1000
	unpaged        = math.MaxInt32
)

// A span is consecutive events of a run. Its first events are read before the
// reply begins, so that a failure can be a refusal, and the rest as it is sent.
type span struct {
	call    *call
	run     history.Run
	first   []history.Event
	after   int64 // the span follows this position
	through int64
	more    bool // whether events follow it

	held []history.Event // not yet in history, and shown as if they were
}

// span reads up to size events, none beyond the position end.
func (c *call) span(ref protocol.RunRef, after, size, end int64) (*span, error) {
	page, err := c.namespace.History(c.ctx, protocol.HistoryRequest{RunRef: ref, After: after, Limit: int(size)})
	end = min(end, page.Last)
	through := min(end, after+size)
	return &span{c, history.Run{WorkflowID: ref.WorkflowID, RunID: page.RunID}, page.Events, after, through, through < end, nil}, err
}

// started is for a span that begins with the run.
func (s *span) started() *history.WorkflowStarted { return s.first[0].Body.(*history.WorkflowStarted) }

// An eventForm appends an event as JSON.
type eventForm func(c *call, out []byte, run history.Run, e history.Event) []byte

// writeList writes the events as a JSON list.
func (s *span) writeList(o *objectWriter, form eventForm) {
	ref := protocol.RunRef{WorkflowID: s.run.WorkflowID, RunID: s.run.RunID}
	o.enclose('[', ']', func() {
		var text []byte
		for at, events := s.after, s.first; at < s.through && o.err == nil; events = events[1:] {
			if len(events) == 0 {
				page, err := s.call.namespace.History(s.call.ctx, protocol.HistoryRequest{RunRef: ref, After: at, Limit: int(s.through - at)})
				if events = page.Events; len(events) == 0 {
					o.fail(fmt.Errorf("reading the history after event %d: %w", at, err))
					return
				}
			}
			text, at = form(s.call, text[:0], s.run, events[0]), events[0].Seq
			o.fail(s.call.unfetched)
			o.member(text)
		}
		for _, e := range s.held {
			text = form(s.call, text[:0], s.run, e)
			o.fail(s.call.unfetched)
			o.member(text)
		}
	})
}

// token is the base64 of a position, a form that some workers rely on.
func (s *span) token() optional {
	if !s.more {
		return ""
	}
	return optional(base64.StdEncoding.EncodeToString(strconv.AppendInt(nil, s.through, 10)))
}

func parseToken(token string) (int64, error) {
	if token == "" {
		return 0, nil
	}
	digits, notBase64 := base64.StdEncoding.DecodeString(token)
	position, err := strconv.ParseUint(string(digits), 10, 62)
	if notBase64 != nil || err != nil {
		return 0, refuse(http.StatusBadRequest, "invalid_page_token", "the page token is not one that this server gave")
	}
	return int64(position), nil
}

func publicEvent(c *call, out []byte, run history.Run, e history.Event) []byte {
	out = appendEvent(out, e, "timestamp", e.InlinedPayload(run, c.fetchIfInlined))
	if sender := e.Sender(); sender != "" {
		id, _ := json.Marshal(sender) // a string always marshals
		out = fmt.Appendf(out[:len(out)-1], `,"principal":{"type":"token","id":%s}}`, id)
	}
	return out
}

func appendEvent(out []byte, e history.Event, timeKey string, payload json.RawMessage) []byte {
	return fmt.Appendf(out, `{"sequence":%d,"event_type":"%v","%s":"%v","payload":%s}`, e.Seq, e.Body.Type(), timeKey, e.Time, payload)
}

// readHistory sends all of it unless pages are asked for, because the Python SDK
// looks for a workflow's result on the first page only.
func (a *API) readHistory(c *call) (reply, error) {
	token, size := c.query("next_page_token"), int64(unpaged)
	if token != "" {
		size = maxHistoryPage
	}
	size = c.number("page_size", 1, maxHistoryPage, size)
	wait := c.flag("wait_new_event")
	ref, err := c.run()
	if err != nil {
		return nil, err
	}
	after, err := parseToken(token)
	if err != nil {
		return nil, err
	}
	if wait {
		a.awaitEvent(c.ctx, c.namespace, ref, after)
	}
	events, err := c.span(ref, after, size, math.MaxInt64)
	return replyFunc(func(o *objectWriter) {
		o.field("workflow_id", ref.WorkflowID)
		o.field("run_id", ref.RunID.String())
		events.writeList(o.key("events"), publicEvent)
		o.field("next_page_token", events.token())
	}), err
}

// awaitEvent leaves any error for the read that follows to find.
func (a *API) awaitEvent(ctx context.Context, e protocol.Engine, ref protocol.RunRef, after int64) {
	ctx, cancel := a.longPoll(ctx, a.config.PollTimeout)
	defer cancel()
	_, _ = e.History(ctx, protocol.HistoryRequest{RunRef: ref, After: after, Limit: 1, Wait: true})
}
