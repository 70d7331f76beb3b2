package protocol

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/perdure-dev/perdure/internal/history"
)

// A Command is one decision of workflow code. It is a pointer to one of this
// package's types. Those that open a step carry its number, which counts
// from 1 without gaps.
type Command interface {
	// Check refuses a malformed command.
	Check() error
}

// ScheduleActivity opens a queued activity or, if Local, a Step whose first
// attempt the worker starts without waiting for the reply.
type ScheduleActivity struct {
	history.ActivityScheduled
	// Refusal, if set, fails the activity at once, because its input could not
	// be encoded.
	Refusal *history.Failure
}

// FinishStep reports one attempt of a Step.
type FinishStep struct {
	Step    int
	Attempt int
	Result  Result
	// Write, if set, takes effect together with the result. If it cannot, the Step is due another round.
	Write *StoreWrite `cbor:",omitempty"`
	// Round is a watcher's. If its topic has changed since that began, a retry does not back off.
	Round int64 `cbor:",omitempty"`
}

// StartTimer opens a sleep.
type StartTimer struct {
	Step     int
	Deadline Deadline
	Site     string
	Groups   history.Groups
}

// OpenSignalWait opens a wait for the next signal of a name.
type OpenSignalWait struct {
	Step     int
	Name     string
	Deadline *Deadline
	Site     string
}

// ApplySignal says which signal a wait consumed.
type ApplySignal struct {
	Step       int
	Signal     int64 // the position of its SignalReceived
	Unreadable bool  // whether the code failed to decode it
}

// OpenConditionWait opens a wait for the code's own state to change.
type OpenConditionWait struct {
	Step      int
	Condition history.Condition
	Deadline  *Deadline
	Streams   []string
	Site      string
}

// CloseConditionWait says how such a wait ended.
type CloseConditionWait struct {
	Step     int
	TimedOut bool
}

// StartChild opens a step that starts a workflow, waits for one, or both.
type StartChild struct{ history.ChildWorkflowScheduled }

// RecordSideEffect is a step that has its value.
type RecordSideEffect struct{ history.SideEffectRecorded }

// RecordVersion is a step that says which branch the code took.
type RecordVersion struct{ history.VersionMarkerRecorded }

// CancelStep is a step that cancels an earlier one, if that is still open.
type CancelStep struct{ history.StepCancelRequested }

// HandleFailure says that the code has gone on after a step's failure.
type HandleFailure struct {
	Step int
}

// CancelWorkflow closes a run that was asked to cancel. No command may follow it.
type CancelWorkflow struct{}

// CompleteWorkflow closes the run with a result. No command may follow it.
type CompleteWorkflow struct {
	Result history.Payload
}

// FailWorkflow closes the run with an error. No command may follow it.
type FailWorkflow struct {
	Failure history.Failure
}

// ContinueAsNew closes the run and starts the next. What it leaves empty stays as it
// was. No command may follow it.
type ContinueAsNew struct {
	Workflow, Queue string
	Input           history.Payload
}

// Park sets the run aside until other code may be there to run it. No command
// may follow it.
type Park struct {
	Fault Fault
}

func (c *ScheduleActivity) Check() error {
	err := cmp.Or(CheckName("activity name", c.Name), CheckName("queue", cmp.Or(c.Queue, DefaultQueue)), checkRetry(c.Retry), checkText("a site", c.Site), checkTopic(c.Topic), checkPlacement(c.Placement),
		CheckSession(c.Session))
	if c.Session != nil && c.Local {
		return Invalid.Errorf("a Step cannot have a session")
	}
	if c.Topic != "" && !c.Local {
		return Invalid.Errorf("only a Step can have a topic")
	}
	if t := c.Timeouts; min(t.ScheduleToStart, t.StartToClose, t.ScheduleToClose, t.Heartbeat) < 0 {
		return Invalid.Errorf("an activity's timeouts cannot be negative")
	}
	if c.Refusal != nil {
		err = cmp.Or(err, checkFailure(c.Refusal))
	}
	if c.Input != nil || !c.Local && c.Refusal == nil {
		err = cmp.Or(err, CheckPayload("activity input", c.Input))
	}
	return err
}

func (c *FinishStep) Check() error {
	if c.Write == nil {
		return c.Result.Check()
	}
	return cmp.Or(c.Result.Check(), c.Write.Check(), CheckName("store instance", c.Write.Instance))
}

