package durability_test

import (
	"errors"
	"go/ast"
	"go/types"
	"slices"
	"testing"

	"golang.org/x/tools/go/packages"

	"github.com/perdure-dev/perdure/durable"
	"github.com/perdure-dev/perdure/flowvet/internal/durability"
	"github.com/perdure-dev/perdure/flowvet/internal/durability/testdata/table"
)

// typesInTable returns each T of durable.Check[T] in the table's source, in order,
// and each that it converts.
func typesInTable(t *testing.T) (checked, converted []types.Type) {
	t.Helper()
	loaded, err := packages.Load(&packages.Config{Mode: packages.LoadSyntax}, "./testdata/table")
	if err != nil || packages.PrintErrors(loaded) > 0 {
		t.Fatalf("load the table: %v", err)
	}
	for n := range ast.Preorder(loaded[0].Syntax[0]) {
		id, _ := n.(*ast.Ident)
		switch instance, ok := loaded[0].TypesInfo.Instances[id]; {
		case ok && id.Name == "Check":
			checked = append(checked, instance.TypeArgs.At(0))
		case ok && id.Name == "RegisterConversion":
			converted = append(converted, instance.TypeArgs.At(0))
		}
	}
	return checked, converted
}

func TestCheckAgreesWithPackageDurable(t *testing.T) {
	verdicts := table.Verdicts()
	checked, converted := typesInTable(t)
	if len(checked) != len(verdicts) {
		t.Fatalf("found %d types for %d verdicts", len(checked), len(verdicts))
	}
	rules := durability.Rules{IsConverted: func(t types.Type) bool {
		return slices.ContainsFunc(converted, func(c types.Type) bool { return types.Identical(c, t) })
	}}
	for i, typ := range checked {
		want, _ := errors.AsType[*durable.ValueError](verdicts[i])
		got := rules.Check(typ)
		if (got == nil) != (want == nil) || got != nil && got.Path != want.Path {
			t.Errorf("%v: got %+v, but package durable says %v", typ, got, verdicts[i])
		}
	}
}
