package replay

import (
	"fmt"
	"iter"
	"maps"
	"math"

	"github.com/perdure-dev/perdure/internal/avro"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// Side effects and versions do not wait for history, so the code must be told what
// it holds for them ahead of their events.

// Foresee takes note of events that have yet to be fed. It must be given all that
// are known before any of them is.
func (x *Execution) Foresee(events []history.Event) {
	for _, e := range events {
		if e.Seq <= x.fed {
			continue
		}
		step, _ := history.Opens(e.Body)
		x.recordedThrough = max(x.recordedThrough, step)
		switch body := e.Body.(type) {
		case *history.SideEffectRecorded, *history.VersionMarkerRecorded:
			put(&x.foreseen, step, body)
		case *history.UpdateApplied:
			x.updates.foresee(body.ID, verdict{body.At, e.Seq})
		case *history.UpdateRejected:
			x.updates.foresee(body.ID, verdict{0, e.Seq})
		case *history.WorkflowCompleted, *history.WorkflowFailed, *history.WorkflowContinuedAsNew:
			x.recordedThrough = math.MaxInt
		}
	}
}

// SideEffect returns what history has for the next step, or else calls draw.
func (x *Execution) SideEffect(name, site string, draw func() (history.Payload, *history.Failure)) *history.SideEffectRecorded {
	number := x.nextStep()
	x.awaitStep(number)
	recorded, ok := x.foreseen[number].(*history.SideEffectRecorded)
	if !ok || recorded.Name != name {
		recorded = &history.SideEffectRecorded{Step: number, Name: name, Site: site}
		if x.ReadAhead != nil { // a reader draws nothing, and waits for history to show the mismatch
			recorded.Result = history.Payload(avro.NullFrame)
			x.Wait(&x.open(nil, label{protocol.KindSideEffect, name}, site, &protocol.RecordSideEffect{SideEffectRecorded: *recorded}, true).Done)
		}
		x.drawing = true
		recorded.Result, recorded.Failure = draw()
		x.drawing = false
	}
	x.mark(label{protocol.KindSideEffect, name}, site, &protocol.RecordSideEffect{SideEffectRecorded: *recorded})
	return recorded
}

// Unversioned is the version of a run that passed a change before it was made.
const Unversioned = -1

// Version returns the run's version for a change. A new run takes the marker's.
func (x *Execution) Version(marker history.VersionMarkerRecorded) int {
	x.enter()
	answered, decided := x.versions[marker.ChangeID]
	if !decided {
		answered = marker
		answered.Version = x.decideVersion(marker)
		put(&x.versions, marker.ChangeID, answered)
	}
	version := answered.Version
	if version < marker.Min || version > marker.Max {
		x.Park(protocol.Fault{
			Reason: fmt.Sprintf("the run has version %d of change %q, and the code supports only %d to %d", version, marker.ChangeID, marker.Min, marker.Max),
			Site:   marker.Site,
		})
	}
	return version
}

// Versions yields each change that the code has asked about.
func (x *Execution) Versions() iter.Seq[history.VersionMarkerRecorded] {
	return maps.Values(x.versions)
}

func (x *Execution) decideVersion(marker history.VersionMarkerRecorded) int {
	x.skipDeprecated(marker.ChangeID)
	x.awaitStep(x.lastStep + 1)
	if recorded, ok := x.foreseen[x.lastStep+1].(*history.VersionMarkerRecorded); ok && recorded.ChangeID == marker.ChangeID {
		marker.Version, marker.Min, marker.Max = recorded.Version, recorded.Min, recorded.Max
	} else if x.lastStep < x.recordedThrough {
		return Unversioned
	}
	x.refuseDuringPanic()
	x.lastStep++
	marker.Step = x.lastStep
	x.mark(label{protocol.KindVersion, marker.ChangeID}, marker.Site, &protocol.RecordVersion{VersionMarkerRecorded: marker})
	return marker.Version
}

// skipDeprecated passes the markers of changes that the code no longer asks about.
func (x *Execution) skipDeprecated(except string) {
	for {
		marker, ok := x.foreseen[x.lastStep+1].(*history.VersionMarkerRecorded)
		if !ok || !marker.Deprecated || marker.ChangeID == except {
			return
		}
		x.lastStep++
	}
}

// mark adds a step that is over at once.
func (x *Execution) mark(l label, site string, command protocol.Command) {
	x.resolve(x.open(nil, l, site, command, true), history.Event{})
}

func (x *Execution) matchMark(number int, recorded label, site string, optional bool) {
	if delete(x.foreseen, number); optional && x.steps[number] == nil {
		x.lastStep = max(x.lastStep, number)
		return
	}
	x.match(number, recorded, site)
}
