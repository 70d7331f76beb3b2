package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/perdure-dev/perdure/internal/engine/admission"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/payload"
	"github.com/perdure-dev/perdure/internal/store"
)

// cleanEvery is the least time between passes, unless a backlog is being worked off.
const cleanEvery = 10 * time.Second

// Payloads returns the storage for large values.
func (e *Engine) Payloads() *payload.Service { return e.payloads }

// Admit refuses work that storage has no room for.
func (e *Engine) Admit(work admission.Work) error { return e.gate.Admit(work, e.clock) }

// allow also refuses new work once the namespace has been deleted.
func (n *Namespace) allow(ctx context.Context, work admission.Work) error {
	if err := n.engine.Admit(work); err != nil || work != admission.New {
		return err
	}
	return n.checkExists(ctx)
}

// Fetch implements [protocol.Engine].
func (n *Namespace) Fetch(ctx context.Context, r history.Reference) (history.Payload, error) {
	value, err := n.engine.payloads.Load(ctx, n.name, r)
	return value, n.engine.payloadError(ctx, err)
}

// payloadError blames the storage only if neither the caller nor the engine has ended.
func (e *Engine) payloadError(ctx context.Context, err error) error {
	if err != nil && (ctx.Err() != nil || e.running.Err() != nil) {
		return e.storeError(ctx, err)
	}
	return err
}

// takeIn comes before any request that writes. It leaves each value small enough for
// history, or a reference that its commit can claim.
func (n *Namespace) takeIn(ctx context.Context, work admission.Work, values []*history.Payload) error {
	e := n.engine
	err := n.allow(ctx, work)
	for _, value := range values {
		if err != nil || !payload.Concerns(*value) {
			continue
		}
		if r, stored := value.Reference(); stored {
			err = e.payloads.Pin(ctx, n.name, r)
		} else {
			*value, err = e.payloads.Offload(ctx, n.name, *value)
		}
	}
	return e.payloadError(ctx, err)
}

// verify is takeIn for a query or its answer, which is never stored.
func (n *Namespace) verify(ctx context.Context, values history.Values) error {
	for _, value := range values.All() {
		if r, stored := value.Reference(); stored {
			if err := n.engine.payloads.Pin(ctx, n.name, r); err != nil {
				return n.engine.payloadError(ctx, err)
			}
		}
	}
	return nil
}

func (tx transaction) takeIn(ctx context.Context, values history.Values) error {
	e := tx.namespace.engine
	err := tx.namespace.allow(ctx, admission.New)
	for _, value := range values.All() {
		if err == nil && payload.Concerns(*value) && !value.IsReference() { // a reference is from an earlier try
			*value, err = e.payloads.OffloadIn(ctx, tx.Tx, tx.namespace.name, *value)
		}
	}
	return err
}

// A Completion is the task that an upload is for, and where in its outcome the value goes.
type Completion struct {
	Hold
	Question string // in place of a Hold
	Slot     string
}

// Upload stores an SDK's payload. While storage drains, only one with a completion is taken.
func (n *Namespace) Upload(ctx context.Context, declared history.Reference, text io.Reader, c *Completion) (history.Reference, error) {
	e := n.engine
	err := e.Admit(admission.New)
	if err == nil {
		return e.payloads.Upload(ctx, n.name, declared, text)
	}
	if refusal, _ := errors.AsType[*admission.Refusal](err); c == nil || refusal.State != admission.Draining {
		return history.Reference{}, err
	}
	slot := store.Slot{Namespace: n.name, Lease: c.Question, Name: c.Slot, Reference: declared}
	leased := e.board.Find(n.name, c.Question) != nil
	if c.Question == "" {
		slot.Lease = fmt.Sprintf("%s %d %s", c.RunID.StepID(c.Step), c.Fence, c.Worker)
		standing, err := n.Extend(ctx, c.Hold, 0)
		if leased = err == nil && standing.ExpiresAt > e.now(); err != nil && !isLost(err) {
			return history.Reference{}, err
		}
	}
	return e.payloads.UploadFor(ctx, slot, leased, text)
}

func (e *Engine) auditClaims(w *store.Write) {
	for _, id := range w.Claims() {
		e.payloads.Audit(payload.Claimed, w.After.Namespace, id)
	}
	for _, companion := range w.Companions {
		e.auditClaims(companion)
	}
}

func (e *Engine) runCleanup(ctx context.Context) {
	for e.cleanup.setBy(e.now().Add(cleanEvery)); e.await(ctx, e.cleanup); {
		var pass payload.Pass
		err := e.Admit(admission.New)
		if err == nil {
			if pass, err = e.payloads.Sweep(ctx); cmp.Or(err, pass.Cause) != nil && ctx.Err() == nil {
				e.log.Warn("cleaning up payloads failed; trying again", "error", cmp.Or(err, pass.Cause))
			}
		}
		switch soon := e.now().Add(cleanEvery); {
		case err != nil || pass.Blocked+pass.Skipped > 0:
			e.cleanup.setBy(soon)
		case pass.Full:
			e.cleanup.setBy(e.now())
		case pass.Next != 0:
			e.cleanup.setBy(max(soon, pass.Next))
		}
	}
}
