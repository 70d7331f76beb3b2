package flowvet

import (
	"go/types"
	"maps"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/go/types/typeutil"
)

// exported returns the package's names, with the methods of its types.
func exported(pkg *types.Package) (objects []types.Object) {
	for _, name := range pkg.Scope().Names() {
		object := pkg.Scope().Lookup(name)
		objects = append(objects, object)
		if _, isType := object.(*types.TypeName); isType {
			for _, method := range typeutil.IntuitiveMethodSet(object.Type(), nil) {
				objects = append(objects, method.Obj())
			}
		}
	}
	return slices.DeleteFunc(objects, func(o types.Object) bool { return !o.Exported() })
}

func load(t *testing.T, paths ...string) []*packages.Package {
	t.Helper()
	loaded, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedTypes}, paths...)
	if err != nil || packages.PrintErrors(loaded) > 0 {
		t.Fatalf("load %v: %v", paths, err)
	}
	return loaded
}

// callbacksOf returns where workflow code can hand the object a function that
// takes no *flow.Context.
func callbacksOf(object types.Object) (found []parameter) {
	isCallback := func(v *types.Var) bool { return signatureOf(v.Type()) != nil && !takes(v.Type(), isWorkflowContext) }
	switch t := object.Type().Underlying().(type) {
	case *types.Signature:
		for i := range t.Params().Len() {
			if isCallback(t.Params().At(i)) && takes(t, isWorkflowContext) {
				found = append(found, parameter{of: memberName(object), index: i})
			}
		}
	case *types.Struct:
		for field := range t.Fields() {
			if isCallback(field) && field.Exported() && object.Name() != "Interceptor" { // which only a client takes
				found = append(found, parameter{of: object.Name(), field: field.Name()})
			}
		}
	}
	return found
}

func TestTheTablesFollowPackageFlow(t *testing.T) {
	// These hold a value only in memory, or one whose type is checked where it is declared.
	unrecorded := strings.Fields("All Attribute Child DB Each First Future Go Handler InOrder Item Message NewDB Run ServiceCall Snapshot")
	staleCallbacks, staleGenerics := maps.Clone(callbacks), maps.Clone(recorded)
	for _, object := range exported(load(t, flowPath)[0].Types) {
		for _, p := range callbacksOf(object) {
			if callbacks[p] == noRole {
				t.Errorf("%+v has no role", p)
			}
			delete(staleCallbacks, p)
		}
		generic, ok := object.Type().(interface{ TypeParams() *types.TypeParamList })
		if name := memberName(object); ok && generic.TypeParams().Len() > 0 {
			if recorded[name] == nil && !slices.Contains(unrecorded, name) {
				t.Errorf("nothing says whether flow.%s records its type arguments", name)
			}
			delete(staleGenerics, name)
		}
	}
	if len(staleCallbacks)+len(staleGenerics) > 0 {
		t.Errorf("package flow has none of %v %v", staleCallbacks, staleGenerics)
	}
}

func TestEveryPatternOfTheCatalogMatchesSomething(t *testing.T) {
	standard := slices.DeleteFunc(slices.Sorted(maps.Keys(catalog)), func(path string) bool { return strings.Contains(path, ".") })
	for _, pkg := range load(t, standard...) {
		objects := exported(pkg.Types)
		for _, e := range catalog[pkg.PkgPath] {
			for pattern := range strings.FieldsSeq(e.names) {
				if !slices.ContainsFunc(objects, func(o types.Object) bool { return matches(pattern, memberName(o)) }) {
					t.Errorf("%s has no %s", pkg.PkgPath, pattern)
				}
			}
		}
	}
}
