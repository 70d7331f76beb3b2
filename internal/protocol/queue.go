package protocol

import (
	"cmp"
	"slices"
	"time"

	"github.com/perdure-dev/perdure/internal/history"
)

// FleetRequest asks about one queue, or about all that have a task or a worker.
type FleetRequest struct{ Queue string }

// A Fleet is queues, by name, and their workers, the latest to be heard from first.
type Fleet struct {
	Queues  []Queue
	Workers []Worker
}

// A Queue is the tasks of one, and who takes them.
type Queue struct {
	Name        string
	Tasks       [2]TaskCounts // by kind
	Live, Stale int           // workers
	Caps        []Cap         // that apply to it
}

// TaskCounts are those of one kind.
type TaskCounts struct {
	Ready, Leased, Expired int64
	Oldest                 history.Time // when the first that is ready became so
}

// A Worker is one that has registered.
type Worker struct {
	ID, Queue, Runtime, SDKVersion, Build string
	Workflows, Activities                 []string
	RegisteredAt, HeardAt                 history.Time
	Live                                  bool
}

const (
	// Each stands for every queue or key, with a cap of its own.
	Each = "*"
	// MaxCaps bounds those of a namespace.
	MaxCaps = 200
)

// Cap is flow.Cap, which explains it. This is also its stored form.
type Cap struct {
	Queue       string        `cbor:"1,keyasint,omitempty"`
	Key         string        `cbor:"2,keyasint,omitempty"`
	Workflows   bool          `cbor:"3,keyasint,omitempty"`
	Concurrency int           `cbor:"4,keyasint,omitempty"`
	Rate        int           `cbor:"5,keyasint,omitempty"`
	Per         time.Duration `cbor:"6,keyasint,omitempty"`
}

// Check refuses a malformed cap.
func (c Cap) Check() error {
	const longest, fastest = 31 * 24 * time.Hour, time.Microsecond
	switch {
	case min(c.Concurrency, c.Rate) < 0 || c.Per < 0 || c.Per > longest:
		return Invalid.Errorf("a cap cannot be negative, and its rate is over at most 31 days")
	case c.Rate > 0 && c.Gap() < fastest:
		return Invalid.Errorf("a cap's rate is at most a million a second")
	}
	return cmp.Or(checkOptionalName("queue", c.Queue), checkOptionalName("fairness key", c.Key))
}

// Kind returns that of the tasks which it holds back.
func (c Cap) Kind() TaskKind {
	if c.Workflows {
		return WorkflowTask
	}
	return ActivityTask
}

// Gap is the time between two tasks at its rate, or zero if it has none.
func (c Cap) Gap() time.Duration {
	if c.Rate == 0 {
		return 0
	}
	return cmp.Or(c.Per, time.Second) / time.Duration(c.Rate)
}

// Scope returns it without its limits. A namespace has one cap for each.
func (c Cap) Scope() Cap { return Cap{Queue: c.Queue, Key: c.Key, Workflows: c.Workflows} }

// Covers reports whether it concerns any tasks of the queue.
func (c Cap) Covers(queue string) bool { return c.Queue == "" || c.Queue == Each || c.Queue == queue }

// CapsOn returns those that hold back a task, with its own queue and key in place of [Each].
// Of several for one scope, one that names it wins, and then the first.
func CapsOn(caps []Cap, queue string, kind TaskKind, key string) (found []Cap) {
	for wildcards := range 3 {
		for _, c := range caps {
			if c.Kind() != kind || !c.Covers(queue) || c.Key != "" && c.Key != key && (c.Key != Each || key == "") {
				continue
			}
			used := 0
			if c.Queue == Each {
				c.Queue, used = queue, used+1
			}
			if c.Key == Each {
				c.Key, used = key, used+1
			}
			if used == wildcards && !slices.ContainsFunc(found, func(other Cap) bool { return other.Scope() == c.Scope() }) {
				found = append(found, c)
			}
		}
	}
	return found
}

// Tightest merges two results of [CapsOn], taking the lower of each limit.
func Tightest(caps, others []Cap) []Cap {
	for _, other := range others {
		i := slices.IndexFunc(caps, func(c Cap) bool { return c.Scope() == other.Scope() })
		if i < 0 {
			caps = append(caps, other)
			continue
		}
		if c := &caps[i]; other.Concurrency != 0 && (c.Concurrency == 0 || other.Concurrency < c.Concurrency) {
			c.Concurrency = other.Concurrency
		}
		if c := &caps[i]; other.Gap() > c.Gap() {
			c.Rate, c.Per = other.Rate, other.Per
		}
	}
	return caps
}
