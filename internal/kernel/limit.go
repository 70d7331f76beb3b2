package kernel

import (
	"fmt"
	"slices"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A tally counts what a run has pending, as commands are added.
type tally struct {
	limits                       protocol.Limits
	activities, children, timers int
	tags                         history.Tags
}

func (t *transition) tally() tally {
	return tally{t.env.Limits, t.queuedActivities, len(t.children) + len(t.calls), len(t.timers), t.tags}
}

// add refuses a command that passes a limit. Steps have none, as their work is
// done by the time that they are recorded.
func (t *tally) add(command protocol.Command) (err error) {
	count := func(pending *int, limit int, what string) error {
		if *pending++; *pending > limit {
			return protocol.OverLimit.Errorf("a run may have at most %d %s pending", limit, what)
		}
		return nil
	}
	switch c := command.(type) {
	case *protocol.ScheduleActivity:
		if !c.Local {
			return count(&t.activities, t.limits.PendingActivities, "activities")
		}
	case *protocol.StartChild:
		return count(&t.children, t.limits.PendingChildren, "children")
	case *protocol.CallService:
		return count(&t.children, t.limits.PendingChildren, "children and calls")
	case *protocol.StartTimer:
		return count(&t.timers, t.limits.PendingTimers, "timers")
	case *protocol.UpsertMemo:
		t.tags.Memo, err = protocol.MergeMemo(t.tags.Memo, c.Entries)
	case *protocol.UpsertAttributes:
		t.tags.Attributes, err = protocol.MergeAttributes(t.tags.Attributes, c.Attributes)
	}
	return err
}

// withinLimits parks Go code at the first command that passes a limit. It keeps the
// results of earlier Steps, and the run goes on once there is room.
func (t *transition) withinLimits(commands []protocol.Command) []protocol.Command {
	tally := t.tally()
	for i, command := range commands {
		if step, opens := openedStep(command); !opens || step <= t.lastStep {
			continue
		}
		if err := tally.add(command); err != nil {
			kept := slices.Clone(commands[:i])
			for _, later := range commands[i:] {
				if _, isResult := later.(*protocol.FinishStep); isResult {
					kept = append(kept, later)
				}
			}
			t.atLimit = true
			return append(kept, &protocol.Park{Fault: protocol.Fault{Reason: err.Error() + remedy(command)}})
		}
	}
	return commands
}

func remedy(overLimit protocol.Command) string {
	switch overLimit.(type) {
	case *protocol.UpsertMemo, *protocol.UpsertAttributes:
		return "; remove some entries"
	}
	return "; start fewer at once"
}

func (t *transition) isTooLong() bool { return t.Run.Last >= int64(t.env.Limits.HistoryEvents) }

// parkIfTooLong keeps the code from adding to a history that is at its limit.
func (t *transition) parkIfTooLong() bool {
	if !t.isTooLong() {
		return false
	}
	reason := fmt.Sprintf("the history has reached its limit of %d events; raise the limit to let the run go on", t.env.Limits.HistoryEvents)
	t.atLimit = true
	t.park(protocol.Fault{Reason: reason}, t.Run.Parked)
	return true
}

func (t *transition) checkRoomFor(message history.Body) error {
	switch limits, id := t.env.Limits, t.Run.WorkflowID; {
	case history.NewUpdate(message) != nil && len(t.updates)+t.inbox.updates >= limits.PendingUpdates:
		return protocol.OverLimit.Errorf("workflow %q already has %d updates pending", id, limits.PendingUpdates)
	case t.hasPending(limits.PendingSignals, protocol.MaxPendingSize):
		return protocol.OverLimit.Errorf("workflow %q already has %d signals and messages pending, or %d MiB of them", id, limits.PendingSignals, protocol.MaxPendingSize>>20)
	case t.isTooLong():
		return protocol.OverLimit.Errorf("the history of workflow %q has reached its limit of %d events", id, limits.HistoryEvents)
	}
	return nil
}

// hasPending reports whether that many messages, or bytes of them, wait for the code.
func (t *transition) hasPending(messages, bytes int) bool {
	messages, bytes = messages-len(t.inbox.events), bytes-t.inbox.bytes
	if t.Run.Profile.readsAllSignals() { // so only those that it has yet to be shown wait
		waiting := min(len(t.unhandled), int(t.Run.Last-t.Run.Seen))
		for _, st := range t.streams {
			waiting = max(waiting, len(st.pending))
		}
		if t.unhandledBytes >= bytes { // rare, so the usual signal costs no scan
			for _, position := range t.leftovers() {
				bytes -= history.Event{Body: t.unhandled[position]}.Size()
			}
		}
		return waiting >= messages || bytes <= 0
	}
	if len(t.unhandled) < messages && t.unhandledBytes < bytes {
		return false
	}
	for _, message := range t.unhandled {
		if m, ok := message.(*history.MessageReceived); !ok || !m.Expired(t.now) {
			messages, bytes = messages-1, bytes-history.Event{Body: message}.Size()
		}
	}
	return messages <= 0 || bytes <= 0
}
