package kernel

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sort"

	"github.com/google/go-cmp/cmp"

	"github.com/perdure-dev/perdure/internal/avro"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

const epoch history.Time = 1_767_225_600_000_000 // 2026-01-01

var (
	testKey = Key{Namespace: "default", WorkflowID: "order-42"}
	testRun = history.NewRunID(history.FirstKey(epoch), 42<<4)
)

// text returns a valid payload.
func text(s string) history.Payload {
	w := avro.NewWriter()
	w.String(s)
	return w.Frame
}

func start(workflow string, input history.Payload) Start {
	return Start{StartRequest: protocol.StartRequest{WorkflowID: testKey.WorkflowID, Workflow: workflow, Queue: "default", Input: input}, RunID: testRun}
}

func writeTo(store string, takes bool) *protocol.StoreWrite {
	return &protocol.StoreWrite{StoreKey: protocol.StoreKey{Name: "box", ID: store}, Revision: protocol.Revision{Instance: "i", Version: 1}, State: text("state"), Takes: takes}
}

// newEnv has the default limits, and counts out run ids.
func newEnv() *Env {
	key := testRun.Key()
	return &Env{Limits: protocol.Limits{}.WithDefaults(), NewRunID: func(history.Time) history.RunID {
		key++
		return history.NewRunID(key, 0)
	}}
}

// rows is what a store would hold, knowing only what each Change told it.
type rows struct {
	run    Run
	tasks  map[int]Task
	events []history.Event
	inbox  []history.Event
}

// An instance is a cached state and its rows. Every input passes through
// [instance.apply], so that scenarios and the simulation check the same things.
type instance struct {
	state  *State
	env    *Env
	stored rows
	ledger ledger
	latest history.Time // the furthest that the clock has been

	custody
	first    *history.WorkflowStarted // of the run that this one continues or retries, at any remove
	mixed    bool                     // whether workers of several profiles have had the run
	progress map[int]history.Payload  // the latest that was acknowledged, by step
	codeRan  bool                     // whether the workflow task has ever been leased
}

func newInstance() *instance {
	return &instance{state: New(testKey), env: newEnv(), stored: rows{run: Run{Key: testKey}, tasks: map[int]Task{}}}
}

// An exchange is one input and what came of it.
type exchange struct {
	Change
	input   Input
	now     history.Time
	refusal error
	before  rows
}

func (x exchange) refused() bool { return x.refusal != nil }

// recorded reports whether the input added an event of that type to history.
func (x exchange) recorded(t history.Type) bool {
	return slices.ContainsFunc(x.Events, func(e history.Event) bool { return e.Body.Type() == t })
}

// allEvents includes those of a run that the input superseded.
func (x exchange) allEvents() []history.Event {
	if x.Previous == nil {
		return x.Events
	}
	return slices.Concat(x.Previous.Events, x.Events)
}

func (x exchange) eventTypes() (types []history.Type) {
	for _, e := range x.Events {
		types = append(types, e.Body.Type())
	}
	return types
}

// apply returns an error if the input broke an invariant.
func (in *instance) apply(input Input, now history.Time) (exchange, error) {
	input = in.atDoor(in.identify(input))
	x := exchange{input: input, now: now, before: in.stored}
	in.latest = max(in.latest, now)
	x.Change, x.refusal = in.state.Apply(input, now, in.env)
	if x.Previous != nil {
		err := in.supersede(x)
		x.before = rows{}
		return x, err
	}
	return x, in.check(x)
}

func (in *instance) check(x exchange) error {
	if err := in.commit(x.Change); err != nil {
		return err
	}
	return in.checkInvariants(x)
}

func (in *instance) checkInvariants(x exchange) error {
	for _, invariant := range invariants {
		if err := invariant.check(in, x); err != nil {
			return fmt.Errorf("broke %q: %w", invariant.name, err)
		}
	}
	return nil
}

func (in *instance) commit(change Change) error {
	held := in.state.HeldSince(in.stored.run.Version)
	if in.state.Run.Held == len(held) { // any older ones have entered history
		in.stored.inbox = nil
	}
	in.stored.inbox = slices.Concat(in.stored.inbox, held)
	in.stored.run, in.stored.tasks = in.state.Run, maps.Clone(in.stored.tasks)
	if parked := in.state.Run.Parked; parked != nil {
		in.stored.run.Parked = new(*parked)
	}
	for _, step := range change.Tasks {
		delete(in.stored.tasks, step)
		if task, ok := in.state.Task(step); ok {
			in.stored.tasks[step] = task
		}
	}
	if len(change.Events) == 0 {
		return nil
	}
	var batch history.Batch
	for _, e := range change.Events {
		batch.Append(e)
	}
	read, err := history.DecodeBatch(batch.Bytes(), in.stored.run.Last)
	if err != nil {
		return err
	}
	in.stored.events = append(in.stored.events, read...)
	return differ("events changed in storage", change.Events, read)
}

func (r rows) restore() *State { return r.restoreFrom(new(Checkpoint)) }

func (r rows) restoreFrom(c *Checkpoint) *State {
	c.Add(r.events[c.Resume(r.run):])
	return c.Restore(Stored{Run: r.run, Tasks: slices.Collect(maps.Values(r.tasks)), Inbox: r.inbox})
}

// identify gives a start under a taken id a run id of its own, as an engine does.
func (in *instance) identify(input Input) Input {
	if start, ok := input.(Start); ok && in.state.Exists() {
		start.RunID = in.env.NewRunID(in.latest)
		return start
	}
	return input
}

// officialAtWork reports whether an official worker has the workflow task.
func (r rows) officialAtWork() bool { return r.run.Profile != Native && r.tasks[workflowStep].Leased() }

// normal drops what equal states may differ in: heap order and empty maps.
func normal(s *State) State {
	n := *s
	n.tasks, n.awake = nilIfEmpty(n.tasks), nilIfEmpty(n.awake)
	n.unhandled, n.requests = nilIfEmpty(n.unhandled), nilIfEmpty(n.requests)
	for _, a := range []*alarms{&n.deadlines, &n.leases, &n.timeouts} {
		var sorted alarms
		for _, alarm := range a.heap {
			sorted.Push(alarm)
		}
		sort.Sort(&sorted)
		*a = sorted
	}
	return n
}

func nilIfEmpty[K comparable, V any](m map[K]V) map[K]V {
	if len(m) == 0 {
		return nil
	}
	return m
}

func differ[T any](what string, want, got T) error {
	if reflect.DeepEqual(want, got) { // far quicker than cmp, which only explains
		return nil
	}
	return fmt.Errorf("%s:\n%s", what, cmp.Diff(want, got, cmp.Exporter(func(reflect.Type) bool { return true })))
}
