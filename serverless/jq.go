package serverless

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/itchyny/gojq"
)

// A program is jq source that gives the same answer, after the same work, on every replay.
type program struct {
	source string
	asPath bool
	// idle holds machines. Runs cannot share one, since jq's del writes to the literals in it.
	idle sync.Pool
}

type machine struct {
	code  *gojq.Code
	meter *meter // of the run that is using it
}

// outside are the names through which jq reaches past its input.
var outside = []string{
	"now", "localtime", "strflocaltime", "env", "$ENV", "$SECRETS", "input", "inputs", "input_filename",
	"input_line_number", "debug", "stderr", "halt", "halt_error", "builtins", "modulemeta",
}

// growers are the functions that can multiply a value's size in one instruction.
var growers = []string{"add", "join", "flatten", "tojson", "tostring", "format", "explode", "implode", "sub", "gsub"}

const weigh = "_weigh"

func (p *program) check() error {
	_, err := p.build()
	return err
}

func (p *program) build() (*machine, error) {
	query, err := gojq.Parse(p.source)
	if err != nil {
		return nil, fmt.Errorf("the expression is not jq: %.200v", err)
	}
	if len(query.Imports) > 0 || query.Meta != nil {
		return nil, errors.New("jq modules are not supported")
	}
	if err := confine(reflect.ValueOf(query)); err != nil {
		return nil, err
	}
	if p.asPath {
		query = call("path", query)
	}
	m := new(machine)
	m.code, err = gojq.Compile(query, gojq.WithVariables([]string{"$CONST"}), gojq.WithFunction(weigh, 0, 0, func(value any, _ []any) any {
		m.meter.work += weight(value)
		return value
	}))
	if err != nil {
		return nil, fmt.Errorf("the expression is not jq: %.200v", err)
	}
	return m, nil
}

// confine refuses what is outside, and has whatever grows pay for its size. It goes by
// reflection because gojq has no visitor for its twenty kinds of node.
func confine(tree reflect.Value) (err error) {
	switch tree.Kind() {
	case reflect.Slice:
		for i := 0; i < tree.Len() && err == nil; i++ {
			err = confine(tree.Index(i))
		}
	case reflect.Struct:
		for i := 0; i < tree.NumField() && err == nil; i++ {
			err = confine(tree.Field(i))
		}
	case reflect.Pointer:
		if tree.IsNil() {
			return nil
		}
		err = confine(tree.Elem())
		switch node := tree.Interface().(type) {
		case *gojq.Func:
			return cmp.Or(err, refuseOutside(node.Name))
		case *gojq.ObjectKeyVal:
			if node.Val == nil && node.Key == "$ENV" {
				return refuseOutside(node.Key)
			}
		case *gojq.Query:
			charge(node)
		}
	}
	return err
}

func refuseOutside(name string) error {
	if slices.Contains(outside, name) {
		return fmt.Errorf("jq's %s is not supported, since an expression may see only its data and $CONST", name)
	}
	return nil
}

func charge(q *gojq.Query) {
	if q.Op == gojq.OpUpdateAdd || q.Op == gojq.OpUpdateMul {
		q = q.Right
	} else if q.Op != gojq.OpAdd && q.Op != gojq.OpMul && !grows(q.Term) {
		return
	}
	*q = gojq.Query{Left: new(*q), Op: gojq.OpPipe, Right: call(weigh)}
}

func grows(t *gojq.Term) bool {
	return t != nil && (t.Type == gojq.TermTypeFormat || t.Str != nil && t.Str.Queries != nil || t.Func != nil && slices.Contains(growers, t.Func.Name))
}

func call(name string, args ...*gojq.Query) *gojq.Query {
	return &gojq.Query{Term: &gojq.Term{Type: gojq.TermTypeFunc, Func: &gojq.Func{Name: name, Args: args}}}
}

// run returns the program's one value, or nil if it gives none.
func (p *program) run(meter *meter, data, constants any) (result any, err error) {
	m, ok := p.idle.Get().(*machine)
	if !ok {
		if m, err = p.build(); err != nil {
			return nil, badData("%v", err)
		}
	}
	defer p.idle.Put(m)
	m.meter = meter
	values := m.code.RunWithContext(meteredContext{context.Background(), meter}, data, constants)
	for given := false; ; given = true {
		value, more := values.Next()
		failure, failed := value.(error)
		switch {
		case !more:
			return result, nil
		case failed && errors.Is(failure, ErrRunaway):
			return nil, failure
		case failed:
			return nil, badData("%.500v", failure)
		case given:
			return nil, badData("the expression gives more than one value; gather them with [ ]")
		}
		if result, err = meter.admit(value); err != nil {
			return nil, err
		}
	}
}
