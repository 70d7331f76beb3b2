// Package durability is durable.Check for the types of package go/types.
package durability

import (
	"fmt"
	"go/types"
	"slices"
	"unicode/utf8"
)

// Rules say which types are durable.
type Rules struct {
	// IsConverted reports whether a type is given to durable.RegisterConversion.
	IsConverted func(types.Type) bool
}

// A Fault is a part of a type that can never be stored.
type Fault struct {
	Path   string // as in a durable.ValueError, such as Order.Items[].Done
	Reason string
	Cure   string
}

func (f *Fault) in(segment string) *Fault {
	if f != nil {
		f.Path = segment + f.Path
	}
	return f
}

// Check returns a fault of t, or nil. A type parameter has none.
func (r Rules) Check(t types.Type) *Fault {
	w := walk{Rules: r}
	return w.check(t).in(rootName(t))
}

func rootName(t types.Type) string {
	if pointer, ok := types.Unalias(t).(*types.Pointer); ok {
		t = pointer.Elem()
	}
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		return t.Obj().Name()
	case *types.Basic:
		return t.Name()
	}
	return "value"
}

// A walk remembers the types that it has met, so that a recursive one ends.
type walk struct {
	Rules
	seen []types.Type
}

func (w *walk) check(t types.Type) *Fault {
	if isTypeParam(t) || includes(w.seen, t) || w.hasOwnForm(t) {
		return nil
	}
	w.seen = append(w.seen, t)
	switch u := t.Underlying().(type) {
	case *types.Basic:
		if u.Kind() != types.Uintptr && u.Info()&(types.IsBoolean|types.IsInteger|types.IsFloat|types.IsString) != 0 {
			return nil
		}
	case *types.Slice:
		return w.check(u.Elem()).in("[]")
	case *types.Array:
		return w.check(u.Elem()).in("[]")
	case *types.Map:
		if !isKey(u.Key()) {
			return fault(u.Key(), "cannot be a map key", "use a string, an integer or a type with MarshalText and UnmarshalText")
		}
		return w.check(u.Elem()).in("[]")
	case *types.Struct:
		return w.checkFields(t)
	case *types.Pointer:
		if pointsOnlyToPointers(t) {
			return fault(t, "points only to pointers", "point to a value")
		}
		return w.check(u.Elem())
	case *types.Interface:
		if u.NumMethods() == 0 || types.Identical(t, errorType) {
			return nil
		}
		return fault(t, "does not say what to rebuild", "use a concrete type")
	}
	return fault(t, "cannot be stored", `remove it, or tag the field json:"-"`)
}

func (w *walk) checkFields(t types.Type) *Fault {
	owners := map[string]string{}
	for _, f := range w.storedFields(t, nil) {
		var found *Fault
		if owner, taken := owners[f.key]; taken {
			found = &Fault{Reason: fmt.Sprintf("it shares the key %q with field %s", f.key, owner), Cure: "rename one with a json tag"}
		} else if !utf8.ValidString(f.key) {
			found = &Fault{Reason: "its key is not valid UTF-8", Cure: "correct its json tag"}
		} else {
			found = w.check(f.Type())
		}
		if found != nil {
			return found.in("." + f.Name())
		}
		owners[f.key] = f.Name()
	}
	return nil
}

func fault(t types.Type, problem, cure string) *Fault {
	return &Fault{Reason: types.TypeString(t, (*types.Package).Name) + " " + problem, Cure: cure}
}

func isKey(t types.Type) bool {
	if basic, ok := t.Underlying().(*types.Basic); ok && basic.Info()&(types.IsInteger|types.IsString) != 0 {
		return true
	}
	return isTypeParam(t) || isTime(t) || marshals(t, textMarshaler)
}

func isTypeParam(t types.Type) bool {
	_, ok := types.Unalias(t).(*types.TypeParam)
	return ok
}

func pointsOnlyToPointers(t types.Type) bool {
	for seen := []types.Type(nil); !includes(seen, t); {
		pointer, ok := t.Underlying().(*types.Pointer)
		if !ok {
			return false
		}
		seen, t = append(seen, t), pointer.Elem()
	}
	return true
}

func includes(list []types.Type, t types.Type) bool {
	return slices.ContainsFunc(list, func(other types.Type) bool { return types.Identical(t, other) })
}
