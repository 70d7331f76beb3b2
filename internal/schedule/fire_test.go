package schedule

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/internal/avro"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/visibility"
)

// A world is a schedule that was created at the epoch and is due every ten minutes, with its workflows.
type world struct {
	*testing.T
	protocol.Schedule
	now      history.Time
	statuses map[string]protocol.Status
	refusal  error // of every start
}

func minute(n int) history.Time { return epoch.Add(time.Duration(n) * time.Minute) }

func newWorld(t *testing.T, plan protocol.Plan) *world {
	w := &world{T: t, now: epoch, statuses: map[string]protocol.Status{}}
	plan.Spec.Intervals, plan.Overlap = []protocol.Interval{{Every: 10 * time.Minute}}, cmp.Or(plan.Overlap, protocol.AllowAll)
	w.put(protocol.PutScheduleRequest{Plan: plan}, "ScheduleCreated")
	return w
}

func (w *world) Status(id string) (protocol.Status, error) { return w.statuses[id], nil }

func (w *world) Start(r protocol.StartRequest, _ *history.ScheduleTriggered) error {
	if w.refusal == nil {
		w.statuses[r.WorkflowID] = protocol.Running
	}
	return w.refusal
}

func (w *world) closeLatest() { w.statuses[w.Latest().WorkflowID] = protocol.Completed }

// change wants these events, or this refusal.
func (w *world) change(do func(*Change) error, want string) {
	w.Helper()
	c := &Change{Schedule: &w.Schedule, Now: w.now}
	var got []string
	if err := do(c); err != nil {
		got = append(got, err.Error())
	}
	for _, e := range c.Events {
		if got = append(got, e.Type().String()); e.Type() == history.TypeScheduleUpdated {
			got = append(got, e.(*history.ScheduleUpdated).Changed...)
		}
	}
	if text := strings.Join(got, " "); !strings.HasSuffix(text, want) || want == "" && text != "" {
		w.Errorf("want %q, got %q", want, text)
	}
}

func (w *world) put(r protocol.PutScheduleRequest, want string) {
	w.Helper()
	r.ID = "report"
	w.change(func(c *Change) error { return c.Put(r) }, want)
}

func (w *world) control(control protocol.ScheduleControl, want string) {
	w.Helper()
	w.change(func(c *Change) error { return c.Control(protocol.ControlScheduleRequest{Control: control}) }, want)
}

// fire rolls back at an obstacle, as an engine does. A terminated workflow closes at once, and a
// cancelled one takes its time. It wants the minute of each occurrence, and what came of it.
func (w *world) fire(do func(*Firing) error, want string) {
	w.Helper()
	var got []string
	for told := ""; ; {
		f := &Firing{Change: &Change{Schedule: new(w.Schedule), Now: w.now}, Runs: w, Most: 4, Told: told}
		err := do(f)
		if obstacle, ok := errors.AsType[*Obstacle](err); ok && obstacle.WorkflowID != told {
			if told, got = obstacle.WorkflowID, append(got, "stop"); obstacle.Terminate {
				w.statuses[told] = protocol.Terminated
			}
			continue
		} else if err != nil {
			w.Fatal(err)
		}
		for _, fire := range f.Fires {
			got = append(got, fmt.Sprint(fire.At.Sub(epoch).Minutes(), " ", cmp.Or(fire.Reason, string(fire.Outcome))))
		}
		w.Schedule = *f.Schedule
		equal(w.T, fmt.Sprint("at ", w.now), want, strings.Join(got, ", "))
		return
	}
}

func (w *world) tick(at int, want string) {
	w.Helper()
	w.now = minute(at)
	w.fire((*Firing).Tick, want)
}

func (w *world) backfill(from, to int, overlap protocol.Overlap, want string) {
	w.Helper()
	times, err := Occurrences(w.Plan.Spec, protocol.FireRequest{From: minute(from), To: minute(to)})
	w.fire(func(f *Firing) error { return cmp.Or(err, f.Backfill(times, overlap)) }, want)
}

func (w *world) trigger(request, want string) {
	w.Helper()
	w.fire(func(f *Firing) error { return f.Trigger(protocol.FireRequest{RequestID: request}) }, want)
}

