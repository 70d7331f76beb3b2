// Agent is a workflow that answers the questions in its mailbox, one at a time, for as long
// as they come. It continues as new to keep its history short, and the mailbox stays where it is.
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

func main() {
	folder, err := os.MkdirTemp("", "agent")
	if err == nil {
		err = errors.Join(run(context.Background(), filepath.Join(folder, "agent.db")), os.RemoveAll(folder))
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
	Agent.Handle(worker, Model(countWords).agent)
	working, stop := context.WithCancel(ctx)
	stopped := make(chan error)
	go func() { stopped <- worker.Run(working) }()

	err = story(ctx, engine.Client())
	stop()
	return errors.Join(err, <-stopped, engine.Close())
}

func countWords(_ context.Context, question string) (string, error) {
	return fmt.Sprintf("%q has %d words", question, len(strings.Fields(question))), nil
}

func story(ctx context.Context, client *flow.Client) error {
	const id = "helper"
	agent, err := Agent.Start(ctx, client, id, 0)
	if err != nil {
		return err
	}
	for _, question := range []string{"who is there", "what can you do", "is that all", "say no more then", "thank you", Goodbye} {
		_, err := Mailbox.Change(ctx, client, id, func(m *Mail) error {
			m.Questions = append(m.Questions, question)
			return nil
		})
		if err != nil {
			return err
		}
	}
	answered, err := agent.Result(ctx)
	if err != nil {
		return err
	}
	mail, err := Mailbox.Read(ctx, client, id)
	last, unknown := client.Describe(ctx, id)
	fmt.Println(strings.Join(mail.State.Answers, "\n"))
	fmt.Printf("%d answers in %d runs\n", answered, last.Number)
	return errors.Join(err, unknown)
}
