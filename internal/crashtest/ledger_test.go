package crashtest

import (
	"maps"
	"slices"
	"testing"
)

type kind string

// A child reports a call before it is made, and again once it has returned.
const (
	opening    kind = "opening"
	starting   kind = "starting"
	started    kind = "started"
	signalling kind = "signalling"
	signalled  kind = "signalled"
	began      kind = "began" // stage N, with its idempotency Key
	guarding   kind = "guarding"
	finished   kind = "finished"
	missing    kind = "missing"
	played     kind = "played"   // round N of the tally
	charging   kind = "charging" // the bank has yet to act
	charged    kind = "charged"
	found      kind = "found" // by a lookup
	notFound   kind = "not found"
	counted    kind = "counted" // the Till
)

// An entry is one line that a child writes.
type entry struct {
	Kind    kind
	ID      string  `json:",omitzero"`
	N       int     `json:",omitzero"`
	Key     string  `json:",omitzero"`
	Outcome outcome `json:",omitzero"`
	Till    till    `json:",omitzero"`
}

// An account is what the children have said of one errand.
type account struct {
	acknowledged         bool
	signalsSent, signals int      // tried, and acknowledged
	lives                []int    // in which each stage last began
	keys                 []string // of each stage
	outcome              *outcome
	settledIn            int // the last life that reported its outcome, or its absence
}

// The ledger is kept by the parent, where no kill reaches it. It fails the test
// as soon as an entry breaks a promise.
type ledger struct {
	t        *testing.T
	accounts map[string]*account
	rounds   int
	till     till
	lookups  map[kind]int

	repeatedIn map[int]bool // the lives that ran an interrupted stage again
	cutCalls   int          // starts and signals that a kill left unanswered
}

func newLedger(t *testing.T) *ledger {
	return &ledger{t: t, accounts: map[string]*account{}, repeatedIn: map[int]bool{}, lookups: map[kind]int{}}
}

func (l *ledger) ids() []string { return slices.Sorted(maps.Keys(l.accounts)) }

func (l *ledger) record(life int, e entry) {
	switch a := l.accounts[e.ID]; e.Kind {
	case starting:
		l.accounts[e.ID] = &account{}
	case started:
		a.acknowledged = true
	case signalling:
		a.signalsSent++
	case signalled:
		a.signals++
	case began:
		l.begin(life, a, e)
	case finished:
		a.settledIn = life
		l.finish(a, e)
	case played:
		l.rounds = max(l.rounds, e.N+1)
	case found, notFound:
		l.lookups[e.Kind]++
	case counted:
		l.till = e.Till
	case missing:
		if a.settledIn = life; a.acknowledged || len(a.lives) > 0 {
			l.t.Errorf("%s is lost: %+v", e.ID, a)
		}
	}
}

// begin allows the next stage, or the latest again after a kill. Once a later
// one has begun, or the run has ended, its result was certainly recorded.
func (l *ledger) begin(life int, a *account, e entry) {
	switch latest := len(a.lives) - 1; {
	case a.outcome != nil || e.N < latest:
		l.t.Errorf("%s: stage %d ran again in life %d after it was recorded: %+v", e.ID, e.N, life, a)
	case e.N > latest+1:
		l.t.Errorf("%s: stage %d began before stage %d", e.ID, e.N, latest+1)
	case e.N > latest:
		a.lives, a.keys = append(a.lives, life), append(a.keys, e.Key)
	case a.lives[e.N] == life:
		l.t.Errorf("%s: stage %d ran twice in life %d", e.ID, e.N, life)
	case a.keys[e.N] != e.Key:
		l.t.Errorf("%s: the idempotency key of stage %d changed from %s to %s", e.ID, e.N, a.keys[e.N], e.Key)
	default:
		a.lives[e.N], l.repeatedIn[life] = life, true
	}
}

func (l *ledger) finish(a *account, e entry) {
	got := e.Outcome
	if len(got.Stages) != stages || !slices.Equal(got.Stages, a.lives) {
		l.t.Errorf("%s has results from lives %v, but its stages last ran in %v", e.ID, got.Stages, a.lives)
	}
	// A signal whose call was cut short may have been accepted, or not.
	right := len(got.Signals) == a.signals || len(got.Signals) == a.signalsSent
	for i, value := range got.Signals {
		right = right && value == i
	}
	if !right {
		l.t.Errorf("%s received %v, of %d signals sent and %d acknowledged", e.ID, got.Signals, a.signalsSent, a.signals)
	}
	if a.outcome != nil && !slices.Equal(got.Signals, a.outcome.Signals) {
		l.t.Errorf("%s: its result changed from %v to %v", e.ID, *a.outcome, got)
	}
	a.outcome = &got
}

// close checks that the last life accounted for every errand.
func (l *ledger) close(last int) {
	for id, a := range l.accounts {
		if a.settledIn != last {
			l.t.Errorf("%s never finished: %+v", id, a)
		}
		if !a.acknowledged || a.signals < a.signalsSent {
			l.cutCalls++
		}
	}
}
