package engine

import (
	"context"
	"errors"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/kernel"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/store"
)

// Some of what decides whether a message is let in lies outside the instance: the
// workers' contracts, and the requests of its earlier runs. That is read first, so that
// no query runs while the instance is held.

// A knock is a message that wants to be let in.
type knock struct {
	kind    protocol.MessageKind
	name    string
	input   history.Payload
	request kernel.Request
	start   *protocol.StartRequest // if it may start a run
}

// A door is what was found out, and for which run.
type door struct {
	kernel.Door
	earlierRun history.RunID
	before     history.RunID // every run before this one was searched
	searched   bool
}

var errDoorMoved = errors.New("the instance has had another run since its requests were read")

func (d door) fits(s *kernel.State) error {
	if d.searched && s.Run.Number > 1 && s.Run.ID != d.before {
		return errDoorMoved
	}
	return nil
}

func (e *Engine) openDoor(ctx context.Context, key kernel.Key, k knock) (d door, err error) {
	run, cached := e.cachedRun(key)
	if !cached {
		run, err = e.store.Run(ctx, key, history.RunID{})
	}
	if d.searched = k.request != ""; d.searched && run.Number > 1 && err == nil {
		var earlier *store.EarlierRequest
		if d.before, earlier, err = e.store.Request(ctx, key, k.request); earlier != nil {
			d.Earlier, d.earlierRun = &earlier.Receipt, earlier.RunID
		}
	}
	if err == nil && k.name != "" {
		d.Refusal, d.Trusted, err = e.judge(ctx, run, k)
	}
	return d, e.storeError(ctx, err)
}

func (e *Engine) cachedRun(key kernel.Key) (run kernel.Run, cached bool) {
	if inst, ok := e.cache.peek(key); ok {
		inst.mu.Lock()
		defer inst.mu.Unlock()
		if inst.state != nil && !inst.dead {
			return inst.state.Run, true
		}
	}
	return run, false
}

// enter is command for a message, which decide is given the door for.
func (n *Namespace) enter(ctx context.Context, ref protocol.RunRef, k knock, decide func(*turn, door) error) error {
	key, err := n.key(ref.WorkflowID)
	for err == nil {
		var d door
		if d, err = n.engine.openDoor(ctx, key, k); err != nil {
			break
		}
		d.By = n.caller
		err = n.command(ctx, ref, func(t *turn) error {
			if err := d.fits(t.state); err != nil {
				return err
			}
			return decide(t, d)
		})
		if !errors.Is(err, errDoorMoved) {
			break
		}
		err = nil
	}
	return err
}
