package engine

import (
	"cmp"
	"context"
	"errors"

	"github.com/perdure-dev/perdure/internal/engine/admission"
	"github.com/perdure-dev/perdure/internal/kernel"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A Namespace is the engine as the clients and workers of one namespace see it.
type Namespace struct {
	engine   *Engine
	name     string
	node     string // marks the leases of workers that end when this process does
	caller   string // as a server knows it
	confined bool   // whether that is a tenant
}

// As returns the namespace for one caller, whose commands record it.
func (n *Namespace) As(caller string) *Namespace {
	return &Namespace{n.engine, n.name, n.node, caller, n.confined}
}

// Confined returns it for a tenant, who may call only those operations of other namespaces that allow it by name.
func (n *Namespace) Confined() *Namespace {
	return &Namespace{n.engine, n.name, n.node, n.caller, true}
}

// actor joins who a caller is known to be with who it says that it acts for.
func (n *Namespace) actor(claimed string) string {
	if n.caller == "" || claimed == "" || claimed == n.caller {
		return cmp.Or(n.caller, claimed)
	}
	return n.caller + " (" + claimed + ")"
}

var _ protocol.Engine = (*Namespace)(nil)

// Name returns the namespace's.
func (n *Namespace) Name() string { return n.name }

// InProcess returns a namespace for callers in the engine's own process.
func (e *Engine) InProcess(namespace string) *Namespace {
	return &Namespace{engine: e, name: namespace, node: e.store.Node()}
}

// Served returns a namespace for callers in other processes, or nil if there is
// none of that name.
func (e *Engine) Served(ctx context.Context, namespace string) (*Namespace, error) {
	if !e.tenant(namespace).exists {
		if err := e.readTenants(ctx); err != nil || !e.tenant(namespace).exists {
			return nil, e.storeError(ctx, err)
		}
	}
	return &Namespace{engine: e, name: namespace}, nil
}

// checkExists is needed because a client in this process outlives the deletion of its namespace.
func (n *Namespace) checkExists(ctx context.Context) error {
	if found, err := n.engine.Served(ctx, n.name); found == nil {
		return cmp.Or(err, noSuchNamespace(n.name))
	}
	return nil
}

// key admits a request about one workflow.
func (n *Namespace) key(workflowID string) (kernel.Key, error) {
	if n.engine.running.Err() != nil {
		return kernel.Key{}, protocol.Shutdown
	}
	return kernel.Key{Namespace: n.name, WorkflowID: workflowID}, protocol.CheckName("workflow id", workflowID)
}

func (n *Namespace) update(ctx context.Context, workflowID string, decide func(*turn) error) error {
	key, err := n.key(workflowID)
	if err != nil {
		return err
	}
	return n.engine.update(ctx, key, decide)
}

func (n *Namespace) apply(ctx context.Context, workflowID string, in kernel.Input) error {
	return n.update(ctx, workflowID, func(t *turn) error { return t.apply(in) })
}

// ErrSuperseded means that a command names a run which another has followed.
var ErrSuperseded = protocol.RunClosed.Errorf("its workflow id has a later run")

// command is update for a client, who is answered once any workflows that the
// command concerns have been told.
func (n *Namespace) command(ctx context.Context, ref protocol.RunRef, decide func(*turn) error) error {
	sent := false
	err := n.update(ctx, ref.WorkflowID, func(t *turn) error {
		err := decide(t)
		sent = t.pending != nil && len(t.pending.sent) > 0
		return err
	})
	if errors.Is(err, protocol.NotFound) && !ref.RunID.IsZero() {
		if _, missing := n.run(ctx, ref); missing == nil {
			return ErrSuperseded
		}
	}
	if err == nil && sent {
		n.engine.flush(ctx)
	}
	return err
}

// Start implements [protocol.Engine].
func (n *Namespace) Start(ctx context.Context, request protocol.StartRequest) (reply protocol.StartReply, err error) {
	key, err := n.key(request.WorkflowID)
	if err != nil {
		return reply, err
	}
	started, err := n.admitStart(ctx, &request)
	if err != nil {
		return reply, err
	}
	defer started()
	if err := n.takeIn(ctx, admission.New, request.Values().All()); err != nil {
		return reply, err
	}
	err = n.engine.create(ctx, key, func(t *turn) error {
		start := kernel.Start{StartRequest: request, RunID: n.engine.ids.next(t.now), By: n.caller}
		err := t.apply(start)
		reply = start.Reply(t.state)
		return err
	})
	return reply, err
}

// Stop implements [protocol.Engine].
func (n *Namespace) Stop(ctx context.Context, request protocol.StopRequest) (reply protocol.StopReply, err error) {
	if err := cmp.Or(protocol.CheckActor(request.By), n.engine.Admit(admission.Finishing)); err != nil {
		return reply, err
	}
	request.By = n.actor(request.By)
	err = n.command(ctx, request.RunRef, func(t *turn) error {
		reply.RunID = t.state.Run.ID
		return t.apply(kernel.Stop{StopRequest: request})
	})
	return reply, err
}

// Cancel implements [protocol.Engine].
func (n *Namespace) Cancel(ctx context.Context, request protocol.CancelRequest) (reply protocol.CancelReply, err error) {
	if err := cmp.Or(protocol.CheckActor(request.By), n.engine.Admit(admission.New)); err != nil {
		return reply, err
	}
	request.By = n.actor(request.By)
	err = n.command(ctx, request.RunRef, func(t *turn) error {
		repeated := t.state.CancelReply().Event != 0
		err := t.apply(kernel.Cancel{CancelRequest: request})
		reply = t.state.CancelReply()
		reply.Repeated = repeated
		return err
	})
	return reply, err
}

// Advance implements [protocol.Engine].
func (n *Namespace) Advance(ctx context.Context, request protocol.AdvanceRequest) (reply protocol.AdvanceReply, err error) {
	if err := n.takeIn(ctx, admission.Finishing, protocol.ValuesOf(request.Commands)); err != nil {
		return reply, err
	}
	commands, done, err := n.admitCalls(ctx, request.Commands)
	defer done()
	if request.Commands = commands; err != nil {
		return reply, err
	}
	in := kernel.Advance{AdvanceRequest: request}
	decide := func(t *turn) error {
		err := t.apply(in)
		reply = protocol.AdvanceReply{Recent: t.recent.page(t.state.Run, request.Seen), Held: t.state.Holds(request.Lease), Awake: t.state.Awake()}
		if parked := t.state.Run.Parked; err == nil && parked != nil {
			reply.Parked, t.lastWorker = &parked.Fault, "" // another worker may have better code
		}
		return err
	}
	if write := kernel.WriteIn(request.Commands); write != nil {
		err = n.advanceWriting(ctx, &in, write, decide)
	} else {
		err = n.update(ctx, request.WorkflowID, decide)
	}
	return reply, err
}

// Report implements [protocol.Engine].
func (n *Namespace) Report(ctx context.Context, request protocol.ReportRequest) (protocol.None, error) {
	if err := n.takeIn(ctx, admission.Finishing, request.Values().All()); err != nil {
		return protocol.None{}, err
	}
	return protocol.None{}, n.apply(ctx, request.WorkflowID, kernel.Report{ReportRequest: request})
}
