package serverless

import (
	"context"
	"math/big"
)

// What a run may do between two events of its history. They are counts and not times, so
// that a replay stops where the first run did.
const (
	maxWork   = 10_000_000 // one for each jq instruction, value copied, or 16 bytes of text
	maxStates = 100_000
	maxAsync  = 500
)

// actionWork is about what an action and its coroutine cost, in jq instructions.
const actionWork = 50

// A meter counts what a run has done since it last waited.
type meter struct{ work, states, async int }

func (m *meter) spend(work int) error {
	if m.work += work; m.work > maxWork {
		return runaway("more than %d operations with no wait between them", maxWork)
	}
	return nil
}

// weight is the work of making a value out of parts that exist.
func weight(value any) int {
	switch value := value.(type) {
	case string:
		return 1 + len(value)/16
	case []any:
		return 1 + len(value)/4
	case map[string]any:
		return 1 + len(value)
	case *big.Int:
		words := min(value.BitLen()/64, 1<<15)
		return 1 + words*words // as multiplying and printing it take
	}
	return 1
}

// A meteredContext stops jq, which has no budget of its own but asks its context before each instruction.
type meteredContext struct {
	context.Context
	meter *meter
}

var closed = func() chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}()

func (c meteredContext) Done() <-chan struct{} {
	if c.meter.work++; c.meter.work > maxWork {
		return closed
	}
	return nil
}

func (c meteredContext) Err() error { return c.meter.spend(0) }
