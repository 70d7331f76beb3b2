package kernel

import (
	"maps"
	"slices"

	"github.com/perdure-dev/perdure/internal/history"
)

// Stored is what a database holds of an instance, besides its history.
type Stored struct {
	Run   Run
	Tasks []Task
	Inbox []history.Event
}

// A Checkpoint is the fold of a run's committed events. An engine that has fallen
// behind another adds only those that it missed. The zero value has none.
type Checkpoint struct {
	state State
}

// Resume returns the position after which the run's events must be added.
func (c *Checkpoint) Resume(run Run) int64 {
	// A database that was restored may have gone back.
	if c.state.Run.ID != run.ID || c.state.Run.Last > run.Last {
		c.state = State{Run: Run{ID: run.ID}}
	}
	return c.state.Run.Last
}

// Add folds the events that come next.
func (c *Checkpoint) Add(events []history.Event) {
	for _, e := range events {
		c.state.fold(e)
		c.state.Run.Last = e.Seq
	}
}

// Restore returns the state that was stored, and leaves the checkpoint as it is.
func (c *Checkpoint) Restore(stored Stored) *State {
	s := &State{Run: stored.Run, folded: c.state.clone(), deadlines: c.state.deadlines.clone()}
	for _, task := range stored.Tasks {
		s.setTask(task)
	}
	for step := range s.activities {
		s.retime(step)
	}
	for _, e := range stored.Inbox {
		if !s.isRepeat(e.Body) { // a transaction adds its message without looking
			s.hold(e)
		}
	}
	s.setParked(s.Run.Parked)
	s.suspendTimeouts()
	return s
}

func (a alarms) clone() alarms { return alarms{slices.Clone(a.heap), maps.Clone(a.position)} }

// clone shares only what is never changed.
func (f folded) clone() folded {
	f.timers, f.waits, f.unhandled, f.requests = maps.Clone(f.timers), maps.Clone(f.waits), maps.Clone(f.unhandled), maps.Clone(f.requests)
	f.activities, f.backlogs = maps.Clone(f.activities), maps.Clone(f.backlogs)
	for step, a := range f.activities {
		f.activities[step] = new(*a)
	}
	for name, b := range f.backlogs {
		f.backlogs[name] = &backlog{slices.Clone(b.signals), maps.Clone(b.timeouts)}
	}
	f.conditions, f.updates, f.sends, f.streams = maps.Clone(f.conditions), maps.Clone(f.updates), maps.Clone(f.sends), maps.Clone(f.streams)
	for name, st := range f.streams {
		f.streams[name] = stream{st.cursor, slices.Clone(st.pending)}
	}
	f.children, f.failures, f.groups = maps.Clone(f.children), maps.Clone(f.failures), maps.Clone(f.groups)
	f.troubled, f.calls = maps.Clone(f.troubled), maps.Clone(f.calls)
	f.family, f.joiners = slices.Clone(f.family), slices.Clone(f.joiners)
	return f
}
