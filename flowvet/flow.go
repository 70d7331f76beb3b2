package flowvet

import (
	"go/types"
	"slices"
)

const (
	flowPath    = "github.com/perdure-dev/perdure/flow"
	durablePath = "github.com/perdure-dev/perdure/durable"
)

// A parameter is one of a function's by position, or a struct's field by name.
type parameter struct {
	of    string
	index int
	field string
}

// callbacks says how package flow runs the functions that it is given. One that
// takes a *flow.Context needs no entry, as that makes it workflow code.
var callbacks = map[parameter]role{
	{of: "Step", index: 2}:                   step,
	{of: "GoStep", index: 2}:                 step,
	{of: "TxStep", index: 3}:                 step,
	{of: "SchemaStep", index: 2}:             step,
	{of: "SchemaStep", index: 3}:             schema,
	{of: "SideEffect", index: 2}:             sideEffect,
	{of: "Effect", field: "Perform"}:         effect,
	{of: "Effect", field: "Lookup"}:          effect,
	{of: "Await", index: 2}:                  condition,
	{of: "AwaitUntil", index: 3}:             condition,
	{of: "AwaitWithin", index: 3}:            condition,
	{of: "Query.Handle", index: 1}:           queryHandler,
	{of: "Update.HandleIf", index: 1}:        validator,
	{of: "Extract", index: 2}:                storeFunction,
	{of: "When", index: 2}:                   storeFunction,
	{of: "GoWhen", index: 2}:                 storeFunction,
	{of: "Take", index: 2}:                   storeFunction,
	{of: "GoTake", index: 2}:                 storeFunction,
	{of: "Store.Update", index: 1}:           storeFunction,
	{of: "Store.CompareAndUpdate", index: 2}: storeFunction,
	{of: "Store", field: "Validate"}:         storeFunction,
}

// recorded says which type arguments of package flow's names go into history.
var recorded = map[string][]int{
	"Workflow": {0, 1}, "Activity": {0, 1}, "Query": {0, 1}, "Update": {0, 1}, "Effect": {0, 1}, "Operation": {0, 1},
	"Signal": {0}, "Stream": {0}, "Output": {0}, "Store": {0}, "Key": {0}, "Memo": {0},
	"Step": {0}, "GoStep": {0}, "SchemaStep": {0}, "TxStep": {1}, "SideEffect": {0},
	"Extract": {1}, "When": {1}, "GoWhen": {1}, "Take": {1}, "GoTake": {1},
	"Heartbeat": {0}, "Progress": {0},
}

// nameIn returns a name such as "Step" or "Store.Update" if the object belongs
// to the package, and else "".
func nameIn(path string, object types.Object) string {
	if object == nil || object.Pkg() == nil || object.Pkg().Path() != path {
		return ""
	}
	return memberName(object)
}

func memberName(object types.Object) string {
	if fn, ok := object.(*types.Func); ok && fn.Signature().Recv() != nil {
		if receiver := typeName(fn.Signature().Recv().Type()); receiver != nil {
			return receiver.Name() + "." + fn.Name()
		}
	}
	return object.Name()
}

// typeName returns the declaration of a named type or of a pointer to one.
func typeName(t types.Type) types.Object {
	if pointer, ok := types.Unalias(t).(*types.Pointer); ok {
		t = pointer.Elem()
	}
	if named, ok := types.Unalias(t).(*types.Named); ok {
		return named.Obj()
	}
	return nil
}

func isWorkflowContext(t types.Type) bool { return nameIn(flowPath, typeName(t)) == "Context" }
func isGoContext(t types.Type) bool       { return nameIn("context", typeName(t)) == "Context" }

func isFuture(t types.Type) bool {
	return slices.Contains([]string{"Future", "Child", "Awaitable"}, nameIn(flowPath, typeName(t)))
}

func signatureOf(t types.Type) *types.Signature {
	if t == nil {
		return nil
	}
	signature, _ := t.Underlying().(*types.Signature)
	return signature
}

// takes reports whether t is a function with a parameter of such a type.
func takes(t types.Type, such func(types.Type) bool) bool {
	if signature := signatureOf(t); signature != nil {
		for param := range signature.Params().Variables() {
			if such(param.Type()) {
				return true
			}
		}
	}
	return false
}
