package protocol

import (
	"cmp"
	"slices"
	"time"

	"github.com/perdure-dev/perdure/internal/history"
)

// An Overlap says what a schedule does while the last workflow that it started is still open.
type Overlap string

// The policies, which flow.Overlap explains.
const (
	Skip           Overlap = "skip"
	BufferOne      Overlap = "buffer_one"
	BufferAll      Overlap = "buffer_all"
	AllowAll       Overlap = "allow_all"
	CancelOther    Overlap = "cancel_other"
	TerminateOther Overlap = "terminate_other"
)

// Overlaps lists them all.
var Overlaps = []Overlap{Skip, BufferOne, BufferAll, AllowAll, CancelOther, TerminateOther}

const (
	// MaxScheduleIDSize leaves room in a workflow id for the time.
	MaxScheduleIDSize = 128
	// MaxJitter bounds a schedule's.
	MaxJitter = time.Hour
	// MaxBackfill bounds the occurrences of one backfill, and those that a schedule buffers.
	MaxBackfill = 1000
	// MaxSchedules bounds those of a namespace that has no quota for them.
	MaxSchedules = 10_000
)

// A Spec says when a schedule fires: at each time that any entry gives.
type Spec struct {
	Cron      []string   `cbor:"1,keyasint,omitempty"`
	Intervals []Interval `cbor:"2,keyasint,omitempty"`
	Zone      string     `cbor:"3,keyasint,omitempty"` // of the cron expressions
}

// An Interval gives each multiple of Every since 1970, plus Offset.
type Interval struct {
	Every  time.Duration `cbor:"1,keyasint"`
	Offset time.Duration `cbor:"2,keyasint,omitempty"`
}

// A Plan is what a schedule does, and when. This is also its stored form.
type Plan struct {
	Spec     Spec            `cbor:"1,keyasint"`
	Workflow string          `cbor:"2,keyasint"`
	Queue    string          `cbor:"3,keyasint"`
	Input    history.Payload `cbor:"4,keyasint"`
	Tags     history.Tags    `cbor:"5,keyasint,omitzero"`
	Terms    history.Terms   `cbor:"6,keyasint,omitzero"`
	Overlap  Overlap         `cbor:"7,keyasint"`
	Jitter   time.Duration   `cbor:"8,keyasint,omitempty"`
	CatchUp  time.Duration   `cbor:"9,keyasint,omitempty"` // how late an occurrence may still fire
	MaxRuns  int64           `cbor:"10,keyasint,omitempty"`
}

// Start returns the request of one fire.
func (p *Plan) Start(workflowID string) StartRequest {
	return StartRequest{WorkflowID: workflowID, Workflow: p.Workflow, Queue: p.Queue, Input: p.Input, Tags: p.Tags, Terms: p.Terms}
}

// A Schedule is a plan and how far it has come. This is also its stored form.
type Schedule struct {
	ID        string       `cbor:"1,keyasint"`
	Plan      Plan         `cbor:"2,keyasint"`
	Note      string       `cbor:"3,keyasint,omitempty"`
	Revision  int64        `cbor:"4,keyasint"` // rises with each change to the plan
	CreatedAt history.Time `cbor:"5,keyasint"`
	UpdatedAt history.Time `cbor:"6,keyasint"`
	PausedAt  history.Time `cbor:"7,keyasint,omitempty"`
	DeletedAt history.Time `cbor:"8,keyasint,omitempty"`

	Next     history.Time `cbor:"9,keyasint,omitempty"` // the next occurrence, before its jitter
	Buffered []Due        `cbor:"10,keyasint,omitempty"`
	Recent   []Fire       `cbor:"11,keyasint,omitempty"` // the last that started a workflow, oldest first
	Fired    int64        `cbor:"12,keyasint,omitempty"`
	Failed   int64        `cbor:"13,keyasint,omitempty"` // to start
	Skipped  int64        `cbor:"14,keyasint,omitempty"`
	LastSkip string       `cbor:"15,keyasint,omitempty"` // the reason
	Current  string       `cbor:"16,keyasint,omitempty"` // the last workflow that it started, but for a backfill's

	// Upcoming is the next few occurrences. It is not stored.
	Upcoming []history.Time `cbor:"30,keyasint,omitempty"`
}

// Status returns the contract's word for it.
func (s *Schedule) Status() string {
	switch {
	case s.DeletedAt != 0:
		return "deleted"
	case s.PausedAt != 0:
		return "paused"
	}
	return "active"
}

// Latest returns the zero Fire if it has started nothing.
func (s *Schedule) Latest() Fire {
	if len(s.Recent) == 0 {
		return Fire{}
	}
	return s.Recent[len(s.Recent)-1]
}

// A Due is an occurrence that has yet to be dealt with.
type Due struct {
	At         history.Time `cbor:"1,keyasint"`
	WorkflowID string       `cbor:"2,keyasint"` // that it would start
}

// A Fire is what came of one.
type Fire struct {
	Due
	Outcome FireOutcome   `cbor:"3,keyasint"`
	RunID   history.RunID `cbor:"4,keyasint,omitzero"`
	Reason  string        `cbor:"5,keyasint,omitempty"` // why it started nothing
	FiredAt history.Time  `cbor:"6,keyasint,omitempty"`
}

// FireOutcome is the contract's word for that.
type FireOutcome string

