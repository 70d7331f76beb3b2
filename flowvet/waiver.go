package flowvet

import (
	"go/ast"
	"go/token"
	"slices"
	"strings"
)

const directive = "flowvet:ignore"

// A span is a stretch of source, both ends included.
type span struct{ from, to token.Pos }

func spanOf(n ast.Node) span { return span{n.Pos(), n.End() - 1} }

func (s span) holds(pos token.Pos) bool { return s.from <= pos && pos <= s.to }

func (c *checker) isWaived(n ast.Node) bool {
	return slices.ContainsFunc(c.waivers, func(s span) bool { return s.holds(n.Pos()) })
}

func (c *checker) readWaivers() {
	for _, file := range c.pass.Files {
		for _, group := range file.Comments {
			for _, comment := range group.List {
				if strings.Contains(comment.Text, directive) {
					c.readWaiver(file, group, comment)
				}
			}
		}
	}
}

func (c *checker) readWaiver(file *ast.File, group *ast.CommentGroup, comment *ast.Comment) {
	switch words := strings.Fields(strings.TrimPrefix(comment.Text, "//")); {
	case words[0] != directive:
	case len(words) == 1:
		c.findings = append(c.findings, finding{comment.Pos(), "the waiver gives no reason; write one after //" + directive})
	default:
		c.waivers = append(c.waivers, reach(c.pass.Fset.File(comment.Pos()), file, group))
	}
}

// reach returns what a waiver among the comments covers: the function that they
// document, the line that they end, or else the line after them.
func reach(lines *token.File, file *ast.File, comments *ast.CommentGroup) span {
	for _, decl := range file.Decls {
		if fn, ok := decl.(*ast.FuncDecl); ok && fn.Doc == comments {
			return spanOf(fn)
		}
	}
	lineOf := func(pos token.Pos) int { return lines.PositionFor(pos, false).Line }
	before := span{lines.LineStart(lineOf(comments.Pos())), comments.Pos()}
	if hasCode(file, before) {
		return before
	}
	after := span{comments.End(), file.FileEnd}
	if next := lineOf(comments.End()) + 2; next <= lines.LineCount() {
		after.to = lines.LineStart(next) - 1
	}
	return after
}

func hasCode(file *ast.File, s span) bool {
	for n := range ast.Preorder(file) {
		switch n.(type) {
		case *ast.CommentGroup, *ast.Comment:
		default:
			if s.holds(n.Pos()) || s.holds(n.End()-1) {
				return true
			}
		}
	}
	return false
}