func (c *StartTimer) Check() error       { return checkText("a site", c.Site) }
func (*ApplySignal) Check() error        { return nil }
func (c *CompleteWorkflow) Check() error { return CheckPayload("workflow result", c.Result) }
func (c *FailWorkflow) Check() error     { return checkFailure(&c.Failure) }

func (*CancelStep) Check() error     { return nil }
func (*HandleFailure) Check() error  { return nil }
func (*CancelWorkflow) Check() error { return nil }

func (c *StartChild) Check() error {
	err := cmp.Or(CheckName("workflow name", c.Workflow), checkOptionalName("queue", c.Queue), checkTerms(c.Terms), CheckTags(c.Tags), checkText("a site", c.Site))
	switch {
	case c.Relation > history.Joined || !slices.Contains([]history.ClosePolicy{"", history.Abandon, history.RequestCancel, history.RequestCancellation, history.Terminate}, c.OnClose):
		return Invalid.Errorf("a child needs a known relation and parent-close policy, not %.40q", c.OnClose)
	case c.Relation == history.Joined:
		return cmp.Or(err, CheckName("workflow id", c.WorkflowID))
	}
	return cmp.Or(err, checkOptionalName("workflow id", c.WorkflowID), CheckPayload("workflow input", c.Input))
}

func (c *RecordSideEffect) Check() error {
	err := cmp.Or(checkOptionalName("side effect's name", c.Name), CheckPayload("side effect", c.Result), checkText("a site", c.Site))
	if c.Failure != nil {
		err = cmp.Or(err, checkFailure(c.Failure))
	}
	return err
}

func (c *RecordVersion) Check() error {
	if c.Version < c.Min || c.Version > c.Max || c.Min < math.MinInt32 || c.Max > math.MaxInt32 {
		return Invalid.Errorf("version %d of change %.40q must lie from %d to %d, all within 32 bits", c.Version, c.ChangeID, c.Min, c.Max)
	}
	return cmp.Or(CheckName("change id", c.ChangeID), checkText("a site", c.Site))
}

func (c *OpenSignalWait) Check() error {
	return cmp.Or(CheckName("signal name", c.Name), checkText("a site", c.Site))
}

func (*CloseConditionWait) Check() error { return nil }

func (c *OpenConditionWait) Check() error {
	if len(c.Streams) > MaxStreams {
		return Invalid.Errorf("a wait can be for at most %d streams", MaxStreams)
	}
	err := cmp.Or(checkOptionalName("condition's key", c.Condition.Key), checkOptionalName("condition's fingerprint", c.Condition.Fingerprint),
		checkOptionalName("condition's occurrence", c.Condition.Occurrence), checkText("a site", c.Site))
	for _, name := range c.Streams {
		err = cmp.Or(err, CheckName("stream name", name))
	}
	return err
}

func (c *ContinueAsNew) Check() error {
	err := cmp.Or(checkOptionalName("workflow name", c.Workflow), checkOptionalName("queue", c.Queue))
	if c.Input != nil {
		err = cmp.Or(err, CheckPayload("workflow input", c.Input))
	}
	return err
}

func (c *Park) Check() error {
	f := c.Fault
	return checkText("a fault", f.Reason, f.Recorded, f.Attempted, f.Site, f.Stack)
}

// checkRetry refuses a policy whose delays could not be worked out.
func checkRetry(p *history.RetryPolicy) error {
	switch {
	case p == nil:
		return nil
	case slices.ContainsFunc(p.Delays, func(d time.Duration) bool { return d < 0 }):
		return Invalid.Errorf("a retry's delays cannot be negative")
	case len(p.Delays) > 0:
		return nil
	case p.Delay < 0 || p.MaxDelay < p.Delay:
		return Invalid.Errorf("a retry's delay (%v) must lie between zero and its maximum (%v)", p.Delay, p.MaxDelay)
	case !(p.Factor >= 1):
		return Invalid.Errorf("a retry's factor (%v) must be at least 1", p.Factor)
	case !(p.Jitter >= 0 && p.Jitter <= 1):
		return Invalid.Errorf("a retry's jitter (%v) must lie between 0 and 1", p.Jitter)
	}
	return nil
}

// A Deadline is when a wait ends: At if that is set, or else After from when
// the wait is recorded.
type Deadline struct {
	After time.Duration
	At    history.Time
}

// From resolves the deadline of a wait that is recorded now.
func (d Deadline) From(now history.Time) history.Time {
	return max(now, cmp.Or(d.At, now.Add(d.After)))
}
