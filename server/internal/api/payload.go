package api

import (
	"bytes"
	"encoding/base64"
	"encoding/json"

	"github.com/perdure-dev/perdure/internal/avro"
	"github.com/perdure-dev/perdure/internal/history"
)

var (
	noArguments = history.Payload(avro.List())
	nullValue   = history.Payload(avro.NullFrame)
)

// An envelope is a payload on the wire, or a reference to one.
type envelope history.Payload

func (e envelope) MarshalJSON() ([]byte, error) {
	if e == nil {
		return []byte("null"), nil
	}
	return history.Payload(e).AppendEnvelope(nil), nil
}

// plain is a payload shown as JSON, for callers that cannot read Avro.
type plain history.Payload

func (p plain) MarshalJSON() ([]byte, error) {
	if p == nil || history.Payload(p).IsReference() {
		return []byte("null"), nil
	}
	r, err := avro.Open(p)
	if err != nil {
		return nil, err
	}
	return r.AppendJSON(nil), nil
}

// A givenEnvelope is one in a request. Its keys make it one, whatever they hold,
// so that a broken envelope is not taken for plain JSON.
type givenEnvelope struct {
	Codec           json.RawMessage `json:"codec"`
	Blob            json.RawMessage `json:"blob"`
	ExternalPayload json.RawMessage `json:"external_payload"`
	ExternalStorage unserved        `json:"external_storage"`
}

func (e *givenEnvelope) complete() bool {
	return e.Codec != nil && (e.Blob != nil || e.ExternalPayload != nil || e.ExternalStorage.given)
}

func (p *problems) open(field string, e givenEnvelope) history.Payload {
	var codec, blob string
	switch {
	case e.ExternalStorage.given:
		p.unsupported(field, "names a provider's storage; upload the payload to this server and send its reference")
	case !isEmpty(e.ExternalPayload):
		return p.reference(field, e)
	case json.Unmarshal(e.Codec, &codec) != nil || codec != history.Codec:
		p.add(field, "is not readable: unsupported_payload_codec: the codec must be avro, not %.40s", e.Codec)
	case json.Unmarshal(e.Blob, &blob) != nil:
		p.add(field, "is not readable: %s: the blob is not text", avro.InvalidFraming)
	default:
		return p.blob(field, blob)
	}
	return nil
}

func (p *problems) reference(field string, e givenEnvelope) history.Payload {
	var r history.Reference
	if err := json.Unmarshal(e.ExternalPayload, &r); err != nil {
		p.unsupported(field, "is not readable: "+err.Error())
	} else if string(e.Codec) != `"`+history.Codec+`"` || !isEmpty(e.Blob) {
		p.unsupported(field, "must have the codec avro, and no blob beside its reference")
	}
	return r.Payload()
}

func (p *problems) blob(field, text string) history.Payload {
	frame, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		err = &avro.Error{Code: avro.InvalidFraming, Detail: "the blob is not base64"}
	} else {
		err = avro.Validate(frame)
	}
	if err != nil {
		p.add(field, "is not readable: %v", err)
	}
	return frame
}

// payload reads a worker's field, which is an envelope or a bare blob.
func (p *problems) payload(field string, text json.RawMessage, ifAbsent history.Payload) history.Payload {
	var e givenEnvelope
	var blob string
	switch {
	case isEmpty(text):
		return ifAbsent
	case text[0] == '"' && json.Unmarshal(text, &blob) == nil:
		return p.blob(field, blob)
	case json.Unmarshal(text, &e) == nil && e.complete():
		return p.open(field, e)
	}
	p.add(field, `must be {"codec":"avro","blob":"..."}`)
	return nil
}

// arguments reads a client's input, which is an envelope or plain JSON. A list
// is the arguments, an object gives its values in order, and anything else is
// one argument.
func (p *problems) arguments(field string, text json.RawMessage) history.Payload {
	if isEmpty(text) {
		return noArguments
	}
	var e givenEnvelope
	exact := json.NewDecoder(bytes.NewReader(text))
	exact.DisallowUnknownFields()
	if text[0] == '{' && exact.Decode(&e) == nil && e.complete() {
		return p.open(field, e)
	}
	frame := p.value(field, text)
	switch r, err := avro.Open(frame); {
	case err != nil || r.Peek() == avro.Array:
		return frame
	case r.Peek() != avro.Map:
		return avro.List(frame)
	default:
		var values [][]byte
		for range r.Members() {
			values = append(values, r.Frame())
		}
		return avro.List(values...)
	}
}

// value reads plain JSON.
func (p *problems) value(field string, text json.RawMessage) history.Payload {
	frame, err := avro.FromJSON(text)
	if err != nil {
		p.add(field, "is not a durable value: %v", err)
		return nil
	}
	return frame
}
