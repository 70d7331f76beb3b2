package engine

import (
	"context"
	"slices"
	"time"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/kernel"
	"github.com/perdure-dev/perdure/internal/protocol"
)

const (
	// maxContracts bounds how many of a queue's registrations are read.
	maxContracts = 200
	// trustContractsFor bounds how late a worker that has fallen silent stops counting.
	trustContractsFor = 30 * time.Second
	// currentWithin is how long before the last of a workflow's workers was heard from
	// another must have been, to count.
	currentWithin = 2 * time.Minute
)

type workflowKey struct{ namespace, queue, workflow string }

type cachedContracts struct {
	contracts []protocol.Contract
	epoch     int64
	readAt    history.Time
}

// contracts returns that of each current worker of a workflow.
func (e *Engine) contracts(ctx context.Context, key workflowKey, fresh bool) ([]protocol.Contract, error) {
	found := cachedContracts{epoch: e.registry.epoch.Load(), readAt: e.now()}
	if cached, ok := e.registry.contracts.Get(key); ok && !fresh && cached.epoch == found.epoch && found.readAt.Sub(cached.readAt).Abs() < trustContractsFor {
		return cached.contracts, nil
	}
	workers, err := e.store.Workers(ctx, key.namespace, key.queue, maxContracts)
	if err != nil {
		return nil, err
	}
	var latest history.Time
	for _, w := range workers {
		if !slices.Contains(w.Workflows, key.workflow) {
			continue
		}
		if latest = max(latest, w.HeardAt); latest.Sub(w.HeardAt) > currentWithin {
			break
		}
		contract := protocol.Contract{Workflow: key.workflow}
		if i := slices.IndexFunc(w.Contracts, func(c protocol.Contract) bool { return c.Workflow == key.workflow }); i >= 0 {
			contract = w.Contracts[i]
		}
		found.contracts = append(found.contracts, contract)
	}
	e.registry.contracts.Add(key, found)
	return found.contracts, nil
}

// judge refuses a message only if every current worker would, since in a deploy some have
// newer code. trusted says that they all take such an update without validating it.
func (e *Engine) judge(ctx context.Context, run kernel.Run, k knock) (refusal error, trusted bool, _ error) {
	key := workflowKey{run.Namespace, run.Queue, run.Workflow}
	if k.start != nil && run.Status != protocol.Running {
		key.queue, key.workflow = k.start.Queue, k.start.Workflow
	} else if run.ID.IsZero() {
		return nil, false, nil
	}
	for fresh := false; ; fresh = true {
		contracts, err := e.contracts(ctx, key, fresh)
		if err != nil || len(contracts) == 0 {
			return nil, false, err
		}
		if slices.ContainsFunc(contracts, func(c protocol.Contract) bool { return c.Admit(k.kind, k.name, k.input) == nil }) {
			return nil, !slices.ContainsFunc(contracts, func(c protocol.Contract) bool {
				h := c.Handler(k.kind, k.name)
				return h == nil || h.Validated
			}), nil
		}
		if fresh {
			return contracts[0].Admit(k.kind, k.name, k.input), false, nil
		}
	}
}
