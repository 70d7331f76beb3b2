package maporder

import (
	"go/ast"
	"go/types"
	"slices"
)

// isOwn reports whether e is, or is part of, a variable of one iteration.
func (l *loop) isOwn(e ast.Expr) bool {
	switch e := e.(type) {
	case *ast.SelectorExpr:
		return l.isOwn(e.X)
	case *ast.IndexExpr:
		return l.isOwn(e.X)
	case *ast.StarExpr:
		return l.isOwn(e.X)
	case *ast.Ident:
		object := l.info.ObjectOf(e)
		return e.Name == "_" || object != nil && l.Pos() <= object.Pos() && object.Pos() < l.End()
	}
	return false
}

func (l *loop) isSameForAll(e ast.Expr) bool {
	return !contains(e, l.isOwn) && !l.readsProgress(e)
}

func (l *loop) mentionsKey(e ast.Expr) bool {
	return contains(e, func(part ast.Expr) bool { return same(part, l.Key) })
}

// readsProgress reports whether e reads something that tells how far the loop has got.
func (l *loop) readsProgress(e ast.Expr) bool {
	targets := l.targets()
	return contains(e, func(part ast.Expr) bool {
		return slices.ContainsFunc(targets, func(target ast.Expr) bool {
			entry, isEntry := target.(*ast.IndexExpr)
			if call, ok := part.(*ast.CallExpr); ok && isEntry && isBuiltin(l.info, call, "len") {
				return same(call.Args[0], entry.X)
			}
			return same(part, target) && !l.mentionsKey(target)
		})
	})
}

// targets returns what the loop sets, of things that outlast an iteration.
func (l *loop) targets() (targets []ast.Expr) {
	for n := range ast.Preorder(l.Body) {
		switch n := n.(type) {
		case *ast.IncDecStmt:
			targets = append(targets, n.X)
		case *ast.AssignStmt:
			targets = append(targets, n.Lhs...)
		}
	}
	return slices.DeleteFunc(targets, l.isOwn)
}

func same(a, b ast.Expr) bool { return types.ExprString(a) == types.ExprString(b) }

func contains(n ast.Node, such func(ast.Expr) bool) bool {
	for part := range ast.Preorder(n) {
		if e, ok := part.(ast.Expr); ok && such(e) {
			return true
		}
	}
	return false
}

func all[T any](items []T, such func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !such(item) })
}
