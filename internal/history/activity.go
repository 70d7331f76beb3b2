package history

import "time"

// An ActivityRef opens every event of one activity, so that each can be read
// alone.
type ActivityRef struct {
	Step   int    `cbor:"1,keyasint"`
	Name   string `cbor:"2,keyasint"`
	Local  bool   `cbor:"3,keyasint,omitempty"` // a Step, which runs in the workflow's process
	Groups Groups `cbor:"4,keyasint,omitempty"`
}

// RetryPolicy says whether and when a failed attempt is followed by another.
type RetryPolicy struct {
	Attempts int           `cbor:"1,keyasint,omitempty"` // in all; negative for no limit
	Delay    time.Duration `cbor:"2,keyasint,omitempty"` // after the first failure
	MaxDelay time.Duration `cbor:"3,keyasint,omitempty"`
	Factor   float64       `cbor:"4,keyasint,omitempty"`
	Jitter   float64       `cbor:"5,keyasint,omitempty"` // the largest fraction by which a delay is cut short

	// The official SDKs give these instead of the four above.
	Delays     []time.Duration `cbor:"6,keyasint,omitempty"` // after each failure; the last repeats
	FinalTypes []string        `cbor:"7,keyasint,omitempty"` // of failures that are not retried
}

// A SchemaVerdict is what a step's schema said of its value on the first run.
type SchemaVerdict struct {
	Accepted bool   `cbor:"1,keyasint,omitempty"`
	Reason   string `cbor:"2,keyasint,omitempty"` // why not
}

// ActivityScheduled records that workflow code called an activity or Step.
type ActivityScheduled struct {
	ActivityRef
	Queue    string       `cbor:"8,keyasint,omitempty"`
	Input    Payload      `cbor:"9,keyasint,omitempty"`
	Retry    *RetryPolicy `cbor:"10,keyasint,omitempty"` // nil for one attempt
	Site     string       `cbor:"11,keyasint,omitempty"` // file:line of the call
	Timeouts Timeouts     `cbor:"12,keyasint,omitzero"`
	// Topic is the store or effect that a Step may wait for, without adding to history.
	Topic string `cbor:"13,keyasint,omitempty"`

	Placement Placement `cbor:"14,keyasint,omitzero"`
	Session   *Session  `cbor:"15,keyasint,omitempty"`

	// Only the official SDKs give these.
	OnCancel CancelPolicy `cbor:"16,keyasint,omitempty"`
	Prepared bool         `cbor:"17,keyasint,omitempty"` // whether it is local, and its worker asks before each attempt
}

// ActivityStarted records that an attempt was first handed to a worker.
type ActivityStarted struct {
	ActivityRef
	Attempt int    `cbor:"8,keyasint"`
	Nonce   string `cbor:"9,keyasint,omitempty"` // what the worker of a prepared one calls the attempt
}

// ActivityCompleted closes an activity with its result.
type ActivityCompleted struct {
	ActivityRef
	Attempt int            `cbor:"8,keyasint"`
	Result  Payload        `cbor:"9,keyasint"`
	Schema  *SchemaVerdict `cbor:"10,keyasint,omitempty"`
}

// ActivityFailed closes an activity with the error of its last attempt.
type ActivityFailed struct {
	ActivityRef
	Attempt int     `cbor:"8,keyasint"` // zero if it failed before any attempt
	Failure Failure `cbor:"9,keyasint"`
}

// ActivityRetryScheduled records a failed attempt that another will follow.
type ActivityRetryScheduled struct {
	ActivityRef
	Attempt  int         `cbor:"8,keyasint"`
	Failure  Failure     `cbor:"9,keyasint"`
	RetryAt  Time        `cbor:"10,keyasint"`
	Timeout  TimeoutKind `cbor:"11,keyasint,omitempty"` // if that is how it failed
	Progress Payload     `cbor:"12,keyasint,omitempty"` // the latest heartbeat's, for the next attempt
}

func (*ActivityScheduled) Type() Type      { return TypeActivityScheduled }
func (*ActivityStarted) Type() Type        { return TypeActivityStarted }
func (*ActivityCompleted) Type() Type      { return TypeActivityCompleted }
func (*ActivityFailed) Type() Type         { return TypeActivityFailed }
func (*ActivityRetryScheduled) Type() Type { return TypeActivityRetryScheduled }

func (e *ActivityScheduled) bulk() int      { return len(e.Input) }
func (e *ActivityCompleted) bulk() int      { return len(e.Result) }
func (e *ActivityFailed) bulk() int         { return e.Failure.Size() }
func (e *ActivityRetryScheduled) bulk() int { return e.Failure.Size() + len(e.Progress) }

func (a *ActivityRef) render(p *payloadWriter) {
	p.number("sequence", int64(a.Step))
	p.text("activity_execution_id", p.run.RunID.StepID(a.Step))
	p.text("activity_type", a.Name)
	p.text("activity_class", a.Name)
	if a.Local {
		p.text("execution_mode", "local")
		p.flag("local_activity", true)
	}
	a.Groups.render(p, a.Step)
}

func (a *ActivityRef) renderAttempt(p *payloadWriter, attempt int) {
	a.render(p)
	if attempt > 0 {
		p.text("activity_attempt_id", p.run.RunID.AttemptID(a.Step, attempt))
		p.number("attempt_number", int64(attempt))
	}
}

func (e *ActivityScheduled) render(p *payloadWriter) {
	e.ActivityRef.render(p)
	p.text("cancellation_policy", string(e.OnCancel))
}

func (e *ActivityStarted) render(p *payloadWriter) { e.renderAttempt(p, e.Attempt) }

func (e *ActivityCompleted) render(p *payloadWriter) {
	e.renderAttempt(p, e.Attempt)
	p.value("result", e.Result)
	p.text("payload_codec", Codec)
}

func (e *ActivityFailed) render(p *payloadWriter) {
	e.renderAttempt(p, e.Attempt)
	p.text("failure_id", p.eventID())
	p.text("failure_category", "activity")
	p.flag("non_retryable", e.Failure.NonRetryable)
	e.Failure.renderCode(p)
	e.Failure.render(p)
}

func (e *ActivityRetryScheduled) render(p *payloadWriter) {
	e.ActivityRef.render(p)
	p.text("retry_after_attempt_id", p.run.RunID.AttemptID(e.Step, e.Attempt))
	p.number("retry_after_attempt", int64(e.Attempt))
	p.time("retry_available_at", e.RetryAt)
	p.text("timeout_kind", string(e.Timeout))
	p.seconds("retry_backoff_seconds", p.event.Time, e.RetryAt)
	e.Failure.renderCode(p)
	e.Failure.render(p)
}
