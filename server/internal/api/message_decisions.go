package api

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/perdure-dev/perdure/internal/avro"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// messageDecision holds the fields of the commands about waits, updates and tags.
type messageDecision struct {
	SignalName  string `json:"signal_name"`
	Key         string `json:"condition_key"`
	Fingerprint string `json:"condition_definition_fingerprint"`
	Occurrence  string `json:"condition_wait_occurrence_id"`
	Timeout     *int64 `json:"timeout_seconds"`

	UpdateID string `json:"update_id"`

	Entries        json.RawMessage           `json:"entries"`
	Attributes     json.RawMessage           `json:"attributes"`
	AttributeTypes object[map[string]string] `json:"attribute_types"`
}

func (d *decision) waitDeadline(p *problems) *protocol.Deadline {
	p.unserved("parallel_group_id", unserved{d.groups(p) != nil})
	if d.Timeout == nil {
		return nil
	}
	return &protocol.Deadline{After: p.duration("timeout_seconds", d.Timeout, 0)}
}

func (d *decision) openSignalWait(p *problems) protocol.Command {
	return &protocol.OpenSignalWait{Name: p.name("signal_name", d.SignalName), Deadline: d.waitDeadline(p)}
}

func (d *decision) openConditionWait(p *problems) protocol.Command {
	return &protocol.OpenConditionWait{Deadline: d.waitDeadline(p), Condition: history.Condition{
		Key: p.optionalName("condition_key", d.Key), Fingerprint: p.optionalName("condition_definition_fingerprint", d.Fingerprint),
		Occurrence: p.optionalName("condition_wait_occurrence_id", d.Occurrence),
	}}
}

func (d *decision) completeUpdate(p *problems) protocol.Command {
	return &protocol.CompleteUpdate{ID: p.name("update_id", d.UpdateID), Result: protocol.Result{Value: p.payload("result", d.Result, nullValue)}}
}

func (d *decision) failUpdate(p *problems) protocol.Command {
	return &protocol.CompleteUpdate{ID: p.name("update_id", d.UpdateID), Result: protocol.Result{Failure: new(d.failure(p))}}
}

func (d *decision) upsertMemo(p *problems) protocol.Command {
	return &protocol.UpsertMemo{Entries: p.payload("entries", d.Entries, avro.MapOf(nil))}
}

func (d *decision) upsertAttributes(p *problems) protocol.Command {
	return &protocol.UpsertAttributes{Attributes: p.attributes("attributes", d.Attributes, d.AttributeTypes.orZero())}
}

func (d *decision) continueAsNew(p *problems) protocol.Command {
	return &protocol.ContinueAsNew{
		Workflow: p.optionalName("workflow_type", d.WorkflowType), Queue: p.optionalName("queue", d.Queue), Input: p.payload("arguments", d.Arguments, nil),
	}
}

// attributes reads a plain JSON object.
func (p *problems) attributes(field string, text json.RawMessage, types map[string]string) (attributes history.Attributes) {
	if isEmpty(text) {
		return nil
	}
	if text[0] != '{' {
		p.add(field, "must be an object")
	}
	values := avro.Entries(p.value(field, text))
	for _, name := range slices.Sorted(maps.Keys(values)) {
		attributes = append(attributes, history.Attribute{Name: name, Type: history.AttributeType(types[name]), Value: values[name]})
	}
	return attributes
}
