package history

import "cmp"

// The contract's thresholds, at which a run should continue as new. From four fifths
// of one it is approaching that.
const (
	EventBudget  = 10_000
	sizeBudget   = 5 << 20
	fanOutBudget = 200
)

// Pressure is how near a run is to its budget.
type Pressure string

// The pressures, from the least.
const (
	Comfortable Pressure = "ok"
	Approaching Pressure = "approaching"
	Exceeded    Pressure = "continue_as_new_recommended"
)

// A Budget measures a history. It leaves out the messages that the run took over,
// since continuing again would not shed them.
type Budget struct {
	Events, Bytes int64
	FanOut        int64 // the most activities and children that were open at once, or the largest group
	Open          int64 // how many are now
	EventLimit    int64 // in place of [EventBudget], if not zero
}

// Add counts the next event.
func (b *Budget) Add(e Event) {
	switch body := e.Body.(type) {
	case *ActivityScheduled:
		b.opened(body.Groups)
	case *ActivityCompleted, *ActivityFailed, *ActivityTimedOut, *ActivityCancelled:
		b.Open--
	case *WorkflowStarted:
		b.EventLimit = body.EventBudget
	case *ChildWorkflowScheduled:
		if body.Relation == Child {
			b.opened(body.Groups)
		}
	case *ChildRunStarted:
	case interface{ isChild() bool }:
		if body.isChild() {
			b.Open--
		}
	case Message:
		if body.Route().Carried {
			return
		}
	}
	b.Events, b.Bytes = b.Events+1, b.Bytes+int64(e.Size())
}

func (c *ChildRef) isChild() bool { return c.Relation == Child }

func (b *Budget) opened(groups Groups) {
	b.Open++
	if b.FanOut = max(b.FanOut, b.Open); len(groups) > 0 {
		b.FanOut = max(b.FanOut, int64(groups[0].Size))
	}
}

// Pressure also returns the contract's names for the dimensions that cause it.
func (b Budget) Pressure() (Pressure, []string) {
	var over, near []string
	for _, d := range []struct {
		name        string
		used, limit int64
	}{{"event_count", b.Events, cmp.Or(b.EventLimit, EventBudget)}, {"size_bytes", b.Bytes, sizeBudget}, {"fan_out", b.FanOut, fanOutBudget}} {
		if d.used >= d.limit {
			over = append(over, d.name)
		} else if 5*d.used >= 4*d.limit {
			near = append(near, d.name)
		}
	}
	switch {
	case over != nil:
		return Exceeded, over
	case near != nil:
		return Approaching, near
	}
	return Comfortable, nil
}
