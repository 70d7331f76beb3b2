package api

import (
	"go/ast"
	"go/constant"
	"go/types"
	"maps"
	"net/http"
	"slices"
	"testing"

	"golang.org/x/tools/go/packages"
)

// The test reads the source, because no set of requests is sure to reach every line.
func TestEntriesAgreeWithTheirHandlers(t *testing.T) {
	s := loadSource(t)
	handlers := s.handlers()
	for _, pattern := range Patterns() {
		if handlers[pattern] == nil {
			t.Fatalf("%s is not a row of routes with a constant pattern", pattern)
		}
		found := conduct{parameters: map[string]bool{}, seen: map[types.Object]bool{}}
		s.follow(handlers[pattern], "routes", &found)
		delete(found.parameters, "signing_key") // read only to be refused

		_, e := entryFor(sections(), pattern)
		var documented []string
		for _, p := range e.parameters {
			if p.In == "query" {
				documented = append(documented, p.Name)
			}
		}
		slices.Sort(documented)
		if read := slices.Sorted(maps.Keys(found.parameters)); !slices.Equal(read, documented) {
			t.Errorf("%s reads the query parameters %v, but its entry takes %v", pattern, read, documented)
		}
		for _, status := range found.statuses {
			if !slices.Contains(e.statuses, status) && (status != http.StatusOK || e.statuses != nil) {
				t.Errorf("%s may answer %d, which its entry lacks", pattern, status)
			}
		}
	}
}

// A source is this package, checked.
type source struct {
	*testing.T
	*packages.Package
	definitions map[types.Object]ast.Node // of its functions and variables
}

func loadSource(t *testing.T) source {
	loaded, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedSyntax | packages.NeedTypes | packages.NeedTypesInfo}, ".")
	if err != nil || packages.PrintErrors(loaded) > 0 {
		t.Fatalf("loading the package: %v", err)
	}
	s := source{t, loaded[0], map[types.Object]ast.Node{}}
	for _, file := range s.Syntax {
		ast.Inspect(file, func(node ast.Node) bool {
			switch node := node.(type) {
			case *ast.FuncDecl:
				s.definitions[s.TypesInfo.Defs[node.Name]] = node
				return false
			case *ast.ValueSpec:
				for _, name := range node.Names {
					s.definitions[s.TypesInfo.Defs[name]] = node
				}
			}
			return true
		})
	}
	return s
}

// handlers returns the expression in each row of the route table, by pattern.
func (s source) handlers() map[string]ast.Expr {
	all := map[string]ast.Expr{}
	for expr, checked := range s.TypesInfo.Types {
		if row, ok := expr.(*ast.CompositeLit); ok && checked.Type == s.Types.Scope().Lookup("route").Type() && len(row.Elts) > 2 {
			if pattern := s.TypesInfo.Types[row.Elts[0]].Value; pattern != nil {
				all[constant.StringVal(pattern)] = row.Elts[2]
			}
		}
	}
	return all
}

// conduct is what some code may do, with all that it names.
type conduct struct {
	parameters map[string]bool
	statuses   []int
	seen       map[types.Object]bool
}

// follow fails the test at any use of the query that it cannot put a name to.
func (s source) follow(code ast.Node, within string, found *conduct) {
	ast.Inspect(code, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.CallExpr:
			if method, ok := node.Fun.(*ast.SelectorExpr); ok && s.readsParameter(method.Sel) {
				if name := s.TypesInfo.Types[node.Args[0]].Value; name != nil {
					found.parameters[constant.StringVal(name)] = true
					for _, argument := range node.Args[1:] {
						s.follow(argument, within, found)
					}
					return false
				}
			}
		case *ast.AssignStmt:
			for i, target := range node.Lhs {
				if i < len(node.Rhs) && types.ExprString(target) == "c.status" && s.TypesInfo.Types[node.Rhs[i]].Value != nil {
					status, _ := constant.Int64Val(s.TypesInfo.Types[node.Rhs[i]].Value)
					found.statuses = append(found.statuses, int(status))
				}
			}
		case *ast.Ident:
			used := s.TypesInfo.Uses[node]
			if function, ok := used.(*types.Func); ok {
				used = function.Origin()
			}
			switch definition := s.definitions[used]; {
			case s.readsParameter(node), readsQuery(used) && within != "listSchedules": // which refuses the names that it does not know
				s.Errorf("%v: read a query parameter with query, number or flag, and a constant name", s.Fset.Position(node.Pos()))
			case definition != nil && !found.seen[used] && node.Name != "routes": // which the document's own handler names
				found.seen[used] = true
				s.follow(definition, node.Name, found)
			}
		}
		return true
	})
}

func (s source) readsParameter(name *ast.Ident) bool {
	method, ok := s.TypesInfo.Uses[name].(*types.Func)
	return ok && method.Pkg() == s.Types && method.Signature().Recv() != nil && slices.Contains([]string{"query", "number", "flag"}, name.Name)
}

func readsQuery(o types.Object) bool {
	return o != nil && o.Pkg() != nil && (o.Pkg().Path() == "net/url" || o.Pkg().Path() == "net/http") &&
		slices.Contains([]string{"Query", "RawQuery", "Form", "FormValue", "RequestURI"}, o.Name())
}
