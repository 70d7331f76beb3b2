package demo

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/perdure-dev/perdure/flow"
)

var (
	invoice  = flow.Workflow[string, string]{Name: "invoice", Queue: "billing"}
	monthEnd = flow.Signal[flow.None]{Name: "month-end"}
)

// billing returns a worker whose code begins with that step. Changing it is a deploy that breaks open runs.
func billing(client *flow.Client, config flow.WorkerConfig, build, firstStep string) *flow.Worker {
	config.Queue, config.BuildID = invoice.Queue, build
	worker := flow.NewWorker(client, config)
	invoice.Handle(worker, func(ctx *flow.Context, account string) (string, error) {
		if _, err := flow.Step(ctx, firstStep, work(account)); err != nil {
			return "", err
		}
		if _, err := monthEnd.Receive(ctx); err != nil {
			return "", err
		}
		return flow.Step(ctx, "send", work("sent"))
	})
	return worker
}

// openInvoices runs some on the first build until they wait, and then wakes them for the next.
func openInvoices(ctx context.Context, client *flow.Client, config flow.WorkerConfig) error {
	serving, stop := context.WithCancel(ctx)
	stopped := make(chan error, 1)
	go func() { stopped <- billing(client, config, "1.4.0", "add-tax").Run(serving) }()
	ids, err := startInvoices(ctx, client)
	stop()
	err = errors.Join(err, <-stopped)
	for _, id := range ids {
		if err == nil {
			_, err = monthEnd.Send(ctx, client, id, flow.None{})
		}
	}
	return err
}

func startInvoices(ctx context.Context, client *flow.Client) (ids []string, _ error) {
	for i := range 3 {
		id := fmt.Sprint("invoice-", 311+i)
		_, err := invoice.Start(ctx, client, id, fmt.Sprint("account-", 70+i))
		for run := (flow.Description{}); err == nil && run.Reason != flow.ReasonSignal; {
			if err = pause(ctx, 20*time.Millisecond); err == nil {
				run, err = client.Describe(ctx, id)
			}
		}
		if ids = append(ids, id); err != nil {
			return nil, err
		}
	}
	return ids, nil
}
