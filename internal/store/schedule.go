package store

import (
	"bytes"
	"cmp"
	"context"
	"fmt"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/kernel"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/schedule"
)

// A ScheduleKey names one.
type ScheduleKey struct{ Namespace, ID string }

const whereSchedule = ` FROM perdure_schedules WHERE namespace = $1 AND schedule_id = $2`

func scheduleFields(s *protocol.Schedule) []any { return []any{cborColumn[protocol.Schedule]{s}} }

// Schedule returns nil if there is none. It may have been deleted.
func (s *Store) Schedule(ctx context.Context, key ScheduleKey) (*protocol.Schedule, error) {
	return first(collect(ctx, s, `SELECT record`+whereSchedule, []any{key.Namespace, key.ID}, scheduleFields))
}

// Schedules returns a namespace's after a cursor, newest first.
func (s *Store) Schedules(ctx context.Context, namespace string, after protocol.ScheduleCursor, limit int) ([]protocol.Schedule, error) {
	const query = `SELECT record FROM perdure_schedules WHERE namespace = $1 AND deleted_at = 0 AND (created_at, schedule_id) < ($2, $3)
		ORDER BY created_at DESC, schedule_id DESC LIMIT $4`
	return collect(ctx, s, query, []any{namespace, int64(cmp.Or(after.CreatedAt, history.MaxTime)), after.ID, limit}, scheduleFields)
}

// CountSchedules leaves out those that have been deleted.
func (tx Tx) CountSchedules(ctx context.Context, namespace string) (count int, err error) {
	err = tx.QueryRow(ctx, `SELECT count(*) FROM perdure_schedules WHERE namespace = $1 AND deleted_at = 0`, namespace).Scan(&count)
	return count, err
}

// A DueSchedule is one with something to do at a time.
type DueSchedule struct {
	ScheduleKey
	At history.Time
}

func dueFields(d *DueSchedule) []any { return []any{&d.Namespace, &d.ID, &d.At} }

// DueSchedules returns those that are due next after the given one, which may be zero.
func (s *Store) DueSchedules(ctx context.Context, after DueSchedule, limit int) ([]DueSchedule, error) {
	// SQLite seeks to the first of two lower bounds.
	const query = `SELECT namespace, schedule_id, due_at FROM perdure_schedules
		WHERE (due_at, namespace, schedule_id) > ($1, $2, $3) AND due_at > 0 ORDER BY due_at, namespace, schedule_id LIMIT $4`
	return collect(ctx, s, query, []any{int64(after.At), after.Namespace, after.ID, limit}, dueFields)
}

// UnblockedSchedules returns those with a buffered occurrence, whose last workflow has closed.
func (s *Store) UnblockedSchedules(ctx context.Context) ([]DueSchedule, error) {
	const query = `SELECT namespace, schedule_id, 0 FROM perdure_schedules s WHERE awaits <> ''
		AND coalesce((SELECT status FROM perdure_runs WHERE namespace = s.namespace AND workflow_id = s.awaits AND successor = 0), '') <> 'running'`
	return collect(ctx, s, query, nil, dueFields)
}

// Status returns that of the instance's last run, or none.
func (tx Tx) Status(ctx context.Context, key kernel.Key) (status protocol.Status, err error) {
	_, err = tx.find(ctx, `SELECT status FROM perdure_runs WHERE namespace = $1 AND workflow_id = $2 AND successor = 0`, []any{key.Namespace, key.WorkflowID}, &status)
	return status, err
}

// ChangeSchedule stores what decide makes of it, in one transaction with any runs that decide creates.
// An input that it no longer needs expires at the given time.
func (s *Store) ChangeSchedule(ctx context.Context, key ScheduleKey, c *schedule.Change, expiresAt history.Time, decide func(context.Context, Tx) error) error {
	owner := ownerOf(key.Namespace, fmt.Sprintf("schedule %q", key.ID))
	return s.Transact(ctx, owner, func(ctx context.Context, tx Tx) error {
		var last int64
		c.Schedule = new(protocol.Schedule)
		if _, err := tx.find(ctx, `SELECT record, last_event`+whereSchedule, []any{key.Namespace, key.ID}, append(scheduleFields(c.Schedule), &last)...); err != nil {
			return err
		}
		before, held := cborValue(c.Schedule), payloadOf(c)
		if err := decide(ctx, tx); err != nil || bytes.Equal(before, cborValue(c.Schedule)) {
			return err
		}
		err := tx.putSchedule(ctx, key, c, last+int64(len(c.Events)))
		if needed := payloadOf(c); err == nil && held != "" && held != needed {
			err = tx.disown(ctx, owner, held, expiresAt)
		}
		if needed := payloadOf(c); err == nil && needed != "" && needed != held {
			err = tx.own(ctx, owner, needed)
		}
		return err
	})
}

func payloadOf(c *schedule.Change) string {
	if r, stored := c.Plan.Input.Reference(); stored && c.Exists() {
		return r.ID
	}
	return ""
}

func (tx Tx) putSchedule(ctx context.Context, key ScheduleKey, c *schedule.Change, last int64) error {
	_, err := tx.exec(ctx, `INSERT INTO perdure_schedules (namespace, schedule_id, created_at, deleted_at, due_at, awaits, last_event, record)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
		ON CONFLICT (namespace, schedule_id) DO UPDATE SET created_at = $3, deleted_at = $4, due_at = $5, awaits = $6, last_event = $7, record = $8`,
		key.Namespace, key.ID, int64(c.CreatedAt), int64(c.DeletedAt), int64(schedule.DueAt(c.Schedule)), schedule.Awaited(c.Schedule), last, cborValue(c.Schedule))
	if err != nil || len(c.Events) == 0 {
		return err
	}
	var batch history.Batch
	for _, body := range c.Events {
		batch.Append(history.Event{Time: c.Now, Body: body})
	}
	_, err = tx.exec(ctx, `INSERT INTO perdure_schedule_history (namespace, schedule_id, last_event, recorded_at, events) VALUES ($1, $2, $3, $4, $5)`,
		key.Namespace, key.ID, last, int64(c.Now), batch.Bytes())
	return err
}

// ScheduleHistory returns consecutive events after a position, and that of the last, which is zero if there is no such schedule.
func (s *Store) ScheduleHistory(ctx context.Context, key ScheduleKey, after int64, limit int) (page protocol.Page, err error) {
	const query = `SELECT last_event, events FROM perdure_schedule_history WHERE namespace = $1 AND schedule_id = $2 AND last_event > $3 ORDER BY last_event LIMIT $4`
	err = s.Query(ctx, query, []any{key.Namespace, key.ID, after, limit}, func(row Row) (bool, error) {
		batch, err := scanBatch(row)
		if err != nil || len(page.Events) > 0 && batch[0].Seq != page.Events[len(page.Events)-1].Seq+1 {
			return false, err
		}
		page.Events = append(page.Events, batch[max(0, after+1-batch[0].Seq):]...)
		return len(page.Events) < limit, nil
	})
	if page.Events = page.Events[:min(len(page.Events), limit)]; err == nil {
		err = s.Query(ctx, `SELECT last_event`+whereSchedule, []any{key.Namespace, key.ID}, func(row Row) (bool, error) { return false, row.Scan(&page.Last) })
	}
	return page, err
}