func TestOverlapPolicies(t *testing.T) {
	// Two occurrences come while the first workflow is open, and then the latest closes, twice.
	for overlap, want := range map[protocol.Overlap][4]string{
		protocol.Skip:           {"20 overlap_policy_skip", "30 overlap_policy_skip"},
		protocol.BufferOne:      {"20 buffered", "30 buffer_full", "20 triggered"},
		protocol.BufferAll:      {"20 buffered", "30 buffered", "20 triggered", "30 triggered"},
		protocol.AllowAll:       {"20 triggered", "30 triggered"},
		protocol.CancelOther:    {"stop, 20 buffered", "stop, 30 buffered", "30 triggered"},
		protocol.TerminateOther: {"stop, 20 triggered", "stop, 30 triggered"},
	} {
		t.Run(string(overlap), func(t *testing.T) {
			w := newWorld(t, protocol.Plan{Overlap: overlap})
			w.tick(9, "")
			w.tick(10, "10 triggered")
			w.tick(20, want[0])
			w.tick(30, want[1])
			w.tick(30, "")
			equal(t, "whether it awaits the first", want[2] != "", Awaited(&w.Schedule) == "report-20260101T001000Z")
			for _, want := range want[2:] {
				w.closeLatest()
				w.tick(31, want)
			}
			w.closeLatest()
			w.tick(40, "40 triggered")
		})
	}
}

func TestCatchUp(t *testing.T) {
	w := newWorld(t, protocol.Plan{})
	w.tick(5_000_005, "10 missed_catch_up_window, 5e+06 triggered") // the latest fires however late it is
	equal(t, "the next", minute(5_000_010), w.Next)

	w = newWorld(t, protocol.Plan{CatchUp: 45 * time.Minute})
	w.tick(105, "10 missed_catch_up_window, 60 triggered, 70 triggered, 80 triggered")
	w.tick(105, "90 triggered, 100 triggered")

	for _, overlap := range []protocol.Overlap{protocol.Skip, protocol.BufferOne} { // which could not run them all
		w = newWorld(t, protocol.Plan{CatchUp: time.Hour, Overlap: overlap})
		w.tick(35, "10 missed_catch_up_window, 30 triggered")
	}
	w = newWorld(t, protocol.Plan{CatchUp: time.Hour, Overlap: protocol.TerminateOther})
	w.tick(25, "10 missed_catch_up_window")
	w.tick(25, "20 triggered")
}

func TestJitterDelaysButLosesNothing(t *testing.T) {
	const jitter = 25 * time.Minute // longer than the interval
	w, delays := newWorld(t, protocol.Plan{Jitter: jitter}), map[time.Duration]bool{}
	for w.Next <= minute(1000) {
		due := DueAt(&w.Schedule)
		if delays[due.Sub(w.Next)] = true; due < w.Next || due > w.Next.Add(jitter) {
			t.Fatalf("%v is due at %v", w.Next, due)
		}
		for _, now := range []history.Time{due - 1, due} {
			f := &Firing{Change: &Change{Schedule: &w.Schedule, Now: now}, Runs: w, Most: 1}
			if err := f.Tick(); err != nil || (len(f.Fires) == 1) != (now == due) {
				t.Fatalf("%v from when it is due: %v (%v)", now.Sub(due), f.Fires, err)
			}
		}
	}
	equal(t, "fires and different delays", [2]int{100, 100}, [2]int{int(w.Fired), len(delays)})
}

func TestMaxRunsCountsOnlyStarts(t *testing.T) {
	w := newWorld(t, protocol.Plan{MaxRuns: 2, CatchUp: time.Hour})
	w.refusal = protocol.OverQuota.Errorf("full")
	w.tick(10, "10 namespace_quota_exhausted")
	w.refusal = nil
	w.tick(50, "20 triggered, 30 triggered")
	equal(t, "its status", "deleted", w.Schedule.Status())
	w.backfill(0, 1, "", "0 remaining_actions_exhausted")

	plan := w.Plan
	w.put(protocol.PutScheduleRequest{Plan: plan}, "") // the program has only restarted
	plan.MaxRuns++
	w.put(protocol.PutScheduleRequest{Plan: plan}, "ScheduleCreated")
	w.tick(60, "60 triggered")
	plan.MaxRuns = 1
	w.put(protocol.PutScheduleRequest{Plan: plan}, "max_runs ScheduleDeleted")
}

func TestPauseFiresNothingAndCatchesUpNothing(t *testing.T) {
	w := newWorld(t, protocol.Plan{CatchUp: time.Hour})
	w.control(protocol.PauseSchedule, "SchedulePaused")
	w.control(protocol.PauseSchedule, "")
	w.tick(25, "")
	w.trigger("a", "25 status_not_triggerable")
	w.backfill(0, 1, "", "0 status_not_triggerable")
	w.control(protocol.ResumeSchedule, "ScheduleResumed")
	w.tick(30, "30 triggered")
	w.control(protocol.DeleteSchedule, "ScheduleDeleted")
	w.control(protocol.ResumeSchedule, `no schedule has the id ""`)
	w.tick(40, "")
}

