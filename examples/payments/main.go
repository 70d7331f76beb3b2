// Payments charges cards through a bank that loses requests and answers. Each order is
// still charged once.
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
	folder, err := os.MkdirTemp("", "payments")
	if err == nil {
		err = errors.Join(run(context.Background(), filepath.Join(folder, "payments.db")), os.RemoveAll(folder))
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
	bank := NewBank(LoseAnswer, LoseRequest)
	worker := flow.NewWorker(engine.Client(), flow.WorkerConfig{})
	Checkout.Handle(worker, NewShop(bank).checkout)
	working, stop := context.WithCancel(ctx)
	stopped := make(chan error)
	go func() { stopped <- worker.Run(working) }()

	err = story(ctx, engine.Client(), bank)
	stop()
	return errors.Join(err, <-stopped, engine.Close())
}

func story(ctx context.Context, client *flow.Client, bank *Bank) error {
	// The customer of the first order presses the button again, which starts another workflow.
	for i, order := range []Order{{"order-1", "visa", 25_00}, {"order-2", "visa", 40_00}, {"order-1", "visa", 25_00}, {"order-3", "expired", 9_00}} {
		run, err := Checkout.Start(ctx, client, fmt.Sprint("checkout-", i), order)
		if err != nil {
			return err
		}
		receipt, err := run.Result(ctx)
		if errors.Is(err, ErrDeclined) {
			fmt.Println(order.ID, "is declined")
		} else if err != nil {
			return err
		} else {
			fmt.Println(order.ID, "is paid by", receipt.Reference)
		}
	}
	fmt.Printf("the bank took %d cents\n", bank.Taken())
	return nil
}
