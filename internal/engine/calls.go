package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/perdure-dev/perdure/internal/engine/admission"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/kernel"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// Call implements [protocol.Engine].
func (n *Namespace) Call(ctx context.Context, r protocol.CallRequest) (protocol.Call, error) {
	return n.CallWith(ctx, r, nil)
}

// CallWith is Call with a context for the handler.
func (n *Namespace) CallWith(ctx context.Context, r protocol.CallRequest, values history.Payload) (call protocol.Call, _ error) {
	if err := cmp.Or(r.Check(), n.allow(ctx, admission.New)); err != nil {
		return call, err
	} else if r.Caller = cmp.Or(r.Caller, n.name); n.confined && r.Caller != n.name {
		return call, protocol.Denied.Errorf("the token is confined to namespace %q, and cannot call as another", n.name)
	}
	o, err := n.offerFor(ctx, r)
	if err != nil {
		return call, err
	}
	release, err := n.engine.holdCalls(ctx, o)
	defer release()
	var repeated bool
	if err == nil {
		o.rejection, repeated, err = o.judge(ctx, r, 0)
	}
	if err != nil {
		return call, err
	} else if o.rejection != nil {
		return protocol.Call{Outcome: o.rejection.Outcome, Failure: o.rejection.Failure()}, nil
	}
	id := r.Operation.CallID(r.Caller, r.Key)
	if repeated { // which its operation may no longer allow
		o.Binding = history.Binding{}
	}
	if err = o.at.takeFrom(ctx, n.name, r.Values().All()); err == nil {
		err = o.at.command(ctx, protocol.RunRef{WorkflowID: id}, func(t *turn) error {
			return t.apply(kernel.Serve{CallRequest: r, Binding: o.Binding, Context: values, By: n.caller})
		})
	}
	if err == nil {
		call, err = n.readCall(ctx, o.at, protocol.CallLookup{Operation: r.Operation, ID: id}, r.Caller)
	}
	call.Async, call.Repeated = o.Async, repeated
	return call, err
}

// DescribeCall implements [protocol.Engine].
func (n *Namespace) DescribeCall(ctx context.Context, r protocol.CallLookup) (protocol.Call, error) {
	if err := r.Check(); err != nil {
		return protocol.Call{}, err
	}
	at := n.serving(r.Namespace, r.Operation.Endpoint)
	call, err := n.readCall(ctx, at, r, n.name)
	if err != nil || !r.Wait || call.ClosedAt != 0 {
		return call, err
	}
	return n.AwaitCall(ctx, call)
}

// AwaitCall returns a call that the caller has been shown, once that has ended.
func (n *Namespace) AwaitCall(ctx context.Context, call protocol.Call) (protocol.Call, error) {
	at := n.serving(call.Namespace, "")
	if _, err := at.Await(ctx, protocol.RunRef{WorkflowID: call.ID}); err != nil {
		return call, err
	}
	ended, err := n.readCall(ctx, at, protocol.CallLookup{Operation: call.Served.Operation, ID: call.ID}, at.name)
	ended.Repeated = call.Repeated
	return ended, err
}

// readCall shows a call only to the namespace that made it, and to the one that serves it.
func (n *Namespace) readCall(ctx context.Context, at *Namespace, r protocol.CallLookup, reader string) (protocol.Call, error) {
	var d protocol.Description
	err := at.inspect(ctx, protocol.RunRef{WorkflowID: r.ID}, func(s *kernel.State) { d = s.Describe() })
	if err != nil && !errors.Is(err, protocol.NotFound) {
		return protocol.Call{}, err
	} else if d.Call == nil || d.Call.Operation != r.Operation.Folded() || reader != d.Call.Caller && reader != at.name {
		return protocol.Call{}, protocol.NoSuchCall.Errorf("operation %q has had no call %q", r.Operation, r.ID)
	}
	result := protocol.Result{Value: d.Outcome.Result}
	if f := d.Outcome.Failure; f != nil {
		result.Failure = new(*f)
	}
	if at.name != n.name {
		err = n.takeFrom(ctx, at.name, result.Values().All())
	}
	return protocol.Call{
		ID: r.ID, Namespace: at.name, Served: *d.Call, StartedAt: d.StartedAt, ClosedAt: d.ClosedAt,
		Outcome: protocol.CallOutcomeOf(d.Status), Result: result.Value, Failure: result.Failure,
	}, err
}