func TestTriggerIsSafeToRepeat(t *testing.T) {
	w := newWorld(t, protocol.Plan{Overlap: protocol.BufferAll})
	for range 2 {
		w.trigger("a", "0 triggered")
		w.trigger("b", "0 buffered")
	}
	equal(t, "started and buffered", [2]int{1, 1}, [2]int{len(w.statuses), len(w.Buffered)})
}

func TestBackfill(t *testing.T) {
	w := newWorld(t, protocol.Plan{Overlap: protocol.Skip})
	w.backfill(-30, -10, "", "-30 triggered, -20 overlap_policy_skip")
	w.backfill(-30, 0, protocol.BufferOne, "-30 already_fired, -20 triggered, -10 triggered")
	equal(t, "the next", minute(10), w.Next)

	r := protocol.FireRequest{From: epoch, To: minute(10 * protocol.MaxBackfill)}
	times, _ := Occurrences(w.Plan.Spec, r)
	equal(t, "occurrences", protocol.MaxBackfill, len(times))
	r.To = history.MaxTime
	if _, err := Occurrences(w.Plan.Spec, r); !errors.Is(err, protocol.Invalid) || !strings.Contains(err.Error(), minute(10*protocol.MaxBackfill).String()) {
		t.Errorf("got %v", err)
	}
}

func TestDeclaringAgainChangesOnlyWhatDiffers(t *testing.T) {
	w := newWorld(t, protocol.Plan{Input: avro.List()})
	w.now = minute(15) // with an occurrence overdue
	plan, before := w.Plan, w.Schedule
	w.put(protocol.PutScheduleRequest{Plan: plan, Paused: true}, "")
	w.put(protocol.PutScheduleRequest{Plan: plan, Mode: protocol.OnlyCreate}, `already a schedule "report"`)
	w.put(protocol.PutScheduleRequest{Plan: plan, Revision: 7}, "changed meanwhile")
	equal(t, "the schedule", before, w.Schedule)

	plan.Input, plan.CatchUp = avro.List(avro.Text("new")), time.Hour
	w.put(protocol.PutScheduleRequest{Plan: plan, Note: new("why")}, "ScheduleUpdated action catch_up_seconds note")
	equal(t, "the next", minute(10), w.Next)
	plan.Spec = protocol.Spec{Cron: []string{"@hourly"}}
	w.put(protocol.PutScheduleRequest{Plan: plan}, "ScheduleUpdated spec")
	equal(t, "the next", minute(60), w.Next)

	w.control(protocol.PauseSchedule, "SchedulePaused")
	w.put(protocol.PutScheduleRequest{Plan: before.Plan}, "ScheduleUpdated spec action catch_up_seconds")
	equal(t, "its status and next", "paused 0", fmt.Sprint(w.Schedule.Status(), " ", int64(DueAt(&w.Schedule))))
}

func TestMatcher(t *testing.T) {
	s := &protocol.Schedule{ID: "report", Plan: protocol.Plan{Tags: history.Tags{Attributes: history.Attributes{{Name: "Size", Value: avro.Integer(3)}}}}}
	types := visibility.Types{"Size": history.AttributeInt}
	for query, want := range map[string]bool{"": true, `ScheduleId = "report" AND Size = 3`: true, "Size = 4": false, `Status = "paused"`: false} {
		if m, err := NewMatcher(protocol.ListSchedulesRequest{Query: query}, types); err != nil || m.Matches(s) != want {
			t.Errorf("%s: want %t (%v)", query, want, err)
		}
	}
	for query, want := range map[string]error{"Size > 3": ErrPredicate, "Size = 3 OR Size = 4": ErrPredicate, "Colour = 1": ErrField, "Size = x": protocol.Invalid} {
		if _, err := NewMatcher(protocol.ListSchedulesRequest{Query: query}, types); !errors.Is(err, want) {
			t.Errorf("%s: want %v, got %v", query, want, err)
		}
	}
}

func TestABackfillLeavesTheSchedulesOwnRunAlone(t *testing.T) {
	w := newWorld(t, protocol.Plan{Overlap: protocol.Skip})
	w.tick(10, "10 triggered")
	w.backfill(-10, 0, protocol.AllowAll, "-10 triggered")
	w.closeLatest()
	w.tick(20, "20 overlap_policy_skip")

	w = newWorld(t, protocol.Plan{Overlap: protocol.TerminateOther})
	w.tick(10, "10 triggered")
	w.backfill(-10, 0, "", "-10 overlap_policy_skip")
}

func TestWhatIsBufferedWaitsForRoom(t *testing.T) {
	w := newWorld(t, protocol.Plan{Overlap: protocol.BufferAll})
	w.tick(10, "10 triggered")
	w.tick(20, "20 buffered")
	w.closeLatest()
	w.fire(func(f *Firing) error { f.NoRoom = true; return f.Tick() }, "")
	w.tick(21, "20 triggered")
}
