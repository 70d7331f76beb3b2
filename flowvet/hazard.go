package flowvet

// A hazard is something that a function does and a replay could not repeat.
type hazard struct {
	Kind kind
	// Action completes "workflow code ...", as in "calls a.B, which calls time.Now".
	Action string
}

// A kind groups the hazards that have one cure.
type kind int

const (
	clock kind = iota
	sleep
	random
	uniqueID
	goroutine
	channel
	lock
	mapOrder
	inputOutput
	clientCall
	setting
	logging
)

var cures = [...]string{
	clock:       "use ctx.Now",
	sleep:       "use flow.Sleep or flow.After",
	random:      "use ctx.Rand, or flow.SideEffect for a secret",
	uniqueID:    "use flow.NewUUID or flow.NewUUIDv7",
	goroutine:   "use flow.Go and flow.Wait",
	channel:     "use a future with flow.Race, or flow.Await",
	lock:        "coroutines take turns, so drop the lock or use flow.Await",
	mapOrder:    "range over slices.Sorted(maps.Keys(m))",
	inputOutput: "move it into flow.Step or an activity",
	clientCall:  "use the method that takes a *flow.Context, or move it into flow.Step",
	setting:     "read it in flow.SideEffect",
	logging:     "use ctx.Logger",
}

// concernsCallers reports whether the hazard of a function that cannot wait on
// flow is also one for the workflow that calls it.
func (k kind) concernsCallers(inLibrary bool) bool {
	switch k {
	case lock: // it does harm only when held across a wait
		return false
	case mapOrder, setting, logging: // libraries do these all the time, to no effect on their results
		return !inLibrary
	}
	return true
}
