package kernel

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

var (
	oneSeed   = flag.Uint64("seed", 0, "simulate only this seed, and print all of it")
	seedCount = flag.Uint64("seeds", defaultSeeds, "how many seeds to simulate")
)

const (
	defaultSeeds = 400
	maxActions   = 400 // in one seed
	afterClose   = 30  // actions that follow the run's outcome
)

// TestSimulation drives one instance per seed with the table in
// sim_actions_test.go, and checks the one in invariants_test.go after each input.
func TestSimulation(t *testing.T) {
	reached := map[string]int{}
	if *oneSeed != 0 {
		s := simulate(t, *oneSeed, reached)
		t.Log("\n" + s.tail(len(s.trace)))
		return
	}
	for seed := range *seedCount {
		simulate(t, seed+1, reached)
	}
	for _, goal := range goals() {
		t.Logf("%7d %s", reached[goal], goal)
		if reached[goal] == 0 && *seedCount >= defaultSeeds {
			t.Errorf("no seed reached %q", goal)
		}
	}
}

func TestSimulationRepeats(t *testing.T) {
	run := func() string { return simulate(t, 7, map[string]int{}).tail(maxActions) }
	if err := differ("one seed ran two ways", run(), run()); err != nil {
		t.Error(err)
	}
}

// A sim is an instance, and the clients, workers, network and clock around it.
type sim struct {
	*instance
	*rand.Rand
	now        history.Time
	checkpoint Checkpoint
	profiles   []Profile // of its workers
	inFlight   []message
	mail       []Message // from other workflows, in order
	workers    []*worker // one for each lease ever granted
	trace      []exchange
	reached    map[string]int
}

// A message is an input on its way to the kernel.
type message struct {
	input     Input
	malformed bool // so it must be refused
}

func simulate(t *testing.T, seed uint64, reached map[string]int) *sim {
	t.Helper()
	s := &sim{instance: newInstance(), Rand: rand.New(rand.NewPCG(seed, 0)), now: epoch, reached: reached}
	s.profiles = pick(s, fleets...)
	if s.oneIn(4) {
		s.env.Limits = tightLimits
	}
	defer func() {
		if fault := recover(); fault != nil {
			if _, broken := fault.(violation); !broken {
				fault = fmt.Sprintf("%v\n%s", fault, debug.Stack())
			}
			t.Fatalf("seed %d: %v\n\nlast inputs:\n%s\nrepeat with: go test ./internal/kernel -run 'TestSimulation$' -seed %[1]d", seed, fault, s.tail(15))
		}
	}()
	for left, sinceClose := maxActions, 0; left > 0 && sinceClose < afterClose; left-- {
		choose(s, actions)(s)
		if sinceClose++; !s.ledger.closed {
			sinceClose = 0
		}
	}
	return s
}

// A violation ends a seed.
type violation struct{ error }

// send delivers most inputs at once. The rest come late, twice or never.
func (s *sim) send(input Input) { s.post(message{input: input}) }

func (s *sim) post(m message) {
	if s.oneIn(4) {
		s.inFlight = append(s.inFlight, m)
	}
	if !s.oneIn(5) {
		s.deliver(m)
	}
}

func (s *sim) deliver(m message) {
	s.trace = append(s.trace, exchange{input: m.input, now: s.now}) // in case it panics
	x, err := s.apply(m.input, s.now)
	s.trace[len(s.trace)-1] = x
	switch {
	case err != nil:
		panic(violation{err})
	case m.malformed && x.refusal == nil:
		panic(violation{fmt.Errorf("accepted the malformed %s", show(m.input))})
	case !m.malformed && code(x.refusal) == protocol.Invalid:
		panic(violation{fmt.Errorf("refused a sound input: %w", x.refusal)})
	case s.state.Open() && s.stored.run.Profile == Native && len(s.stored.tasks) == 0 && s.stored.run.WakeAt == 0 && len(s.ledger.pending()) == 0:
		// Not one of the invariants, as it rests on code that never blocks on nothing.
		// An official worker's may, since its wait for a signal can be unrecorded.
		panic(violation{fmt.Errorf("nothing will wake the run after %s", show(m.input))})
	}
	if grant, ok := m.input.(Grant); ok && x.refusal == nil {
		given := s.state.Assignment(grant.Step)
		s.workers = append(s.workers, &worker{Lease: given.Lease, profile: grant.Profile, awake: given.Awake})
	}
	s.answerMail(x.Sent)
	s.count(x)
}

func (s *sim) count(x exchange) {
	input := strings.TrimPrefix(fmt.Sprintf("%T", x.input), "kernel.")
	switch {
	case x.refusal != nil:
		s.reached[input+": "+string(code(x.refusal))]++
		return
	case s.stored.run.Version == x.before.run.Version:
		s.reached[input+" accepted as a repeat"]++
	default:
		s.reached[input+" made a change"]++
	}
	for _, e := range x.allEvents() {
		s.reached[e.Body.Type().String()]++
	}
	for _, situation := range situations {
		if situation.arose(s, x) {
			s.reached[situation.name]++
		}
	}
}

func (s *sim) tail(n int) string {
	var out strings.Builder
	for _, x := range s.trace[max(0, len(s.trace)-n):] {
		fmt.Fprintf(&out, "at %s: %s\n", show(x.now), show(x.input))
		if x.refusal != nil {
			fmt.Fprintf(&out, "\trefused: %v\n", x.refusal)
		}
		for _, e := range x.allEvents() {
			fmt.Fprintf(&out, "\t%d %s\n", e.Seq, show(e.Body))
		}
	}
	return out.String()
}

// weighted is one row of a table to choose from.
type weighted[T any] struct {
	weight int
	value  T
}

func choose[T any](s *sim, table []weighted[T]) T {
	total := 0
	for _, row := range table {
		total += row.weight
	}
	n, i := s.IntN(total), 0
	for ; n >= table[i].weight; i++ {
		n -= table[i].weight
	}
	return table[i].value
}

func pick[T any](s *sim, from ...T) T { return from[s.IntN(len(from))] }

func (s *sim) oneIn(n int) bool { return s.IntN(n) == 0 }
