package kernel

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// invariants are checked after every input, in this order.
var invariants = []struct {
	name  string
	check func(*instance, exchange) error
}{
	{"history is well formed", historyIsWellFormed},
	{"a refusal changes nothing", refusalChangesNothing},
	{"the version counts changes", versionCountsChanges},
	{"a run's outcome is final", outcomeIsFinal},
	{"only the outcome closes the run", onlyOutcomesClose},
	{"only the current lease is honoured", onlyCurrentLeaseCounts},
	{"fences only grow", fencesOnlyGrow},
	{"a start does as its policy says", startFollowsPolicy},
	{"an acknowledged stop closes the run", stopClosesRun},
	{"a workflow id takes each key once", keysAreTakenOnce},
	{"acknowledged messages enter history once, in order", messagesEnterInOrder},
	{"messages wait behind an official worker's task or update, and no longer", messagesWaitForOfficialTask},
	{"every update has an outcome", updatesHaveAnOutcome},
	{"what a run leaves unhandled goes to the next", leftoversAreCarried},
	{"only a message that has expired is dropped", onlyExpiredMessagesAreDropped},
	{"an acknowledged command is recorded", acknowledgedCommandsAreRecorded},
	{"a decision is recorded whole, and ends its task", decisionIsRecorded},
	{"More keeps the lease", moreKeepsLease},
	{"a stepwise worker is not woken early", stepwiseIsNotWokenEarly},
	{"only a worker marks news as seen", onlyWorkersSeeNews},
	{"a request to cancel gives code its time, and no more", cancellationIsCooperative},
	{"cancelled work is waited for only while it is under way", cancelledWorkEnds},
	{"a worker is told when its activity is not wanted", unwantedWorkIsRecalled},
	{"only a Tick or a repair times an activity out, and never early", timeoutsAreDue},
	{"a reprieve covers heartbeats", reprieveCoversHeartbeats},
	{"progress reaches the next attempt", progressIsKept},
	{"each open watcher has a row, and workers are told which are awake", watchersHaveRows},
	{"a rouse begins a round, and alerts the worker", rousesBeginRounds},
	{"only a doze that names the round ends it", onlyDozesEndRounds},
	{"waiting adds nothing to history", waitingIsUnrecorded},
	{"a write and its Step's result take effect together", writesRideOnResults},
	{"the messages sent are those that history calls for", messagesMatchHistory},
	{"a message is acted on, unless it is late", messagesAreHeeded},
	{"a run stays within its limits", limitsHold},
	{"a pause holds every task that no worker has, and nothing else does", pauseHoldsTasks},
	{"a run has a reason for as long as it is open", reasonFitsRun},
	{"nothing pending is forgotten", nothingIsForgotten},
	{"what is due happens, and nothing else", dueThingsHappen},
	{"the description matches history", descriptionMatchesHistory},
	{"a change to the search attributes is reported", changedAttributesAreReported},
	{"the description shows the messages that wait", messagesAreDescribed},
	{"the rows restore the cached state", rowsRestoreState},
}

// The ledger holds the rules: one outcome per step, each signal applied once,
// time in order and no timer early.
func historyIsWellFormed(in *instance, x exchange) error {
	for _, e := range x.Events {
		if err := in.ledger.add(e); err != nil {
			return fmt.Errorf("event %d, %s: %w", e.Seq, show(e.Body), err)
		}
	}
	if in.ledger.next != 0 || len(in.ledger.toStop) > 0 {
		return errors.New("an event that must follow the last is missing")
	}
	return differ("the last position", in.ledger.last.Seq, in.stored.run.Last)
}

// changed ignores the version. State outside the rows is left to rowsRestoreState.
func changed(in *instance, x exchange) bool {
	run := in.stored.run
	run.Version = x.before.run.Version
	return len(x.Events) > 0 || !reflect.DeepEqual(run, x.before.run) || !maps.Equal(in.stored.tasks, x.before.tasks)
}

func refusalChangesNothing(in *instance, x exchange) error {
	if x.refusal == nil {
		return nil
	}
	if code(x.refusal) == "" || changed(in, x) || len(x.Tasks)+len(x.Sent)+len(x.Recalled) > 0 {
		return fmt.Errorf("%w (%[1]T), with the change %s", x.refusal, show(x.Change))
	}
	return nil
}

func code(err error) protocol.Code {
	if refusal, ok := errors.AsType[*protocol.Error](err); ok {
		return refusal.Code
	}
	return ""
}

func versionCountsChanges(in *instance, x exchange) error {
	want := x.before.run.Version
	if changed(in, x) {
		want++
	}
	return differ("the version", want, in.stored.run.Version)
}