// CancelCall implements [protocol.Engine]. It leaves one that has ended as it is.
func (n *Namespace) CancelCall(ctx context.Context, r protocol.CallLookup) (protocol.Call, error) {
	r.Wait = false
	call, err := n.DescribeCall(ctx, r)
	if err != nil || call.ClosedAt != 0 {
		return call, err
	} else if call.Served.Binding.Uncancellable {
		return call, protocol.Inapplicable.Errorf("the calls of operation %q cannot be cancelled", r.Operation)
	}
	_, err = n.serving(call.Namespace, "").Cancel(ctx, protocol.CancelRequest{RunRef: protocol.RunRef{WorkflowID: r.ID}, Reason: r.Reason})
	if err != nil && !errors.Is(err, protocol.RunClosed) {
		return call, err
	}
	return n.DescribeCall(ctx, r)
}

// takeFrom is takeIn for values from any namespace. Each has stored values of its own.
func (n *Namespace) takeFrom(ctx context.Context, from string, values []*history.Payload) (err error) {
	for _, value := range values {
		if r, stored := value.Reference(); stored && from != n.name && err == nil {
			*value, err = n.engine.payloads.Load(ctx, from, r)
		}
	}
	if err != nil {
		return n.engine.payloadError(ctx, err)
	}
	return n.takeIn(ctx, admission.Finishing, values)
}

func isCall(c protocol.Command) bool {
	_, calls := c.(*protocol.CallService)
	return calls
}

// admitCalls returns the commands with each call's verdict, so that one commit records it. done must follow that commit.
func (n *Namespace) admitCalls(ctx context.Context, commands []protocol.Command) (_ []protocol.Command, done func(), _ error) {
	done = func() {}
	if !slices.ContainsFunc(commands, isCall) {
		return commands, done, nil
	}
	var calls []*protocol.CallService
	var offers []offer
	commands = slices.Clone(commands)
	for i, command := range commands {
		c, ok := command.(*protocol.CallService)
		if !ok {
			continue
		} else if err := c.Check(); err != nil {
			return nil, done, err
		}
		o, err := n.offerFor(ctx, n.requestOf(c))
		if err != nil {
			return nil, done, err
		}
		c = new(*c)
		commands[i], calls, offers = c, append(calls, c), append(offers, o)
	}
	done, err := n.engine.holdCalls(ctx, offers...)
	ahead, made := map[string]int{}, map[string]*protocol.CallService{}
	for i := 0; i < len(calls) && err == nil; i++ {
		c, o := calls[i], offers[i]
		earlier, repeated := made[o.call]
		switch {
		case repeated && (!earlier.Input.Equal(c.Input) || earlier.Options.WorkflowID != c.Options.WorkflowID):
			c.Rejection = protocol.Rejectf(history.CallInvalid, "the idempotency key %q was used for a call with another input", c.Key)
		case !repeated:
			c.Rejection, repeated, err = o.judge(ctx, n.requestOf(c), ahead[o.name()])
		}
		if c.Rejection != nil {
			continue
		}
		if c.Target, c.ID = o.at.name, c.Operation.CallID(n.name, c.Key); o.Async && c.Mode+c.WaitFor == "" {
			c.Mode = history.Async
		}
		if made[o.call] = c; !repeated {
			c.Binding = o.Binding
			ahead[o.name()]++
		}
	}
	return commands, done, err
}

func (n *Namespace) requestOf(c *protocol.CallService) protocol.CallRequest {
	r := c.Request()
	r.Caller = n.name
	return r
}

// prepareCallMessage gives a message about a call what the kernel cannot look up.
func (e *Engine) prepareCallMessage(ctx context.Context, m *kernel.Message) error {
	to := &Namespace{engine: e, name: m.Namespace}
	switch {
	case m.Call != nil:
		return to.prepareOrder(ctx, m.From, m.Call)
	case m.Closed != nil && m.From != to.name && e.tenant(to.name).exists:
		err := to.takeFrom(ctx, m.From, history.Values{&m.Closed.Result, history.DetailsOf(m.Closed.Failure)}.All())
		if !isLostValue(err) {
			return err
		}
		m.Closed = &kernel.ClosedReport{Status: protocol.Failed, Failure: &history.Failure{Type: "ServiceOutcomeLost", Message: "the call's outcome cannot be passed on: " + err.Error()}}
	}
	return nil
}

// prepareOrder can reject only a call whose namespace has been deleted, or whose input cannot be kept here.
func (n *Namespace) prepareOrder(ctx context.Context, caller string, order *kernel.CallOrder) error {
	err := n.checkExists(ctx)
	if err == nil {
		err = n.takeFrom(ctx, caller, order.Started.Values().All())
	}
	if !isLostValue(err) && !errors.Is(err, protocol.NoSuchNamespace) {
		return err
	}
	order.Rejection = protocol.Rejectf(history.CallInvalid, "the call cannot be passed on: %v", err)
	n.engine.log.Error("a call that was accepted cannot be served", "namespace", n.name, "call", order.Started.ID, "error", err)
	return nil
}

func isLostValue(err error) bool {
	return errors.Is(err, protocol.Damaged) || errors.Is(err, protocol.TooLarge)
}
