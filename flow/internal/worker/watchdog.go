package worker

import (
	"fmt"
	"sync/atomic"

	"github.com/perdure-dev/perdure/flow/internal/replay"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// stuckRounds is for how many rounds of lease renewal workflow code may run
// without blocking.
const stuckRounds = 5

// A watchdog notices workflow code that never yields. It has to look from
// outside, because resuming a coroutine cannot time out.
type watchdog struct {
	turns   atomic.Int64                     // how many events the code has been shown
	running atomic.Pointer[replay.Execution] // while it is reacting to one

	lastTurn int64
	rounds   int
	fault    protocol.Fault // set before stuck is closed
	stuck    chan struct{}
}

func (d *watchdog) enter(x *replay.Execution) {
	d.turns.Add(1)
	d.running.Store(x)
}

func (d *watchdog) exit() { d.running.Store(nil) }

func (c *conversation) isStuck() bool {
	select {
	case <-c.watchdog.stuck:
		return true
	default:
		return false
	}
}

// findsStuck is called at each round. It reports true once, having set the fault.
func (d *watchdog) findsStuck() bool {
	x, turn := d.running.Load(), d.turns.Load()
	if x == nil || turn != d.lastTurn {
		d.lastTurn, d.rounds = turn, 0
		return false
	}
	if d.rounds++; d.rounds != stuckRounds || d.fault.Reason != "" {
		return false
	}
	d.fault = protocol.Fault{
		Reason: fmt.Sprintf("workflow code ran for %v without waiting on the flow package; "+
			"it may be in an endless loop, or blocked on I/O, a lock or a channel", stuckRounds*renewEvery),
		Site: x.LastSite(),
	}
	return true
}

// inspect is called at each round of lease renewal.
func (c *conversation) inspect() {
	if d := &c.watchdog; d.findsStuck() {
		close(d.stuck)
		go func() {
			c.park(d.fault)
			c.w.leases.end(c.lease.Lease)
		}()
	}
}
