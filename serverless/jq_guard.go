package serverless

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/itchyny/gojq"
)

// outside are the names through which jq reaches past its input.
var outside = []string{
	"now", "localtime", "strflocaltime", "env", "$ENV", "$SECRETS", "input", "inputs", "input_filename",
	"input_line_number", "debug", "stderr", "halt", "halt_error", "builtins", "modulemeta",
}

// growers are the functions that can multiply a value's size in one instruction.
var growers = []string{"add", "join", "flatten", "tojson", "tostring", "format", "explode", "implode", "sub", "gsub"}

// scanners are the functions that go through all of their input in one instruction.
var scanners = []string{
	"sort", "unique", "reverse", "keys", "min", "max", "transpose", "contains", "inside", "indices", "index", "rindex",
	"split", "splits", "test", "match", "capture", "scan", "ascii_downcase", "ascii_upcase", "fromjson", "add", "join", "del",
}

// products stand for * and *=, and pay for a repeated string before it is made.
var products, _ = gojq.Parse(`
	def _times(l; r): r as $r | l as $l | _weigh_repeat($l; $r) | $l * $r | _weigh;
	def _scale(l; r): r as $r | l |= _times(.; $r);
	.`)

// guards are the functions that confine adds calls of. Each gives back its input. One that
// overspends the meter stops the program at its next instruction.
func (m *machine) guards() []gojq.CompilerOption {
	return []gojq.CompilerOption{
		gojq.WithFunction("_weigh", 0, 0, func(value any, _ []any) any {
			m.meter.work += weight(value)
			return value
		}),
		gojq.WithFunction("_weigh_repeat", 2, 2, func(value any, operands []any) any {
			m.meter.work += repeatWeight(operands[0], operands[1]) + repeatWeight(operands[1], operands[0])
			return value
		}),
		gojq.WithFunction("_weigh_index", 0, 0, func(value any, _ []any) any {
			if farOut(value) {
				m.meter.work += maxWork
			}
			return value
		}),
		gojq.WithFunction("_zoneless", 0, 0, func(value any, _ []any) any {
			format, _ := value.(string)
			if format = strings.ReplaceAll(format, "%%", ""); strings.Contains(format, "%Z") || strings.Contains(format, "%+") {
				return errors.New("strptime would read a zone's name by the worker's own zone; use an offset and %z")
			}
			return value
		}),
	}
}

func repeatWeight(repeated, times any) int {
	text, _ := repeated.(string)
	if n, ok := gojq.ToFloat64(times); ok && n > 0 && text != "" {
		return int(min(float64(len(text))*n/16, maxWork))
	}
	return 0
}

// farOut reports an index, or a path with one, up to which an assignment would fill a huge list.
func farOut(index any) bool {
	if path, ok := index.([]any); ok {
		return slices.ContainsFunc(path, farOut)
	}
	n, ok := gojq.ToFloat64(index)
	return ok && n > maxWork/10
}

// confine refuses what is outside, and rewrites a query so that what grows pays for its size.
func confine(query *gojq.Query) (err error) {
	if len(query.Imports) > 0 || query.Meta != nil {
		return errors.New("jq modules are not supported")
	}
	refuse := func(name string) {
		if slices.Contains(outside, name) {
			err = cmp.Or(err, fmt.Errorf("jq's %s is not supported, since an expression may see only its data and $CONST", name))
		}
	}
	eachNode(reflect.ValueOf(query), func(node any) {
		switch node := node.(type) {
		case *gojq.Func:
			refuse(node.Name)
			guardCall(node)
		case *gojq.ObjectKeyVal:
			if strings.HasPrefix(node.Key, "$") {
				refuse(node.Key)
			}
		case *gojq.Query:
			guardOperation(node)
		}
	})
	query.FuncDefs = slices.Concat(products.FuncDefs, query.FuncDefs)
	return err
}

func guardCall(f *gojq.Func) {
	switch {
	case f.Name == "strptime" && len(f.Args) == 1:
		pipe(f.Args[0], "_zoneless")
	case f.Name == "setpath" && len(f.Args) == 2:
		pipe(f.Args[0], "_weigh_index")
	}
}

func guardOperation(q *gojq.Query) {
	switch q.Op {
	case gojq.OpAssign, gojq.OpModify, gojq.OpUpdateAdd, gojq.OpUpdateMul, gojq.OpUpdateAlt:
		eachNode(reflect.ValueOf(q.Left), func(node any) {
			if index, ok := node.(*gojq.Index); ok && index.Start != nil && !index.IsSlice {
				pipe(index.Start, "_weigh_index")
			}
		})
	}
	scans := q.Term != nil && q.Term.Func != nil && slices.Contains(scanners, q.Term.Func.Name)
	switch {
	case q.Op == gojq.OpMul:
		*q = gojq.Query{FuncDefs: q.FuncDefs, Term: call("_times", q.Left, q.Right).Term}
	case q.Op == gojq.OpUpdateMul:
		*q = gojq.Query{FuncDefs: q.FuncDefs, Term: call("_scale", q.Left, q.Right).Term}
	case q.Op == gojq.OpUpdateAdd:
		pipe(q.Right, "_weigh")
	case q.Op == gojq.OpAdd || q.Op == gojq.OpSub || grows(q.Term):
		pipe(q, "_weigh")
	}
	if scans {
		*q = gojq.Query{Left: call("_weigh"), Op: gojq.OpPipe, Right: new(*q)}
	}
}

func grows(t *gojq.Term) bool {
	return t != nil && (t.Type == gojq.TermTypeFormat || t.Str != nil && t.Str.Queries != nil || t.Func != nil && slices.Contains(growers, t.Func.Name))
}

// pipe passes the values of q through a guard.
func pipe(q *gojq.Query, guard string) {
	*q = gojq.Query{Left: new(*q), Op: gojq.OpPipe, Right: call(guard)}
}

func call(name string, args ...*gojq.Query) *gojq.Query {
	return &gojq.Query{Term: &gojq.Term{Type: gojq.TermTypeFunc, Func: &gojq.Func{Name: name, Args: args}}}
}

// eachNode visits a syntax tree from its leaves up, by reflection because gojq has no visitor.
func eachNode(tree reflect.Value, visit func(node any)) {
	switch tree.Kind() {
	case reflect.Slice:
		for i := range tree.Len() {
			eachNode(tree.Index(i), visit)
		}
	case reflect.Struct:
		for _, field := range tree.Fields() {
			eachNode(field, visit)
		}
	case reflect.Pointer:
		if !tree.IsNil() {
			eachNode(tree.Elem(), visit)
			visit(tree.Interface())
		}
	}
}
