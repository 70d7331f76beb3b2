package api

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"io"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"

	"github.com/perdure-dev/perdure/internal/history"
)

// encodeHistoryFrom is the least number of events that are sent compressed.
const encodeHistoryFrom = 50

var historyEncodings = []string{"gzip", "deflate"}

// historyOptions is how a worker wants a task's history.
type historyOptions struct {
	PageSize *int64 `json:"history_page_size"`
	Encoding string `json:"accept_history_encoding"`
}

func (h historyOptions) size(p *problems, fallback int64) int64 {
	return p.between("history_page_size", h.PageSize, 1, maxHistoryPage, fallback)
}

type historyBudget struct {
	Bytes       int64            `json:"history_size_bytes"`
	FanOut      int64            `json:"history_fan_out"`
	Recommended bool             `json:"continue_as_new_recommended"`
	Pressure    history.Pressure `json:"history_budget_pressure"`
	Dimensions  []string         `json:"history_budget_pressure_dimensions"`
}

func budgetOf(b history.Budget) historyBudget {
	pressure, dimensions := b.Pressure()
	return historyBudget{b.Bytes, b.FanOut, pressure == history.Exceeded, pressure, append([]string{}, dimensions...)}
}

// A taskHistory is a page of the events that a workflow task is shown.
type taskHistory struct {
	*span
	total    int64
	encoding string
}

func (h taskHistory) writeTo(o *objectWriter) {
	o.field("total_history_events", h.total)
	o.field("last_history_sequence", h.total)
	o.field("next_history_page_token", h.token())
	if h.through-h.after < encodeHistoryFrom || h.encoding != "gzip" && h.encoding != "deflate" {
		h.writeList(o.key("history_events"), workerEvent)
		return
	}
	o.field("history_events", []struct{}{})
	o.field("history_events_encoding", h.encoding)
	o.key("history_events_compressed").enclose('"', '"', func() {
		text := base64.NewEncoder(base64.StdEncoding, o)
		var packed io.WriteCloser = gzip.NewWriter(text)
		if h.encoding == "deflate" {
			packed, _ = flate.NewWriter(text, flate.DefaultCompression) // fails only for an unknown level
		}
		events := objectWriter{to: packed}
		h.writeList(&events, workerEvent)
		events.flush()
		o.fail(cmp.Or(events.err, packed.Close(), text.Close()))
	})
}

// workerEvent adds the one key that workers need and the contract lacks: without
// it, a Python workflow's now() reads the wall clock.
func workerEvent(c *call, out []byte, run history.Run, e history.Event) []byte {
	load := c.fetchIfInlined
	if e.Body.Type() == history.TypeMessageReceived {
		load = c.fetch // no SDK looks for a reference inside a value
	}
	payload := e.WorkerPayload(run, load)
	if e.Body.Type() == history.TypeWorkflowStarted {
		payload = fmt.Appendf(payload[:len(payload)-1], `,"timestamp":"%v"}`, e.Time)
	}
	out = appendEvent(out, e, "recorded_at", payload)
	return fmt.Appendf(out[:len(out)-1], `,"id":"%s"}`, run.RunID.EventID(e.Seq))
}

type taskHistoryRequest struct {
	workflowFence
	historyOptions
	Token string `json:"next_history_page_token"`
}

func (a *API) readTaskHistory(c *call, in *taskHistoryRequest) (out reply, err error) {
	size := in.size(&c.problems, 500)
	after, err := parseToken(in.Token)
	if err != nil {
		return out, err
	}
	hold, err := in.hold(c)
	if err != nil {
		return out, err
	}
	standing, err := c.namespace.Extend(c.ctx, hold, 0)
	if err != nil {
		return out, c.workflowTaskRefusal(hold, standing, err)
	}
	c.onUnfetched = func(err error) { a.withhold(c, hold, err) } // or the worker might decide on the pages that it has
	events, err := c.span(hold.Run(), after, size, standing.Seen)
	return replyFunc(func(o *objectWriter) {
		o.fields(budgetOf(standing.Budget))
		taskHistory{events, standing.Seen, in.Encoding}.writeTo(o)
	}), err
}
