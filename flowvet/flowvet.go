// Package flowvet finds workflow code that a replay could not repeat, and types
// that a workflow could not record.
//
// Run it as "perdure vet ./...", or give cmd/flowvet to "go vet -vettool".
package flowvet

import (
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/passes/inspect"
	"golang.org/x/tools/go/ast/inspector"
)

// Analyzer is flowvet, for any driver of [analysis] that supports facts.
var Analyzer = &analysis.Analyzer{
	Name: "flowvet",
	Doc: `check that Perdure workflows can be replayed

In a function that takes a *flow.Context, and in what it calls, flowvet reports
the wall clock, randomness, goroutines, channels, the order of a map, and I/O. In
a step it reports use of the workflow's context, and writes to its variables. In
a declaration it reports types that are not durable.

The comment "//flowvet:ignore reason" waives the findings of a line or a function.`,
	URL:       "https://github.com/perdure-dev/perdure/blob/main/docs/flowvet.md",
	Requires:  []*analysis.Analyzer{inspect.Analyzer},
	FactTypes: []analysis.Fact{new(summary), new(conversions)},
	Run:       run,
}

// A checker holds what is known of one package.
type checker struct {
	pass        *analysis.Pass
	info        *types.Info
	root        inspector.Cursor
	waivers     []span
	definitions map[types.Object][]inspector.Cursor
	hazards     map[types.Object][]hazard
	paramRoles  map[*types.Var]role
	findings    []finding
}

type finding struct {
	pos     token.Pos
	message string
}

func run(pass *analysis.Pass) (any, error) {
	if isTrusted(pass) {
		return nil, nil
	}
	c := &checker{
		pass:        pass,
		info:        pass.TypesInfo,
		root:        pass.ResultOf[inspect.Analyzer].(*inspector.Inspector).Root(),
		definitions: map[types.Object][]inspector.Cursor{},
		hazards:     map[types.Object][]hazard{},
		paramRoles:  map[*types.Var]role{},
	}
	c.readWaivers()
	c.readDefinitions()
	c.summarize()
	c.checkWorkflows()
	c.checkCallbacks()
	c.checkRecordedTypes()

	// A closure may be reached by several paths.
	slices.SortFunc(c.findings, func(a, b finding) int {
		return cmp.Or(cmp.Compare(a.pos, b.pos), cmp.Compare(a.message, b.message))
	})
	for _, f := range slices.Compact(c.findings) {
		pass.Report(analysis.Diagnostic{Pos: f.pos, Message: f.message})
	}
	return nil, nil
}

// isTrusted reports whether the package is judged by the catalog, not by its
// source, in which fmt.Sprintf takes locks and flow.Step starts a goroutine.
func isTrusted(pass *analysis.Pass) bool {
	path := pass.Pkg.Path()
	if path == flowPath || path == durablePath || strings.HasPrefix(path, flowPath+"/") {
		return true
	}
	inModule := pass.Module != nil && pass.Module.Path != ""
	first, _, _ := strings.Cut(path, "/")
	return !inModule && !strings.Contains(first, ".") && path != "command-line-arguments"
}

func (c *checker) report(at ast.Node, problem, cure string) {
	if !c.isWaived(at) {
		c.findings = append(c.findings, finding{at.Pos(), problem + "; " + cure})
	}
}
