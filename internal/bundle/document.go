package bundle

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/perdure-dev/perdure/internal/avro"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A document is a bundle as JSON, but for its integrity. It has no empty object, which dw would
// save as a list and so spoil the checksum.
type document struct {
	Schema        string `json:"schema"`
	SchemaVersion int    `json:"schema_version"`
	ExportedAt    string `json:"exported_at"`
	DedupeKey     string `json:"dedupe_key"`
	Complete      bool   `json:"history_complete"`
	Namespace     string `json:"namespace"`

	Workflow workflow `json:"workflow"`
	Payloads struct {
		Codec     string `json:"codec"`
		Arguments value  `json:"arguments"`
		Output    value  `json:"output"`
	} `json:"payloads"`
	Events []event `json:"history_events"`
	Links  struct {
		Parents  []link `json:"parents"`
		Children []link `json:"children"`
	} `json:"links"`
	projections

	Own *own `json:"perdure"`
}

// projections only repeat what the events say. The official verifier needs them present.
type projections struct {
	Commands   [0]struct{} `json:"commands"`
	Signals    [0]struct{} `json:"signals"`
	Updates    [0]struct{} `json:"updates"`
	Tasks      [0]struct{} `json:"tasks"`
	Activities [0]struct{} `json:"activities"`
	Timers     [0]struct{} `json:"timers"`
	Failures   [0]struct{} `json:"failures"`
	Redaction  struct {
		Applied bool `json:"applied"`
	} `json:"redaction"`
	Codecs struct {
		Avro struct {
			Framing string `json:"framing"`
		} `json:"avro"`
	} `json:"codec_schemas"`
	Manifest struct {
		Version int         `json:"version"`
		Entries [0]struct{} `json:"entries"`
	} `json:"payload_manifest"`
}

type workflow struct {
	WorkflowID   string          `json:"instance_id"`
	RunID        string          `json:"run_id"`
	Number       int             `json:"run_number"`
	Current      bool            `json:"is_current_run"`
	Type         string          `json:"workflow_type"`
	Queue        string          `json:"queue"`
	Build        string          `json:"compatibility,omitempty"`
	BusinessKey  string          `json:"business_key,omitempty"`
	Memo         json.RawMessage `json:"memo,omitempty"`
	Attributes   json.RawMessage `json:"search_attributes,omitempty"`
	Status       protocol.Status `json:"status"`
	ClosedReason protocol.Status `json:"closed_reason,omitempty"`
	Last         int64           `json:"last_history_sequence"`
	Runtime      string          `json:"source_runtime"`
}

type value struct {
	Available bool               `json:"available"`
	Data      []byte             `json:"data"`
	Reference *history.Reference `json:"external_payload,omitempty"`
}

type event struct {
	ID       string          `json:"id"`
	Sequence int64           `json:"sequence"`
	Type     string          `json:"type"`
	Time     string          `json:"recorded_at"`
	Payload  json.RawMessage `json:"payload"`
}

type link struct {
	WorkflowID string `json:"workflow_instance_id"`
	RunID      string `json:"workflow_run_id,omitempty"`
	Step       int    `json:"sequence"`
}

func (b *Bundle) document(s protocol.Snapshot, now time.Time) *document {
	d := &document{
		Schema: schema, SchemaVersion: schemaVersion, ExportedAt: history.TimeOf(now).String(), Namespace: s.Namespace,
		DedupeKey: fmt.Sprintf("%v:%d", s.RunID, s.Events+int64(len(b.Held))), Complete: s.Status != protocol.Running, Own: b.ownSection(s),
		Workflow: workflow{
			WorkflowID: s.WorkflowID, RunID: s.RunID.String(), Number: s.Number, Current: s.Current, Type: s.Workflow, Queue: s.Queue, Build: s.Build,
			BusinessKey: s.BusinessKey, Memo: plainMap(s.Memo), Attributes: plainMap(s.Attributes.Map()), Status: s.Status.OnWire(), Last: s.Events, Runtime: "perdure",
		},
	}
	if d.Complete {
		d.Workflow.ClosedReason = s.Status
	}
	d.Codecs.Avro.Framing, d.Manifest.Version = "single_object", 1
	d.Payloads.Codec, d.Payloads.Arguments, d.Payloads.Output = history.Codec, b.value(s.Input), b.value(s.Outcome.Result)
	for _, e := range b.Events {
		d.Events = append(d.Events, event{s.RunID.EventID(e.Seq), e.Seq, e.Body.Type().String(), e.Time.String(), e.InlinedPayload(history.Run(s.RunRef), b.inlined)})
	}
	d.Links.Parents, d.Links.Children = []link{}, []link{}
	if p := s.Parent; p != nil {
		d.Links.Parents = []link{{p.WorkflowID, p.RunID.String(), p.Step}}
	}
	for _, c := range s.Children {
		d.Links.Children = append(d.Links.Children, link{c.WorkflowID, c.RunID.Text(), c.Step})
	}
	return d
}

func (b *Bundle) inlined(r history.Reference) history.Payload {
	if r.Size > maxInlined {
		return r.Payload()
	}
	frame, _ := b.Load(r.Payload()) // it was verified as it was fetched
	return frame
}

func (b *Bundle) value(p history.Payload) value {
	if r, stored := p.Reference(); stored && r.Size > maxInlined {
		return value{Reference: &r}
	} else if stored {
		p = b.inlined(r)
	}
	return value{Available: p != nil, Data: p}
}

func plainMap(p history.Payload) json.RawMessage {
	if r, err := avro.Open(p); err == nil && len(avro.Entries(p)) > 0 {
		return r.AppendJSON(nil)
	}
	return nil
}
