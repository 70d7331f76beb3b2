package engine

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/perdure-dev/perdure/internal/engine/admission"
	"github.com/perdure-dev/perdure/internal/kernel"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/store"
)

// Renew implements [protocol.Engine].
func (n *Namespace) Renew(ctx context.Context, request protocol.RenewRequest) (reply protocol.RenewReply, err error) {
	if err := n.engine.Admit(admission.Finishing); err != nil {
		return reply, err
	}
	n.touchLazily(request.Registration)
	var mu sync.Mutex
	err = together(request.Leases, func(lease protocol.Lease) error {
		cancelled, roused, err := n.renew(ctx, lease)
		mu.Lock()
		defer mu.Unlock()
		switch {
		case isLost(err):
			reply.Lost = append(reply.Lost, lease)
		case errors.Is(err, errBusy):
			reply.Delayed = append(reply.Delayed, lease)
		case err == nil && cancelled:
			reply.Cancelled = append(reply.Cancelled, lease)
		case err == nil && roused:
			reply.Roused = append(reply.Roused, lease)
		default:
			return err
		}
		return nil
	})
	return reply, err
}

// renew leaves a busy instance's renewal to wait its turn in the background.
func (n *Namespace) renew(ctx context.Context, lease protocol.Lease) (cancelled, roused bool, _ error) {
	e, renew := n.engine, kernel.Renew{Lease: lease, Term: protocol.LeaseTerm}
	key, err := n.key(lease.WorkflowID)
	if err == nil {
		err = e.tryUpdate(ctx, key, func(t *turn) error {
			cancelled, roused = t.state.Cancelling(lease.Step), lease.Step == 0 && len(t.state.Awake()) > 0
			return t.apply(renew)
		})
	}
	if errors.Is(err, errBusy) {
		e.spawn(func(ctx context.Context) {
			ctx, cancel := context.WithTimeout(ctx, grace)
			defer cancel()
			_ = e.apply(ctx, key, renew) // the worker asks again
		})
	}
	return cancelled, roused, err
}

// Heartbeat implements [protocol.Engine].
func (n *Namespace) Heartbeat(ctx context.Context, request protocol.HeartbeatRequest) (protocol.None, error) {
	if err := n.engine.Admit(admission.Finishing); err != nil {
		return protocol.None{}, err
	}
	return protocol.None{}, n.apply(ctx, request.WorkflowID, kernel.Heartbeat{HeartbeatRequest: request, Term: protocol.LeaseTerm})
}

// Abandon implements [protocol.Engine].
func (n *Namespace) Abandon(ctx context.Context, lease protocol.Lease) (protocol.None, error) {
	key, err := n.key(lease.WorkflowID)
	if err == nil {
		err = n.engine.abandon(ctx, key.Namespace, lease)
	}
	return protocol.None{}, err
}

// Leave implements [protocol.Engine].
func (n *Namespace) Leave(ctx context.Context, request protocol.LeaveRequest) (protocol.None, error) {
	if err := protocol.CheckName("worker id", request.Worker); err != nil {
		return protocol.None{}, err
	}
	if request.Enrolled {
		_, err := n.engine.store.RemoveWorker(ctx, n.name, request.Worker)
		n.engine.workersChanged()
		return protocol.None{}, n.engine.storeError(ctx, err)
	}
	if p := n.engine.dispatcher.Regular(n.name, request.Worker); p != nil {
		p.Leave()
	}
	_, err := n.takeBack(ctx, request.Worker, request.Keep)
	return protocol.None{}, err
}

// takeBack ends a worker's leases, but for those that it keeps, and returns them.
func (n *Namespace) takeBack(ctx context.Context, worker string, keep []protocol.Lease) ([]store.Lease, error) {
	leases, err := n.engine.store.WorkerLeases(ctx, n.name, worker)
	if err != nil {
		return nil, n.engine.storeError(ctx, err)
	}
	kept := make(map[protocol.Lease]bool, len(keep))
	for _, lease := range keep {
		kept[lease] = true
	}
	leases = slices.DeleteFunc(leases, func(lease store.Lease) bool { return kept[lease.Lease] })
	return leases, n.engine.abandonAll(ctx, leases)
}

// handBack frees tasks that never reached the worker they were leased to.
func (e *Engine) handBack(ctx context.Context, namespace string, tasks []protocol.Task) error {
	return together(tasks, func(task protocol.Task) error { return e.abandon(ctx, namespace, task.Lease) })
}

// freeLeases hands back the leases of the workers in each node that has ended.
// The leases are read first, so none can be of a process that began since.
func (e *Engine) freeLeases(ctx context.Context, ended func(node string) bool) error {
	leases, err := e.store.NodeLeases(ctx)
	if err != nil {
		return err
	}
	verdicts := map[string]bool{}
	for _, lease := range leases {
		if _, asked := verdicts[lease.Node]; !asked {
			verdicts[lease.Node] = ended(lease.Node)
		}
	}
	return e.abandonAll(ctx, slices.DeleteFunc(leases, func(lease store.Lease) bool { return !verdicts[lease.Node] }))
}

func (e *Engine) abandonAll(ctx context.Context, leases []store.Lease) error {
	return together(leases, func(lease store.Lease) error { return e.abandon(ctx, lease.Namespace, lease.Lease) })
}

func (e *Engine) abandon(ctx context.Context, namespace string, lease protocol.Lease) error {
	err := e.apply(ctx, kernel.Key{Namespace: namespace, WorkflowID: lease.WorkflowID}, kernel.Abandon{Lease: lease})
	if isLost(err) {
		return nil
	}
	return err
}

func isLost(err error) bool {
	return errors.Is(err, protocol.LeaseLost) || errors.Is(err, protocol.NotFound)
}
