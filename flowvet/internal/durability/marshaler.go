package durability

import (
	"go/token"
	"go/types"
)

var (
	errorType = types.Universe.Lookup("error").Type()

	textMarshaler   = marshaler("Text")
	jsonMarshaler   = marshaler("JSON")
	binaryMarshaler = marshaler("Binary")
)

// marshaler builds the interface of a marshaler and its inverse, since the
// program being checked may import no package that declares it.
func marshaler(format string) *types.Interface {
	data := types.NewParam(token.NoPos, nil, "", types.NewSlice(types.Typ[types.Byte]))
	err := types.NewParam(token.NoPos, nil, "", errorType)
	method := func(verb string, params, results *types.Tuple) *types.Func {
		return types.NewFunc(token.NoPos, nil, verb+format, types.NewSignatureType(nil, nil, nil, params, results, false))
	}
	return types.NewInterfaceType([]*types.Func{
		method("Marshal", nil, types.NewTuple(data, err)),
		method("Unmarshal", types.NewTuple(data), types.NewTuple(err)),
	}, nil).Complete()
}

// hasOwnForm reports whether t is stored through code of its own, not by kind.
func (r Rules) hasOwnForm(t types.Type) bool {
	return r.IsConverted(t) || isTime(t) ||
		marshals(t, textMarshaler) || marshals(t, jsonMarshaler) || marshals(t, binaryMarshaler)
}

// marshals reports whether m speaks for all of t. It does not for a struct that
// may have inherited it from one of several fields.
func marshals(t types.Type, m *types.Interface) bool {
	if !types.Implements(types.NewPointer(t), m) {
		return false
	}
	if s := structOf(t); s != nil {
		for f := range s.Fields() {
			if f.Embedded() && (types.Implements(f.Type(), m) || types.Implements(types.NewPointer(f.Type()), m)) {
				return s.NumFields() == 1 && marshals(f.Type(), m)
			}
		}
	}
	return true
}

// isTime reports whether t is time.Time or a type defined as it. A struct that
// only embeds time.Time is found by its marshaler.
func isTime(t types.Type) bool {
	s := structOf(t)
	if s == nil || s.NumFields() == 0 {
		return false
	}
	pkg := s.Field(0).Pkg()
	if pkg == nil || pkg.Path() != "time" {
		return false
	}
	instant := pkg.Scope().Lookup("Time")
	return instant != nil && types.Identical(s, instant.Type().Underlying())
}
