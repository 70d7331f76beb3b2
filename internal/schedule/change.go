package schedule

import (
	"bytes"
	"cmp"
	"encoding/json"
	"reflect"
	"slices"

	"github.com/perdure-dev/perdure/internal/avro"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A Change is one transaction's work on a schedule.
type Change struct {
	*protocol.Schedule // whose id is empty if there has been none
	Now                history.Time
	By                 string
	Events             []history.Body
}

// Missing is the refusal for a schedule that does not exist.
func Missing(id string) error { return protocol.NoSuchSchedule.Errorf("no schedule has the id %q", id) }

// Exists reports whether it has been created, and not deleted.
func (c *Change) Exists() bool { return c.ID != "" && c.DeletedAt == 0 }

func (c *Change) record(event history.Body) { c.Events = append(c.Events, event) }

func (c *Change) author() history.Author { return history.Author{By: c.By} }

// Put creates the schedule, or replaces its plan.
func (c *Change) Put(r protocol.PutScheduleRequest) error {
	calendar, err := NewCalendar(r.Plan.Spec)
	changed := differences(c.Plan, r.Plan)
	switch {
	case err != nil:
		return err
	case c.Exists() && r.Mode == protocol.OnlyCreate:
		return protocol.Exists.Errorf("there is already a schedule %q", r.ID)
	case !c.Exists() && r.Mode == protocol.OnlyUpdate:
		return Missing(r.ID)
	case r.Revision != 0 && r.Revision != c.Revision:
		return protocol.Inapplicable.Errorf("schedule %q has been changed meanwhile", r.ID)
	case !c.Exists() && r.Mode == protocol.CreateOrUpdate && changed == nil && c.exhausted():
		return nil // or each start of the program that declares it would give it its runs again
	case !c.Exists():
		c.create(r, calendar)
		return nil
	}
	if r.Note != nil && *r.Note != c.Note {
		c.Note, changed = *r.Note, append(changed, "note")
	}
	if changed == nil {
		return nil
	}
	if slices.Contains(changed, "spec") && c.PausedAt == 0 {
		c.Next = calendar.Next(c.Now)
	}
	c.Plan, c.Revision, c.UpdatedAt = r.Plan, c.Revision+1, c.Now
	c.record(&history.ScheduleUpdated{Plan: c.shown(), Changed: changed})
	c.endIfExhausted()
	return nil
}

func (c *Change) create(r protocol.PutScheduleRequest, calendar Calendar) {
	*c.Schedule = protocol.Schedule{
		ID: r.ID, Plan: r.Plan, Note: *cmp.Or(r.Note, new(string)), Revision: c.Revision + 1, CreatedAt: c.Now, UpdatedAt: c.Now,
	}
	if r.Paused {
		c.PausedAt = c.Now
	} else {
		c.Next = calendar.Next(c.Now)
	}
	c.record(&history.ScheduleCreated{Plan: c.shown()})
}

// differences returns the contract's names for what differs.
func differences(a, b protocol.Plan) (fields []string) {
	sameTerms := a.Terms.Context.Equal(b.Terms.Context) || a.Terms.Context == nil && b.Terms.Context == nil
	a.Terms.Context, b.Terms.Context = nil, nil
	sameTerms = sameTerms && reflect.DeepEqual(a.Terms, b.Terms) && a.Tags.BusinessKey == b.Tags.BusinessKey && bytes.Equal(a.Tags.Labels, b.Tags.Labels)
	for _, field := range []struct {
		name string
		same bool
	}{
		{"spec", slices.Equal(a.Spec.Cron, b.Spec.Cron) && slices.Equal(a.Spec.Intervals, b.Spec.Intervals) && a.Spec.Zone == b.Spec.Zone},
		{"action", a.Workflow == b.Workflow && a.Queue == b.Queue && a.Input.Equal(b.Input) && sameTerms},
		{"memo", bytes.Equal(a.Tags.Memo, b.Tags.Memo)},
		{"search_attributes", bytes.Equal(a.Tags.Attributes.Map(), b.Tags.Attributes.Map())},
		{"overlap_policy", a.Overlap == b.Overlap},
		{"jitter_seconds", a.Jitter == b.Jitter},
		{"catch_up_seconds", a.CatchUp == b.CatchUp},
		{"max_runs", a.MaxRuns == b.MaxRuns},
	} {
		if !field.same {
			fields = append(fields, field.name)
		}
	}
	return fields
}

// shown leaves out the input, which may be large, and secret.
func (c *Change) shown() history.Plan {
	text, _ := json.Marshal(PublicSpec(c.Plan.Spec)) // strings always marshal
	spec, _ := avro.FromJSON(text)
	action := avro.MapOf(map[string][]byte{"workflow_type": avro.Text(c.Plan.Workflow), "task_queue": avro.Text(c.Plan.Queue)})
	return history.Plan{Spec: spec, Action: action, Overlap: string(c.Plan.Overlap), Next: c.Next, Author: c.author()}
}

// Control pauses, resumes or deletes it. What a pause passes over is not caught up.
func (c *Change) Control(r protocol.ControlScheduleRequest) error {
	if !c.Exists() {
		return Missing(r.ID)
	}
	c.Note, c.UpdatedAt = *cmp.Or(r.Note, &c.Note), c.Now
	switch {
	case r.Control == protocol.DeleteSchedule:
		c.delete("deleted")
	case r.Control == protocol.PauseSchedule && c.PausedAt == 0:
		c.PausedAt, c.Next = c.Now, 0
		c.record(&history.SchedulePaused{Reason: *cmp.Or(r.Note, new(string)), Author: c.author()})
	case r.Control == protocol.ResumeSchedule && c.PausedAt != 0:
		calendar, err := NewCalendar(c.Plan.Spec)
		c.PausedAt, c.Next = 0, calendar.Next(c.Now)
		c.record(&history.ScheduleResumed{Next: c.Next, Author: c.author()})
		return err
	}
	return nil
}

func (c *Change) delete(reason string) {
	c.DeletedAt, c.Next, c.Buffered = c.Now, 0, nil
	c.record(&history.ScheduleDeleted{Reason: reason, Author: c.author()})
}

func (c *Change) exhausted() bool { return c.Plan.MaxRuns != 0 && c.Fired >= c.Plan.MaxRuns }

func (c *Change) endIfExhausted() {
	if c.exhausted() {
		c.delete("max_runs_exhausted")
	}
}
