package kernel

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// Official workers say which steps they wait for together. They replay the whole
// history for each task, so they are not woken for every member that succeeds.

type groupKey struct {
	base, size int
	role       groupRole
}

type groupRole uint8

const (
	barrier   groupRole = iota // an outermost group that waits for all its steps
	selection                  // a group that has no winner yet
	member                     // one branch of a selection
)

func memberKey(m *history.Member) groupKey { return groupKey{m.Base, m.Size, member} }

func (s *State) groupsOpened(step int, groups history.Groups) {
	for i, g := range groups {
		switch {
		case g.Member != nil:
			if step == g.Base {
				put(&s.groups, groupKey{g.Base, g.Size, selection}, 1)
			}
			if step == g.Member.Base {
				put(&s.groups, memberKey(g.Member), g.Member.Size)
			}
		case i == 0 && step == g.Base:
			put(&s.groups, groupKey{g.Base, g.Size, barrier}, g.Size)
		}
	}
}

// groupsAdvanced reports whether the code must be woken for the step's outcome.
func (s *State) groupsAdvanced(ending history.Ending) (wakes bool) {
	wakes = true
	for i, g := range ending.Groups {
		key := groupKey{g.Base, g.Size, barrier}
		if g.Member != nil {
			key = memberKey(g.Member)
		} else if i > 0 {
			continue
		}
		if left := s.groups[key] - 1; left > 0 && ending.Succeeded {
			s.groups[key], wakes = left, false
		} else {
			delete(s.groups, key)
		}
	}
	return wakes
}

func (t *transition) resolveSelection(e history.Event, ending history.Ending) {
	for _, g := range slices.Backward(ending.Groups) {
		if g.Member == nil {
			continue
		}
		if t.groups[groupKey{g.Base, g.Size, selection}] == 0 || t.groups[memberKey(g.Member)] > 0 {
			return
		}
		identity := t.Run.ID.StepID(ending.Step)
		switch body := e.Body.(type) {
		case *history.ChildRunCompleted:
			identity = body.RunID.String()
		case interface{ Failed() *history.ChildFailure }:
			identity = cmp.Or(body.Failed().RunID.Text(), identity)
		}
		if g.Member.Kind == "group" {
			identity = fmt.Sprintf("group:%d:%d", g.Member.Base, g.Member.Size)
		}
		t.record(&history.SelectionResolved{Selected: history.Selected{Group: g, Identity: identity}, Failed: !ending.Succeeded, Event: e.Seq, EventType: e.Body.Type()})
		return
	}
}

// CancelMember is an official worker's command to end one branch of a selection.
type CancelMember struct {
	history.Selected
}

// Check implements [protocol.Command].
func (c *CancelMember) Check() error {
	if m := c.Group.Member; m == nil || m.Base < 1 || m.Size < 1 || m.Size > MaxGroupSize {
		return protocol.Invalid.Errorf("the member to cancel must be 1 to %d steps", MaxGroupSize)
	}
	return nil
}

// cancelMember does nothing to a member that already has its outcome.
func (t *transition) cancelMember(c *CancelMember) {
	m := c.Group.Member
	if t.groups[memberKey(m)] == 0 {
		return
	}
	t.record(&history.SelectionOperationCancelled{Selected: c.Selected})
	why := history.Cancellation{Reason: cancelledByParent.Reason, Source: history.ByParent}
	for step := m.Base; step < m.Base+m.Size; step++ {
		if child, open := t.children[step]; open {
			t.stopChild(step, cancelledByParent)
			t.closeChild(child, ClosedReport{ChildRun: child.ChildRun, Status: protocol.Cancelled, Failure: why.Failure()})
		} else if a := t.activities[step]; a != nil {
			t.cancelActivity(a)
		} else {
			t.cancelTimer(step)
		}
	}
}

// MaxGroupSize bounds the steps of one group.
const MaxGroupSize = 1000

// ErrBadGroup refuses a batch.
var ErrBadGroup = protocol.Invalid.Errorf("the commands do not fit their parallel groups")

// checkGroups wants each group whole, and on the steps that the worker foresaw.
func checkGroups(commands []protocol.Command) error {
	type span struct{ base, size, depth int }
	found := map[span]int{}
	for _, command := range commands {
		step, groups := stepOf(command)
		for depth, g := range groups {
			if m := g.Member; *step < g.Base || *step >= g.Base+g.Size || m != nil && (*step < m.Base || *step >= m.Base+m.Size) {
				return fmt.Errorf("%w: step %d is not in %.80q", ErrBadGroup, *step, g.ID)
			}
			found[span{g.Base, g.Size, depth}]++
		}
	}
	for group, steps := range found {
		if steps != group.size {
			return fmt.Errorf("%w: part of one is missing", ErrBadGroup)
		}
	}
	return nil
}
