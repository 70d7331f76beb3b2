package history

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/perdure-dev/perdure/internal/avro"
)

// Codec is the contract's name for the encoding of every [Payload].
const Codec = "avro"

// Run says whose history an event is in.
type Run struct {
	WorkflowID string
	RunID      RunID
}

// PublicPayload returns the JSON object that the contract defines for the event.
func (e Event) PublicPayload(run Run) json.RawMessage {
	return e.InlinedPayload(run, nil)
}

// InlinedPayload is [Event.PublicPayload] with what load gives in place of each reference.
func (e Event) InlinedPayload(run Run, load func(Reference) Payload) json.RawMessage {
	p := payloadWriter{run: run, event: e, load: load}
	return p.render()
}

// WorkerPayload is [Event.InlinedPayload] for replay by an official worker.
func (e Event) WorkerPayload(run Run, load func(Reference) Payload) json.RawMessage {
	p := payloadWriter{run: run, event: e, load: load, forWorker: true}
	return p.render()
}

// A payloadWriter leaves out empty text and keeps zero numbers, as the official
// SDKs require. Struct tags cannot say that as plainly.
type payloadWriter struct {
	run       Run
	event     Event
	readable  bool // whether values are written as plain JSON
	forWorker bool
	load      func(Reference) Payload
	json      []byte
}

func (p *payloadWriter) render() []byte {
	p.json = []byte{'{'}
	p.event.Body.render(p)
	return append(p.json, '}')
}

func (p *payloadWriter) key(key string) {
	if p.json[len(p.json)-1] != '{' {
		p.json = append(p.json, ',')
	}
	p.json = append(strconv.AppendQuote(p.json, key), ':')
}

func (p *payloadWriter) text(key, value string) {
	if value != "" {
		p.key(key)
		quoted, _ := json.Marshal(value) // a string always marshals
		p.json = append(p.json, quoted...)
	}
}

// list writes one that holds a single text.
func (p *payloadWriter) list(key, text string) {
	p.key(key)
	quoted, _ := json.Marshal([]string{text}) // a string always marshals
	p.json = append(p.json, quoted...)
}

func (p *payloadWriter) number(key string, value int64) {
	p.key(key)
	p.json = strconv.AppendInt(p.json, value, 10)
}

func (p *payloadWriter) flag(key string, value bool) {
	p.key(key)
	p.json = strconv.AppendBool(p.json, value)
}

func (p *payloadWriter) time(key string, t Time) {
	if t != 0 {
		p.text(key, t.String())
	}
}

// seconds writes a span in the contract's whole seconds, rounded up.
func (p *payloadWriter) seconds(key string, from, to Time) {
	const second = 1_000_000
	p.number(key, int64(max(to-from, 0)+second-1)/second)
}

// timeout writes nothing for none. An older history has only the deadline.
func (p *payloadWriter) timeout(key string, d time.Duration, deadline Time) {
	if d != 0 {
		p.seconds(key, 0, Time(0).Add(d))
	} else if deadline != 0 {
		p.seconds(key, p.event.Time, deadline)
	}
}

func (p *payloadWriter) object(key string, fill func()) {
	p.key(key)
	p.json = append(p.json, '{')
	fill()
	p.json = append(p.json, '}')
}

func (p *payloadWriter) value(key string, value Payload) {
	switch r, stored := value.Reference(); {
	case p.readable && stored:
		p.text(key, fmt.Sprintf("(%d bytes in %s)", r.Size, r.ID))
	case p.readable:
		p.plain(key, value)
	default:
		p.key(key)
		p.json = p.inlined(value).AppendEnvelope(p.json)
	}
}

func (p *payloadWriter) inlined(value Payload) Payload {
	if r, stored := value.Reference(); stored && p.load != nil {
		return p.load(r)
	}
	return value
}

// AppendEnvelope appends the JSON object in which the contract carries a value.
func (p Payload) AppendEnvelope(out []byte) []byte {
	if r, stored := p.Reference(); stored {
		text, _ := r.MarshalJSON() // text and a number always marshal
		return fmt.Appendf(out, `{"codec":%q,"external_payload":%s}`, Codec, text)
	}
	out = append(out, `{"codec":"`+Codec+`","blob":"`...)
	return append(base64.StdEncoding.AppendEncode(out, p), `"}`...)
}

// plain writes a value that the contract shows as JSON, not as an envelope.
func (p *payloadWriter) plain(key string, value Payload) {
	if r, err := avro.Open(value); err == nil {
		p.key(key)
		p.json = r.AppendJSON(p.json)
	}
}

func (p *payloadWriter) identity() {
	p.text("workflow_instance_id", p.run.WorkflowID)
	p.text("workflow_run_id", p.run.RunID.String())
}

func (p *payloadWriter) eventID() string { return p.run.RunID.EventID(p.event.Seq) }
