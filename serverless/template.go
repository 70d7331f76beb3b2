package serverless

import "strings"

// A template makes a function's arguments from the action's data.
type template func(r *run, data any) (any, error)

func (c *compiler) template(n node) template {
	switch value := n.value.(type) {
	case map[string]any:
		keys, members := n.members()
		fill := c.templates(members)
		return func(r *run, data any) (any, error) {
			values, err := fill(r, data)
			object := make(map[string]any, len(values))
			for i, value := range values {
				object[keys[i]] = value
			}
			return object, err
		}
	case []any:
		fill := c.templates(n.list())
		return func(r *run, data any) (any, error) { return fill(r, data) }
	case string:
		if _, wrapped := unwrap(value); wrapped {
			e := c.expression(n)
			return func(r *run, data any) (any, error) { return r.eval(e, data) }
		} else if strings.Contains(value, "${") {
			n.problemf(`an expression must be the whole value; join text inside it, as in ${ "Dear \(.name)" }`)
		}
	}
	return func(r *run, _ any) (any, error) { return n.value, r.meter().spend(weight(n.value)) }
}

func (c *compiler) templates(nodes []node) func(*run, any) ([]any, error) {
	parts := make([]template, len(nodes))
	for i, n := range nodes {
		parts[i] = c.template(n)
	}
	return func(r *run, data any) (values []any, err error) {
		values = make([]any, len(parts))
		for i, part := range parts {
			if values[i], err = part(r, data); err != nil {
				return nil, err
			}
		}
		return values, nil
	}
}

// readStatic reads an object in which an expression would not be evaluated.
func readStatic(n node) map[string]any {
	object := as[map[string]any](n, "an object")
	if object != nil {
		refuseExpressions(n)
	}
	return object
}

func refuseExpressions(n node) {
	var inner []node
	switch value := n.value.(type) {
	case map[string]any:
		_, inner = n.members()
	case []any:
		inner = n.list()
	case string:
		if _, wrapped := unwrap(value); wrapped {
			n.problemf("injected data is not evaluated; compute it in stateDataFilter.output")
		}
	}
	for _, n := range inner {
		refuseExpressions(n)
	}
}
