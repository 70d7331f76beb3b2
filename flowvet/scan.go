package flowvet

import (
	"go/ast"
	"go/token"
	"go/types"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/perdure-dev/perdure/flowvet/internal/maporder"
)

// A site is a place where a function has a hazard of its own, or else calls one
// that may.
type site struct {
	at     inspector.Cursor
	own    hazard
	callee types.Object
}

// A scan collects the sites of one function, with those of the closures it runs.
type scan struct {
	*checker
	entered map[inspector.Cursor]bool
	sites   []site
}

// sitesOf takes a declaration, a literal, or an expression that names a function.
func (c *checker) sitesOf(function inspector.Cursor) []site {
	s := scan{checker: c, entered: map[inspector.Cursor]bool{}}
	s.enter(function)
	return s.sites
}

func (s *scan) enter(function inspector.Cursor) {
	if s.entered[function] {
		return
	}
	s.entered[function] = true
	switch n := function.Node().(type) {
	case *ast.FuncDecl:
		if n.Body != nil {
			function.Child(n.Body).Inspect(nil, s.visit)
		}
	case *ast.FuncLit:
		function.Child(n.Body).Inspect(nil, s.visit)
	default:
		s.follow(function)
	}
}

func (s *scan) visit(cur inspector.Cursor) (descend bool) {
	if cur.ParentEdgeKind() == edge.CommClause_Comm {
		return false // the select stands for its cases
	}
	switch n := cur.Node().(type) {
	case *ast.GoStmt:
		s.add(cur, goroutine, "starts a goroutine")
		return false
	case *ast.SelectStmt:
		s.add(cur, channel, "selects on channels")
	case *ast.SendStmt:
		s.add(cur, channel, "sends on a channel")
	case *ast.UnaryExpr:
		if n.Op == token.ARROW {
			s.add(cur, channel, "receives from a channel")
		}
	case *ast.RangeStmt:
		s.visitRange(cur, n)
	case *ast.FuncLit:
		if s.runsHere(s.whole(cur)) && !s.isWorkflow(cur) {
			s.enter(cur)
		}
		return false
	case *ast.Ident:
		s.visitName(s.whole(cur))
	}
	return true
}

func (s *scan) visitRange(cur inspector.Cursor, loop *ast.RangeStmt) {
	switch rangedOver(s.typeOf(loop.X)).(type) {
	case *types.Chan:
		s.add(cur, channel, "ranges over a channel")
	case *types.Map:
		if maporder.MattersToLoop(s.info, cur) {
			s.add(cur, mapOrder, "ranges over a map")
		}
	}
}

// rangedOver returns the underlying type, or for M in [M ~map[K]V], the map.
func rangedOver(t types.Type) types.Type {
	switch u := t.Underlying().(type) {
	case *types.Union:
		return rangedOver(u.Term(0).Type())
	case *types.Interface:
		if u.NumEmbeddeds() > 0 {
			return rangedOver(u.EmbeddedType(0))
		}
	}
	return t.Underlying()
}

func (s *scan) visitName(name inspector.Cursor) {
	object := s.objectOf(name.Node())
	if object != nil && (signatureOf(object.Type()) == nil || s.runsHere(name)) {
		s.follow(name)
	}
}

func (s *scan) follow(name inspector.Cursor) {
	object := s.objectOf(name.Node())
	if object == nil {
		return
	}
	isFunction := signatureOf(object.Type()) != nil
	if isGlobal(object) {
		if kind, ok := catalogued(object); ok {
			s.add(name, kind, verb(name)+qualifiedName(object))
			return
		}
	}
	switch {
	case !isFunction:
	case s.isOpaque(object):
		// All that can be seen of it is that it wants a context, as I/O does.
		if takes(object.Type(), isGoContext) {
			s.add(name, inputOutput, verb(name)+memberName(object)+", which takes a context.Context")
		}
	case isGlobal(object):
		s.note(site{at: name, callee: object})
	default:
		for _, definition := range s.definitions[object] {
			if !s.isWorkflow(definition) {
				s.enter(definition)
			}
		}
	}
}

// isOpaque reports whether a call of the object goes to code that is not known.
func (c *checker) isOpaque(object types.Object) bool {
	switch object := object.(type) {
	case *types.Func:
		receiver := object.Signature().Recv()
		return receiver != nil && types.IsInterface(receiver.Type())
	case *types.Var:
		return !isGlobal(object) && c.definitions[object] == nil
	}
	return false
}

// runsHere reports whether to take a function value as running where it stands.
// One that is only stored is not, nor is one that looks like the body of a step.
func (c *checker) runsHere(value inspector.Cursor) bool {
	switch value.ParentEdgeKind() {
	case edge.CallExpr_Fun, edge.RangeStmt_X:
		return true
	case edge.CallExpr_Args, edge.ReturnStmt_Results:
		if r := c.roleOf(value); r != noRole {
			return contracts[r].repeatable
		}
		return !takes(c.typeOf(value.Node()), isGoContext) && !c.isAppended(value)
	}
	return false
}

func (c *checker) isAppended(value inspector.Cursor) bool {
	call, ok := value.Parent().Node().(*ast.CallExpr)
	return ok && c.objectOf(call.Fun) == types.Universe.Lookup("append")
}

func verb(name inspector.Cursor) string {
	if name.ParentEdgeKind() == edge.CallExpr_Fun {
		return "calls "
	}
	return "uses "
}

func (s *scan) add(at inspector.Cursor, k kind, action string) {
	s.note(site{at: at, own: hazard{k, action}})
}

// note drops a waived site here, so that it is waived for every caller too.
func (s *scan) note(found site) {
	if !s.isWaived(found.at.Node()) {
		s.sites = append(s.sites, found)
	}
}
