package history

// A Condition names a predicate that lives in workflow code.
type Condition struct {
	Key         string `cbor:"2,keyasint,omitempty"`
	Fingerprint string `cbor:"3,keyasint,omitempty"` // only the official SDKs give these two
	Occurrence  string `cbor:"4,keyasint,omitempty"`
}

// A ConditionRef opens every event of one wait for a condition.
type ConditionRef struct {
	Step int `cbor:"1,keyasint"`
	Condition
}

// ConditionWaitOpened records that workflow code waits for its own state to change.
type ConditionWaitOpened struct {
	ConditionRef
	Deadline Time     `cbor:"8,keyasint,omitempty"`
	Streams  []string `cbor:"9,keyasint,omitempty"` // in which it waits for a message
	Site     string   `cbor:"10,keyasint,omitempty"`
	// Reported means that the code says how the wait ended. Its timer does not end it,
	// as the condition may have come true at an earlier event.
	Reported bool `cbor:"11,keyasint,omitempty"`
}

// ConditionWaitSatisfied closes the wait.
type ConditionWaitSatisfied struct{ ConditionRef }

// ConditionWaitTimedOut closes a reported wait whose timer fired first.
type ConditionWaitTimedOut struct{ ConditionRef }

func (*ConditionWaitOpened) Type() Type    { return TypeConditionWaitOpened }
func (*ConditionWaitSatisfied) Type() Type { return TypeConditionWaitSatisfied }
func (*ConditionWaitTimedOut) Type() Type  { return TypeConditionWaitTimedOut }

func (c *Condition) renderFor(p *payloadWriter, step int) {
	p.text("condition_wait_id", p.run.RunID.StepID(step))
	p.text("condition_key", c.Key)
	p.text("condition_definition_fingerprint", c.Fingerprint)
	p.text("condition_wait_occurrence_id", c.Occurrence)
}

func (c *ConditionRef) render(p *payloadWriter) {
	p.number("sequence", int64(c.Step))
	c.renderFor(p, c.Step)
}

func (e *ConditionWaitOpened) render(p *payloadWriter) {
	if e.ConditionRef.render(p); e.Deadline != 0 {
		p.seconds("timeout_seconds", p.event.Time, e.Deadline)
	}
}
