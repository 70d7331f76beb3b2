// Tokens is a workflow whose answer can be read word by word while it is being written.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/perdure-dev/perdure"
	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/sqlite"
)

var (
	// Answer takes a question, and returns the whole answer.
	Answer = flow.Workflow[string, string]{Name: "answer"}
	// Tokens has its words, which history does not.
	Tokens = flow.Output[string]{Name: "tokens"}
)

func answer(ctx *flow.Context, question string) (string, error) {
	return flow.Step(ctx, "generate", func(ctx context.Context) (string, error) {
		text := "you asked " + question
		for word := range strings.FieldsSeq(text) {
			if err := Tokens.Append(ctx, word); err != nil {
				return "", err
			}
		}
		return text, nil
	})
}

func main() {
	folder, err := os.MkdirTemp("", "tokens")
	if err == nil {
		err = errors.Join(run(context.Background(), filepath.Join(folder, "tokens.db")), os.RemoveAll(folder))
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
	Answer.Handle(worker, answer)
	working, stop := context.WithCancel(ctx)
	stopped := make(chan error)
	go func() { stopped <- worker.Run(working) }()

	err = ask(ctx, engine.Client())
	stop()
	return errors.Join(err, <-stopped, engine.Close())
}

func ask(ctx context.Context, client *flow.Client) error {
	if _, err := Answer.Start(ctx, client, "chat-1", "why"); err != nil {
		return err
	}
	for token, err := range Tokens.Read(ctx, client, flow.RunRef{WorkflowID: "chat-1"}, 0) {
		if err != nil {
			return err
		}
		fmt.Println(token.Offset, token.Value)
	}
	return nil
}