func outcomeIsFinal(in *instance, x exchange) error {
	run, audited := in.stored.run, x.before.run
	audited.Version, audited.Successor, audited.Last = run.Version, run.Successor, run.Last // the ledger limits which events
	if in.ledger.archived {
		audited.Detail = ArchivedDetail
	}
	switch {
	case audited.ClosedAt != 0 && run != audited:
		return errors.New("a closed run changed")
	case in.ledger.closed != (run.ClosedAt != 0), in.ledger.status != run.Status:
		return fmt.Errorf("history disagrees with the row %s", show(run))
	case in.ledger.closed && (in.state.Outcome().Failure == nil) != (run.Status == protocol.Completed || run.Status == protocol.Continued):
		return fmt.Errorf("the outcome is %s", show(in.state.Outcome()))
	case in.ledger.closed && (len(in.stored.tasks) > 0 || run.WakeAt != 0 || run.Parked != nil):
		return errors.New("a closed run has work left")
	}
	return nil
}

func onlyCurrentLeaseCounts(_ *instance, x exchange) error {
	field := reflect.ValueOf(x.input).FieldByName("Lease")
	if !field.IsValid() || x.before.run.ID.IsZero() {
		return nil
	}
	lease := field.Interface().(protocol.Lease)
	current := lease.RunID == x.before.run.ID && lease.Fence > 0 && lease.Fence == x.before.tasks[lease.Step].Fence
	if current == (code(x.refusal) == protocol.LeaseLost) {
		return fmt.Errorf("current is %v, and the refusal is %q", current, string(code(x.refusal)))
	}
	return nil
}

// A fence above the version before is above every earlier fence.
func fencesOnlyGrow(in *instance, x exchange) error {
	for step, task := range in.stored.tasks {
		old := x.before.tasks[step]
		if task.Leased() && task.Fence != old.Fence && (old.Leased() || task.Fence <= x.before.run.Version || task.Fence > in.stored.run.Version) {
			return fmt.Errorf("step %d went from fence %d to %d at version %d", step, old.Fence, task.Fence, in.stored.run.Version)
		}
	}
	return nil
}

func acknowledgedCommandsAreRecorded(in *instance, x exchange) error {
	advance, ok := x.input.(Advance)
	if !ok || x.refused() {
		return nil
	}
	steps := in.ledger.steps
	for _, command := range advance.Commands {
		step, _ := openedStep(command)
		dropped := step > len(steps)
		if c, ok := command.(*protocol.ApplySignal); ok && c.Step >= 1 && c.Step <= len(steps) {
			dropped = slices.ContainsFunc(in.ledger.signals, func(signal *receipt) bool {
				return signal.position == c.Signal && steps[c.Step-1].accepts(signal)
			})
		}
		if c, ok := command.(*protocol.HandleFailure); ok && c.Step >= 1 && c.Step <= len(steps) {
			s := steps[c.Step-1]
			dropped = s.failed && !s.handled && s.closedAt <= x.before.run.Last
		}
		if dropped && step != 0 && in.isFullFor(command, x) && in.stored.run.Parked != nil {
			return nil // the rest come again when there is room
		}
		if dropped {
			return fmt.Errorf("%s was dropped", show(command))
		}
	}
	return nil
}

func moreKeepsLease(in *instance, x exchange) error {
	advance, ok := x.input.(Advance)
	if ok && advance.More && !x.refused() && !slices.ContainsFunc(advance.Commands, endsTask) && !in.state.Holds(advance.Lease) && !parkedAtLimit(in, x) {
		return errors.New("the rest of the commands have no lease to come under")
	}
	return nil
}

func onlyWorkersSeeNews(in *instance, x exchange) error {
	seen := x.before.run.Seen
	if advance, ok := x.input.(Advance); ok {
		seen = max(seen, advance.Seen)
	}
	if grant, ok := x.input.(Grant); ok && !x.refused() && grant.Step == workflowStep {
		if in.stored.run.Profile != grant.Profile {
			return errors.New("the run did not adopt its worker's profile")
		}
		if grant.Profile != Native {
			return differ("an official worker is shown everything", in.stored.run.Last, in.stored.run.Seen)
		}
	}
	if news := in.ledger.news; !in.ledger.isHost() && seen < news && news <= in.stored.run.Seen {
		return fmt.Errorf("no worker was shown event %d", news)
	}
	return nil
}

