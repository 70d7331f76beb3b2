package history

import "github.com/perdure-dev/perdure/internal/avro"

// Tags are what a run is known by, for people and for lists.
type Tags struct {
	Memo        Payload    `cbor:"4,keyasint,omitempty"` // a map
	BusinessKey string     `cbor:"5,keyasint,omitempty"`
	Attributes  Attributes `cbor:"14,keyasint,omitempty"`
	Labels      Payload    `cbor:"15,keyasint,omitempty"` // a map of text
}

// Size returns about how many bytes they hold.
func (t *Tags) Size() int { return len(t.Memo) + t.Attributes.Size() + len(t.Labels) }

// An Attribute is a search attribute. In an upsert, a null value removes it.
type Attribute struct {
	Name  string        `cbor:"1,keyasint"`
	Type  AttributeType `cbor:"2,keyasint,omitempty"` // empty if none was declared
	Value Payload       `cbor:"3,keyasint"`
}

// AttributeType is the contract's name for the type of an [Attribute].
type AttributeType string

// The types. A datetime is text in RFC 3339.
const (
	AttributeString      AttributeType = "string"
	AttributeKeyword     AttributeType = "keyword"
	AttributeKeywordList AttributeType = "keyword_list"
	AttributeInt         AttributeType = "int"
	AttributeFloat       AttributeType = "float"
	AttributeBool        AttributeType = "bool"
	AttributeDatetime    AttributeType = "datetime"
)

// Attributes are a run's, or a change to them.
type Attributes []Attribute

// Size returns the bytes of their names and values.
func (attributes Attributes) Size() (size int) {
	for _, a := range attributes {
		size += len(a.Name) + len(a.Value) - len(avro.Header)
	}
	return size
}

// Map returns the values by name.
func (attributes Attributes) Map() Payload {
	values := make(map[string][]byte, len(attributes))
	for _, a := range attributes {
		if avro.Validate(a.Value) == nil { // a damaged history must still be shown
			values[a.Name] = a.Value
		}
	}
	return avro.MapOf(values)
}

// MemoUpserted records a change to the memo, in which null removes an entry.
type MemoUpserted struct {
	Step    int     `cbor:"1,keyasint"`
	Entries Payload `cbor:"2,keyasint"`
	Merged  Payload `cbor:"3,keyasint"`
	Site    string  `cbor:"4,keyasint,omitempty"`
}

// SearchAttributesUpserted records a change to the search attributes.
type SearchAttributesUpserted struct {
	Step       int        `cbor:"1,keyasint"`
	Attributes Attributes `cbor:"2,keyasint,omitempty"`
	Merged     Attributes `cbor:"3,keyasint,omitempty"`
	Site       string     `cbor:"4,keyasint,omitempty"`
}

func (*MemoUpserted) Type() Type             { return TypeMemoUpserted }
func (*SearchAttributesUpserted) Type() Type { return TypeSearchAttributesUpserted }

func (e *MemoUpserted) bulk() int             { return len(e.Entries) + len(e.Merged) }
func (e *SearchAttributesUpserted) bulk() int { return e.Attributes.Size() + e.Merged.Size() }

func (t *Tags) render(p *payloadWriter) {
	p.text("business_key", t.BusinessKey)
	p.plain("memo", t.Memo)
	if p.plain("visibility_labels", t.Labels); len(t.Attributes) > 0 {
		p.plain("search_attributes", t.Attributes.Map())
	}
}

func (e *MemoUpserted) render(p *payloadWriter) {
	p.number("sequence", int64(e.Step))
	p.value("entries", e.Entries)
	p.value("merged", e.Merged)
}

func (e *SearchAttributesUpserted) render(p *payloadWriter) {
	p.number("sequence", int64(e.Step))
	p.plain("attributes", e.Attributes.Map())
	p.plain("merged", e.Merged.Map())
	declared := map[string][]byte{}
	for _, a := range e.Attributes {
		if a.Type != "" {
			declared[a.Name] = avro.Text(string(a.Type))
		}
	}
	if len(declared) > 0 {
		p.plain("attribute_types", avro.MapOf(declared))
	}
}
