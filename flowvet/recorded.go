package flowvet

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/perdure-dev/perdure/flowvet/internal/durability"
)

// conversions names the types that a package, or one that it imports, gives to
// durable.RegisterConversion.
type conversions struct{ Types []string }

func (*conversions) AFact() {}

func (c *checker) checkRecordedTypes() {
	converted := c.convertedTypes()
	rules := durability.Rules{IsConverted: func(t types.Type) bool { return slices.Contains(converted, fullName(t)) }}
	for id, instance := range c.info.Instances {
		for _, i := range c.recordedArguments(id) {
			if fault := rules.Check(instance.TypeArgs.At(i)); fault != nil {
				c.report(id, qualifiedName(c.info.Uses[id])+" records "+fault.Path+", which is not durable: "+fault.Reason, fault.Cure)
			}
		}
	}
}

func (c *checker) recordedArguments(generic *ast.Ident) []int {
	if c.isRegisterConversion(generic) {
		return []int{1}
	}
	return recorded[nameIn(flowPath, c.info.Uses[generic])]
}

func (c *checker) isRegisterConversion(id *ast.Ident) bool {
	return nameIn(durablePath, c.info.Uses[id]) == "RegisterConversion"
}

// convertedTypes also exports them, as go vet shows a package only the facts of
// its direct imports.
func (c *checker) convertedTypes() (names []string) {
	for _, imported := range c.pass.Pkg.Imports() {
		var theirs conversions
		c.pass.ImportPackageFact(imported, &theirs)
		names = append(names, theirs.Types...)
	}
	for id, instance := range c.info.Instances {
		if c.isRegisterConversion(id) {
			names = append(names, fullName(instance.TypeArgs.At(0)))
		}
	}
	slices.Sort(names)
	if names = slices.Compact(names); names != nil {
		c.pass.ExportPackageFact(&conversions{names})
	}
	return names
}

func fullName(t types.Type) string {
	if pointer, ok := types.Unalias(t).(*types.Pointer); ok {
		return "*" + fullName(pointer.Elem())
	}
	return types.TypeString(types.Unalias(t), nil)
}
