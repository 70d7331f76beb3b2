package api

import (
	"cmp"
	"fmt"
	"math"

	"github.com/perdure-dev/perdure/internal/protocol"
)

// An outputDecision is what an official worker's side effect does to a stream.
type outputDecision struct {
	Operation string `json:"operation"`
	Name      string `json:"stream_name"`
	Ordinal   *int64 `json:"command_ordinal"`
	appendOutputRequest
	closeOutputRequest
}

// outputs keys each item by its command's ordinal. The worker's own keys change when a task is given out again.
func (p *problems) outputs(decisions []decision) (requests []protocol.EmitRequest) {
	for _, d := range decisions {
		o := d.WorkflowStream.fields
		if o == nil {
			continue
		}
		var r protocol.EmitRequest
		switch p.oneOf("workflow_stream.operation", o.Operation, "append", "close", "error") {
		case "append":
			r = o.read(p)
		case "error":
			o.Error = cmp.Or(o.Error, "unknown error")
			fallthrough
		default:
			r.End = o.end(p)
		}
		r.Name = p.name("workflow_stream.stream_name", o.Name)
		ordinal := p.required("workflow_stream.command_ordinal", o.Ordinal, 0, math.MaxInt32)
		for i := range r.Items {
			r.Items[i].Key = fmt.Sprintf("command-%d-%d", ordinal, i)
		}
		requests = append(requests, r)
	}
	return requests
}

// emitFor comes before the task's own commit. If that fails, the items stay, and are not added again.
func (c *call) emitFor(fence workflowFence, requests []protocol.EmitRequest) error {
	if len(requests) == 0 {
		return nil
	}
	hold, err := fence.hold(c)
	if err != nil {
		return err
	}
	standing, err := c.namespace.Extend(c.ctx, hold, 0)
	err = c.workflowTaskRefusal(hold, standing, err)
	for _, r := range requests {
		if r.RunRef = hold.Run(); err == nil {
			_, err = c.emit(r)
		}
	}
	return err
}
