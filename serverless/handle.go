package serverless

import (
	"errors"
	"fmt"

	"github.com/perdure-dev/perdure/durable"
	"github.com/perdure-dev/perdure/flow"
)

// A run's memo shows which document it follows.
var (
	// Version, if a run is started with it, chooses the version. Otherwise the run takes the
	// newest that its first worker has.
	Version     = flow.Memo[string]{Name: "serverless.version"}
	Fingerprint = flow.Memo[string]{Name: "serverless.fingerprint"}
)

// arguments is a whole argument list, since a run may be started with one object or with nothing.
type arguments struct {
	flow.Args
	list []any
}

func init() {
	durable.RegisterConversion(
		func(a arguments) ([]any, error) { return a.list, nil },
		func(list []any) (arguments, error) { return arguments{list: list}, nil })
}

// A pin is what a run records of its document.
type pin struct {
	Version     string `json:"version"`
	Fingerprint string `json:"fingerprint"`
}

// Handle makes the worker run each workflow of the set, under its id. The activities that
// their functions name are handled as any others are, here or by another worker.
//
// Keep a version in the set, unchanged, for as long as it has open runs. A worker that
// lacks it parks them, and [flow.Worker.Check] finds that before a deploy.
func (s *Set) Handle(worker *flow.Worker) {
	for i, d := range s.definitions {
		if i == 0 || s.definitions[i-1].ID != d.ID {
			flow.Workflow[arguments, any]{Name: d.ID}.Handle(worker, func(ctx *flow.Context, given arguments) (any, error) {
				return s.run(ctx, d.ID, given.list)
			})
		}
	}
}

func (s *Set) run(ctx *flow.Context, id string, given []any) (any, error) {
	input, err := inputIn(given)
	if err != nil {
		return nil, err
	}
	asked, err := Version.Get(ctx)
	if err != nil && !errors.Is(err, flow.ErrUnset) {
		return nil, badData("the memo %s must be text, such as \"1.0\": %v", Version.Name, err)
	}
	d := s.selectOrPark(id, asked)
	pinned, err := flow.SideEffect(ctx, "serverless.definition", func() pin { return pin{d.Version, d.Fingerprint} })
	if err != nil {
		return nil, err
	}
	if d = s.selectOrPark(id, pinned.Version); d.Fingerprint != pinned.Fingerprint {
		park("version %q of %q has changed since the run began, from %s to %s; restore it, and give the change a new version",
			d.Version, id, pinned.Fingerprint, d.Fingerprint)
	}
	if err := flow.UpsertMemo(ctx, Version.With(d.Version), Fingerprint.With(d.Fingerprint)); err != nil {
		return nil, err
	}
	return d.execute(ctx, input)
}

func inputIn(given []any) (map[string]any, error) {
	if len(given) > 1 {
		return nil, badData("the input must be one object, not %d arguments", len(given))
	}
	if len(given) == 0 || given[0] == nil {
		return nil, nil
	}
	switch input := given[0].(type) {
	case map[string]any:
		return input, nil
	case []any:
		if len(input) == 0 { // which is how PHP sends an empty object
			return nil, nil
		}
	}
	return nil, badData("the input must be an object, not %s", kindOf(given[0]))
}

func (s *Set) selectOrPark(id, version string) *Definition {
	d, err := s.Select(id, version)
	if err != nil {
		park("%v; deploy a worker that has its document", err)
	}
	return d
}

// park sets the run aside until another worker takes it, as any panic in workflow code does.
func park(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }
