// Services has a shop's workflow call an operation that another team serves in a namespace of its own.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/perdure-dev/perdure"
	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/sqlite"
)

// Charge is all that the two teams share.
var Charge = flow.Operation[int, string]{Service: flow.Service{Endpoint: "billing", Name: "cards", Namespace: "payments"}, Name: "charge"}

var (
	// TakePayment is the payment team's.
	TakePayment = flow.Workflow[int, string]{Name: "take-payment"}
	// Checkout is the shop's.
	Checkout = flow.Workflow[int, string]{Name: "checkout"}
)

func takePayment(_ *flow.Context, cents int) (string, error) {
	if cents > 10_000 {
		return "", errors.New("over the card's limit")
	}
	return fmt.Sprintf("paid %d cents", cents), nil
}

func checkout(ctx *flow.Context, cents int) (string, error) {
	receipt, err := Charge.Call(ctx, cents)
	if failed, ok := errors.AsType[*flow.ServiceError](err); ok && failed.Outcome == flow.CallFailed {
		return "declined: " + failed.Err.Error(), nil
	}
	return receipt, err
}

func main() {
	folder, err := os.MkdirTemp("", "services")
	if err == nil {
		err = errors.Join(run(context.Background(), filepath.Join(folder, "services.db")), os.RemoveAll(folder))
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
	working, stop := context.WithCancel(ctx)
	var workers errgroup.Group
	err = story(working, engine, &workers)
	stop()
	return errors.Join(err, workers.Wait(), engine.Close())
}

func story(ctx context.Context, engine *perdure.Engine, workers *errgroup.Group) error {
	shop := engine.Client()
	if err := shop.PutNamespace(ctx, flow.Namespace{Name: "payments"}); err != nil {
		return err
	}
	payments, err := engine.ClientOf(ctx, "payments")
	if err != nil {
		return err
	}
	if err := Charge.Publish(ctx, payments, TakePayment, flow.OperationPolicy{Allow: []string{"default"}, Timeout: time.Minute}); err != nil {
		return err
	}
	cashier, seller := flow.NewWorker(payments, flow.WorkerConfig{}), flow.NewWorker(shop, flow.WorkerConfig{})
	TakePayment.Handle(cashier, takePayment)
	Checkout.Handle(seller, checkout)
	workers.Go(func() error { return cashier.Run(ctx) })
	workers.Go(func() error { return seller.Run(ctx) })

	for _, cents := range []int{1999, 50_000} {
		order, err := Checkout.Start(ctx, shop, fmt.Sprint("order-", cents), cents)
		if err != nil {
			return err
		}
		receipt, err := order.Result(ctx)
		if err != nil {
			return err
		}
		fmt.Println(receipt)
	}
	return nil
}
