package flow_test

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/flow/internal/replay"
	"github.com/perdure-dev/perdure/internal/engine"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

var programs = flag.Int("programs", 6, "how many random programs to run in each mode")

func TestRandomProgramsDecideTheSameHoweverTheyAreFed(t *testing.T) {
	t.Parallel()
	for seed := range *programs * len(modes) {
		m := modes[seed%len(modes)]
		m.name = fmt.Sprint("seed-", seed, "-", m.name)
		inMode(t, m, func(w *world) {
			g := &generator{Rand: rand.New(rand.NewPCG(uint64(seed), 0))}
			s := g.serial()
			w.lowerThreshold()
			w.serve(s.handle)
			first, err := serialized.Start(w.ctx, w.client, id, episode{})
			w.must(err)
			answers := w.disturb(g)
			seen := result[notes](w)
			w.pass(50 * beat) // for stubborn chores to end

			for _, answer := range answers {
				w.equal(answer, seen[:min(len(answer), len(seen))], cmpopts.EquateEmpty())
			}
			w.checkPokes(seen)
			runs := w.recordings(first.RunID())
			w.equal(len(runs), len(s))
			w.references(runs...)
			for _, recorded := range runs {
				w.feedInManyWays(recorded, codeOf(s.handle), g)
			}
		})
	}
}

func (w *world) feedInManyWays(recorded recording, code replay.Workflow, g *generator) {
	want := recorded.decisions(w.T, code, func() (int, bool) { return len(recorded.events), false })
	for _, feeding := range []func() (int, bool){
		func() (int, bool) { return 1, false },
		func() (int, bool) { return 1 + g.IntN(8), false },
		func() (int, bool) { return 1 + g.IntN(8), g.IntN(2) == 0 },
	} {
		w.equal(recorded.decisions(w.T, code, feeding), want)
	}
}

const disturbances = 8

func pokeID(n int) string { return fmt.Sprint("poke ", n) }

// disturb sends the workflow messages, and may cancel it. It returns the answers to queries.
func (w *world) disturb(g *generator) (answers []notes) {
	for n := range disturbances {
		w.pass(g.beats() / 2)
		_, err := nudge.Send(w.ctx, w.client, id, fmt.Sprint("nudge ", n, g.load()))
		if err == nil && g.IntN(2) == 0 {
			_, err = numbers.Append(w.ctx, w.client, id, number{Value: n})
		}
		if err == nil && g.IntN(2) == 0 {
			brief, cancel := context.WithTimeout(w.ctx, time.Microsecond) // it may have no handler
			_, _ = pokes[n%len(pokes)].Start(brief, w.client, id, pokeID(n), pokeID(n))
			cancel()
		}
		if err == nil && g.IntN(3) == 0 {
			_, err = tallied.Change(w.ctx, w.client, id, func(t *tally) error { t.Put++; return nil })
		}
		if err == nil && g.IntN(16) == 0 {
			_, err = w.client.Cancel(w.ctx, id, flow.CancelOptions{Reason: "enough"})
		}
		if !errors.Is(err, flow.ErrRunClosed) {
			w.must(err)
		}
		answer, err := notesSoFar.Ask(w.ctx, w.client, id, flow.None{})
		w.must(err)
		answers = append(answers, answer)
	}
	return answers
}

// checkPokes compares each update's outcome with how often its handler was called.
func (w *world) checkPokes(seen notes) {
	for n := range disturbances {
		calls := len(slices.DeleteFunc(slices.Clone(seen), func(note string) bool { return note != pokeID(n) }))
		_, err := pokes[n%len(pokes)].Result(w.ctx, w.client, id, pokeID(n))
		switch {
		case errors.Is(err, flow.ErrRunClosed):
			w.equal(calls <= 1, true)
		case errors.Is(err, flow.ErrNoSuchUpdate) || err != nil && as[*flow.UpdateError](w, err).Rejected:
			w.equal(calls, 0)
		default:
			w.equal(calls, 1)
		}
	}
}

type recording struct {
	run    history.Run
	events []history.Event
	load   func(history.Payload) (history.Payload, error)
}

// recordings returns that of a run, and of each that continues it.
func (w *world) recordings(firstRunID string) (runs []recording) {
	runID, err := history.ParseRunID(firstRunID)
	w.must(err)
	for {
		r := w.recording(runID)
		runs = append(runs, r)
		i := slices.IndexFunc(r.events, func(e history.Event) bool { return e.Body.Type() == history.TypeWorkflowContinuedAsNew })
		if i < 0 {
			return runs
		}
		runID = r.events[i].Body.(*history.WorkflowContinuedAsNew).Next
	}
}

func (w *world) recording(runID history.RunID) (r recording) {
	request := protocol.HistoryRequest{RunRef: protocol.RunRef{WorkflowID: id, RunID: runID}}
	for {
		page, err := (*engine.Engine)(w.engine).InProcess(protocol.DefaultNamespace).History(w.ctx, request)
		w.must(err)
		r = recording{history.Run{WorkflowID: id, RunID: page.RunID}, append(r.events, page.Events...), w.fetch}
		if request.After = int64(len(r.events)); request.After == page.Last {
			return r
		}
	}
}

func codeOf(handle func(*flow.Worker)) replay.Workflow {
	worker := flow.NewWorker(new(flow.Client), flow.WorkerConfig{})
	handle(worker)
	return worker.Code(script[flow.None]().Name)
}

// decisions replays the history, in batches that next sizes and may precede with an
// eviction. It returns the event after which each command was first made.
func (r recording) decisions(t *testing.T, code replay.Workflow, next func() (batch int, evict bool)) map[string]int64 {
	t.Helper()
	made := map[string]int64{}
	x := replay.New("script", code, r.run)
	defer func() { unwind(x) }()
	for known := 0; known < len(r.events); {
		batch, evict := next()
		if known = min(known+batch, len(r.events)); evict {
			unwind(x)
			x = replay.New("script", code, r.run)
		}
		x.Load = r.load
		x.Foresee(r.events[x.Fed():known])
		for _, e := range r.events[x.Fed():known] {
			if x.Feed(e, true); x.Fault() != nil {
				t.Fatalf("at event %d: %+v", e.Seq, *x.Fault())
			}
			for _, command := range x.Commands(nil) {
				if _, rejects := command.(*protocol.RejectUpdate); rejects {
					continue // a validator runs only if its verdict is not known yet
				}
				if effect, ok := command.(*protocol.RecordSideEffect); ok { // it holds a reference if its event was foreseen
					loaded := *effect
					loaded.Result, command = x.Value(effect.Result), &loaded
				}
				fields, _ := json.Marshal(command)
				if key := fmt.Sprintf("%T %s", command, fields); made[key] == 0 || made[key] > e.Seq {
					made[key] = e.Seq
				}
			}
			if outcome, ok := e.Body.(*history.WorkflowCompleted); ok {
				commands := x.Commands(nil)
				if diff := cmp.Diff(x.Value(outcome.Result), commands[len(commands)-1].(*protocol.CompleteWorkflow).Result); diff != "" {
					t.Fatalf("the replay's result differs from the first run's:\n%s", diff)
				}
			}
		}
	}
	if !x.Ended() {
		t.Fatal("the replay did not end")
	}
	return made
}

func unwind(x *replay.Execution) {
	if rest := x.Close(); rest != nil {
		rest()
	}
}
