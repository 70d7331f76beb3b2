package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/perdure-dev/perdure/internal/engine/admission"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/kernel"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/schedule"
	"github.com/perdure-dev/perdure/internal/store"
)

// A schedule moves on in the transaction that creates its run, so each occurrence fires once at any number of engines.

func (e *Engine) runSchedules(ctx context.Context) {
	for e.schedules.setBy(e.now()); e.await(ctx, e.schedules); {
		if e.Admit(admission.New) != nil {
			e.schedules.setBy(e.now().Add(retryDelay))
		} else if err := e.fireDue(ctx); err != nil && ctx.Err() == nil {
			e.log.Warn("firing schedules failed; trying again", "error", err)
			e.schedules.setBy(e.now().Add(retryDelay))
		}
	}
}

// fireDue sets the alarm for the first that is not yet due. A schedule that fails holds up no other.
func (e *Engine) fireDue(ctx context.Context) error {
	const pageSize = 16
	due, failed := e.store.UnblockedSchedules(ctx)
	now := e.now()
	for after, more := (store.DueSchedule{}), true; ; {
		for _, s := range due {
			if s.At > now {
				e.schedules.setBy(s.At)
				return failed
			}
			_, err := (&Namespace{engine: e, name: s.Namespace}).fire(ctx, s.ID, "", (*schedule.Firing).Tick)
			if err != nil {
				failed = cmp.Or(failed, fmt.Errorf("schedule %q: %w", s.ID, err))
			}
		}
		if !more {
			return failed
		}
		var err error
		if due, err = e.store.DueSchedules(ctx, after, pageSize); err != nil {
			return err
		}
		if more = len(due) == pageSize; more {
			after = due[pageSize-1]
		}
	}
}

// FireSchedule implements [protocol.Engine].
func (n *Namespace) FireSchedule(ctx context.Context, r protocol.FireRequest) (reply protocol.Fires, _ error) {
	if err := cmp.Or(r.Check(), n.engine.Admit(admission.New)); err != nil {
		return reply, err
	}
	if !r.IsBackfill() {
		r.RequestID = cmp.Or(r.RequestID, rand.Text())
		return n.fire(ctx, r.ID, r.By, func(f *schedule.Firing) error { return f.Trigger(r) })
	}
	found, err := n.DescribeSchedule(ctx, protocol.ScheduleRef{ID: r.ID})
	if err != nil {
		return reply, err
	}
	// An occurrence that fired early would not fire in its time.
	if r.To = min(r.To, n.engine.now()+1); r.From >= r.To {
		return reply, protocol.Invalid.Errorf("a backfill is of the past, and %v is yet to come", r.From)
	}
	times, err := schedule.Occurrences(found.Plan.Spec, r)
	for err == nil && len(reply.Fires) < len(times) {
		var some protocol.Fires
		some, err = n.fire(ctx, r.ID, r.By, func(f *schedule.Firing) error {
			if f.ID == "" {
				return schedule.Missing(r.ID)
			}
			return f.Backfill(times[len(reply.Fires):], r.Overlap)
		})
		reply = protocol.Fires{Fires: append(reply.Fires, some.Fires...), Buffered: some.Buffered}
	}
	return reply, err
}

// fire makes one change, and first stops any workflow that is in its way.
func (n *Namespace) fire(ctx context.Context, id, by string, decide func(*schedule.Firing) error) (protocol.Fires, error) {
	for told := ""; ; {
		fires, err := n.tryToFire(ctx, id, by, told, decide)
		obstacle, inTheWay := errors.AsType[*schedule.Obstacle](err)
		if !inTheWay {
			return fires, n.engine.refusalOr(ctx, err)
		}
		ref, reason := protocol.RunRef{WorkflowID: obstacle.WorkflowID}, fmt.Sprintf("schedule %q has fired again", id)
		if told = ref.WorkflowID; obstacle.Terminate {
			_, err = n.Stop(ctx, protocol.StopRequest{RunRef: ref, As: protocol.Terminated, Reason: reason})
		} else {
			err = n.CancelAnyhow(ctx, ref, reason)
		}
		if err != nil && !errors.Is(err, protocol.RunClosed) && !errors.Is(err, protocol.NotFound) {
			return fires, err
		}
	}
}

func (n *Namespace) tryToFire(ctx context.Context, id, by, told string, decide func(*schedule.Firing) error) (protocol.Fires, error) {
	e, most := n.engine, 100
	if n.Quota().OpenRuns != 0 { // room that is set aside is refused to others meanwhile
		most = 1
	}
	room, started, err := n.reserveRuns(ctx, int64(most))
	if err != nil {
		return protocol.Fires{}, err
	}
	runs := &scheduledRuns{namespace: n, room: room}
	f := &schedule.Firing{Runs: runs, Most: most, Told: told, NoRoom: room == 0}
	c, err := n.changeSchedule(ctx, id, by, func(ctx context.Context, tx store.Tx, c *schedule.Change) error {
		f.Change, runs.ctx, runs.tx = c, ctx, tx
		return decide(f)
	})
	if started(); err != nil {
		if len(runs.created) > 0 {
			e.doubt()
		}
		return protocol.Fires{}, err
	}
	for _, created := range runs.created {
		e.succeed(created)
		e.store.Announce(store.NewsOf([]*store.Write{created.guard}))
	}
	if len(c.Buffered) > 0 && f.NoRoom {
		e.schedules.setBy(e.now().Add(retryDelay))
	} else if len(c.Buffered) > 0 && len(f.Fires) > 0 { // what it waits for may have just closed
		e.schedules.setBy(e.now())
	}
	if due := schedule.DueAt(c.Schedule); due != 0 {
		e.schedules.setBy(due)
	}
	return protocol.Fires{Fires: f.Fires, Buffered: len(c.Buffered)}, nil
}

// scheduledRuns implements [schedule.Runs].
type scheduledRuns struct {
	ctx       context.Context
	tx        store.Tx
	namespace *Namespace
	room      int64
	created   []*commit
}

func (r *scheduledRuns) Status(workflowID string) (protocol.Status, error) {
	return r.tx.Status(r.ctx, kernel.Key{Namespace: r.namespace.name, WorkflowID: workflowID})
}

func (r *scheduledRuns) Start(request protocol.StartRequest, trigger *history.ScheduleTriggered) error {
	if int64(len(r.created)) >= r.room {
		return r.namespace.errOpenRuns()
	}
	e := r.namespace.engine
	state, now := kernel.New(kernel.Key{Namespace: r.namespace.name, WorkflowID: request.WorkflowID}), e.now()
	trigger.RunID = e.ids.next(now)
	change, err := state.Apply(kernel.Start{StartRequest: request, RunID: trigger.RunID, By: trigger.By, Trigger: trigger}, now, &e.env)
	if err != nil {
		return err
	}
	c := e.firstCommit(state, change)
	if created, err := r.tx.Create(r.ctx, &c.write); !created || err != nil {
		return cmp.Or(err, fmt.Errorf("workflow %q has just been started by another", request.WorkflowID))
	}
	r.created = append(r.created, c)
	return nil
}
