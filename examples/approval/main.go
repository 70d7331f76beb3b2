// Approval has an expense claim wait up to a week for its managers. An update approves
// it, a query shows where it stands, and a signal would withdraw it.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/perdure-dev/perdure"
	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/sqlite"
)

func main() {
	folder, err := os.MkdirTemp("", "approval")
	if err == nil {
		err = errors.Join(run(context.Background(), filepath.Join(folder, "claims.db")), os.RemoveAll(folder))
	}
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, file string) error {
	engine, err := perdure.Open(ctx, perdure.Config{DB: sqlite.File(file)})
	if err != nil {
		return err
	}
	worker := flow.NewWorker(engine.Client(), flow.WorkerConfig{})
	Bank(func(string, Expense) error { return nil }).handle(worker)
	working, stop := context.WithCancel(ctx)
	stopped := make(chan error)
	go func() { stopped <- worker.Run(working) }()

	err = story(ctx, engine.Client())
	stop()
	return errors.Join(err, <-stopped, engine.Close())
}

func story(ctx context.Context, client *flow.Client) error {
	const id = "claim-7"
	tagged := Claim.With(flow.Options{Attributes: []flow.AttributeValue{Stage.With("open")}})
	claim, err := tagged.Start(ctx, client, id, Expense{By: "sales", Cents: 80_000})
	if err != nil {
		return err
	}
	for _, manager := range []string{"sales", "finance", "finance", "legal"} {
		standing, err := Approve.Call(ctx, client, id, "", manager)
		if refusal, ok := errors.AsType[*flow.UpdateError](err); ok {
			fmt.Printf("%s is turned away: %v\n", manager, refusal.Err)
		} else if err != nil {
			return err
		} else {
			fmt.Printf("%s approves, and %d more must\n", manager, standing.Missing)
		}
	}
	if _, err := claim.Result(ctx); err != nil {
		return err
	}
	standing, err := Status.Ask(ctx, client, id, flow.None{})
	if err == nil {
		fmt.Printf("%s is %s, with the approval of %q\n", id, standing.Stage, standing.Approvers)
	}
	return err
}
