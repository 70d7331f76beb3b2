package worker

import (
	"cmp"
	"slices"
	"time"

	"github.com/perdure-dev/perdure/flow/internal/replay"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A Recording is one run's history, wherever it is kept.
type Recording struct {
	history.Run
	Workflow string
	// Page returns events after a position. The Last of the first is where the rehearsal ends.
	Page func(after int64) (protocol.Page, error)
	Load func(history.Payload) (history.Payload, error)
}

// A Rehearsal is what came of replaying a recording.
type Rehearsal struct {
	Fault    *protocol.Fault
	Changes  []protocol.Fault // at most one for each site
	Versions []history.VersionMarkerRecorded
}

// Rehearse replays a run, and stops at whatever history lacks, so nothing that the code asks
// for is done. An error is the recording's, not the code's.
func Rehearse(workflow replay.Workflow, r Recording) (Rehearsal, error) {
	type outcome struct {
		Rehearsal
		err error
	}
	var d watchdog
	done := make(chan outcome, 1)
	go func() {
		rehearsal, err := d.rehearse(workflow, r)
		done <- outcome{rehearsal, err}
	}()
	for {
		select {
		case o := <-done:
			return o.Rehearsal, o.err
		case <-time.After(renewEvery):
			if d.findsStuck() {
				return Rehearsal{Fault: &d.fault}, nil // its goroutine is beyond recall
			}
		}
	}
}

func (d *watchdog) rehearse(workflow replay.Workflow, r Recording) (found Rehearsal, _ error) {
	x := replay.New(r.Workflow, workflow, r.Run)
	var unloaded error
	x.ReadAhead = func() bool { return false }
	x.Load = func(payload history.Payload) (value history.Payload, _ error) {
		d.exit()
		defer d.enter(x)
		value, unloaded = r.Load(payload)
		return value, unloaded
	}
	x.Changed = func(change protocol.Fault) {
		if !slices.ContainsFunc(found.Changes, func(f protocol.Fault) bool { return f.Site == change.Site }) {
			found.Changes = append(found.Changes, change)
		}
	}
	first, err := r.Page(0)
	if err == nil {
		err = readHistory(0, first, x.Foresee, r.Page)
	}
	if err == nil {
		err = readHistory(0, first, func(events []history.Event) {
			for _, e := range events {
				d.enter(x)
				x.Feed(e, true)
				d.exit()
			}
		}, r.Page)
	}
	found.Fault, found.Versions = x.Fault(), slices.Collect(x.Versions())
	if unwind := x.Close(); unwind != nil {
		d.enter(x)
		unwind()
	}
	return found, cmp.Or(err, unloaded)
}
