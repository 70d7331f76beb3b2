package flowvet

import (
	"go/ast"
	"go/token"
	"go/types"
	"regexp"
)

// decoder matches the names of functions that fill in what they are pointed to.
var decoder = regexp.MustCompile(`^(Scan|Sscan|Fscan|Unmarshal|Decode)`)

// writtenBy returns the expressions that the node itself changes.
func (c *checker) writtenBy(n ast.Node) []ast.Expr {
	switch n := n.(type) {
	case *ast.AssignStmt:
		return n.Lhs
	case *ast.IncDecStmt:
		return []ast.Expr{n.X}
	case *ast.RangeStmt:
		return []ast.Expr{n.Key, n.Value}
	case *ast.CallExpr:
		return c.writtenByCall(n)
	}
	return nil
}

func (c *checker) writtenByCall(call *ast.CallExpr) (targets []ast.Expr) {
	switch callee := c.objectOf(call.Fun).(type) {
	case *types.Builtin:
		if name := callee.Name(); name == "clear" || name == "copy" || name == "delete" {
			return call.Args[:1]
		}
	case *types.Func:
		for _, arg := range call.Args {
			if address, ok := arg.(*ast.UnaryExpr); ok && address.Op == token.AND && decoder.MatchString(callee.Name()) {
				targets = append(targets, address.X)
			}
		}
	}
	return targets
}

// rootOf returns a for an expression such as a.b[i].c, or nil if it starts with no variable.
func (c *checker) rootOf(e ast.Expr) *types.Var {
	object := c.variableOf(e)
	if selector, ok := unwrap(e).(*ast.SelectorExpr); ok && !isGlobal(object) {
		return c.rootOf(selector.X)
	}
	if v, ok := object.(*types.Var); ok && !v.IsField() {
		return v
	}
	return nil
}

// variableOf returns c for an expression such as a.b.c[i].
func (c *checker) variableOf(e ast.Expr) types.Object { return c.objectOf(unwrap(e)) }

// unwrap strips an expression of indexing and indirection.
func unwrap(e ast.Expr) ast.Expr {
	switch e := e.(type) {
	case *ast.ParenExpr:
		return unwrap(e.X)
	case *ast.StarExpr:
		return unwrap(e.X)
	case *ast.IndexExpr:
		return unwrap(e.X)
	case *ast.SliceExpr:
		return unwrap(e.X)
	}
	return e
}
