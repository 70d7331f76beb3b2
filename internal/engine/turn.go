package engine

import (
	"cmp"
	"context"
	"errors"

	"github.com/perdure-dev/perdure/internal/engine/admission"
	"github.com/perdure-dev/perdure/internal/engine/dispatch"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/kernel"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/store"
)

// A turn is one caller's exclusive use of an instance.
type turn struct {
	*instance
	engine   *Engine
	now      history.Time
	before   kernel.Run
	opened   bool            // whether this turn made the pending commit, and so must submit it
	touched  []int           // steps whose task changed
	recorded []history.Event // by its last input
}

// errStale means that a decision rested on a state that was not the stored one.
var errStale = errors.New("stale instance")

// update calls decide on the instance, and returns its result once all that it
// rests on is committed and known to be current. That holds for a refusal and a
// plain read too. decide is called again if another engine got there first.
func (e *Engine) update(ctx context.Context, key kernel.Key, decide func(*turn) error) error {
	for {
		if err := e.attempt(ctx, key, (*turn).load, decide); !errors.Is(err, errStale) {
			return err
		}
	}
}

// create is update for an instance that probably does not exist. It saves a
// read by assuming so, and lets the insert's guard say otherwise.
func (e *Engine) create(ctx context.Context, key kernel.Key, decide func(*turn) error) error {
	if err := e.attempt(ctx, key, (*turn).assumeNew, decide); !errors.Is(err, errStale) {
		return err
	}
	return e.update(ctx, key, decide)
}

// apply is update for one input.
func (e *Engine) apply(ctx context.Context, key kernel.Key, in kernel.Input) error {
	return e.update(ctx, key, func(t *turn) error { return t.apply(in) })
}

type loader func(*turn, context.Context) (*kernel.State, error)

func (t *turn) assumeNew(context.Context) (*kernel.State, error) { return kernel.New(t.key), nil }

func (t *turn) load(ctx context.Context) (*kernel.State, error) {
	checkpoint := cmp.Or(t.checkpoint, new(kernel.Checkpoint))
	state, err := t.engine.store.Load(ctx, t.key, checkpoint)
	if err == nil && state.Run.Last >= checkpointFrom {
		t.checkpoint = checkpoint
	}
	return state, err
}

func (e *Engine) attempt(ctx context.Context, key kernel.Key, load loader, decide func(*turn) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	t := turn{instance: e.cache.get(key), engine: e}
	if t.paused != nil {
		if err := e.wait(ctx, t.paused, nil); err != nil {
			return err
		}
	}
	c, decision := t.take(ctx, load, decide)
	if c == nil {
		return decision
	}
	if t.opened {
		e.writer.submit(c)
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-c.done:
	}
	if c.err != nil {
		return c.err
	}
	return decision
}

// take returns the decision, and the commit that must succeed for it to stand.
func (t *turn) take(ctx context.Context, load loader, decide func(*turn) error) (*commit, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.dead {
		return nil, errStale
	}
	justLoaded := t.state == nil
	if justLoaded {
		state, err := load(t, ctx)
		if err != nil {
			t.discard()
			return nil, t.engine.storeError(ctx, err)
		}
		t.state = state
	}
	t.now, t.before = t.engine.now(), t.state.Run
	decision := decide(t)
	t.dispatch()

	switch {
	case !t.state.Exists() && t.pending != nil: // it has only answered messages
		t.engine.cache.drop(t.instance)
	case !t.state.Exists():
		t.discard()
		return nil, decision
	case t.state.Open():
		t.recent.dropThrough(t.state.Run.Seen)
		t.engine.cache.resize(t.instance, t.state.Size()+t.recent.bytes, t.now)
	case justLoaded && t.pending == nil:
		t.engine.cache.drop(t.instance)
	}
	if justLoaded && t.pending == nil {
		return nil, decision
	}
	return t.commit(), decision
}

func (t *turn) discard() {
	t.dead = true
	t.engine.cache.drop(t.instance)
}

func (t *turn) commit() *commit {
	if t.pending == nil {
		t.pending, t.opened = newCommit(t.instance, t.before), true
	}
	return t.pending
}

// apply runs one transition, and adds what it changed to the pending commit.
func (t *turn) apply(in kernel.Input) error {
	version := t.state.Run.Version
	change, err := t.state.Apply(in, t.now, &t.engine.env)
	if err == nil && (t.state.Run.Version != version || len(change.Sent) > 0) {
		c := t.commit()
		c.add(change)
		for _, m := range change.Sent {
			c.sent = append(c.sent, store.Letter{Message: m, Node: t.engine.store.Node(), SentAt: t.now})
		}
		if change.Write != nil {
			c.stores = append(c.stores, t.engine.storeWrite(t.key.Namespace, *change.Write))
		}
		if change.Previous != nil {
			t.recent = recent{}
		}
		t.recent.add(change.Events)
		t.engine.observe(c, t.state, change)
		t.touched, t.recorded = append(t.touched, change.Tasks...), change.Events
	}
	return err
}

// dispatch leases each task that the turn left waiting, if a worker has room
// for it now, which saves the task a query and a commit of its own.
func (t *turn) dispatch() {
	for _, step := range t.touched {
		task, ok := t.state.Task(step)
		if ok && task.Waits() && t.state.Relays() {
			t.relay(step)
			continue
		} else if !ok || !task.Waits() || t.engine.running.Err() != nil || t.engine.Admit(admission.New) != nil {
			continue
		} else if t.engine.tenant(t.key.Namespace).capsOn(task.Queue, task.Kind(), task.Placement.Key) != nil {
			continue
		}
		preferred := ""
		if task.Kind() == protocol.WorkflowTask {
			preferred = t.lastWorker
		}
		if p := t.engine.dispatcher.Reserve(store.LineOf(&t.state.Run, task), preferred); p != nil {
			t.grant(step, p)
		}
	}
}

// grant leases a waiting task to a poller that has a slot reserved for it.
func (t *turn) grant(step int, p *dispatch.Poller) bool {
	if t.apply(kernel.Grant{Step: step, Terms: p.Terms}) != nil {
		p.Refund()
		return false
	}
	task := t.state.Assignment(step)
	if step == 0 {
		task.Recent = t.recent.page(t.state.Run, task.Seen)
		t.lastWorker = p.Terms.Holder.Worker
	}
	t.pending.deliveries = append(t.pending.deliveries, delivery{p, task})
	return true
}
