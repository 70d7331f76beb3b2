package kernel

import (
	"errors"
	"fmt"
	"slices"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// The first three of these, with nothingIsForgotten, mean that no change to a topic is lost:
// it begins a round, which keeps a workflow task open until a worker that was told of it answers.

// written is the result of every Step that writes, and of no other.
var written = text("written")

func (l *ledger) watchers() []*entry {
	return slices.DeleteFunc(l.pending(), func(s *entry) bool { return s.topic == "" })
}

func watchersHaveRows(in *instance, x exchange) error {
	var awake []protocol.Watch
	for _, s := range in.ledger.watchers() {
		switch row := in.stored.tasks[s.step]; {
		case row.Name != s.topic || row.Fence >= 0 || row.Fence > x.before.tasks[s.step].Fence:
			return fmt.Errorf("the row of step %d went from %+v to %+v", s.step, x.before.tasks[s.step], row)
		case row.ReadyAt != 0 && !s.underWay, row.ReadyAt == 0 && s.cancelling:
			return fmt.Errorf("%+v does not suit %+v", row, *s)
		case row.ReadyAt != 0:
			awake = append(awake, protocol.Watch{Step: s.step, Round: -row.Fence})
		}
	}
	if in.stored.tasks[workflowStep].Leased() {
		return differ("those that the worker is told of", awake, in.state.Assignment(workflowStep).Awake)
	}
	return differ("those awake", awake, in.state.Awake())
}

func rousesBeginRounds(in *instance, x exchange) error {
	rouse, roused := x.input.(Rouse)
	_, ticked := x.input.(Tick)
	_, advanced := x.input.(Advance) // whose reply tells the worker
	alerted := slices.ContainsFunc(x.Recalled, func(l protocol.Lease) bool { return l.Step == workflowStep })
	for _, s := range in.ledger.watchers() {
		old, row := x.before.tasks[s.step], in.stored.tasks[s.step]
		began := row.Fence < old.Fence
		due := roused && rouse == Rouse{s.step, s.topic} || ticked && old.ExpiresAt != 0 && old.ExpiresAt <= x.now
		switch {
		case due && (!began || row.ReadyAt == 0), roused && !due && row != old, !began && old.ReadyAt == 0 && row.ReadyAt != 0:
			return fmt.Errorf("due is %v, and the row went from %+v to %+v", due, old, row)
		case began && !advanced && !alerted && in.stored.tasks[workflowStep].Leased():
			return fmt.Errorf("the worker does not know that step %d is awake", s.step)
		}
	}
	return nil
}

func onlyDozesEndRounds(in *instance, x exchange) error {
	advance, _ := x.input.(Advance)
	for _, s := range in.ledger.watchers() {
		row := in.stored.tasks[s.step]
		if old, had := x.before.tasks[s.step]; row.ReadyAt != 0 || !s.underWay || had && old.ReadyAt == 0 && old.Fence == row.Fence {
			continue
		}
		if !slices.ContainsFunc(advance.Commands, func(command protocol.Command) bool {
			c, ok := command.(*protocol.Doze)
			return ok && c.Watch == protocol.Watch{Step: s.step, Round: -row.Fence} && min(c.Until, history.MaxTime) == row.ExpiresAt
		}) {
			return fmt.Errorf("nothing asked for %+v", row)
		}
	}
	return nil
}

// A rouse may end a backoff, even one that it came just before, and nothing else may. Any input admits the inbox.
func waitingIsUnrecorded(in *instance, x exchange) error {
	rouse, roused := x.input.(Rouse)
	advance, advanced := x.input.(Advance)
	dozed := advanced && !slices.ContainsFunc(advance.Commands, func(c protocol.Command) bool { _, ok := c.(*protocol.Doze); return !ok })
	quiet := x.before.run.Held == 0 && (roused || dozed && (x.before.run.WakeAt == 0 || x.before.run.WakeAt > in.latest))
	for _, e := range x.Events {
		started, isStart := e.Body.(*history.ActivityStarted)
		switch {
		case isStart && roused && started.Step == rouse.Step, dozed && e.Body.Type() == history.TypeActivityCancelled:
		case quiet:
			return fmt.Errorf("it added %s", show(e.Body))
		case isStart && in.ledger.steps[started.Step-1].earlyAt == e.Seq && !overtaken(x, advance, started.Step):
			return fmt.Errorf("the backoff of step %d was cut short", started.Step)
		}
	}
	return nil
}

// The ledger allows a Step one result, so this also makes a write happen once.
func writesRideOnResults(in *instance, x exchange) error {
	var writers []*entry
	for _, e := range x.Events {
		if b, ok := e.Body.(*history.ActivityCompleted); ok && b.Result.Equal(written) {
			writers = append(writers, in.ledger.steps[b.Step-1])
		}
	}
	advance, _ := x.input.(Advance)
	switch {
	case x.Write == nil && len(writers) == 0:
		return nil
	case x.Write == nil || len(writers) != 1 || writers[0].topic != x.Write.Topic():
		return fmt.Errorf("%d Steps were recorded with the write %+v", len(writers), x.Write)
	case !advance.Current || x.Write != WriteIn(advance.Commands):
		return errors.New("the store's revision was not checked")
	case writers[0].cancelling || in.ledger.closed || in.stored.run.Parked != nil && !isTooLong(in.stored.run.Parked):
		return errors.New("the code will not use the result")
	case x.Write.Takes && writers[0].lastNews > max(x.before.run.Seen, advance.Seen):
		return fmt.Errorf("the code had not seen event %d", writers[0].lastNews)
	}
	return nil
}

// overtaken reports whether a Step's result is of a round that was over.
func overtaken(x exchange, advance Advance, step int) bool {
	return slices.ContainsFunc(advance.Commands, func(command protocol.Command) bool {
		c, ok := command.(*protocol.FinishStep)
		return ok && c.Step == step && c.Round != 0 && c.Round != -x.before.tasks[step].Fence
	})
}
