package flowvet

import (
	"go/ast"
	"go/types"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
)

// A role is the purpose for which package flow is given a function.
type role int

const (
	noRole role = iota
	step
	sideEffect
	effect
	schema
	storeFunction
	condition
	queryHandler
	validator
)

// A contract is what a role asks of a function. None may write the workflow's
// variables, as none runs on replay just as it first did.
type contract struct {
	subject    string
	repeatable bool // it keeps the rules of workflow code
	inWorkflow bool // it runs between the workflow's own turns, so it may read the context
	writeCure  string
}

const (
	returnIt = "return the value instead, as a replay does not run this code"
	onlyRead = "it must only read, so write in the workflow or an update's handler"
)

var contracts = [...]contract{
	step:          {subject: "a step", writeCure: returnIt},
	sideEffect:    {subject: "a side effect", writeCure: returnIt},
	effect:        {subject: "an effect", writeCure: returnIt},
	schema:        {subject: "a schema", repeatable: true, writeCure: "return the value instead"},
	storeFunction: {subject: "a store's function", repeatable: true, writeCure: "return the value from flow.Take or flow.Extract"},
	condition:     {subject: "a condition", repeatable: true, inWorkflow: true, writeCure: onlyRead},
	queryHandler:  {subject: "a query's handler", repeatable: true, inWorkflow: true, writeCure: onlyRead},
	validator:     {subject: "a validator", repeatable: true, inWorkflow: true, writeCure: onlyRead},
}

// roleOf returns the role that an expression has by where it stands.
func (c *checker) roleOf(value inspector.Cursor) role {
	switch kind, index := value.ParentEdge(); kind {
	case edge.CallExpr_Args:
		if callee, ok := c.objectOf(value.Parent().Node().(*ast.CallExpr).Fun).(*types.Func); ok {
			return c.roleOfParam(callee, min(index, callee.Signature().Params().Len()-1))
		}
	case edge.KeyValueExpr_Value:
		if key, ok := value.Parent().Node().(*ast.KeyValueExpr).Key.(*ast.Ident); ok {
			return roleOfField(c.typeOf(value.Parent().Parent().Node()), key)
		}
	case edge.AssignStmt_Rhs:
		if field, ok := value.Parent().Node().(*ast.AssignStmt).Lhs[index].(*ast.SelectorExpr); ok {
			return roleOfField(c.typeOf(field.X), field.Sel)
		}
	}
	return noRole
}

func roleOfField(of types.Type, field *ast.Ident) role {
	return callbacks[parameter{of: nameIn(flowPath, typeName(of)), field: field.Name}]
}

// roleOfParam sees through a program's own wrappers, such as one around flow.Step.
func (c *checker) roleOfParam(fn *types.Func, index int) role {
	if index < 0 || signatureOf(fn.Signature().Params().At(index).Type()) == nil {
		return noRole
	}
	if name := nameIn(flowPath, fn); name != "" {
		return callbacks[parameter{of: name, index: index}]
	}
	if fn.Pkg() != c.pass.Pkg {
		if roles := c.imported(fn).Roles; roles != nil {
			return roles[index]
		}
		return noRole
	}
	param := fn.Signature().Params().At(index)
	if _, known := c.paramRoles[param]; !known {
		c.paramRoles[param] = noRole // for a function that passes it to itself
		for _, decl := range c.definitions[fn] {
			c.paramRoles[param] = c.roleByUse(param, decl)
		}
	}
	return c.paramRoles[param]
}

func (c *checker) roleByUse(param *types.Var, decl inspector.Cursor) role {
	for use := range decl.Preorder((*ast.Ident)(nil)) {
		if c.objectOf(use.Node()) == param {
			if r := c.roleAround(use); r != noRole {
				return r
			}
		}
	}
	return noRole
}

// roleAround returns the role of a name, or of the nearest literal around it that has one.
func (c *checker) roleAround(name inspector.Cursor) role {
	for value := range name.Enclosing((*ast.Ident)(nil), (*ast.FuncLit)(nil)) {
		if r := c.roleOf(value); r != noRole {
			return r
		}
	}
	return noRole
}
