package kernel

import (
	"maps"
	"slices"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A Step that has a topic keeps a row among the tasks, by which a change to the topic finds it.
// The row's Fence is minus its round, its ReadyAt is zero while it dozes, and its ExpiresAt is
// when it wakes regardless. None of that is in history.
//
// A worker is told of a round only once the row is committed. So any change that its check
// misses finds the row and begins another round, and the doze that ends the old one is ignored.

func (t Task) isWatch() bool { return t.Fence < 0 && !t.isHeld() }
func (t Task) dozes() bool   { return t.isWatch() && t.ReadyAt == 0 }

// Awake returns the watchers that are due a check, in order.
func (s *State) Awake() (watches []protocol.Watch) {
	if len(s.awake) == 0 {
		return nil
	}
	for _, step := range slices.Sorted(maps.Keys(s.awake)) {
		watches = append(watches, protocol.Watch{Step: step, Round: -s.tasks[step].Fence})
	}
	return watches
}

// Rouse says that a topic has changed.
type Rouse struct {
	Step  int
	Topic string
}

func (in Rouse) apply(t *transition) error {
	if a := t.activities[in.Step]; a != nil && a.Topic == in.Topic && a.Topic != "" {
		t.rouse(a)
	}
	return nil
}

// rouse also cuts a backoff short.
func (t *transition) rouse(a *activity) {
	if t.alertWorker(); a.underWay {
		t.nextRound(a)
	} else {
		t.startAttempt(a)
	}
}

// alertWorker is for one that is busy with other Steps of the run, and would see nothing in history.
func (t *transition) alertWorker() {
	if task := t.tasks[workflowStep]; task != nil && task.Leased() {
		t.Recalled = append(t.Recalled, t.lease(workflowStep))
	}
}

func (t *transition) nextRound(a *activity) {
	last, _ := t.Task(a.Step)
	t.putTask(Task{Step: a.Step, Name: a.Topic, Fence: last.Fence - 1, ReadyAt: t.now})
}

func (t *transition) lull(a *activity, until history.Time) {
	t.putTask(Task{Step: a.Step, Name: a.Topic, Fence: t.tasks[a.Step].Fence, ExpiresAt: until})
}

func (t *transition) doze(c *protocol.Doze) {
	switch a := t.activities[c.Step]; {
	case !t.awake[c.Step]:
	case a.cancelling:
		t.cancelActivity(a)
	case c.Round == -t.tasks[c.Step].Fence:
		t.lull(a, min(c.Until, history.MaxTime))
	}
}

// finishWithWrite records a Step's result only together with its write.
func (t *transition) finishWithWrite(a *activity, c *protocol.FinishStep) {
	switch {
	case a.cancelling:
		t.cancelActivity(a)
	case c.Write != t.writable || c.Write.Takes && t.lastNews > t.Run.Seen:
		t.nextRound(a)
	default:
		t.Write = c.Write
		t.endAttempt(a, c.Result)
	}
}

// WriteIn returns the first write to a store, which is the only one that can take effect.
func WriteIn(commands []protocol.Command) *protocol.StoreWrite {
	for _, command := range commands {
		if finish, ok := command.(*protocol.FinishStep); ok && finish.Write != nil {
			return finish.Write
		}
	}
	return nil
}
