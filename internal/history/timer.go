package history

// A TimerRef opens every event of one timer.
type TimerRef struct {
	Step   int    `cbor:"1,keyasint"`
	SetAt  Time   `cbor:"2,keyasint"`
	FireAt Time   `cbor:"3,keyasint"`
	Signal string `cbor:"4,keyasint,omitempty"` // if it is the timeout of the signal wait with the same step
	Groups Groups `cbor:"5,keyasint,omitempty"`

	Condition *Condition `cbor:"6,keyasint,omitempty"` // if it is the timeout of that wait
}

// IsTimeout reports whether the timer belongs to a wait, and is not a sleep.
func (t *TimerRef) IsTimeout() bool { return t.Signal != "" || t.Condition != nil }

// TimerScheduled records a sleep, or the timeout of a wait.
type TimerScheduled struct {
	TimerRef
	Site string `cbor:"8,keyasint,omitempty"`
}

// TimerFired closes a timer whose time has come.
type TimerFired struct{ TimerRef }

// TimerCancelled closes a timer that is no longer needed.
type TimerCancelled struct{ TimerRef }

func (*TimerScheduled) Type() Type { return TypeTimerScheduled }
func (*TimerFired) Type() Type     { return TypeTimerFired }
func (*TimerCancelled) Type() Type { return TypeTimerCancelled }

func (t *TimerRef) render(p *payloadWriter) {
	p.number("sequence", int64(t.Step))
	p.text("timer_id", p.run.RunID.StepID(t.Step))
	p.seconds("delay_seconds", t.SetAt, t.FireAt)
	p.time("fire_at", t.FireAt)
	t.Groups.render(p, t.Step)
	if t.Signal != "" {
		p.text("timer_kind", "signal_timeout")
		p.text("signal_name", t.Signal)
		p.text("signal_wait_id", p.run.RunID.StepID(t.Step))
	}
	if t.Condition != nil {
		p.text("timer_kind", "condition_timeout")
		t.Condition.renderFor(p, t.Step)
	}
}

func (e *TimerFired) render(p *payloadWriter) {
	e.TimerRef.render(p)
	p.time("fired_at", p.event.Time)
}

func (e *TimerCancelled) render(p *payloadWriter) {
	e.TimerRef.render(p)
	p.time("cancelled_at", p.event.Time)
}
