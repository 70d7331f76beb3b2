package openapi

import (
	"cmp"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"
)

// A Describer is a type whose JSON is not what its Go form suggests. The method is called on the zero value.
type Describer interface {
	Schema(Reflector) *Schema
}

// A Catalog gathers a named schema for each named struct that its reflectors meet.
type Catalog struct {
	// Home is the path of the package whose types are named without it.
	Home string
	// StandIns gives the type to describe in place of one that cannot be made a [Describer].
	StandIns map[reflect.Type]reflect.Type

	schemas map[string]*Schema
	owners  map[string]owner
	err     error
}

type owner struct {
	reflect.Type
	request bool
}

// Schemas returns them by name, and an error for each type that could not be described.
func (c *Catalog) Schemas() (map[string]*Schema, error) { return c.schemas, c.err }

func (c *Catalog) fail(format string, args ...any) {
	c.err = errors.Join(c.err, fmt.Errorf(format, args...))
}

// A Reflector describes types as encoding/json reads or writes them.
type Reflector struct {
	catalog *Catalog
	request bool
}

// Requests describes what is read, where any member may be absent.
func (c *Catalog) Requests() Reflector { return Reflector{c, true} }

// Replies describes what is written.
func (c *Catalog) Replies() Reflector { return Reflector{c, false} }

// For returns the schema of T.
func For[T any](r Reflector) *Schema { return r.Of(reflect.TypeFor[T]()) }

// Of returns the schema of a type.
func (r Reflector) Of(t reflect.Type) *Schema {
	if standIn, ok := r.catalog.StandIns[t]; ok {
		t = standIn
	}
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		return r.Of(t.Elem()).OrNull()
	case implements[Describer](t):
		return reflect.New(t).Interface().(Describer).Schema(r)
	case t == reflect.TypeFor[json.RawMessage]():
		return &Schema{}
	case t == reflect.TypeFor[time.Time]():
		return &Schema{Type: Types{"string"}, Format: "date-time"}
	case implements[json.Marshaler](t), implements[json.Unmarshaler](t), implements[encoding.TextMarshaler](t), implements[encoding.TextUnmarshaler](t):
		r.catalog.fail("%v has JSON of its own, and needs a Schema method or a stand-in", t)
	case kind == reflect.String:
		return Text()
	case kind == reflect.Bool:
		return Typed("boolean")
	case reflect.Zero(t).CanInt(), reflect.Zero(t).CanUint():
		return &Schema{Type: Types{"integer"}, Format: "int64"}
	case reflect.Zero(t).CanFloat():
		return &Schema{Type: Types{"number"}, Format: "double"}
	case kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return &Schema{Type: Types{"string"}, Encoding: "base64"}
	case kind == reflect.Slice, kind == reflect.Array:
		return &Schema{Type: Types{"array"}, Items: r.Of(t.Elem())}
	case kind == reflect.Map:
		return &Schema{Type: Types{"object"}, Others: Others{Schema: r.Of(t.Elem())}}
	case kind == reflect.Struct && t.Name() == "":
		return r.Object(t)
	case kind == reflect.Struct:
		return r.Named(t, func() *Schema { return r.Object(t) })
	default:
		r.catalog.fail("%v has no schema", t)
	}
	return &Schema{}
}

func implements[I any](t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[I]())
}

// Named returns a reference to the type's schema, which is built the first time.
func (r Reflector) Named(t reflect.Type, build func() *Schema) *Schema {
	c, name := r.catalog, r.nameOf(t)
	if c.owners == nil {
		c.owners, c.schemas = map[string]owner{}, map[string]*Schema{}
	}
	if first, taken := c.owners[name]; !taken {
		c.owners[name] = owner{t, r.request} // before it is built, as it may hold itself
		c.schemas[name] = build()
	} else if first != (owner{t, r.request}) {
		c.fail("two schemas would be named %s: those of %v and %v", name, first.Type, t)
	}
	return &Schema{Ref: "#/components/schemas/" + name}
}

var qualifiedName = regexp.MustCompile(`(?:([^\[\],*]+)\.)?(\w+)`)

// nameOf depends on no other type, so that a new route renames nothing.
func (r Reflector) nameOf(t reflect.Type) string {
	var words []string
	for _, match := range qualifiedName.FindAllStringSubmatch(t.PkgPath()+"."+t.Name(), -1) { // with its type arguments
		if pkg := match[1]; pkg != "" && pkg != r.catalog.Home {
			words = append(words, path.Base(pkg))
		}
		words = append(words, match[2])
	}
	if r.request && !strings.HasSuffix(t.Name(), "Request") {
		words = append(words, "input")
	}
	for i, word := range words {
		words[i] = strings.ToUpper(word[:1]) + word[1:]
	}
	return strings.Join(words, "")
}

// Object returns the schema of a struct itself, not a reference to it. A field's tag "doc" describes it.
func (r Reflector) Object(t reflect.Type) *Schema {
	object := &Schema{Type: Types{"object"}, Properties: map[string]*Schema{}}
	all := membersOf(t, 0, false)
	slices.SortStableFunc(all, func(a, b member) int { return a.depth - b.depth })
	depths := map[string]int{}
	for _, m := range all {
		if depth, hidden := depths[m.name]; hidden {
			if depth == m.depth {
				r.catalog.fail("%v has two members named %s", t, m.name)
			}
			continue
		}
		schema := r.Of(m.of)
		if m.doc != "" {
			schema = schema.Described(m.doc)
		}
		depths[m.name], object.Properties[m.name] = m.depth, schema
		if !r.request && !m.omittable {
			object.Required = append(object.Required, m.name)
		}
	}
	slices.Sort(object.Required)
	return object
}

// A member is a field of a struct, or of one that it embeds.
type member struct {
	name, doc string
	of        reflect.Type
	depth     int // of embedding: the least hides the rest
	omittable bool
}

func membersOf(t reflect.Type, depth int, omittable bool) (all []member) {
	for field := range t.Fields() {
		tag := field.Tag.Get("json")
		name, options, _ := strings.Cut(tag, ",")
		target, isPointer := field.Type, field.Type.Kind() == reflect.Pointer
		if isPointer {
			target = target.Elem()
		}
		switch {
		case field.Anonymous && name == "" && target.Kind() == reflect.Struct:
			all = append(all, membersOf(target, depth+1, omittable || isPointer)...)
		case !field.IsExported() || tag == "-":
		case strings.Contains(options, "omit"): // a nil pointer is then absent, not null
			all = append(all, member{cmp.Or(name, field.Name), field.Tag.Get("doc"), target, depth, true})
		default:
			all = append(all, member{cmp.Or(name, field.Name), field.Tag.Get("doc"), field.Type, depth, omittable})
		}
	}
	return all
}
