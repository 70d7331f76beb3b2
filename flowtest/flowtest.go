// Package flowtest runs workflows in a unit test, on the real engine and codec and a
// virtual clock, so that a wait of 30 days takes milliseconds.
//
//	flowtest.Run(t, func(env *flowtest.Env) {
//		PlaceOrder.Handle(env.Worker(), placeOrder)
//		Charge.Handle(env.Worker(), chargeStandIn)
//		flowtest.Signal(env, time.Hour, Approve, Approval{By: "ada"})
//		receipt, err := flowtest.Execute(env, PlaceOrder, order)
//		...
//	})
//
// The clock is that of [testing/synctest]. It moves only when everything waits, so
// stand-ins should use no real network.
package flowtest

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"
)

// Config adjusts a test. The zero value replays a run after every event, which
// exposes code that is not repeatable.
type Config struct {
	// Cached keeps runs in memory instead, which is quicker for a long history.
	Cached bool
	// CrashAtEachStep runs the test again for each step and activity, as a subtest in
	// which the worker crashes after that work is done and before it is recorded. An
	// effect has one more, before its record is settled, after which its Lookup is asked.
	CrashAtEachStep bool
	// AllowParking keeps a parked run from failing the test.
	AllowParking bool
	// Patience is how much virtual time [Execute] waits: five years if zero.
	Patience time.Duration
	// MaxCalls ends a test that retries or blocks without end: 2,000 if zero. A step
	// takes one call of the engine, and another for every two seconds that it runs.
	MaxCalls int
}

// Run calls test with a new engine.
func Run(t *testing.T, test func(*Env)) {
	t.Helper()
	Config{}.Run(t, test)
}

// Run calls test with a new engine. If it crashes steps, it calls test many times, so
// test should make its own stand-ins.
func (c Config) Run(t *testing.T, test func(*Env)) {
	t.Helper()
	if !c.CrashAtEachStep {
		c.run(t, 0, test)
		return
	}
	var steps int
	if !t.Run("no-crash", func(t *testing.T) { steps = c.run(t, 0, test) }) {
		return
	}
	for crashAt := 1; crashAt <= steps; crashAt++ {
		t.Run(fmt.Sprint("crash-", crashAt), func(t *testing.T) { c.run(t, crashAt, test) })
	}
}

// run returns how many times results were reported.
func (c Config) run(t *testing.T, crashAt int, test func(*Env)) (results int) {
	synctest.Test(t, func(t *testing.T) {
		env := open(t, c, crashAt)
		defer env.close()
		test(env)
		results = int(env.engine.results.Load())
	})
	return results
}