// The outcomes.
const (
	Triggered  FireOutcome = "triggered"
	Buffered   FireOutcome = "buffered"
	BufferFull FireOutcome = "buffer_full"
	Skipped    FireOutcome = "skipped"
)

// A ScheduleRef names one.
type ScheduleRef struct{ ID string }

// Check refuses a malformed id.
func (r ScheduleRef) Check() error {
	if len(r.ID) > MaxScheduleIDSize {
		return Invalid.Errorf("a schedule's id is at most %d bytes", MaxScheduleIDSize)
	}
	return CheckName("schedule id", r.ID)
}

// PutScheduleRequest creates a schedule or replaces its plan. It is safe to repeat, unless it only creates.
type PutScheduleRequest struct {
	ID       string
	Mode     PutMode
	Plan     Plan
	Revision int64   // if set, any other is [Inapplicable]
	Note     *string // nil leaves it
	Paused   bool    // if it is created
	By       string
}

// Values implements [history.Carrier].
func (r *PutScheduleRequest) Values() history.Values { return history.Values{&r.Plan.Input} }

// Check refuses a malformed request, but leaves the spec to the engine.
func (r PutScheduleRequest) Check() error {
	p := r.Plan
	if p.Jitter < 0 || p.Jitter > MaxJitter || p.CatchUp < 0 || p.MaxRuns < 0 {
		return Invalid.Errorf("a schedule's jitter is at most %v, and neither that, its catch-up nor its number of runs can be negative", MaxJitter)
	} else if p.Terms.AgainIfClosed {
		return Invalid.Errorf("a schedule starts each workflow under an id of its own, and never again")
	}
	return cmp.Or(ScheduleRef{r.ID}.Check(), checkOverlap(p.Overlap), p.Start(r.ID).Check(), checkNote(r.Note, r.By))
}

func checkOverlap(o Overlap) error {
	if !slices.Contains(Overlaps, o) {
		return Invalid.Errorf("%.40q is not one of the overlap policies %v", o, Overlaps)
	}
	return nil
}

func checkNote(note *string, by string) error {
	return cmp.Or(checkProse("a note", *cmp.Or(note, new(string))), checkOptionalName("operator", by))
}

// A ScheduleControl changes whether a schedule fires.
type ScheduleControl string

// The controls.
const (
	PauseSchedule  ScheduleControl = "pause"
	ResumeSchedule ScheduleControl = "resume"
	DeleteSchedule ScheduleControl = "delete"
)

// ControlScheduleRequest asks for one.
type ControlScheduleRequest struct {
	ID      string
	Control ScheduleControl
	Note    *string // nil leaves it
	By      string
}

// Check refuses a malformed request.
func (r ControlScheduleRequest) Check() error {
	if !slices.Contains([]ScheduleControl{PauseSchedule, ResumeSchedule, DeleteSchedule}, r.Control) {
		return Invalid.Errorf("a schedule can be told to pause, resume or delete, not %.40q", r.Control)
	}
	return cmp.Or(ScheduleRef{r.ID}.Check(), checkNote(r.Note, r.By))
}

// FireRequest triggers a schedule now or, with a range, backfills it.
type FireRequest struct {
	ID        string
	From, To  history.Time // an occurrence at From is in the range, and one at To is not
	Overlap   Overlap      // the schedule's, if empty
	RequestID string       // makes a trigger safe to repeat, as a backfill always is
	By        string
}

// Check refuses a malformed request.
func (r FireRequest) Check() error {
	if r.IsBackfill() && (r.From <= 0 || r.From >= r.To) {
		return Invalid.Errorf("a backfill must start after 1970 began, and before it ends")
	}
	return cmp.Or(ScheduleRef{r.ID}.Check(), checkOverlap(cmp.Or(r.Overlap, Skip)), checkOptionalName("request id", r.RequestID), checkNote(nil, r.By))
}

// IsBackfill reports whether it has a range.
func (r FireRequest) IsBackfill() bool { return r.From != 0 || r.To != 0 }

// Fires holds what came of each occurrence, in order.
type Fires struct {
	Fires    []Fire
	Buffered int // how many now are
}

// ListSchedulesRequest asks for a page of schedules, newest first.
type ListSchedulesRequest struct {
	Status, Workflow, Query string // any, if empty
	After                   ScheduleCursor
	Limit                   int
}

// A ScheduleCursor is a place in that order.
type ScheduleCursor struct {
	CreatedAt history.Time
	ID        string
}

// Check refuses a malformed request.
func (r ListSchedulesRequest) Check() error {
	if !slices.Contains([]string{"", "active", "paused"}, r.Status) {
		return Invalid.Errorf("a schedule is active or paused, not %.40q", r.Status)
	}
	return cmp.Or(checkPageSize(r.Limit), checkOptionalName("workflow name", r.Workflow), checkOptionalName("schedule id", r.After.ID))
}

// ScheduleList is the page. It leaves out each input.
type ScheduleList struct {
	Schedules []Schedule
	Next      ScheduleCursor // zero on the last page
}

// ScheduleHistoryRequest asks for a schedule's events after a position. They outlast it.
type ScheduleHistoryRequest struct {
	ID    string
	After int64
	Limit int
}

// Check refuses a malformed request.
func (r ScheduleHistoryRequest) Check() error {
	return cmp.Or(ScheduleRef{r.ID}.Check(), checkPageSize(r.Limit))
}
