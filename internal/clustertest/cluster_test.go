//go:build linux

package clustertest

import (
	"flag"
	"math/rand/v2"
	"testing"
)

var (
	seed   = flag.Uint64("seed", 1, "chooses the load, and the order and spacing of the faults")
	storms = flag.Int("storms", 2, "how many times to go through the brief faults")
)

const minErrands, minTxErrands = 300, 100

func TestClusterUnderFaults(t *testing.T) {
	random := rand.New(rand.NewPCG(*seed, 0))
	c := newCluster(t, 3)
	c.app = openApp(t, c.url, c.log)
	finishLoad := c.startLoad(random)
	for range *storms {
		c.storm(random)
	}
	// This goes last, so that leases stranded by a storm run out during the same wait.
	order := random.Perm(len(c.nodes))
	c.loseTwoNodes(c.nodes[order[0]], c.nodes[order[1]])
	c.await("enough work, on a slow machine", func() bool {
		return c.ledger.errands.Load() >= minErrands && c.ledger.txErrands.Load() >= minTxErrands
	})
	finishLoad()
	c.audit()

	// Each fault has waited for proof that it struck, and for work to go on after it.
	enough := func(what string, got, least int64) {
		t.Logf("%6d %s", got, what)
		if got < least {
			t.Errorf("with fewer than %d, this run shows too little", least)
		}
	}
	enough("workflows through the servers", c.ledger.errands.Load(), minErrands)
	enough("workflows through transactions", c.ledger.txErrands.Load(), minTxErrands)
	enough("signals", c.ledger.signals.Load(), 800)
	enough("results of steps and activities", c.ledger.results.Load(), 2000)
	enough("executions whose result was dropped", c.ledger.tokens.Load()-c.ledger.results.Load(), 4)
	enough("transactions rolled back on purpose", int64(len(c.ledger.phantoms)), 10)
	enough("transactions that committed unbeknown to their caller", c.app.unbeknown.Load(), 1)
	for _, n := range c.nodes {
		enough("requests answered by "+n.name, n.answered.Load(), 300)
		enough("requests cut short on "+n.name, n.broken.Load(), 1)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
