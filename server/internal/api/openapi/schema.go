package openapi

import (
	"encoding/json"
	"slices"
)

// A Schema is a JSON Schema. The zero value allows anything.
type Schema struct {
	Ref         string `json:"$ref,omitempty"`
	Type        Types  `json:"type,omitempty"`
	Format      string `json:"format,omitempty"`
	Description string `json:"description,omitempty"`

	Enum     []string        `json:"enum,omitempty"`
	Default  json.RawMessage `json:"default,omitempty"`
	Minimum  *int64          `json:"minimum,omitempty"`
	Maximum  *int64          `json:"maximum,omitempty"`
	Encoding string          `json:"contentEncoding,omitempty"`

	Items    *Schema `json:"items,omitempty"`
	MaxItems int     `json:"maxItems,omitempty"`

	Properties map[string]*Schema `json:"properties,omitempty"`
	Required   []string           `json:"required,omitempty"`
	Others     Others             `json:"additionalProperties,omitzero"`

	AllOf []*Schema `json:"allOf,omitempty"`
	AnyOf []*Schema `json:"anyOf,omitempty"`
}

// Types are those that a value may have.
type Types []string

// MarshalJSON writes a single type bare, which more tools understand.
func (t Types) MarshalJSON() ([]byte, error) {
	if len(t) == 1 {
		return json.Marshal(t[0])
	}
	return json.Marshal([]string(t))
}

// Others is the rule for the members of an object that its schema does not name.
type Others struct {
	Refused bool
	Schema  *Schema
}

// MarshalJSON implements [json.Marshaler].
func (o Others) MarshalJSON() ([]byte, error) {
	if o.Refused {
		return []byte("false"), nil
	}
	return json.Marshal(o.Schema)
}

// Typed returns the schema of every value of a JSON type.
func Typed(name string) *Schema { return &Schema{Type: Types{name}} }

// Text returns the schema of a string, which must be one of the choices if there are any.
func Text(choices ...string) *Schema { return &Schema{Type: Types{"string"}, Enum: choices} }

// Described returns a copy with a description.
func (s Schema) Described(text string) *Schema {
	s.Description = text
	return &s
}

// OrNull returns a copy that also allows null.
func (s Schema) OrNull() *Schema {
	switch {
	case s.Ref != "" || s.Enum != nil || s.AllOf != nil:
		return &Schema{AnyOf: []*Schema{&s, Typed("null")}}
	case s.AnyOf != nil && !slices.ContainsFunc(s.AnyOf, (*Schema).namesNull):
		s.AnyOf = append(slices.Clip(s.AnyOf), Typed("null"))
	case s.Type != nil && !s.namesNull():
		s.Type = append(slices.Clip(s.Type), "null")
	}
	return &s
}

func (s *Schema) namesNull() bool { return slices.Contains(s.Type, "null") }
