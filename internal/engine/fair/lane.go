package fair

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"sort"
	"strings"

	"github.com/perdure-dev/perdure/internal/store"
)

// A lane is the tasks of one priority and key, in all the lines, oldest first.
type lane struct {
	priority int
	key      string
	weight   int
	reached  []store.Position // in each line
	served   int              // in this turn
	taken    int              // in this choice
	spent    bool             // it is empty, or at its cap
}

func (l *lane) finished() bool { return l.spent || l.served >= l.weight }

// progress is how much of its turn it has had.
func (l *lane) progress() float64 {
	if l.finished() {
		return 1
	}
	return float64(l.served) / float64(l.weight)
}

// front is before every task of a lane, and back after them.
func front(priority int, key string) store.Position {
	return store.Position{Priority: priority, Key: key, ReadyAt: -1}
}

func back(priority int, key string) store.Position {
	return store.Position{Priority: priority, Key: key, ReadyAt: math.MaxInt64}
}

func compare(a, b store.Position) int {
	return cmp.Or(cmp.Compare(a.Priority, b.Priority), strings.Compare(a.Key, b.Key), cmp.Compare(a.ReadyAt, b.ReadyAt), cmp.Compare(a.Run, b.Run), cmp.Compare(a.Step, b.Step))
}

// laneAfter returns the first with a task after the position, or nil.
func (c *chooser) laneAfter(position store.Position) *lane {
	var first *store.WaitingTask
	for _, line := range c.lines {
		if task := line.after(position, window); task != nil && (first == nil || compare(task.Position, first.Position) < 0) {
			first = task
		}
	}
	if first == nil {
		return nil
	}
	reached := slices.Repeat([]store.Position{front(first.Priority, first.Key)}, len(c.lines))
	return &lane{priority: first.Priority, key: first.Key, weight: first.Weight, reached: reached}
}

// lanesFrom yields each of a priority once, going round from a key.
func (c *chooser) lanesFrom(priority int, from string) iter.Seq[*lane] {
	return func(yield func(*lane) bool) {
		for l := c.laneAfter(front(priority, from)); l != nil && l.priority == priority; l = c.laneAfter(back(priority, l.key)) {
			if !yield(l) {
				return
			}
		}
		for l := c.laneAfter(front(priority, "")); l != nil && l.priority == priority && l.key < from; l = c.laneAfter(back(priority, l.key)) {
			if !yield(l) {
				return
			}
		}
	}
}

// head returns the lane's oldest task that has not been taken.
func (c *chooser) head(l *lane) (head Task, found bool) {
	for i, line := range c.lines {
		task := line.after(l.reached[i], window+l.taken)
		if task != nil && task.Priority == l.priority && task.Key == l.key && (!found || compare(task.Position, head.Position) < 0) {
			head, found = Task{*task, i}, true
		}
	}
	return head, found
}

// A reader keeps what it has read of a line.
type reader struct {
	*chooser
	line  store.Line
	pages []page
	taken int
}

type page struct {
	after store.Position
	tasks []store.WaitingTask
	last  bool
}

// after returns the first task after a position, or nil. If it must read, it reads about that many.
func (r *reader) after(position store.Position, size int) *store.WaitingTask {
	for {
		task := r.next(position, size)
		if task == nil || !r.Skip(*task) {
			return task
		}
		position, size = task.Position, size+1
	}
}

func (r *reader) next(position store.Position, size int) *store.WaitingTask {
	for _, p := range slices.Backward(r.pages) {
		if compare(p.after, position) > 0 {
			continue
		}
		if i := sort.Search(len(p.tasks), func(i int) bool { return compare(p.tasks[i].Position, position) > 0 }); i < len(p.tasks) {
			return &p.tasks[i]
		} else if p.last {
			return nil
		}
	}
	if r.pages == nil { // most lines are short, or have one lane, and need no other page
		size = r.Limit + 1
	}
	tasks, err := r.Read(r.line, position, size)
	if err != nil {
		r.err, tasks = cmp.Or(r.err, err), nil
	}
	r.pages = append(r.pages, page{position, tasks, len(tasks) < size})
	return r.next(position, size)
}

func (r *reader) exhausted() bool { return r.pages[0].last && r.taken == len(r.pages[0].tasks) }
