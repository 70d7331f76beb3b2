package schedule

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

const (
	// defaultCatchUp is how late an occurrence may be, unless it is the latest to have been missed.
	defaultCatchUp = time.Minute
	// maxRecent is how many fires a schedule's description shows.
	maxRecent = 10
)

// Runs are the workflows of the schedule's namespace, within the change's transaction.
type Runs interface {
	// Status returns that of the workflow's last run, or none.
	Status(workflowID string) (protocol.Status, error)
	// Start fills in the trigger's run id. It may refuse with [protocol.OverQuota].
	Start(protocol.StartRequest, *history.ScheduleTriggered) error
}

// An Obstacle is a workflow that must be told to stop, before the change is made again.
type Obstacle struct {
	WorkflowID string
	Terminate  bool
}

func (o *Obstacle) Error() string {
	return fmt.Sprintf("workflow %q must be stopped first", o.WorkflowID)
}

// A Firing deals with a schedule's occurrences.
type Firing struct {
	*Change
	Runs Runs
	// Most bounds the occurrences that one change deals with.
	Most int
	// Told is the workflow that was last an [Obstacle].
	Told string
	// NoRoom keeps what is buffered where it is, as the namespace could not start it.
	NoRoom bool
	Fires  []protocol.Fire

	backfilling bool
}

// DueAt returns when its next occurrence fires, or zero. The jitter is the same at every node.
func DueAt(s *protocol.Schedule) history.Time {
	if s.Next == 0 || s.Plan.Jitter <= 0 {
		return s.Next
	}
	sum := sha256.Sum256(fmt.Append(nil, s.ID, " ", s.Next))
	return s.Next.Add(time.Duration(binary.BigEndian.Uint64(sum[:]) % uint64(s.Plan.Jitter)))
}

// Awaited returns the workflow at whose close a buffered occurrence fires, if there is one.
func Awaited(s *protocol.Schedule) string {
	if len(s.Buffered) == 0 || s.PausedAt != 0 {
		return ""
	}
	return s.Current
}

// occurrence names the workflow after the time, so that no occurrence can fire twice.
func (f *Firing) occurrence(at history.Time) protocol.Due {
	return protocol.Due{At: at, WorkflowID: f.ID + at.Std().Format("-20060102T150405Z")}
}

// Tick fires what is due, or as much of that as one change should.
func (f *Firing) Tick() error {
	if !f.Exists() || f.PausedAt != 0 {
		return nil
	}
	calendar, err := NewCalendar(f.Plan.Spec)
	if err == nil {
		err = f.release()
	}
	// Jitter makes an occurrence late on purpose. A policy that cannot run them all gets the latest.
	oldest := f.Now.Add(-f.Plan.Jitter)
	if f.Plan.Overlap == protocol.AllowAll || f.Plan.Overlap == protocol.BufferAll {
		oldest = oldest.Add(-cmp.Or(f.Plan.CatchUp, defaultCatchUp))
	}
	for err == nil && f.Next != 0 && DueAt(f.Schedule) <= f.Now && !f.isFull() {
		if first := min(cmp.Or(calendar.Next(max(oldest, f.Next)-1), history.MaxTime), calendar.last(f.Next, f.Now)); first > f.Next {
			f.skip(f.occurrence(f.Next), protocol.Skipped, "missed_catch_up_window")
			f.Next = first
			continue
		}
		due := f.occurrence(f.Next)
		f.Next = calendar.Next(f.Next)
		err = f.fire(due, f.Plan.Overlap)
	}
	return err
}

// isFull also ends a change before it would have to stop a workflow that it has yet to commit.
func (f *Firing) isFull() bool {
	return len(f.Fires) >= f.Most || f.stopsOthers() && len(f.Fires) > 0
}

func (f *Firing) stopsOthers() bool {
	return f.Plan.Overlap == protocol.CancelOther || f.Plan.Overlap == protocol.TerminateOther
}

// release starts the first of the buffered, once the workflow before has closed.
func (f *Firing) release() error {
	for len(f.Buffered) > 0 && len(f.Fires) < f.Most && !f.NoRoom {
		if open, err := f.latestIsOpen(); open || err != nil {
			return err
		}
		due := f.Buffered[0]
		f.Buffered = f.Buffered[1:]
		if err := f.fire(due, protocol.AllowAll); err != nil {
			return err
		}
	}
	return nil
}

// latest returns the workflow that a fire would overlap. A backfill's never hide the schedule's own.
func (f *Firing) latest() string {
	if f.backfilling {
		return f.Latest().WorkflowID
	}
	return f.Current
}

func (f *Firing) latestIsOpen() (bool, error) {
	if f.latest() == "" {
		return false, nil
	}
	status, err := f.Runs.Status(f.latest())
	return status == protocol.Running, err
}

// Trigger fires once, now. A repeat of the request finds what the first did.
func (f *Firing) Trigger(r protocol.FireRequest) error {
	sum := sha256.Sum256([]byte(r.RequestID))
	due := protocol.Due{At: f.Now, WorkflowID: fmt.Sprintf("%s-manual-%x", f.ID, sum[:6])}
	if i := slices.IndexFunc(f.Recent, func(earlier protocol.Fire) bool { return earlier.WorkflowID == due.WorkflowID }); i >= 0 {
		f.Fires = append(f.Fires, f.Recent[i])
		return nil
	} else if !f.Exists() {
		return Missing(r.ID)
	}
	return f.fire(due, cmp.Or(r.Overlap, f.Plan.Overlap))
}

