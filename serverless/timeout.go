package serverless

import (
	"fmt"
	"time"

	"github.com/perdure-dev/perdure/flow"
)

const (
	stateTimeout  = "stateExecTimeout"
	branchTimeout = "branchExecTimeout"
	actionTimeout = "actionExecTimeout"
)

// timeouts are inherited from the workflow by a state, and from that by a branch. Zero is none.
type timeouts struct{ state, branch, action time.Duration }

// override reads those of the keys that o has.
func (t timeouts) override(o object, keys ...string) timeouts {
	o.take("eventTimeout").refuse(noEvents)
	for _, key := range keys {
		switch n := o.take(key); {
		case !n.present:
		case key == branchTimeout:
			t.branch = positive(n)
		case key == actionTimeout:
			t.action = positive(n)
		default:
			n.orShort("total", func(total node, o object) {
				t.state = positive(total)
				o.take("single").refuse("is not supported, since actions are retried and states are not; use actionExecTimeout")
			})
		}
	}
	return t
}

// A deadline bounds a whole run.
type deadline struct {
	after     time.Duration
	interrupt bool // or else the state under way may finish
}

func readDeadline(n node) (d deadline) {
	n.orShort("duration", func(after node, o object) {
		d = deadline{positive(after), o.take("interrupt").flag() || is[string](n)}
		o.take("runBefore").refuse("running a state at the timeout is not supported")
	})
	return d
}

// within cancels work that takes longer than limit, unless that is zero. It does not wait
// for the work to stop, which an activity in another language may never do.
func within[T any](ctx *flow.Context, limit time.Duration, what string, work func(*flow.Context) (T, error)) (zero T, _ error) {
	if limit == 0 {
		return work(ctx)
	}
	working := flow.Go(ctx, work)
	switch winner, err := flow.Race(ctx, working, flow.After(ctx, limit)); {
	case winner == 0:
		return working.Get(ctx)
	case err != nil:
		return zero, err
	}
	return zero, timedOut(what, limit)
}

func timedOut(what string, limit time.Duration) error {
	return fmt.Errorf("%s of %v has passed: %w", what, limit, flow.ErrTimeout)
}
