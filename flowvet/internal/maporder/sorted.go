package maporder

import (
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/types/typeutil"
)

// MattersToCaller reports whether the order of what a call returns, as maps.Keys
// does, may be observed.
func MattersToCaller(info *types.Info, call inspector.Cursor) bool {
	switch kind, index := call.ParentEdge(); kind {
	case edge.RangeStmt_X:
		// The index of a slice would tell the order.
		_, isSlice := info.TypeOf(call.Node().(ast.Expr)).Underlying().(*types.Slice)
		key := call.Parent().Node().(*ast.RangeStmt).Key
		return isSlice && key != nil && types.ExprString(key) != "_" || MattersToLoop(info, call.Parent())
	case edge.AssignStmt_Rhs:
		return !isSortedNext(info, call.Parent(), call.Parent().Node().(*ast.AssignStmt).Lhs[index])
	case edge.CallExpr_Args:
		outer := call.Parent().Node().(*ast.CallExpr)
		switch calleeName(info, outer) {
		case "slices.Collect", "slices.AppendSeq", "slices.Values":
			return MattersToCaller(info, call.Parent())
		case "slices.Sorted", "slices.SortedFunc", "slices.SortedStableFunc", "slices.Contains", "slices.Min", "slices.Max",
			"maps.Collect", "maps.Insert":
			return false
		}
		return !isBuiltin(info, outer, "len")
	}
	return true
}

// isSortedNext reports whether the first statement after this one to use the list sorts it.
func isSortedNext(info *types.Info, statement inspector.Cursor, list ast.Expr) bool {
	usesList := func(n ast.Node) bool { return contains(n, func(e ast.Expr) bool { return same(e, list) }) }
	for cur := range statement.Enclosing() {
		if _, isFunction := cur.Node().(*ast.FuncLit); isFunction || cur.ParentEdgeKind() == edge.FuncDecl_Body {
			break
		}
		for next, ok := cur.NextSibling(); ok; next, ok = next.NextSibling() {
			if usesList(next.Node()) && !onlyExtends(info, next.Node(), list) {
				return startsBySorting(info, next.Node(), usesList)
			}
		}
	}
	return false
}

// onlyExtends reports whether n uses the list only as in "list = append(list, x)".
func onlyExtends(info *types.Info, n ast.Node, list ast.Expr) bool {
	otherUses := 0
	for part := range ast.Preorder(n) {
		if e, ok := part.(ast.Expr); ok && same(e, list) {
			otherUses++
		}
		if s, ok := part.(*ast.AssignStmt); ok && same(s.Lhs[0], list) {
			if call, ok := s.Rhs[0].(*ast.CallExpr); ok && isBuiltin(info, call, "append") && same(call.Args[0], list) {
				otherUses -= 2
			}
		}
	}
	return otherUses == 0
}

func startsBySorting(info *types.Info, n ast.Node, usesList func(ast.Node) bool) bool {
	for part := range ast.Preorder(n) {
		if call, ok := part.(*ast.CallExpr); ok && usesList(call) {
			return isSort(info, call)
		}
	}
	return false
}

var sorts = []string{
	"slices.Sort", "slices.SortFunc", "slices.SortStableFunc", "slices.Sorted", "slices.SortedFunc", "slices.SortedStableFunc",
	"sort.Float64s", "sort.Ints", "sort.Slice", "sort.SliceStable", "sort.Sort", "sort.Stable", "sort.Strings",
}

func isSort(info *types.Info, call *ast.CallExpr) bool {
	return slices.Contains(sorts, calleeName(info, call))
}

func isBuiltin(info *types.Info, call *ast.CallExpr, names ...string) bool {
	builtin, ok := typeutil.Callee(info, call).(*types.Builtin)
	return ok && slices.Contains(names, builtin.Name())
}

func calleeName(info *types.Info, call *ast.CallExpr) string {
	if fn := typeutil.StaticCallee(info, call); fn != nil {
		return fn.FullName()
	}
	return ""
}
