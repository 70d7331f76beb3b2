package serverless

import (
	"context"
	"errors"
	"fmt"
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

func (p *program) check() error {
	_, err := p.build()
	return err
}

func (p *program) build() (*machine, error) {
	query, err := gojq.Parse(p.source)
	if err != nil {
		return nil, notJQ(err)
	}
	if err := confine(query); err != nil {
		return nil, err
	}
	if p.asPath {
		query = call("path", query)
	}
	m := new(machine)
	m.code, err = gojq.Compile(query, append(m.guards(), gojq.WithVariables([]string{"$CONST"}))...)
	if err != nil {
		return nil, notJQ(err)
	}
	return m, nil
}

func notJQ(err error) error { return fmt.Errorf("the expression is not jq: %.200s", err.Error()) }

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
