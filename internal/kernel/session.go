package kernel

import (
	"cmp"
	"strings"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A session's task waits in a line that no worker takes from, until the engine places it in that of the
// session's worker. Those lines are named as a build's are. No build has a control character in its name.
const (
	// Unplaced sorts before the line of any worker.
	Unplaced     = "\tsession"
	workerPrefix = "\tworker "
)

// PinTo returns what names a worker's own line.
func PinTo(worker string) string { return workerPrefix + worker }

// PinnedWorker undoes [PinTo].
func PinnedWorker(pin string) (worker string, ok bool) { return strings.CutPrefix(pin, workerPrefix) }

// IsPin reports whether a line is for a session's tasks.
func IsPin(build string) bool { return build == Unplaced || strings.HasPrefix(build, workerPrefix) }

// LineOn returns the build whose line the task waits in, or its pin.
func (t Task) LineOn(r *Run) string { return cmp.Or(t.Pin, r.BuildOn(t.Queue)) }

// SessionOf returns that of an open activity, or nil.
func (s *State) SessionOf(step int) *history.Session {
	if a := s.activities[step]; a != nil {
		return a.Session
	}
	return nil
}

// Place gives a session's waiting task to a worker, or else ends its activity.
type Place struct {
	RunID   history.RunID
	Step    int
	ReadyAt history.Time // which tells the task from that of another attempt

	Worker string
	Result *protocol.Result
}

func (in Place) apply(t *transition) error {
	task, ok := t.Task(in.Step)
	switch {
	case !ok || t.Run.ID != in.RunID || task.Session == "" || !task.Waits() || task.ReadyAt != in.ReadyAt:
	case in.Result != nil:
		t.fireDeadlines()
		t.removeTask(in.Step)
		t.endAttempt(t.activities[in.Step], *in.Result)
	case task.Pin != PinTo(in.Worker):
		task.Pin = PinTo(in.Worker)
		t.putTask(task)
	}
	return nil
}
