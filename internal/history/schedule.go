package history

import (
	"encoding/json"
)

// A schedule has a history of its own, made of these events. Only ScheduleTriggered is also in a run's.

// An Author is who changed a schedule. It is empty for the schedule's own doing.
type Author struct {
	By string `cbor:"20,keyasint,omitempty"`
}

// An Occurrence is the one of a schedule that started a workflow.
type Occurrence struct {
	Schedule string `cbor:"1,keyasint"`
	At       Time   `cbor:"2,keyasint"` // when it was due, before any jitter
}

// A Plan is a schedule as its events show it.
type Plan struct {
	Spec    Payload `cbor:"1,keyasint"` // a map, as is the action
	Action  Payload `cbor:"2,keyasint"`
	Overlap string  `cbor:"3,keyasint"`
	Next    Time    `cbor:"4,keyasint,omitempty"`
	Author
}

// ScheduleCreated is a schedule's first event.
type ScheduleCreated struct{ Plan }

// ScheduleUpdated records a change to what a schedule does, or when.
type ScheduleUpdated struct {
	Plan
	Changed []string `cbor:"8,keyasint"`
}

// SchedulePaused records that nothing is to fire.
type SchedulePaused struct {
	Reason string `cbor:"1,keyasint,omitempty"`
	Author
}

// ScheduleResumed ends a pause.
type ScheduleResumed struct {
	Next Time `cbor:"1,keyasint,omitempty"`
	Author
}

// ScheduleTriggered records a workflow that a schedule started.
type ScheduleTriggered struct {
	Occurrence `cbor:"1,keyasint"`
	WorkflowID string `cbor:"2,keyasint"`
	RunID      RunID  `cbor:"3,keyasint"`
	Number     int64  `cbor:"4,keyasint"` // from 1
	Overlap    string `cbor:"5,keyasint"`
	Effective  string `cbor:"6,keyasint"` // the overlap policy of this fire
	Cron       string `cbor:"7,keyasint,omitempty"`
	Zone       string `cbor:"8,keyasint,omitempty"`
	Author
}

// ScheduleTriggerSkipped records an occurrence that started nothing.
type ScheduleTriggerSkipped struct {
	Reason string `cbor:"1,keyasint"`
	Count  int64  `cbor:"2,keyasint"` // so far
	Author
}

// ScheduleDeleted is the last, unless the id is used again.
type ScheduleDeleted struct {
	Reason string `cbor:"1,keyasint"`
	Author
}

func (*ScheduleCreated) Type() Type        { return TypeScheduleCreated }
func (*ScheduleUpdated) Type() Type        { return TypeScheduleUpdated }
func (*SchedulePaused) Type() Type         { return TypeSchedulePaused }
func (*ScheduleResumed) Type() Type        { return TypeScheduleResumed }
func (*ScheduleTriggered) Type() Type      { return TypeScheduleTriggered }
func (*ScheduleTriggerSkipped) Type() Type { return TypeScheduleTriggerSkipped }
func (*ScheduleDeleted) Type() Type        { return TypeScheduleDeleted }

func (a Author) author() string { return a.By }

func (a Author) renderContext(p *payloadWriter) {
	if a.By != "" {
		p.object("command_context", func() { p.object("principal", func() { p.text("id", a.By) }) })
	}
}

func (e *Plan) render(p *payloadWriter) {
	p.plain("spec", e.Spec)
	p.plain("action", e.Action)
	p.text("overlap_policy", e.Overlap)
	p.time("next_fire_at", e.Next)
	e.renderContext(p)
}

func (e *ScheduleUpdated) render(p *payloadWriter) {
	p.key("changed_fields")
	fields, _ := json.Marshal(append([]string{}, e.Changed...)) // strings always marshal
	p.json = append(p.json, fields...)
	e.Plan.render(p)
}

func (e *SchedulePaused) render(p *payloadWriter) {
	p.text("reason", e.Reason)
	p.time("paused_at", p.event.Time)
	e.renderContext(p)
}

func (e *ScheduleResumed) render(p *payloadWriter) {
	p.time("next_fire_at", e.Next)
	e.renderContext(p)
}

func (e *ScheduleTriggered) render(p *payloadWriter) {
	p.text("workflow_instance_id", e.WorkflowID)
	p.text("workflow_run_id", e.RunID.String())
	p.text("schedule_id", e.Schedule)
	p.text("cron_expression", e.Cron)
	p.text("timezone", e.Zone)
	p.text("overlap_policy", e.Overlap)
	p.text("effective_overlap_policy", e.Effective)
	p.text("outcome", "triggered")
	p.number("trigger_number", e.Number)
	p.time("occurrence_time", e.At)
	e.renderContext(p)
}

func (e *ScheduleTriggerSkipped) render(p *payloadWriter) {
	p.text("reason", e.Reason)
	p.number("skipped_trigger_count", e.Count)
	p.time("last_skipped_at", p.event.Time)
	e.renderContext(p)
}

func (e *ScheduleDeleted) render(p *payloadWriter) {
	p.text("reason", e.Reason)
	p.time("deleted_at", p.event.Time)
	e.renderContext(p)
}
