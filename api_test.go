package perdure_test

import (
	"fmt"
	"go/types"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"

	"github.com/perdure-dev/perdure/internal/apitest"
)

func TestExportedAPIIsAsListed(t *testing.T) {
	public := slices.DeleteFunc(goList(t, "-f", `{{if ne .Name "main"}}{{.ImportPath}}{{end}}`, "./..."), func(path string) bool {
		return path == "" || strings.Contains(path, "/internal/")
	})
	loaded, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedTypes}, public...)
	if err != nil || packages.PrintErrors(loaded) > 0 {
		t.Fatal("the packages do not load: ", err)
	}
	var l listing
	for _, p := range loaded {
		for _, name := range p.Types.Scope().Names() {
			if object := p.Types.Scope().Lookup(name); object.Exported() {
				l.object(p.Name+"."+name, object)
			}
		}
	}
	apitest.Compare(t, "api/go.txt", slices.DeleteFunc(l, func(line string) bool { return strings.Contains(line, internalMark) }))
}

// internalMark stands for a package that no program can import, so that none can rely on the line.
const internalMark = "<internal>"

type listing []string

func (l *listing) add(format string, args ...any) { *l = append(*l, fmt.Sprintf(format, args...)) }

func (l *listing) object(name string, object types.Object) {
	switch object := object.(type) {
	case *types.Const:
		l.add("%s const %s = %s", name, spell(object.Type()), object.Val().ExactString())
	case *types.TypeName:
		l.named(name, object.Type().(*types.Named))
	case *types.Func:
		l.add("%s %s", name, signature(object.Signature()))
	default:
		l.add("%s var %s", name, spell(object.Type()))
	}
}

func (l *listing) named(name string, t *types.Named) {
	kind := spell(t.Underlying())
	if fields, ok := t.Underlying().(*types.Struct); ok {
		kind = "struct"
		l.fields(name, fields)
	} else if contract, ok := t.Underlying().(*types.Interface); ok && contract.IsMethodSet() {
		kind = "interface"
	}
	l.add("%s type%s %s", name, typeParameters(t.TypeParams()), kind)
	if types.Comparable(t) && kind == "struct" {
		l.add("%s is comparable", name)
	}
	ofValue := types.NewMethodSet(t)
	for _, methods := range []*types.MethodSet{ofValue, types.NewMethodSet(types.NewPointer(t))} {
		for method := range methods.Methods() {
			if m := method.Obj(); !m.Exported() || !strings.HasPrefix(m.Pkg().Path(), module) {
				continue
			} else if methods == ofValue {
				l.add("%s.%s method %s", name, m.Name(), signature(method.Type().(*types.Signature)))
			} else if ofValue.Lookup(m.Pkg(), m.Name()) == nil {
				l.add("%s.%s pointer method %s", name, m.Name(), signature(method.Type().(*types.Signature)))
			}
		}
	}
}

func (l *listing) fields(name string, s *types.Struct) {
	for i := range s.NumFields() {
		field, role := s.Field(i), "field"
		if field.Embedded() {
			role = "embedded"
		}
		if key := reflect.StructTag(s.Tag(i)).Get("json"); key != "" {
			role += " json:" + key
		}
		if field.Exported() {
			l.add("%s.%s %s %s", name, field.Name(), role, spell(field.Type()))
		}
	}
}

// signature leaves out the names of parameters, which no caller depends on.
func signature(s *types.Signature) string {
	list := func(tuple *types.Tuple, variadic bool) string {
		var spelt []string
		for v := range tuple.Variables() {
			spelt = append(spelt, spell(v.Type()))
		}
		if last := len(spelt) - 1; variadic {
			spelt[last] = "..." + strings.TrimPrefix(spelt[last], "[]")
		}
		return "(" + strings.Join(spelt, ", ") + ")"
	}
	return strings.TrimSuffix("func"+typeParameters(s.TypeParams())+list(s.Params(), s.Variadic())+" "+list(s.Results(), false), " ()")
}

func typeParameters(parameters *types.TypeParamList) string {
	var spelt []string
	for p := range parameters.TypeParams() {
		spelt = append(spelt, p.Obj().Name()+" "+spell(p.Constraint()))
	}
	if spelt == nil {
		return ""
	}
	return "[" + strings.Join(spelt, ", ") + "]"
}

func spell(t types.Type) string {
	if s, ok := t.(*types.Signature); ok {
		return signature(s)
	}
	return types.TypeString(t, func(p *types.Package) string {
		if strings.Contains(p.Path(), "/internal/") {
			return internalMark
		}
		return p.Name()
	})
}
