package engine

import (
	"slices"
	"time"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/kernel"
)

// An Observer is told what this engine has done. Its methods must be quick, as commits wait for them.
type Observer interface {
	Committed(instances int, took time.Duration, err error)
	// Recorded gives a run as it stood after the events.
	Recorded(run *kernel.Run, events []history.Event)
}

type observation struct {
	run    kernel.Run
	events []history.Event
}

// Observe adds one, for as long as the engine is open.
func (e *Engine) Observe(o Observer) {
	for {
		if before := e.observers.Load(); e.observers.CompareAndSwap(before, new(append(slices.Clip(*before), o))) {
			return
		}
	}
}

// observe keeps a change for them until its commit has succeeded.
func (e *Engine) observe(c *commit, state *kernel.State, change kernel.Change) {
	if len(*e.observers.Load()) == 0 {
		return
	}
	if previous := change.Previous; previous != nil {
		c.observed = append(c.observed, observation{previous.Run, previous.Events})
	}
	events := change.Events
	if i := slices.IndexFunc(events, func(e history.Event) bool { return e.Body.Type() == history.TypeForkStarted }); i >= 0 {
		events = events[i:] // those before it happened to the original
	}
	if len(events) > 0 {
		c.observed = append(c.observed, observation{state.Run, events})
	}
}

func (e *Engine) report(observed []observation) {
	for _, o := range *e.observers.Load() {
		for i := range observed {
			o.Recorded(&observed[i].run, observed[i].events)
		}
	}
}
