package engine

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/perdure-dev/perdure/internal/engine/admission"
	"github.com/perdure-dev/perdure/internal/engine/watch"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/output"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/store"
)

// Emit implements [protocol.Engine].
func (n *Namespace) Emit(ctx context.Context, r protocol.EmitRequest) (reply protocol.EmitReply, _ error) {
	e := n.engine
	if err := r.Check(); err != nil {
		return reply, err
	}
	run, err := n.run(ctx, r.RunRef)
	if r.Items = slices.Clone(r.Items); err == nil {
		err = n.takeIn(ctx, admission.Finishing, r.AllValues())
	}
	if err != nil {
		return reply, err
	}
	o, err := e.store.ChangeOutput(ctx, run, r.Name, func(ctx context.Context, tx store.OutputTx, o *protocol.Output) (err error) {
		reply, err = emit(ctx, tx, o, r, e.now())
		return err
	})
	e.readers.Grew(run.ID.Key(), math.MaxInt64) // even after an error, which may hide a commit
	e.store.Announce(store.News{Runs: []int64{run.ID.Key()}})
	if reply.Output = o; output.ExpiresAt(o) != 0 {
		e.expiries.setBy(output.ExpiresAt(o))
	}
	return reply, e.refusalOr(ctx, err)
}

func emit(ctx context.Context, tx store.OutputTx, o *protocol.Output, r protocol.EmitRequest, now history.Time) (reply protocol.EmitReply, _ error) {
	if o.ClosedAt == 0 {
		o.OpenedAt, o.MaxUnread = cmp.Or(o.OpenedAt, now), cmp.Or(r.MaxUnread, o.MaxUnread)
	}
	for _, item := range r.Items {
		offset, repeated, err := tx.OffsetOf(ctx, item.Key)
		if repeated {
			reply.Offsets, reply.Repeats = append(reply.Offsets, offset), reply.Repeats+1
			continue
		}
		if err := cmp.Or(err, output.Append(o, &item, now)); err != nil {
			return reply, err
		} else if err := tx.Add(ctx, item); err != nil {
			return reply, err
		}
		reply.Offsets = append(reply.Offsets, item.Offset)
	}
	if r.End != nil {
		output.Close(o, *r.End, now)
	}
	return reply, nil
}

// ReadOutput implements [protocol.Engine].
func (n *Namespace) ReadOutput(ctx context.Context, r protocol.ReadOutputRequest) (protocol.OutputPage, error) {
	e := n.engine
	if err := r.Check(); err != nil {
		return protocol.OutputPage{}, err
	}
	var reader *watch.Watcher
	for {
		page, err := n.readOutput(ctx, r)
		switch {
		case err != nil || !r.Wait || len(page.Items) > 0 || page.Last():
			return page, err
		case reader == nil:
			reader, r.RunID = e.readers.Add(page.RunID.Key(), 0), page.RunID
			defer e.readers.Remove(reader)
		default:
			if err := e.wait(ctx, reader.Woken, nil); err != nil {
				return page, err
			}
		}
	}
}

// readOutput reads the run first, so that it misses no item from before that closed.
func (n *Namespace) readOutput(ctx context.Context, r protocol.ReadOutputRequest) (page protocol.OutputPage, _ error) {
	e := n.engine
	run, err := n.run(ctx, r.RunRef)
	if err != nil {
		return page, err
	}
	o, err := e.store.Output(ctx, run.ID, r.Name)
	page = protocol.OutputPage{RunID: run.ID, Output: output.AsOf(o, run)}
	if err == nil && r.From < o.Length {
		page.Items, err = e.store.OutputItems(ctx, run.ID, r.Name, r.From, min(r.From+int64(r.Limit), o.Length), pageBytes)
	}
	if output.Expired(o, e.now()) || err == nil && r.From < o.Length && (len(page.Items) == 0 || page.Items[0].Offset != r.From) {
		return protocol.OutputPage{}, protocol.NoSuchOutput.Errorf("stream %q has passed its retention", r.Name)
	}
	if page.Next = r.From + int64(len(page.Items)); err == nil && o.MaxUnread != 0 && o.ClosedAt == 0 && len(page.Items) > 0 && page.Next > o.Read {
		page.Output, err = e.store.ChangeOutput(ctx, run, r.Name, func(_ context.Context, _ store.OutputTx, o *protocol.Output) error {
			o.Read = max(o.Read, page.Next)
			return nil
		})
	}
	return page, e.refusalOr(ctx, err)
}

// ListOutputs implements [protocol.Engine].
func (n *Namespace) ListOutputs(ctx context.Context, ref protocol.RunRef) (reply protocol.Outputs, _ error) {
	run, err := n.run(ctx, ref)
	if err != nil {
		return reply, err
	}
	all, err := n.engine.store.Outputs(ctx, run.ID)
	for _, o := range all {
		if !output.Expired(o, n.engine.now()) {
			reply.Outputs = append(reply.Outputs, output.AsOf(o, run))
		}
	}
	return reply, n.engine.storeError(ctx, err)
}

// runExpiries deletes the items of streams that have passed their retention.
func (e *Engine) runExpiries(ctx context.Context) {
	for e.expiries.setBy(e.now().Add(cleanEvery)); e.await(ctx, e.expiries); {
		next, err := history.Time(0), e.Admit(admission.Finishing)
		if err == nil {
			next, err = e.store.ExpireOutputs(ctx, e.now())
		}
		if err != nil {
			next = e.now().Add(cleanEvery)
		}
		if next != 0 {
			e.expiries.setBy(next)
		}
	}
}
