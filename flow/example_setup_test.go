package flow_test

import (
	"context"
	"log"
	"os"
	"path/filepath"

	"github.com/perdure-dev/perdure"
	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/sqlite"
)

// A demo is the engine and worker of one example.
type demo struct {
	client *flow.Client
	worker *flow.Worker
	close  func()
}

func newDemo() *demo {
	dir := orExit(os.MkdirTemp("", "example"))
	engine := orExit(perdure.Open(context.Background(), perdure.Config{DB: sqlite.File(filepath.Join(dir, "example.db"))}))
	return &demo{engine.Client(), flow.NewWorker(engine.Client(), flow.WorkerConfig{}), func() {
		_ = engine.Close()
		_ = os.RemoveAll(dir)
	}}
}

// execute runs fn as a workflow with the id "example", and returns its result.
func execute[Out any](d *demo, fn func(*flow.Context) (Out, error), options ...flow.Options) (Out, error) {
	workflow := flow.Workflow[flow.None, Out]{Name: "example"}
	for _, o := range options {
		workflow = workflow.With(o)
	}
	workflow.Handle(d.worker, func(ctx *flow.Context, _ flow.None) (Out, error) { return fn(ctx) })
	defer d.work()()
	ctx := context.Background()
	return orExit(workflow.Start(ctx, d.client, "example", flow.None{})).Result(ctx)
}

// work runs the worker until the example ends.
func (d *demo) work() (end func()) {
	ctx, stop := context.WithCancel(context.Background())
	stopped := make(chan error)
	go func() { stopped <- d.worker.Run(ctx) }()
	return func() {
		stop()
		orExit(0, <-stopped)
		d.close()
	}
}

func orExit[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
