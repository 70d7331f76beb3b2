package api

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"time"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// defaultOutputRetention is the contract's, for a stream that is closed on these routes.
const defaultOutputRetention = time.Hour

type outputState struct {
	Name       string                `json:"stream_name"`
	Status     protocol.OutputStatus `json:"status"`
	LastOffset int64                 `json:"last_offset"`
	Total      int64                 `json:"total_items"`
	Pending    int64                 `json:"pending_items"`
	OpenedAt   optional              `json:"opened_at"`
	AppendedAt optional              `json:"last_appended_at"`
	ClosedAt   optional              `json:"closed_at"`
	Error      optional              `json:"error_reason"`
	Retention  int64                 `json:"retention_seconds,omitempty"`
}

func outputStateOf(o protocol.Output) outputState {
	return outputState{
		o.Name, o.Status(), o.Length - 1, o.Length, o.Length - o.Read,
		timeOf(o.OpenedAt), timeOf(o.AppendedAt), timeOf(o.ClosedAt), optional(o.End.Error), seconds(o.End.Retention),
	}
}

type outputOwner struct {
	WorkflowID string `json:"workflow_id"`
	RunID      string `json:"workflow_run_id"`
}

func ownerOf(ref protocol.RunRef) outputOwner { return outputOwner{ref.WorkflowID, ref.RunID.String()} }

// output returns the stream that the path names, if the request has no problems.
func (c *call) output() (protocol.OutputRef, error) {
	name := c.r.PathValue("stream")
	if err := protocol.CheckName("the stream's name", name); err != nil {
		return protocol.OutputRef{}, refuse(http.StatusBadRequest, "invalid_stream_name", "%s", protocol.DetailOf(err))
	}
	ref, err := c.run()
	return protocol.OutputRef{RunRef: ref, Name: name}, err
}

type outputList struct {
	outputOwner
	Count   int           `json:"count"`
	Streams []outputState `json:"streams"`
}

func listOutputs(c *call) (out outputList, err error) {
	ref, err := c.run()
	if err != nil {
		return out, err
	}
	all, err := c.namespace.ListOutputs(c.ctx, ref)
	return outputList{ownerOf(ref), len(all.Outputs), each(all.Outputs, outputStateOf)}, err
}

type outputReply struct {
	outputOwner
	Stream outputState `json:"stream"`
}

func describeOutput(c *call) (out outputReply, err error) {
	ref, err := c.output()
	if err != nil {
		return out, err
	}
	page, err := c.namespace.ReadOutput(c.ctx, protocol.ReadOutputRequest{OutputRef: ref, From: protocol.MaxOutputItems, Limit: 1})
	return outputReply{ownerOf(ref.RunRef), outputStateOf(page.Output)}, cmp.Or(err, requireOpened(page.Output))
}

func requireOpened(o protocol.Output) error {
	if o.OpenedAt == 0 {
		return protocol.NoSuchOutput.Errorf("nothing has been appended to stream %q", o.Name)
	}
	return nil
}

type itemLabels struct {
	Reference   string `json:"payload_reference,omitempty"`
	Key         string `json:"idempotency_key,omitempty"`
	Type        string `json:"item_type,omitempty"`
	ContentType string `json:"content_type,omitempty"`
}

type outputItem struct {
	Offset  int64    `json:"offset"`
	Payload envelope `json:"payload"`
	Codec   string   `json:"payload_codec"`
	itemLabels
	Attempt   int      `json:"attempt_number,omitempty"`
	EmittedAt optional `json:"emitted_at"`
}

type outputPage struct {
	outputReply
	Items    []outputItem `json:"items"`
	Next     int64        `json:"next_offset"`
	Terminal bool         `json:"terminal"`
}

