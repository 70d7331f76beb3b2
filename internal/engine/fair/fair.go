// Package fair chooses which waiting tasks a worker gets: the most urgent first, and among those,
// each fairness key in turn. The database holds the tasks, and this only remembers whose turn it is.
package fair

import (
	"cmp"
	"errors"
	"iter"
	"slices"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/store"
)

const (
	// window is how many keys take turns at a time. With more, each leaves it once it has had its weight.
	window = 8
	// maxPassedOver bounds the keys at their cap that one choice looks at, in each priority.
	// It then goes on to the next, which would otherwise wait for as long as they stayed there.
	maxPassedOver = 256
	maxRotas      = 10_000
)

// Rotas remembers whose turn it is, in each queue.
type Rotas struct {
	rotas *lru.Cache[rotaKey, rota]
}

type rotaKey struct {
	namespace, queue string
	kind             protocol.TaskKind
	priority         int
}

// A rota is replaced, never changed in place.
type rota struct {
	from   string         // the first key of the window
	served map[string]int // how many tasks each key in it has had
}

// NewRotas returns some in which nobody has had a turn.
func NewRotas() *Rotas {
	rotas, _ := lru.New[rotaKey, rota](maxRotas) // fails only for no size
	return &Rotas{rotas}
}

// A Request asks for tasks from lines of one queue and kind.
type Request struct {
	Lines []store.Line
	Limit int
	// Read returns the tasks of a line after a position.
	Read func(line store.Line, after store.Position, limit int) ([]store.WaitingTask, error)
	// Skip passes over a task.
	Skip func(store.WaitingTask) bool
	// Admit reports whether the caps have room for one more task with the key, and takes that room.
	Admit func(key string) (bool, error)
}

// ErrFull is what Admit returns if no key has room. It ends the choice, and is no failure.
var ErrFull = errors.New("no task can start")

// A Task is one that was chosen.
type Task struct {
	store.WaitingTask
	Line int
}

// A Choice is the answer.
type Choice struct {
	Tasks []Task // in the order that they should start
	// More says, for each line, whether it may have others that could start now.
	More []bool
	// Unfinished means that it gave up among keys that are at their caps.
	Unfinished bool
}

type chooser struct {
	Request
	Choice
	lines      []*reader
	passedOver int
	err        error
}

// Choose costs a few queries for each key that it takes from, however long the lines are.
func (r *Rotas) Choose(request Request) (Choice, error) {
	c := &chooser{Request: request}
	for _, line := range request.Lines {
		c.lines = append(c.lines, &reader{chooser: c, line: line})
	}
	for first := c.laneAfter(front(0, "")); first != nil && !c.done(); {
		line := request.Lines[0]
		key := rotaKey{line.Namespace, line.Queue, line.Kind, first.priority}
		before, _ := r.rotas.Get(key)
		r.rotas.Add(key, c.serve(first.priority, before))
		if c.Unfinished, c.passedOver = c.Unfinished || c.passedOver >= maxPassedOver, 0; c.done() {
			break
		}
		first = c.laneAfter(front(first.priority+1, ""))
	}
	if errors.Is(c.err, ErrFull) {
		c.err = nil
	}
	for _, l := range c.lines {
		c.More = append(c.More, c.err != nil || len(c.Tasks) == c.Limit && !l.exhausted())
	}
	return c.Choice, c.err
}

func (c *chooser) done() bool {
	return len(c.Tasks) == c.Limit || c.passedOver >= maxPassedOver || c.err != nil
}

// serve takes from the lanes of one priority.
func (c *chooser) serve(priority int, r rota) rota {
	next, stop := iter.Pull(c.lanesFrom(priority, r.from))
	defer stop()
	var open, again []*lane // again have had their turn, and come after those that have yet to
	for {
		for len(open) < window && c.err == nil {
			if l, found := next(); found {
				l.served, open = r.served[l.key], append(open, l)
			} else if len(again) > 0 {
				again[0].served, open, again = 0, append(open, again[0]), again[1:]
			} else {
				break
			}
		}
		if len(open) > 0 && open[0].finished() && c.passedOver < maxPassedOver {
			if !open[0].spent {
				again = append(again, open[0])
			}
			r.from, open = open[0].key+"\x01", open[1:]
			continue
		}
		if len(open) == 0 || c.done() {
			return rotaOf(open, r.from)
		}
		c.take(slices.MinFunc(open, func(a, b *lane) int { return cmp.Compare(a.progress(), b.progress()) }))
	}
}

func rotaOf(open []*lane, from string) rota {
	if len(open) == 0 {
		return rota{from: from}
	}
	r := rota{open[0].key, map[string]int{}}
	for _, l := range open {
		r.served[l.key] = l.served
	}
	return r
}

func (c *chooser) take(l *lane) {
	task, found := c.head(l)
	if !found {
		l.spent = true
		return
	}
	admitted, err := c.Admit(l.key)
	if c.err = cmp.Or(c.err, err); c.err != nil {
		return // it keeps its turn
	} else if !admitted {
		l.spent, c.passedOver = true, c.passedOver+1
		return
	}
	c.Tasks, l.reached[task.Line] = append(c.Tasks, task), task.Position
	l.served++
	l.taken++
	c.lines[task.Line].taken++
}
