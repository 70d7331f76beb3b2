package history

import (
	"cmp"
	"encoding/base64"
)

// A Failure is an error in the contract's language-neutral form.
type Failure struct {
	Type         string  `cbor:"1,keyasint,omitempty"`
	Message      string  `cbor:"2,keyasint,omitempty"`
	Details      Payload `cbor:"3,keyasint,omitempty"` // from Go, the whole error as a durable value
	NonRetryable bool    `cbor:"4,keyasint,omitempty"`

	// Only the official SDKs report these.
	Class string `cbor:"5,keyasint,omitempty"` // Type with its module or namespace
	Code  int64  `cbor:"6,keyasint,omitempty"`
	Stack string `cbor:"7,keyasint,omitempty"`
}

// Size returns the bytes of text and details that f holds.
func (f *Failure) Size() int {
	return len(f.Type) + len(f.Message) + len(f.Details) + len(f.Class) + len(f.Stack)
}

func (f *Failure) render(p *payloadWriter) {
	message := cmp.Or(f.Message, f.Type, "unknown error")
	p.text("message", message)
	p.text("exception_type", f.Type)
	p.text("exception_class", cmp.Or(f.Class, f.Type))
	p.object("exception", func() {
		p.text("type", f.Type)
		p.text("class", f.Class)
		p.text("message", message)
		f.renderCode(p)
		p.text("stack_trace", f.Stack)
		p.flag("non_retryable", f.NonRetryable)
		if details := p.inlined(f.Details); details.IsReference() {
			p.key("details")
			p.json = details.AppendEnvelope(p.json)
		} else if details != nil {
			p.text("details", base64.StdEncoding.EncodeToString(details))
			p.text("details_payload_codec", Codec)
		}
	})
}

func (f *Failure) renderCode(p *payloadWriter) {
	if f.Code != 0 {
		p.number("code", f.Code)
	}
}
