// Serverless runs two versions of a workflow that is written as a Serverless Workflow
// document. Its functions are ordinary activities.
package main

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/perdure-dev/perdure"
	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/serverless"
	"github.com/perdure-dev/perdure/sqlite"
)

//go:embed workflows
var documents embed.FS

type (
	Order struct {
		Items []string `json:"items"`
	}
	Receipt struct {
		Tracking string `json:"tracking"`
	}
)

// Fulfil is named by the documents' id. It is declared only to start runs with these types.
var Fulfil = flow.Workflow[Order, Receipt]{Name: "fulfil"}

func main() {
	folder, err := os.MkdirTemp("", "serverless")
	if err == nil {
		err = story(context.Background(), filepath.Join(folder, "orders.db"), func(line string) { fmt.Println(line) })
		err = errors.Join(err, os.RemoveAll(folder))
	}
	if err != nil {
		log.Fatal(err)
	}
}

func story(ctx context.Context, file string, tell func(string)) error {
	set, err := serverless.Load(documents, "workflows")
	if err != nil {
		return err
	}
	engine, err := perdure.Open(ctx, perdure.Config{DB: sqlite.File(file)})
	if err != nil {
		return err
	}
	worker := flow.NewWorker(engine.Client(), flow.WorkerConfig{})
	set.Handle(worker)
	(&Warehouse{tell}).handle(worker)
	working, stop := context.WithCancel(ctx)
	stopped := make(chan error)
	go func() { stopped <- worker.Run(working) }()

	older := Fulfil.With(flow.Options{Memo: []flow.MemoEntry{serverless.Version.With("1.0")}})
	err = errors.Join(
		place(ctx, engine.Client(), Fulfil, "order-1", Order{Items: []string{"mug", "teapot"}}, tell),
		place(ctx, engine.Client(), older, "order-2", Order{Items: []string{"spoon"}}, tell),
	)
	stop()
	return errors.Join(err, <-stopped, engine.Close())
}

func place(ctx context.Context, client *flow.Client, fulfil flow.Workflow[Order, Receipt], id string, order Order, tell func(string)) error {
	run, err := fulfil.Start(ctx, client, id, order)
	if err != nil {
		return err
	}
	receipt, err := run.Result(ctx)
	if err != nil {
		return err
	}
	description, err := client.Describe(ctx, id)
	if err != nil {
		return err
	}
	version, err := serverless.Version.Of(description)
	if err == nil {
		tell(fmt.Sprintf("%s: version %s, tracking number %s", id, version, receipt.Tracking))
	}
	return err
}
