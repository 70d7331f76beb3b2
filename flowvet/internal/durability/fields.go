package durability

import (
	"cmp"
	"go/types"
	"reflect"
	"slices"
	"strings"
)

// A field is a stored member of a struct, possibly promoted from an embedded one.
type field struct {
	*types.Var
	key string
}

// storedFields leaves out unexported fields, which are refused only in a value
// that sets them.
func (r Rules) storedFields(t types.Type, enclosing []types.Type) (stored []field) {
	enclosing = append(slices.Clip(enclosing), t)
	s := structOf(t)
	for i := range s.NumFields() {
		f, tag := s.Field(i), jsonTag(s, i)
		if tag == "-" {
			continue
		}
		key, _, _ := strings.Cut(tag, ",")
		inner := f.Type()
		pointer, isPointer := inner.Underlying().(*types.Pointer)
		if isPointer {
			inner = pointer.Elem()
		}
		promotes := f.Embedded() && key == "" && structOf(inner) != nil &&
			!r.hasOwnForm(f.Type()) && !r.hasOwnForm(inner) && !includes(enclosing, inner)
		switch {
		case promotes && (!isPointer || f.Exported() && hasPlainField(structOf(inner))):
			stored = append(stored, r.storedFields(inner, enclosing)...)
		case f.Exported():
			stored = append(stored, field{f, cmp.Or(key, f.Name())})
		}
	}
	return stored
}

func hasPlainField(s *types.Struct) bool {
	for i := range s.NumFields() {
		if f := s.Field(i); f.Exported() && !f.Embedded() && jsonTag(s, i) != "-" {
			return true
		}
	}
	return false
}

func jsonTag(s *types.Struct, i int) string { return reflect.StructTag(s.Tag(i)).Get("json") }

func structOf(t types.Type) *types.Struct {
	s, _ := t.Underlying().(*types.Struct)
	return s
}