// nothingIsForgotten works out from history and the rows what has to wake the run.
func nothingIsForgotten(in *instance, _ exchange) error {
	run, tasks := in.stored.run, in.stored.tasks
	if !in.state.Open() {
		return nil
	}
	var times []history.Time
	if at := history.Earliest(in.ledger.deadline, in.ledger.cancelBy); at != 0 {
		times = append(times, at)
	}
	for _, task := range tasks {
		if task.ExpiresAt != 0 {
			times = append(times, task.ExpiresAt)
		}
	}
	mustWait := run.Profile == Stepwise && in.ledger.awaitsResult()
	needsCode, wantTasks := in.ledger.news > run.Seen && !mustWait && !in.ledger.isHost() || in.ledger.hasErrand(run, mustWait), 0
	_, hasCode := tasks[workflowStep]
	for _, s := range in.ledger.pending() {
		task, hasTask := tasks[s.step]
		times = append(times, s.expiries(task)...)
		switch {
		case s.topic != "":
			if wantTasks, needsCode = wantTasks+1, needsCode || task.ReadyAt != 0; s.due != 0 {
				times = append(times, s.due)
			}
		case hasTask && s.kind == protocol.KindActivity:
			wantTasks++
		case s.isWait() && run.Profile != Native && hasCode: // its timeout is suspended
		case s.due != 0:
			times = append(times, s.due)
		case s.kind == protocol.KindStep && s.underWay:
			needsCode = true
		case !s.isWait() && s.kind != protocol.KindSend && s.child == nil:
			return fmt.Errorf("nothing will end %+v", *s)
		}
	}
	if beginAt := in.ledger.started.BeginAt; in.isDelayed() {
		needsCode, times = false, append(times, beginAt)
	} else if beginAt > in.latest {
		return fmt.Errorf("the code was woken before %v", beginAt)
	}
	if run.Parked != nil {
		if needsCode = run.Parked.RetryAt == 0; !needsCode {
			times = append(times, run.Parked.RetryAt)
		}
		if hasCode && !needsCode {
			return errors.New("a parked run has a workflow task")
		}
	}
	if needsCode || hasCode {
		wantTasks++
	}
	if len(tasks) != wantTasks || needsCode && !hasCode {
		return fmt.Errorf("want %d tasks, have %+v", wantTasks, tasks)
	}
	if in.ledger.isHost() && (hasCode || len(in.ledger.pending()) != 1) {
		return errors.New("a standalone activity is open just as long as its run, which has no code")
	}
	if len(times) == 0 {
		times = append(times, 0)
	}
	return differ("the wake time", slices.Min(times), run.WakeAt)
}

// isDelayed reports whether the run is open and its code has yet to be offered.
func (in *instance) isDelayed() bool {
	_, offered := in.stored.tasks[workflowStep]
	return in.state.Open() && in.ledger.started.BeginAt != 0 && !offered && !in.codeRan && in.stored.run.Parked == nil
}

func dueThingsHappen(in *instance, x exchange) error {
	if len(x.Events) > 0 && in.ledger.last.Time > in.latest {
		return fmt.Errorf("history is at %v, which the clock never reached", in.ledger.last.Time)
	}
	if _, ticked := x.input.(Tick); !ticked {
		return nil
	}
	if wake := in.stored.run.WakeAt; wake != 0 && wake <= x.now {
		return fmt.Errorf("a Tick left something due at %v", wake)
	}
	for step, old := range x.before.tasks {
		if in.state.Open() && old.Leased() && old.ExpiresAt > max(x.now, in.ledger.last.Time) && in.stored.tasks[step] != old && timeoutOf(x, step) == "" {
			return fmt.Errorf("the lease of step %d ended early", step)
		}
	}
	return nil
}

func descriptionMatchesHistory(in *instance, _ exchange) error {
	if !in.state.Exists() {
		return nil
	}
	var got protocol.Description
	want := protocol.Description{Children: in.ledger.family(), CancelBy: in.ledger.cancelBy}
	if in.isDelayed() {
		want.Pending = append(want.Pending, protocol.PendingStep{Kind: protocol.KindTimer, Name: "start delay", Until: in.ledger.started.BeginAt})
	}
	for _, s := range in.ledger.pending() {
		kind, name := s.kind, s.name
		for _, watched := range []protocol.StepKind{protocol.KindStore, protocol.KindEffect} {
			if which, ok := strings.CutPrefix(s.topic, string(watched)+" "); ok {
				kind, name = watched, which
			}
		}
		want.Pending = append(want.Pending, protocol.PendingStep{Step: s.step, Kind: kind, Name: name, Attempt: s.attempt, Until: max(s.due, s.until), Progress: in.progress[s.step]})
	}
	described := in.state.Describe()
	got.Pending, got.Children, got.CancelBy = described.Pending, described.Children, described.CancelBy
	for i := range got.Pending {
		got.Pending[i].LastError = ""
	}
	return differ("-history +described", want, got)
}

func rowsRestoreState(in *instance, _ exchange) error {
	return differ("-cached +restored", normal(in.state), normal(in.stored.restore()))
}
