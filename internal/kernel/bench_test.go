package kernel

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A driver applies inputs with none of an instance's checks.
type driver struct {
	*State
	b     *testing.B
	env   *Env
	lease protocol.Lease // of the workflow task, which it never lets go
	value history.Payload
}

func newDriver(b *testing.B) *driver {
	d := &driver{State: New(testKey), b: b, env: newEnv(), value: text("value")}
	d.env.Limits = protocol.Limits{PendingActivities: math.MaxInt, PendingChildren: math.MaxInt, HistoryEvents: math.MaxInt}
	d.must(start("order", d.value))
	d.lease = d.grant(workflowStep)
	return d
}

func (d *driver) must(in Input) {
	if _, err := d.Apply(in, epoch, d.env); err != nil {
		d.b.Fatal(err)
	}
}

func (d *driver) grant(step int) protocol.Lease {
	d.must(Grant{step, Terms{Term: time.Minute}})
	return d.Assignment(step).Lease
}

func (d *driver) advance(commands ...protocol.Command) {
	d.must(Advance{AdvanceRequest: protocol.AdvanceRequest{Lease: d.lease, Commands: commands}})
}

func (d *driver) schedule(local bool) *protocol.ScheduleActivity {
	ref := history.ActivityRef{Step: d.lastStep + 1, Name: "charge", Local: local}
	return &protocol.ScheduleActivity{ActivityScheduled: history.ActivityScheduled{ActivityRef: ref, Input: d.value}}
}

// BenchmarkStep times the one transition of a Step, that far into a run.
func BenchmarkStep(b *testing.B) {
	for _, depth := range []int{10, 10_000} {
		b.Run(fmt.Sprint("at=", depth), func(b *testing.B) {
			d := newDriver(b)
			step := func() {
				d.advance(d.schedule(true), &protocol.FinishStep{Step: d.lastStep + 1, Attempt: 1, Result: protocol.Result{Value: d.value}})
			}
			for range depth - 1 {
				step()
			}
			b.ReportAllocs()
			at := *d.State
			for b.Loop() {
				*d.State = at // a finished Step leaves the maps as they were, so this rewinds it
				step()
			}
		})
	}
}

// BenchmarkFanOut times the three transitions of an activity, with that many
// others leased. The oldest ends each time, the worst case for the heap of leases.
func BenchmarkFanOut(b *testing.B) {
	for _, width := range []int{10, 2000} {
		b.Run(fmt.Sprint("width=", width), func(b *testing.B) {
			d := newDriver(b)
			open := func() protocol.Lease {
				d.advance(d.schedule(false))
				return d.grant(d.lastStep)
			}
			leases := make([]protocol.Lease, width)
			for i := range leases {
				leases[i] = open()
			}
			b.ReportAllocs()
			for i := 0; b.Loop(); i = (i + 1) % width {
				d.must(Report{protocol.ReportRequest{Lease: leases[i], Result: protocol.Result{Value: d.value}}})
				leases[i] = open()
			}
		})
	}
}

// BenchmarkChildren times a whole run that starts that many children at once, and
// hears each start and complete.
func BenchmarkChildren(b *testing.B) {
	for _, width := range []int{100, 1000} {
		b.Run(fmt.Sprint("children=", width), func(b *testing.B) {
			run := history.ChildRun{RunID: testRun, Number: 1}
			b.ReportAllocs()
			for b.Loop() {
				d := newDriver(b)
				commands := make([]protocol.Command, width)
				for i := range commands {
					c := &protocol.StartChild{}
					c.Step, c.Workflow, c.Input = i+1, "ship", d.value
					commands[i] = c
				}
				d.advance(commands...)
				for step := range width {
					d.must(Message{Link: d.link(step + 1), Started: &run})
				}
				for step := range width {
					d.must(Message{Link: d.link(step + 1), Closed: &ClosedReport{ChildRun: run, Status: protocol.Completed, Result: d.value}})
				}
				if len(d.children) > 0 {
					b.Fatalf("%d children are still open", len(d.children))
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*width), "ns/child")
		})
	}
}
