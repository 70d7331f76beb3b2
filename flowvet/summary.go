package flowvet

import (
	"cmp"
	"go/types"
	"maps"
	"slices"

	"golang.org/x/tools/go/ast/edge"

	"github.com/perdure-dev/perdure/flowvet/internal/maporder"
)

// A summary is what other packages need to know of a function.
type summary struct {
	Hazards []hazard // one of each kind that it has
	Roles   []role   // that it gives its parameters; nil if it gives none
}

func (*summary) AFact() {}

func (c *checker) imported(function types.Object) (s summary) {
	c.pass.ImportObjectFact(function, &s)
	return s
}

// summarize works out the hazards of the package's functions, and exports them.
func (c *checker) summarize() {
	functions := slices.DeleteFunc(slices.Collect(maps.Keys(c.definitions)), func(o types.Object) bool {
		return !isGlobal(o) || o.Pkg() != c.pass.Pkg
	})
	// By name, since positions depend on the order in which files were parsed.
	slices.SortFunc(functions, func(a, b types.Object) int { return cmp.Compare(memberName(a), memberName(b)) })

	sites := make([][]site, len(functions))
	for i, function := range functions {
		for _, definition := range c.definitions[function] {
			sites[i] = append(sites[i], c.sitesOf(definition)...)
		}
	}
	// Hazards spread to callers until none is new, which settles recursion too.
	for spreading := true; spreading; {
		spreading = false
		for i, function := range functions {
			spreading = c.absorb(function, sites[i]) || spreading
		}
	}
	for _, function := range functions {
		if s := (summary{c.hazards[function], c.rolesGivenBy(function)}); s.Hazards != nil || s.Roles != nil {
			c.pass.ExportObjectFact(function, &s)
		}
	}
}

// absorb gives the function the hazards of its sites, and reports whether any was new.
func (c *checker) absorb(function types.Object, sites []site) bool {
	inLibrary := c.pass.Module != nil && c.pass.Module.Version != ""
	isWorkflow := takes(function.Type(), isWorkflowContext)
	known := c.hazards[function]
	before := len(known)
	for _, s := range sites {
		for _, h := range c.hazardsAt(s) {
			isNew := !slices.ContainsFunc(known, func(k hazard) bool { return k.Kind == h.Kind })
			if isNew && (isWorkflow || h.Kind.concernsCallers(inLibrary)) {
				known = append(known, h)
			}
		}
	}
	c.hazards[function] = known
	return len(known) > before
}

func (c *checker) hazardsAt(s site) []hazard {
	found := []hazard{s.own}
	if s.callee != nil {
		found = nil
		for _, h := range c.hazardsOf(s.callee) {
			found = append(found, hazard{h.Kind, verb(s.at) + qualifiedName(s.callee) + ", which " + h.Action})
		}
	}
	return slices.DeleteFunc(found, func(h hazard) bool {
		return h.Kind == mapOrder && s.at.ParentEdgeKind() == edge.CallExpr_Fun && !maporder.MattersToCaller(c.info, s.at.Parent())
	})
}

func (c *checker) hazardsOf(function types.Object) []hazard {
	if function.Pkg() == c.pass.Pkg {
		return c.hazards[function]
	}
	return c.imported(function).Hazards
}

func (c *checker) rolesGivenBy(function types.Object) (roles []role) {
	if fn, ok := function.(*types.Func); ok {
		for i := range fn.Signature().Params().Len() {
			roles = append(roles, c.roleOfParam(fn, i))
		}
	}
	if !slices.ContainsFunc(roles, func(r role) bool { return r != noRole }) {
		return nil
	}
	return roles
}
