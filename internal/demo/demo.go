// Package demo runs sample workflows, some of which get into trouble, so that the web UI has something to show.
package demo

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/perdure-dev/perdure/flow"
)

// Run works and places orders until ctx ends.
func Run(ctx context.Context, client *flow.Client) error {
	config := flow.WorkerConfig{Logger: slog.New(slog.DiscardHandler)} // the troubles are meant
	worker := flow.NewWorker(client, config)
	new(shop).handle(worker)
	handleOffice(worker)

	group, running := errgroup.WithContext(ctx)
	group.Go(func() error { return worker.Run(running) })
	group.Go(func() error { return placeOrders(running, client) })
	group.Go(func() error { return openOffice(running, client) })
	group.Go(func() error {
		if err := openInvoices(running, client, config); err != nil {
			return err
		}
		return billing(client, config, "1.5.0", "apply-discount").Run(running)
	})
	if err := group.Wait(); ctx.Err() == nil {
		return err
	}
	return nil
}

func openOffice(ctx context.Context, client *flow.Client) error {
	return errors.Join(
		start(ctx, client, claim, "claim-88", expense{"train tickets", 18_450}),
		start(ctx, client, claim, "claim-89", expense{"monitor", 32_900}),
		start(ctx, client, syncAccount, "sync-account-52", "account-52"),
		start(ctx, client, syncAccount, "sync-account-57", "account-57"),
		start(ctx, client, subscription, "subscription-7", 0),
		start(ctx, client, refund, "refund-order-987", expense{"order-987", 4_999}),
		start(ctx, client, resize, "resize-4410", "photos/4410.jpg"),
		report.Schedule(ctx, client, flow.Schedule{ID: "every-minute", Every: time.Minute}, "latest"),
		report.Schedule(ctx, client, flow.Schedule{ID: "nightly", Cron: "0 2 * * MON-FRI", Zone: "Europe/Paris"}, "yesterday"),
	)
}

func start[In, Out any](ctx context.Context, client *flow.Client, workflow flow.Workflow[In, Out], id string, input In) error {
	_, err := workflow.Start(ctx, client, id, input)
	return err
}

// placeOrders begins with a rush, and goes on at a few a second at most.
func placeOrders(ctx context.Context, client *flow.Client) error {
	const rush = 12
	goods, regions := []string{"kettle", "lamp", "rug", "teapot", "vase"}, []string{"eu", "us", "asia"}
	err := region.Register(ctx, client)
	for i := 0; err == nil; i++ {
		o := order{ID: fmt.Sprint("order-", 1001+i), Customer: fmt.Sprint("customer-", 1+rand.N(40)), Items: goods[i%4 : i%4+1+i%2], Cents: 1_000 + rand.N[int64](20_000)}
		if i%5 == 2 {
			o.Mishap = slowBank
		}
		if i%30 == 7 {
			o.Mishap = courierFails
		}
		tagged := placeOrder.With(flow.Options{BusinessKey: o.Customer, Attributes: []flow.AttributeValue{region.With(regions[i%3])}})
		if err = start(ctx, client, tagged, o.ID, o); err == nil && i >= rush {
			err = pause(ctx, 200*time.Millisecond+rand.N(2*time.Second))
		}
	}
	return err
}
