// Package maporder recognises code that visits a map and comes to the same
// result in any order.
//
// It takes a call inside an expression to have no effect, unless the call involves
// a context, a future or a source of random numbers.
package maporder

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/inspector"
)

// MattersToLoop reports whether the outcome of a range statement may depend on the
// order of its items.
func MattersToLoop(info *types.Info, at inspector.Cursor) bool {
	l := loop{info: info, at: at, RangeStmt: at.Node().(*ast.RangeStmt)}
	if l.Key == nil {
		return false
	}
	if l.Tok != token.DEFINE || l.usesSequence() || !l.commutes(l.Body) {
		return true
	}
	// Leaving early is safe only in a search, which has one answer and no partial work.
	return l.exits > 1 || l.exits == 1 && l.accumulates
}

type loop struct {
	*ast.RangeStmt
	info        *types.Info
	at          inspector.Cursor
	exits       int
	accumulates bool
}

// usesSequence reports whether the body may take a step or draw a number, as each
// depends on how many came before.
func (l *loop) usesSequence() bool {
	return contains(l.Body, func(e ast.Expr) bool {
		pointer, ok := types.Unalias(l.info.TypeOf(e)).(*types.Pointer)
		if !ok {
			return false
		}
		named, ok := types.Unalias(pointer.Elem()).(*types.Named)
		return ok && slices.Contains([]string{"Context", "Future", "Rand"}, named.Obj().Name())
	})
}

// commutes reports whether the statement's runs can be taken in any order.
func (l *loop) commutes(s ast.Stmt) bool {
	switch s := s.(type) {
	case nil, *ast.DeclStmt:
		return true
	case *ast.BlockStmt:
		return all(s.List, l.commutes)
	case *ast.IfStmt:
		return l.commutes(s.Init) && (l.keepsExtreme(s) || !l.readsProgress(s.Cond) && l.commutes(s.Body)) && l.commutes(s.Else)
	case *ast.SwitchStmt:
		return l.commutes(s.Init) && l.commutes(s.Body)
	case *ast.CaseClause:
		return all(s.Body, l.commutes)
	case *ast.RangeStmt:
		return l.commutes(s.Body)
	case *ast.BranchStmt:
		if s.Tok != token.CONTINUE || s.Label != nil {
			l.exits++
		}
		return true
	case *ast.ReturnStmt:
		l.exits++
		return all(s.Results, l.isSameForAll)
	case *ast.IncDecStmt:
		l.accumulates = true
		return true
	case *ast.ExprStmt:
		l.accumulates = true
		call, ok := s.X.(*ast.CallExpr)
		return ok && isBuiltin(l.info, call, "delete") || ok && isSort(l.info, call) && l.isOwn(call.Args[0])
	case *ast.AssignStmt:
		return l.assignmentCommutes(s)
	}
	return false
}

func (l *loop) assignmentCommutes(s *ast.AssignStmt) bool {
	if s.Tok == token.DEFINE || all(s.Lhs, l.isOwn) {
		return !slices.ContainsFunc(s.Rhs, l.readsProgress)
	}
	if len(s.Lhs) != 1 {
		return false
	}
	target, value := s.Lhs[0], s.Rhs[0]
	entry, isEntry := target.(*ast.IndexExpr)
	if s.Tok == token.ASSIGN && !isEntry && l.isSameForAll(value) {
		return true
	}
	l.accumulates = true
	switch {
	case isEntry && l.mentionsKey(entry.Index):
		return !l.readsProgress(value)
	case s.Tok != token.ASSIGN:
		// Not of floats, whose rounding depends on the order.
		basic, ok := l.info.TypeOf(target).Underlying().(*types.Basic)
		return ok && basic.Info()&types.IsInteger != 0 && slices.Contains(commutative, s.Tok)
	case isEntry:
		return l.isSameForAll(value) || isSortedNext(l.info, l.at, entry.X)
	}
	call, ok := value.(*ast.CallExpr)
	if !ok || !slices.ContainsFunc(call.Args, func(arg ast.Expr) bool { return same(arg, target) }) {
		return false
	}
	return isBuiltin(l.info, call, "min", "max") || isBuiltin(l.info, call, "append") && isSortedNext(l.info, l.at, target)
}

var commutative = []token.Token{token.ADD_ASSIGN, token.SUB_ASSIGN, token.MUL_ASSIGN, token.AND_ASSIGN, token.OR_ASSIGN, token.XOR_ASSIGN}

// keepsExtreme recognises "if v > most { most = v }".
func (l *loop) keepsExtreme(s *ast.IfStmt) bool {
	test, ok := s.Cond.(*ast.BinaryExpr)
	if !ok || !slices.Contains([]token.Token{token.LSS, token.LEQ, token.GTR, token.GEQ}, test.Op) || len(s.Body.List) != 1 {
		return false
	}
	keep, ok := s.Body.List[0].(*ast.AssignStmt)
	if !ok || keep.Tok != token.ASSIGN || len(keep.Lhs) != 1 {
		return false
	}
	kept, candidate := keep.Lhs[0], keep.Rhs[0]
	isExtreme := same(test.X, kept) && same(test.Y, candidate) || same(test.X, candidate) && same(test.Y, kept)
	l.accumulates = l.accumulates || isExtreme
	return isExtreme
}
