package serverless_test

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/durable"
	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/flowtest"
	"github.com/perdure-dev/perdure/serverless"
)

// declarations begin every document that a test runs as "main".
const declarations = `
id: main
functions:
  - {name: echo}
  - {name: flaky}
  - {name: mirror}
  - {name: remote, metadata: {activity: echo, queue: elsewhere}}
  - {name: double, type: expression, operation: '.n * 2'}
  - {name: large, type: expression, operation: '${ .n > $CONST.limit }'}
constants: {limit: 10}
errors:
  - {name: Sold out, code: SoldOut}
  - {name: Busy}
  - {name: Gone, code: "410"}
  - {name: Late, code: TimeoutError}
  - {name: Bad data, code: DataError}
  - {name: Anything, code: "*"}
`

var mainWorkflow = flow.Workflow[any, any]{Name: "main"}

type soldOutError struct{ Code string }

func (*soldOutError) Error() string { return "none left" }

func init() { durable.RegisterError[*soldOutError]("SoldOut") }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func setOf(t *testing.T, documents ...string) *serverless.Set {
	t.Helper()
	var definitions []*serverless.Definition
	for _, document := range documents {
		definition, err := serverless.Compile([]byte(document))
		if err != nil {
			t.Fatal(err)
		}
		definitions = append(definitions, definition)
	}
	return must(serverless.NewSet(definitions...))
}

// valueOf reads JSON with its integers exact.
func valueOf(text string) any {
	var exact func(any) any
	exact = func(value any) any {
		switch value := value.(type) {
		case json.Number:
			if whole, err := value.Int64(); err == nil {
				return whole
			}
			return must(value.Float64())
		case []any:
			for i := range value {
				value[i] = exact(value[i])
			}
		case map[string]any:
			for key := range value {
				value[key] = exact(value[key])
			}
		}
		return value
	}
	var value any
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	return exact(*must(&value, decoder.Decode(&value)))
}

// A world is the activities that documents call, and a record of those calls.
type world struct {
	began time.Time
	mu    sync.Mutex
	keys  []string        // of each call, which a repeat after a crash shares
	at    []time.Duration // when each began
}

type request struct {
	Say      any    `json:"say"`
	Seconds  int    `json:"seconds"`
	Fail     string `json:"fail"`
	Code     string `json:"code"`
	Failures int    `json:"failures"`
}

// note returns the call's number, from 1.
func (w *world) note(ctx context.Context) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	key := flow.AttemptOf(ctx).IdempotencyKey
	if !slices.Contains(w.keys, key) {
		w.keys, w.at = append(w.keys, key), append(w.at, time.Since(w.began))
	}
	return slices.Index(w.keys, key) + 1
}

// echo waits, and then fails or returns what it is told to say.
func (w *world) echo(ctx context.Context, r request) (any, error) {
	w.note(ctx)
	select {
	case <-time.After(time.Duration(r.Seconds) * time.Second):
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	switch r.Fail {
	case "":
		return r.Say, nil
	case "SoldOut":
		return nil, errors.Join(errors.New("no stock"), &soldOutError{r.Code})
	}
	return nil, &durable.Error{Name: r.Fail, Code: r.Code, Message: "it went wrong"}
}

// flaky is Busy for the first calls.
func (w *world) flaky(ctx context.Context, r request) (any, error) {
	call := w.note(ctx)
	if call <= r.Failures {
		return nil, &durable.Error{Name: "Busy", Message: "try later"}
	}
	return map[string]any{"calls": call}, nil
}

func newWorld(env *flowtest.Env, documents ...string) *world {
	w := &world{began: time.Now()}
	setOf(env.T, documents...).Handle(env.Worker())
	flow.Activity[request, any]{Name: "echo"}.Handle(env.Worker(), w.echo)
	flow.Activity[request, any]{Name: "flaky"}.Handle(env.Worker(), w.flaky)
	flow.Activity[any, any]{Name: "mirror"}.Handle(env.Worker(), func(_ context.Context, input any) (any, error) {
		return map[string]any{"given": input}, nil
	})
	flow.Activity[request, any]{Name: "echo"}.Handle(env.WorkerOn("elsewhere"), func(ctx context.Context, r request) (any, error) {
		r.Say = map[string]any{"elsewhere": r.Say}
		return w.echo(ctx, r)
	})
	return w
}

// seconds returns when each call began, to the nearest second.
func (w *world) seconds() (at []int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, d := range w.at {
		at = append(at, int(d.Round(time.Second).Seconds()))
	}
	return at
}
