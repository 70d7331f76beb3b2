package serverless

import "strings"

const maxExpressionSize = 16 << 10

// An expression is a jq program at a place in a document.
type expression struct {
	at      path
	program *program
}

// unwrap takes off the ${ } that an expression may have, and reports whether it did.
func unwrap(text string) (source string, wrapped bool) {
	text = strings.TrimSpace(text)
	if strings.HasPrefix(text, "${") && strings.HasSuffix(text, "}") {
		return strings.TrimSpace(text[2 : len(text)-1]), true
	}
	return text, false
}

func newExpression(n node, source string) *expression {
	e := &expression{at: n.at, program: &program{source: source}}
	switch {
	case !is[string](n):
	case source == "":
		n.problemf("the expression is empty")
	case len(source) > maxExpressionSize:
		n.problemf("the expression is over the limit of %d bytes", maxExpressionSize)
	default:
		if err := e.program.check(); err != nil {
			n.problemf("%v", err)
		}
	}
	return e
}

// expression returns nil if the node is absent.
func (c *compiler) expression(n node) *expression {
	if !n.present {
		return nil
	}
	source, _ := unwrap(n.text())
	name, isReference := strings.CutPrefix(source, "fn:")
	if !isReference {
		return newExpression(n, source)
	}
	f := c.functions.find(n.child(n.at, strings.TrimSpace(name)))
	if f.activity != "" {
		n.problemf("fn: needs a function whose type is expression")
	}
	if f.expression == nil {
		return nil
	}
	return &expression{n.at, f.expression.program}
}

// place is expression for one that selects where a value goes. It yields keys and indexes.
func (c *compiler) place(n node) *expression {
	e := c.expression(n)
	if e == nil {
		return nil
	}
	return &expression{e.at, &program{source: e.program.source, asPath: true}}
}

// eval returns data itself if there is no expression.
func (r *run) eval(e *expression, data any) (any, error) {
	if e == nil {
		return data, nil
	}
	result, err := e.program.run(r.meter(), data, r.constants)
	return result, e.at.wrap(err)
}

// filter leaves data as it is if the expression selects nothing.
func (r *run) filter(e *expression, data any) (any, error) {
	selected, err := r.eval(e, data)
	if selected == nil {
		selected = data
	}
	return selected, err
}

func evalAs[T any](r *run, e *expression, data any, want string) (zero T, _ error) {
	result, err := r.eval(e, data)
	value, ok := result.(T)
	if err == nil && !ok {
		return zero, e.at.wrap(badData("the expression must give %s, not %s", want, kindOf(result)))
	}
	return value, err
}

func (r *run) holds(condition *expression, data any) (bool, error) {
	if condition == nil {
		return true, nil
	}
	return evalAs[bool](r, condition, data, "true or false")
}

// locate returns the top of the data if there is no expression.
func (r *run) locate(place *expression, data any) ([]any, error) {
	if place == nil {
		return nil, nil
	}
	return evalAs[[]any](r, place, data, "a place in the data")
}
