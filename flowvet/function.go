package flowvet

import (
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
)

var functionNodes = []ast.Node{(*ast.FuncDecl)(nil), (*ast.FuncLit)(nil)}

// readDefinitions notes the declaration of each function, and every value that
// is given to a variable of a function type.
func (c *checker) readDefinitions() {
	define := func(name ast.Node, as inspector.Cursor) {
		if id, ok := name.(*ast.Ident); ok {
			if object := c.info.ObjectOf(id); object != nil && signatureOf(object.Type()) != nil {
				c.definitions[object] = append(c.definitions[object], as)
			}
		}
	}
	for cur := range c.root.Preorder((*ast.FuncDecl)(nil), (*ast.AssignStmt)(nil), (*ast.ValueSpec)(nil)) {
		switch n := cur.Node().(type) {
		case *ast.FuncDecl:
			define(n.Name, cur)
		case *ast.AssignStmt:
			for i := range n.Rhs {
				define(n.Lhs[i], cur.ChildAt(edge.AssignStmt_Rhs, i))
			}
		case *ast.ValueSpec:
			for i := range min(len(n.Names), len(n.Values)) {
				define(n.Names[i], cur.ChildAt(edge.ValueSpec_Values, i))
			}
		}
	}
}

// objectOf returns what an expression such as f, pkg.F, x.Method or F[int] names.
func (c *checker) objectOf(n ast.Node) types.Object {
	switch n := n.(type) {
	case *ast.Ident:
		if fn, ok := c.info.Uses[n].(*types.Func); ok {
			return fn.Origin()
		}
		return c.info.Uses[n]
	case *ast.SelectorExpr:
		return c.objectOf(n.Sel)
	case *ast.ParenExpr:
		return c.objectOf(n.X)
	case *ast.IndexListExpr:
		return c.objectOf(n.X)
	case *ast.IndexExpr:
		if fn, ok := c.objectOf(n.X).(*types.Func); ok {
			return fn
		}
	}
	return nil
}

// whole widens a name to the expression for which [checker.objectOf] gives it.
func (c *checker) whole(cur inspector.Cursor) inspector.Cursor {
	for {
		switch cur.ParentEdgeKind() {
		case edge.SelectorExpr_Sel, edge.ParenExpr_X, edge.IndexListExpr_X:
		case edge.IndexExpr_X:
			if c.objectOf(cur.Parent().Node()) == nil {
				return cur
			}
		default:
			return cur
		}
		cur = cur.Parent()
	}
}

// bodies returns the literals and declarations in this package that a function
// value may stand for.
func (c *checker) bodies(value inspector.Cursor) (found []inspector.Cursor) {
	for queue, i := []inspector.Cursor{value}, 0; i < len(queue); i++ {
		switch n := queue[i].Node(); n.(type) {
		case *ast.FuncLit, *ast.FuncDecl:
			found = append(found, queue[i])
		default:
			for _, definition := range c.definitions[c.objectOf(n)] {
				if !slices.Contains(queue, definition) {
					queue = append(queue, definition)
				}
			}
		}
	}
	return found
}

func (c *checker) typeOf(n ast.Node) types.Type {
	switch n := n.(type) {
	case *ast.FuncDecl:
		return c.info.TypeOf(n.Name)
	case ast.Expr:
		return c.info.TypeOf(n)
	}
	return nil
}

func (c *checker) isWorkflow(function inspector.Cursor) bool {
	return takes(c.typeOf(function.Node()), isWorkflowContext)
}

// isGlobal reports whether the object is a function, a method or a package's variable.
func isGlobal(object types.Object) bool {
	switch object := object.(type) {
	case *types.Func:
		return object.Pkg() != nil
	case *types.Var:
		return object.Pkg() != nil && object.Parent() == object.Pkg().Scope()
	}
	return false
}

func qualifiedName(object types.Object) string {
	return object.Pkg().Name() + "." + memberName(object)
}
