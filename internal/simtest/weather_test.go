package simtest

import (
	"errors"
	"slices"
	"sync/atomic"
	"time"
)

// A fault is one kind of thing that goes wrong.
type fault int

const (
	failedWrite fault = iota
	lostConfirmation
	slowCommit
	lateCommit
	failedRead
	lostNews
	lostRequest
	lostReply
	overlappingCommits

	nodeCrash
	nodeRestart
	nodeCutOff
	clockJump
	workerCrash
	workerCutOff

	faultKinds
)

func (f fault) String() string {
	return [...]string{
		"failed write", "lost confirmation", "slow commit", "commit after its failure", "failed read", "lost notification", "lost request", "lost reply",
		"overlapping commits", "node crash", "node restart", "node cut off", "clock jump", "worker crash", "worker cut off",
	}[f]
}

var errInjected = errors.New("injected fault")

// The weather is which faults a seed has. Each has only some, so that no kind hides another.
type weather struct {
	kinds  []fault
	rarity int
	raging atomic.Bool
	jumped atomic.Bool // whether any clock has, by seconds
	struck *[faultKinds]atomic.Int64
}

func (w *weather) forecast(plan *dice, struck *[faultKinds]atomic.Int64) {
	w.rarity, w.struck = 6<<plan.below(4), struck
	for f := range faultKinds {
		if !plan.oneIn(3) {
			w.kinds = append(w.kinds, f)
		}
	}
}

func (w *weather) has(f fault) bool { return slices.Contains(w.kinds, f) }

// strikes reports whether one operation suffers the fault.
func (s *sim) strikes(f fault) bool {
	if !s.raging.Load() || !s.has(f) || !s.oneIn(s.rarity) {
		return false
	}
	s.struck[f].Add(1)
	return true
}

// rage strikes whole processes until the storm is over.
func (s *sim) rage(plan *dice, workers []*remoteWorker) {
	for time.Since(s.began) < stormLasts {
		time.Sleep(plan.upTo(12 * time.Second))
		f, slot, worker := nodeCrash+fault(plan.below(int(faultKinds-nodeCrash))), plan.below(len(s.nodes)), plan.below(len(workers))
		// A cut-off of more than ten seconds outlasts a lease.
		lasts, skew := time.Duration(1+plan.below(25))*time.Second, plan.upTo(2*time.Minute)*time.Duration(2*plan.below(2)-1)
		if !s.has(f) {
			continue
		}
		s.struck[f].Add(1)
		s.logger("storm").Warn(f.String(), "node", s.nodes[slot].Load().name, "worker", workers[worker].name, "lasts", lasts, "skew", skew)
		switch n := s.nodes[slot].Load(); f {
		case nodeCrash, nodeRestart:
			n.end(f == nodeCrash)
			s.boot(slot)
		case nodeCutOff:
			n.cable.cutFor(lasts)
		case clockJump:
			s.jumped.CompareAndSwap(false, skew.Abs() > 2*time.Second)
			n.skew.Store(int64(skew))
		case workerCrash:
			workers[worker].crash()
			workers[worker] = s.hire()
		case workerCutOff:
			workers[worker].link.cutFor(lasts)
		}
	}
	s.raging.Store(false)
	for slot := range s.nodes {
		s.nodes[slot].Load().skew.Store(0)
	}
}

// An outage lasts until a time.
type outage struct{ until atomic.Int64 }

const forGood = 1000 * time.Hour

func (o *outage) cutFor(d time.Duration) { o.until.Store(time.Now().Add(d).UnixNano()) }
func (o *outage) isCut() bool            { return time.Now().UnixNano() < o.until.Load() }