// readOutput lets a poll wait for a stream that has yet to be opened, so that a reader may come first.
func (a *API) readOutput(c *call) (out outputPage, err error) {
	request := protocol.ReadOutputRequest{From: c.number("from", 0, math.MaxInt32, 0), Limit: int(c.number("max_items", 1, protocol.MaxOutputBatch, 100))}
	wait := time.Duration(c.number("wait_seconds", 0, seconds(maxPollTimeout), 0)) * time.Second
	if request.OutputRef, err = c.output(); err != nil {
		return out, err
	}
	page, err := a.awaitOutput(c, request, wait)
	if err == nil && wait == 0 {
		err = requireOpened(page.Output)
	}
	return outputPage{outputReply{ownerOf(request.RunRef), outputStateOf(page.Output)}, each(page.Items, func(item protocol.OutputItem) outputItem {
		return outputItem{item.Offset, c.envelope(item.Value), history.Codec, itemLabels{item.Reference, item.Key, item.Type, item.ContentType}, item.Attempt, timeOf(item.At)}
	}), page.Next, page.Last()}, err
}

func (a *API) awaitOutput(c *call, r protocol.ReadOutputRequest, wait time.Duration) (protocol.OutputPage, error) {
	if wait > 0 {
		ctx, cancel := a.longPoll(c.ctx, wait)
		defer cancel()
		waiting := r
		waiting.Wait = true
		if page, err := c.namespace.ReadOutput(ctx, waiting); err == nil || ctx.Err() == nil {
			return page, err
		}
	}
	return c.namespace.ReadOutput(c.ctx, r)
}

type givenItem struct {
	Payload json.RawMessage `json:"payload"`
	Codec   string          `json:"payload_codec"`
	itemLabels
}

type appendOutputRequest struct {
	Items      list[givenItem] `json:"items"`
	MaxPending *int64          `json:"max_pending_items"`
}

// read takes a payload for plain JSON unless it is an envelope, or its codec is named.
func (in appendOutputRequest) read(p *problems) protocol.EmitRequest {
	r := protocol.EmitRequest{MaxUnread: p.between("max_pending_items", in.MaxPending, 1, protocol.MaxOutputItems, 0)}
	for i, given := range in.Items {
		item := protocol.OutputItem{Key: given.Key, Type: given.Type, ContentType: given.ContentType, Reference: given.Reference}
		var e givenEnvelope
		switch field := fmt.Sprintf("items.%d.payload", i); {
		case given.Payload == nil, given.Reference != "" && string(given.Payload) == "null":
		case given.Codec != "" || json.Unmarshal(given.Payload, &e) == nil && e.complete():
			p.oneOf(field+"_codec", cmp.Or(given.Codec, history.Codec), history.Codec)
			item.Value = p.payload(field, given.Payload, nullValue)
		default:
			item.Value = p.value(field, given.Payload)
		}
		r.Items = append(r.Items, item)
	}
	return r
}

type appendedOutput struct {
	outputReply
	Offsets  []int64 `json:"accepted_offsets"`
	Accepted int     `json:"accepted"`
	Deduped  int     `json:"deduped"`
}

func appendOutput(c *call, in *appendOutputRequest) (out appendedOutput, err error) {
	request := in.read(&c.problems)
	if request.OutputRef, err = c.output(); err != nil {
		return out, err
	}
	reply, err := c.emit(request)
	return appendedOutput{outputReply{ownerOf(request.RunRef), outputStateOf(reply.Output)}, reply.Offsets, len(reply.Offsets) - reply.Repeats, reply.Repeats}, err
}

func (c *call) emit(r protocol.EmitRequest) (protocol.EmitReply, error) {
	reply, err := c.namespace.Emit(c.ctx, r)
	err = reword(err, protocol.OutputEnded, http.StatusConflict, "stream_"+string(reply.Output.Status()))
	return reply, reword(err, protocol.OverLimit, http.StatusTooManyRequests, "stream_full")
}

type closeOutputRequest struct {
	Error     string `json:"error_reason"`
	Retention *int64 `json:"retention_seconds"`
}

func (in closeOutputRequest) end(p *problems) *protocol.OutputEnd {
	return &protocol.OutputEnd{Error: p.prose("error_reason", in.Error), Retention: cmp.Or(p.duration("retention_seconds", in.Retention, 1), defaultOutputRetention)}
}

func closeOutput(c *call, in *closeOutputRequest) (out outputReply, err error) {
	request := protocol.EmitRequest{End: in.end(&c.problems)}
	if request.OutputRef, err = c.output(); err != nil {
		return out, err
	}
	reply, err := c.emit(request)
	return outputReply{ownerOf(request.RunRef), outputStateOf(reply.Output)}, err
}
