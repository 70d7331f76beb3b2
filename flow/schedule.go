package flow

import (
	"cmp"
	"context"
	"iter"
	"strings"
	"time"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A Schedule says when to start a workflow. It needs an ID, and Cron or Every.
type Schedule struct {
	// ID also begins the id of each workflow, as in nightly-20260131T020000Z.
	ID string
	// Cron is five fields, as in "0 2 * * MON-FRI", or a word such as "@daily". Put ; between several.
	Cron string
	// Zone is Cron's, as in "Europe/Paris": UTC if empty. A time that the clocks skip or repeat fires once.
	Zone string
	// Every fires at each multiple of it since 1970, plus Offset. Both are whole seconds.
	Every, Offset time.Duration
	// Jitter delays each fire by up to that long, which is at most an hour.
	Jitter  time.Duration
	Overlap Overlap
	// CatchUp is how late an occurrence may still fire after an outage, under [OverlapAllowAll] or [OverlapBufferAll]:
	// a minute if zero. Under any policy, the last one to be missed fires however late it is.
	CatchUp time.Duration
	// MaxRuns, if set, deletes the schedule once it has started that many.
	MaxRuns int64
}

// Overlap says what a schedule does while the last workflow that it started is still open.
type Overlap string

// The policies. The zero value is OverlapSkip.
const (
	OverlapSkip Overlap = "skip"
	// OverlapBufferOne fires one occurrence when that workflow closes, and OverlapBufferAll each in turn.
	OverlapBufferOne Overlap = "buffer_one"
	OverlapBufferAll Overlap = "buffer_all"
	OverlapAllowAll  Overlap = "allow_all"
	// OverlapCancelOther cancels that workflow, and fires once it has cleaned up.
	OverlapCancelOther    Overlap = "cancel_other"
	OverlapTerminateOther Overlap = "terminate_other"
)

// Schedule declares that the workflow is started with this input at those times. Call it whenever the
// program starts: it creates the schedule or brings it up to date, and leaves a pause as it is.
func (wf Workflow[In, Out]) Schedule(ctx context.Context, client *Client, s Schedule, input In) error {
	start, err := wf.startRequest(s.ID, input)
	if err != nil {
		return err
	}
	plan := protocol.Plan{
		Spec:     protocol.Spec{Cron: strings.FieldsFunc(s.Cron, func(r rune) bool { return r == ';' }), Zone: s.Zone},
		Workflow: start.Workflow, Queue: start.Queue, Input: start.Input, Tags: start.Tags, Terms: start.Terms,
		Overlap: protocol.Overlap(cmp.Or(s.Overlap, OverlapSkip)), Jitter: s.Jitter, CatchUp: s.CatchUp, MaxRuns: s.MaxRuns,
	}
	if s.Every != 0 || s.Offset != 0 {
		plan.Spec.Intervals = []protocol.Interval{{Every: s.Every, Offset: s.Offset}}
	}
	_, err = client.engine.PutSchedule(ctx, protocol.PutScheduleRequest{ID: s.ID, Plan: plan})
	return err
}

// ScheduledAt returns when the occurrence that started the workflow was due, however late it fired or
// was backfilled. It is zero unless a schedule started it.
func (c *Context) ScheduledAt() time.Time {
	return cmp.Or(c.execution.Started.Occurrence, new(history.Occurrence)).At.Std()
}

// ScheduleState is a schedule as it stands. If another SDK gave it several intervals, it shows the first.
type ScheduleState struct {
	Schedule
	Workflow, Queue string
	Paused          bool
	Note            string
	Upcoming        []time.Time // the next five occurrences, before any jitter
	Recent          []Fire      // the last ten that started a workflow, oldest first
	Fired, Skipped  int64
	Buffered        int
}

// A Fire is what came of one occurrence.
type Fire struct {
	At     time.Time
	RunRef // with no run id unless it started
	// Outcome is "triggered", "buffered", "buffer_full" or "skipped".
	Outcome string
	Reason  string // why it was skipped
}

func firesOf(given []protocol.Fire) (fires []Fire) {
	for _, f := range given {
		fires = append(fires, Fire{f.At.Std(), RunRef{f.WorkflowID, f.RunID.Text()}, string(f.Outcome), f.Reason})
	}
	return fires
}

func scheduleOf(s protocol.Schedule) ScheduleState {
	p := s.Plan
	state := ScheduleState{
		Schedule: Schedule{ID: s.ID, Cron: strings.Join(p.Spec.Cron, ";"), Zone: p.Spec.Zone, Jitter: p.Jitter, Overlap: Overlap(p.Overlap), CatchUp: p.CatchUp, MaxRuns: p.MaxRuns},
		Workflow: p.Workflow, Queue: p.Queue, Paused: s.PausedAt != 0, Note: s.Note,
		Recent: firesOf(s.Recent), Fired: s.Fired, Skipped: s.Skipped, Buffered: len(s.Buffered),
	}
	if len(p.Spec.Intervals) > 0 {
		state.Every, state.Offset = p.Spec.Intervals[0].Every, p.Spec.Intervals[0].Offset
	}
	for _, at := range s.Upcoming {
		state.Upcoming = append(state.Upcoming, at.Std())
	}
	return state
}

// DescribeSchedule returns the one with that id.
func (c *Client) DescribeSchedule(ctx context.Context, id string) (ScheduleState, error) {
	s, err := c.engine.DescribeSchedule(ctx, protocol.ScheduleRef{ID: id})
	return scheduleOf(s), err
}

// Schedules yields them all, newest first. It reads them a page at a time, and ends after an error.
func (c *Client) Schedules(ctx context.Context) iter.Seq2[ScheduleState, error] {
	return func(yield func(ScheduleState, error) bool) {
		for r := (protocol.ListSchedulesRequest{Limit: 100}); ; {
			page, err := c.engine.ListSchedules(ctx, r)
			if err != nil {
				yield(ScheduleState{}, err)
			}
			for _, s := range page.Schedules {
				if !yield(scheduleOf(s), nil) {
					return
				}
			}
			if r.After = page.Next; r.After.ID == "" {
				return
			}
		}
	}
}

func (c *Client) controlSchedule(ctx context.Context, id string, control protocol.ScheduleControl, note Note) error {
	_, err := c.engine.ControlSchedule(ctx, protocol.ControlScheduleRequest{ID: id, Control: control, Note: &note.Reason, By: note.By})
	return err
}

// PauseSchedule keeps it from firing, even by a trigger or a backfill.
func (c *Client) PauseSchedule(ctx context.Context, id string, note Note) error {
	return c.controlSchedule(ctx, id, protocol.PauseSchedule, note)
}

// ResumeSchedule ends a pause. What that passed over is not caught up.
func (c *Client) ResumeSchedule(ctx context.Context, id string, note Note) error {
	return c.controlSchedule(ctx, id, protocol.ResumeSchedule, note)
}

// DeleteSchedule leaves the workflows that it has started.
func (c *Client) DeleteSchedule(ctx context.Context, id string, note Note) error {
	return c.controlSchedule(ctx, id, protocol.DeleteSchedule, note)
}

// TriggerSchedule fires it once, now. If overlap is empty, the schedule's own applies.
func (c *Client) TriggerSchedule(ctx context.Context, id string, overlap Overlap) (Fire, error) {
	reply, err := c.engine.FireSchedule(ctx, protocol.FireRequest{ID: id, Overlap: protocol.Overlap(overlap)})
	if err != nil {
		return Fire{}, err
	}
	return firesOf(reply.Fires)[0], nil
}

// BackfillSchedule fires the past occurrences from one time until just before another, at most 1,000 of them, and
// skips any that has fired already. Under [OverlapSkip] only the first starts, and the buffering policies act as [OverlapAllowAll].
func (c *Client) BackfillSchedule(ctx context.Context, id string, from, until time.Time, overlap Overlap) ([]Fire, error) {
	r := protocol.FireRequest{ID: id, From: history.TimeOf(from), To: max(history.TimeOf(until), 1), Overlap: protocol.Overlap(overlap)}
	reply, err := c.engine.FireSchedule(ctx, r)
	return firesOf(reply.Fires), err
}
