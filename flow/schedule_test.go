package flow_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/flow"
)

// midnight is when the virtual clock starts.
var midnight = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

// A shift notes when it was due and when it began, in minutes, and then lasts as long as its input.
// It takes a minute to clean up.
var shift = flow.Workflow[time.Duration, flow.None]{Name: "shift"}

func (w *world) serveShifts() *journal[string] {
	began := new(journal[string])
	w.serve(func(worker *flow.Worker) {
		shift.Handle(worker, func(ctx *flow.Context, lasts time.Duration) (none flow.None, _ error) {
			if _, err := noted(ctx, began, fmt.Sprint(ctx.ScheduledAt().Sub(midnight).Minutes(), "@", ctx.Now().Sub(midnight).Minutes())); err != nil {
				return none, err
			}
			flow.OnFailure(ctx, func(ctx *flow.Context) error { return flow.Sleep(ctx, time.Minute) })
			return none, flow.Sleep(ctx, lasts)
		})
	})
	return began
}

func (w *world) declare(s flow.Schedule, lasts time.Duration) {
	w.Helper()
	s.ID = id
	w.must(shift.Schedule(w.ctx, w.client, s, lasts))
}

func (w *world) schedule() flow.ScheduleState {
	w.Helper()
	w.settle()
	s, err := w.client.DescribeSchedule(w.ctx, id)
	w.must(err)
	return s
}

func TestDeclaringAScheduleAgainKeepsItsPlaceAndItsPause(t *testing.T) {
	inEachMode(t, func(w *world) {
		began, s := w.serveShifts(), flow.Schedule{Cron: "* * * * *", Zone: "Asia/Kolkata"}
		w.declare(s, 0)
		w.pass(time.Minute)
		before := w.schedule()
		w.declare(s, 0)
		w.equal(w.schedule(), before)

		w.must(w.client.PauseSchedule(w.ctx, id, byAda))
		s.Cron = "33 5 * * *; 35 5 * * *"
		w.declare(s, 0)
		w.pass(3 * time.Minute)
		w.equal([]any{w.schedule().Paused, w.schedule().Note}, []any{true, byAda.Reason})
		w.must(w.client.ResumeSchedule(w.ctx, id, byAda))
		w.pass(time.Minute)
		w.equal(began.all(), []string{"1@1", "5@5"})

		w.must(w.client.DeleteSchedule(w.ctx, id, byAda))
		w.is(errOf(w.client.DescribeSchedule(w.ctx, id)), flow.ErrNoSuchSchedule)
		w.is(shift.Schedule(w.ctx, w.client, flow.Schedule{ID: id, Cron: "61 * * * *"}, 0), flow.ErrInvalid)
	})
}

func TestOverlapPolicies(t *testing.T) {
	for overlap, want := range map[flow.Overlap][]string{
		flow.OverlapSkip:           {"2@2", "8@8"},
		flow.OverlapAllowAll:       {"2@2", "4@4", "6@6", "8@8", "10@10", "12@12"},
		flow.OverlapBufferOne:      {"2@2", "4@6.5", "8@11"},
		flow.OverlapBufferAll:      {"2@2", "4@6.5", "6@11"},
		flow.OverlapCancelOther:    {"2@2", "4@5", "6@7", "8@9", "10@11"},
		flow.OverlapTerminateOther: {"2@2", "4@4", "6@6", "8@8", "10@10", "12@12"},
	} {
		t.Run(string(overlap), func(t *testing.T) {
			inOneWorld(t, func(w *world) {
				began := w.serveShifts()
				w.declare(flow.Schedule{Every: 2 * time.Minute, Overlap: overlap}, 270*time.Second)
				w.pass(12 * time.Minute)
				w.equal(began.all(), want)
				status := map[flow.Overlap]flow.Status{flow.OverlapCancelOther: flow.StatusCancelled, flow.OverlapTerminateOther: flow.StatusTerminated}[overlap]
				if status == "" {
					status = flow.StatusCompleted
				}
				w.equal(w.describeID("test-20000101T000200Z").Status, status)
			})
		})
	}
}