// Occurrences returns those that a backfill asks for.
func Occurrences(spec protocol.Spec, r protocol.FireRequest) (times []history.Time, _ error) {
	calendar, err := NewCalendar(spec)
	for at := calendar.Next(r.From - 1); at != 0 && at < r.To; at = calendar.Next(at) {
		if times = append(times, at); len(times) > protocol.MaxBackfill {
			return nil, protocol.Invalid.Errorf("the range has over %d occurrences, and the first %[1]d end before %v; backfill it in parts", protocol.MaxBackfill, at)
		}
	}
	return times, err
}

// Backfill fires the first of the occurrences, and as many more as one change should.
func (f *Firing) Backfill(times []history.Time, overlap protocol.Overlap) error {
	if overlap == "" && f.stopsOthers() { // which must be asked for, as the past would stop the present
		overlap = protocol.Skip
	}
	overlap, f.backfilling = cmp.Or(overlap, f.Plan.Overlap), true
	count := min(len(times), f.Most)
	switch overlap {
	case protocol.BufferOne, protocol.BufferAll:
		overlap = protocol.AllowAll
	case protocol.CancelOther, protocol.TerminateOther:
		count = 1
	}
	for _, at := range times[:count] {
		if err := f.fire(f.occurrence(at), overlap); err != nil {
			return err
		}
	}
	return nil
}

// fire adds exactly one to Fires, unless it fails.
func (f *Firing) fire(due protocol.Due, overlap protocol.Overlap) error {
	earlier, err := f.Runs.Status(due.WorkflowID)
	if err != nil {
		return err
	}
	open, err := f.latestIsOpen()
	switch latest := f.latest(); {
	case err != nil:
		return err
	case f.exhausted():
		f.Fires = append(f.Fires, protocol.Fire{Due: due, Outcome: protocol.Skipped, Reason: "remaining_actions_exhausted"})
	case f.PausedAt != 0 || f.DeletedAt != 0:
		f.skip(due, protocol.Skipped, "status_not_triggerable")
	case earlier != "":
		f.skip(due, protocol.Skipped, "already_fired")
	case slices.ContainsFunc(f.Buffered, func(other protocol.Due) bool { return other.WorkflowID == due.WorkflowID }):
		f.Fires = append(f.Fires, protocol.Fire{Due: due, Outcome: protocol.Buffered})
	case !open || overlap == protocol.AllowAll:
		return f.start(due, overlap)
	case overlap == protocol.Skip:
		f.skip(due, protocol.Skipped, "overlap_policy_skip")
	case overlap == protocol.BufferOne && len(f.Buffered) > 0, overlap == protocol.BufferAll && len(f.Buffered) >= protocol.MaxBackfill:
		f.skip(due, protocol.BufferFull, "buffer_full")
	case overlap == protocol.BufferOne, overlap == protocol.BufferAll:
		f.buffer(due)
	case f.Told != latest:
		return &Obstacle{latest, overlap == protocol.TerminateOther}
	default: // it is cleaning up, and only the newest occurrence waits for that
		f.Skipped, f.Buffered = f.Skipped+int64(len(f.Buffered)), nil
		f.buffer(due)
	}
	return nil
}

func (f *Firing) buffer(due protocol.Due) {
	f.Buffered, f.Fires = append(f.Buffered, due), append(f.Fires, protocol.Fire{Due: due, Outcome: protocol.Buffered})
}

func (f *Firing) skip(due protocol.Due, outcome protocol.FireOutcome, reason string) {
	f.Skipped, f.LastSkip = f.Skipped+1, reason
	f.record(&history.ScheduleTriggerSkipped{Reason: reason, Count: f.Skipped, Author: f.author()})
	f.Fires = append(f.Fires, protocol.Fire{Due: due, Outcome: outcome, Reason: reason})
}

func (f *Firing) start(due protocol.Due, overlap protocol.Overlap) error {
	trigger := &history.ScheduleTriggered{
		Occurrence: history.Occurrence{Schedule: f.ID, At: due.At}, WorkflowID: due.WorkflowID, Number: f.Fired + 1,
		Overlap: string(f.Plan.Overlap), Effective: string(overlap), Zone: cmp.Or(f.Plan.Spec.Zone, "UTC"), Author: f.author(),
	}
	if cron := f.Plan.Spec.Cron; len(cron) == 1 {
		trigger.Cron = cron[0]
	}
	if err := f.Runs.Start(f.Plan.Start(due.WorkflowID), trigger); errors.Is(err, protocol.OverQuota) {
		f.Failed++
		f.skip(due, protocol.Skipped, "namespace_quota_exhausted")
		return nil
	} else if err != nil {
		return err
	}
	fired := protocol.Fire{Due: due, Outcome: protocol.Triggered, RunID: trigger.RunID, FiredAt: f.Now}
	f.Fired, f.Fires = f.Fired+1, append(f.Fires, fired)
	f.Recent = append(f.Recent[max(0, len(f.Recent)+1-maxRecent):], fired)
	if !f.backfilling {
		f.Current = due.WorkflowID
	}
	f.record(trigger)
	f.endIfExhausted()
	return nil
}
