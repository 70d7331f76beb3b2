package flowvet

import (
	"go/ast"
	"go/types"

	"golang.org/x/tools/go/ast/inspector"
)

// A callback is a function that has been given a role.
type callback struct {
	*checker
	contract
	given   inspector.Cursor // where
	entered map[inspector.Cursor]bool
}

func (c *checker) checkCallbacks() {
	for cur := range c.root.Preorder((*ast.FuncLit)(nil), (*ast.Ident)(nil)) {
		if signatureOf(c.typeOf(cur.Node())) == nil {
			continue
		}
		value := c.whole(cur)
		r := c.roleOf(value)
		if r == noRole {
			continue
		}
		if contracts[r].repeatable {
			c.checkRepeatable(value)
		}
		cb := callback{c, contracts[r], value, map[inspector.Cursor]bool{}}
		cb.enter(value)
	}
}

func (cb callback) enter(value inspector.Cursor) {
	for _, body := range cb.bodies(value) {
		if !cb.entered[body] {
			cb.entered[body] = true
			cb.check(body)
		}
	}
}

func (cb callback) check(body inspector.Cursor) {
	for cur := range body.Preorder() {
		for _, target := range cb.writtenBy(cur.Node()) {
			if cb.isWorkflowState(target, body) {
				cb.report(target, cb.subject+" writes "+types.ExprString(target)+", which it captures", cb.writeCure)
			}
		}
		if id, ok := cur.Node().(*ast.Ident); ok {
			if v, ok := cb.info.Uses[id].(*types.Var); ok {
				cb.checkUse(cb.whole(cur), v, body)
			}
		}
	}
}

func (cb callback) checkUse(use inspector.Cursor, v *types.Var, body inspector.Cursor) {
	expr := use.Node().(ast.Expr)
	if !isCaptured(cb.rootOf(expr), body) {
		return
	}
	switch name := types.ExprString(expr); {
	case signatureOf(v.Type()) != nil && !isGlobal(v):
		cb.enter(use)
	case cb.inWorkflow:
	case isWorkflowContext(v.Type()):
		cb.report(expr, cb.subject+" uses the workflow's context "+name,
			"do that before or after it, and in a step use its own context.Context")
	case isFuture(v.Type()), isFuture(elementOf(v.Type())):
		cb.report(expr, cb.subject+" uses the future "+name, "call Get first, and capture the value")
	}
}

// isWorkflowState tells the workflow's variables from the outside world, such as
// a service's cache, which a step is free to change.
func (cb callback) isWorkflowState(target ast.Expr, body inspector.Cursor) bool {
	root := cb.rootOf(target)
	if !isCaptured(root, body) {
		return false
	}
	workflow := cb.workflow()
	return workflow.Valid() && (!isCaptured(root, workflow) || cb.mentions(workflow, cb.variableOf(target)))
}

// workflow returns the workflow code that the callback is given in, if it is.
func (cb callback) workflow() (outermost inspector.Cursor) {
	// A function that takes no context may still have one, in its receiver for instance.
	call, isCall := cb.given.Parent().Node().(*ast.CallExpr)
	hasContext := isCall && takes(cb.typeOf(call.Fun), isWorkflowContext)
	for function := range cb.given.Parent().Enclosing(functionNodes...) {
		if cb.isWorkflow(function) || hasContext && !outermost.Valid() {
			outermost = function
		}
	}
	return outermost
}

// mentions reports whether the function names v, other than in a callback.
func (c *checker) mentions(function inspector.Cursor, v types.Object) bool {
	for use := range function.Preorder((*ast.Ident)(nil)) {
		if c.objectOf(use.Node()) == v && c.roleAround(use) == noRole {
			return true
		}
	}
	return false
}

// isCaptured reports whether v outlives a call of the function, as its receiver does.
func isCaptured(v *types.Var, function inspector.Cursor) bool {
	own := spanOf(function.Node())
	if decl, ok := function.Node().(*ast.FuncDecl); ok {
		own.from = decl.Name.Pos()
	}
	return v != nil && !own.holds(v.Pos())
}

func elementOf(t types.Type) types.Type {
	if container, ok := t.Underlying().(interface{ Elem() types.Type }); ok {
		return container.Elem()
	}
	return nil
}
