package engine

import (
	"cmp"
	"context"

	"github.com/perdure-dev/perdure/internal/engine/admission"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/schedule"
	"github.com/perdure-dev/perdure/internal/store"
)

// upcomingShown is how many occurrences a schedule's description foretells.
const upcomingShown = 5

func (n *Namespace) scheduleKey(id string) store.ScheduleKey {
	return store.ScheduleKey{Namespace: n.name, ID: id}
}

func (n *Namespace) changeSchedule(ctx context.Context, id, by string, decide func(context.Context, store.Tx, *schedule.Change) error) (*schedule.Change, error) {
	e, c := n.engine, &schedule.Change{By: n.actor(by)}
	err := e.store.ChangeSchedule(ctx, n.scheduleKey(id), c, e.payloads.ReleasedUntil(), func(ctx context.Context, tx store.Tx) error {
		c.Now = e.now()
		return decide(ctx, tx, c)
	})
	return c, err
}

// editSchedule is for an operator's change, of which every engine must hear.
func (n *Namespace) editSchedule(ctx context.Context, id, by string, decide func(context.Context, store.Tx, *schedule.Change) error) (protocol.Schedule, error) {
	e := n.engine
	c, err := n.changeSchedule(ctx, id, by, decide)
	if len(c.Events) > 0 { // even after an error, which may hide a commit
		e.schedules.setBy(e.now())
		e.cleanup.setBy(e.payloads.ReleasedUntil())
		e.store.Announce(store.News{Anything: true})
	}
	if err != nil {
		return protocol.Schedule{}, e.refusalOr(ctx, err)
	}
	return foretold(*c.Schedule), nil
}

func foretold(s protocol.Schedule) protocol.Schedule {
	if calendar, err := schedule.NewCalendar(s.Plan.Spec); err == nil {
		s.Upcoming = calendar.Upcoming(s.Next, upcomingShown)
	}
	return s
}

// PutSchedule implements [protocol.Engine].
func (n *Namespace) PutSchedule(ctx context.Context, r protocol.PutScheduleRequest) (protocol.Schedule, error) {
	if err := n.admit(ctx, admission.New, &r); err != nil {
		return protocol.Schedule{}, err
	} else if err := n.admitAttributes(ctx, r.Plan.Tags.Attributes); err != nil {
		return protocol.Schedule{}, err
	}
	return n.editSchedule(ctx, r.ID, r.By, func(ctx context.Context, tx store.Tx, c *schedule.Change) error {
		existed := c.Exists()
		if err := c.Put(r); err != nil || existed || !c.Exists() {
			return err
		}
		count, err := tx.CountSchedules(ctx, n.name)
		if limit := cmp.Or(n.Quota().Schedules, protocol.MaxSchedules); count >= limit {
			return protocol.OverQuota.Errorf("namespace %q may have at most %d schedules", n.name, limit)
		}
		return err
	})
}

// ControlSchedule implements [protocol.Engine].
func (n *Namespace) ControlSchedule(ctx context.Context, r protocol.ControlScheduleRequest) (protocol.Schedule, error) {
	if err := cmp.Or(r.Check(), n.engine.Admit(admission.Finishing)); err != nil {
		return protocol.Schedule{}, err
	}
	return n.editSchedule(ctx, r.ID, r.By, func(_ context.Context, _ store.Tx, c *schedule.Change) error { return c.Control(r) })
}

// DescribeSchedule implements [protocol.Engine].
func (n *Namespace) DescribeSchedule(ctx context.Context, ref protocol.ScheduleRef) (protocol.Schedule, error) {
	if err := ref.Check(); err != nil {
		return protocol.Schedule{}, err
	}
	found, err := n.engine.store.Schedule(ctx, n.scheduleKey(ref.ID))
	if found == nil || found.DeletedAt != 0 {
		return protocol.Schedule{}, cmp.Or(n.engine.storeError(ctx, err), schedule.Missing(ref.ID))
	}
	return foretold(*found), nil
}

// ListSchedules implements [protocol.Engine].
func (n *Namespace) ListSchedules(ctx context.Context, r protocol.ListSchedulesRequest) (list protocol.ScheduleList, _ error) {
	const pageSize = 100
	var matcher schedule.Matcher
	err := cmp.Or(r.Check(), n.withSettings(ctx, func(s *protocol.Settings) (err error) {
		matcher, err = schedule.NewMatcher(r, s.Attributes)
		return err
	}))
	if err != nil {
		return list, err
	}
	for after := r.After; ; {
		page, err := n.engine.store.Schedules(ctx, n.name, after, pageSize)
		for _, s := range page {
			if after = (protocol.ScheduleCursor{CreatedAt: s.CreatedAt, ID: s.ID}); !matcher.Matches(&s) {
				continue
			} else if len(list.Schedules) == r.Limit {
				list.Next = protocol.ScheduleCursor{CreatedAt: list.Schedules[r.Limit-1].CreatedAt, ID: list.Schedules[r.Limit-1].ID}
				return list, nil
			}
			s.Plan.Input = nil
			list.Schedules = append(list.Schedules, foretold(s))
		}
		if err != nil || len(page) < pageSize {
			return list, n.engine.storeError(ctx, err)
		}
	}
}

// ScheduleHistory implements [protocol.Engine].
func (n *Namespace) ScheduleHistory(ctx context.Context, r protocol.ScheduleHistoryRequest) (protocol.Page, error) {
	if err := r.Check(); err != nil {
		return protocol.Page{}, err
	}
	page, err := n.engine.store.ScheduleHistory(ctx, n.scheduleKey(r.ID), max(r.After, 0), r.Limit)
	if err == nil && page.Last == 0 {
		return page, schedule.Missing(r.ID)
	}
	return page, n.engine.storeError(ctx, err)
}