func TestAScheduleCatchesUpAfterAnOutage(t *testing.T) {
	for catchUp, want := range map[time.Duration][]string{
		0:                {"40@45"},
		20 * time.Minute: {"30@45", "40@45"},
		time.Hour:        {"10@45", "20@45", "30@45", "40@45"},
	} {
		t.Run(catchUp.String(), func(t *testing.T) {
			inOneWorld(t, func(w *world) {
				w.declare(flow.Schedule{Every: 10 * time.Minute, Overlap: flow.OverlapAllowAll, CatchUp: catchUp}, 0)
				w.close()
				w.pass(45 * time.Minute)
				w.open()
				began := w.serveShifts()
				w.settle()
				w.equal(slices.Sorted(slices.Values(began.all())), want)
				w.equal(w.schedule().Upcoming[0], midnight.Add(50*time.Minute))
			})
		})
	}
}

func TestTriggerAndBackfill(t *testing.T) {
	t.Parallel()
	inMode(t, overHTTP, func(w *world) {
		began := w.serveShifts()
		w.declare(flow.Schedule{Cron: "@hourly"}, time.Minute)
		outcomes := func(fires []flow.Fire, err error) (all []string) {
			w.must(err)
			w.settle()
			for _, f := range fires {
				all = append(all, f.Outcome+" "+f.Reason)
			}
			return all
		}
		trigger := func() ([]flow.Fire, error) {
			fire, err := w.client.TriggerSchedule(w.ctx, id, "")
			return []flow.Fire{fire}, err
		}
		backfill := func(hours time.Duration) ([]flow.Fire, error) {
			return w.client.BackfillSchedule(w.ctx, id, midnight.Add(-hours*time.Hour), midnight, flow.OverlapAllowAll)
		}
		w.equal(outcomes(trigger()), []string{"triggered "})
		w.equal(outcomes(trigger()), []string{"skipped overlap_policy_skip"})
		w.equal(outcomes(backfill(1)), []string{"triggered "})
		w.equal(outcomes(backfill(2)), []string{"triggered ", "skipped already_fired"})
		w.is(errOf(backfill(1001)), flow.ErrInvalid)
		w.is(errOf(w.client.BackfillSchedule(w.ctx, id, midnight.Add(time.Hour), midnight.Add(3*time.Hour), flow.OverlapAllowAll)), flow.ErrInvalid)
		w.equal(began.all(), []string{"0@0", "-60@0", "-120@0"})
		w.is(errOf(w.client.TriggerSchedule(w.ctx, "other", "")), flow.ErrNoSuchSchedule)
	})
}

func TestAScheduleKeepsItsLargeInput(t *testing.T) {
	t.Parallel()
	inMode(t, cached, func(w *world) {
		w.config.Retention = time.Hour
		w.lowerThreshold()
		w.must(carry.Schedule(w.ctx, w.client, flow.Schedule{ID: id, Every: 6 * time.Hour, MaxRuns: 2}, large("input")))
		var got journal[string]
		for range 2 { // the first run is deleted before the second starts
			w.pass(6*time.Hour - time.Since(midnight)%(6*time.Hour))
			stop := w.serve(func(worker *flow.Worker) {
				carry.Handle(worker, func(ctx *flow.Context, in string) (string, error) {
					return flow.Step(ctx, "read", func(context.Context) (string, error) { got.add(brief(in)); return "", nil })
				})
			})
			w.settle()
			stop()
			w.equal(len(w.runs(flow.Filter{})), 1)
		}
		w.equal(got.all(), []string{"large input", "large input"})
		w.pass(6 * time.Hour)
		w.equal([]int{len(w.runs(flow.Filter{})), w.storedValues()}, []int{0, 0})
	})
}
