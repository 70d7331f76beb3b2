package fair

import (
	"errors"
	"fmt"
	"slices"
	"sort"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/store"
)

// A queue stands in for the database. Each task is named by its key and its number among that key's.
type queue struct {
	*testing.T
	Request
	rotas       *Rotas
	tasks       map[store.Line][]store.WaitingTask
	added       map[string]int
	now         history.Time
	reads, rows int
}

func newQueue(t *testing.T) *queue {
	q := &queue{T: t, rotas: NewRotas(), tasks: map[store.Line][]store.WaitingTask{}, added: map[string]int{}}
	q.Request = Request{
		Lines: []store.Line{{Name: "first"}, {Name: "second"}},
		Skip:  func(store.WaitingTask) bool { return false },
		Admit: func(string) (bool, error) { return true, nil },
		Read: func(line store.Line, after store.Position, limit int) ([]store.WaitingTask, error) {
			tasks := q.tasks[line]
			tasks = tasks[sort.Search(len(tasks), func(i int) bool { return compare(tasks[i].Position, after) > 0 }):]
			tasks = tasks[:min(limit, len(tasks))]
			q.reads, q.rows = q.reads+1, q.rows+len(tasks)
			return tasks, nil
		},
	}
	return q
}

type tasks struct {
	key                           string
	count, line, priority, weight int
}

func (q *queue) add(all ...tasks) {
	for _, t := range all {
		for range max(t.count, 1) {
			q.now++
			q.added[t.key]++
			q.tasks[q.Lines[t.line]] = append(q.tasks[q.Lines[t.line]], store.WaitingTask{
				Position:   store.Position{Priority: t.priority, Key: t.key, ReadyAt: q.now},
				WorkflowID: fmt.Sprint(t.key, q.added[t.key]), Weight: max(t.weight, 1),
			})
		}
	}
	for _, line := range q.tasks {
		slices.SortFunc(line, func(a, b store.WaitingTask) int { return compare(a.Position, b.Position) })
	}
}

func (q *queue) choose(limit int) Choice {
	q.Helper()
	q.Limit = limit
	choice, err := q.rotas.Choose(q.Request)
	if err != nil {
		q.Fatal(err)
	}
	for _, task := range choice.Tasks {
		line := q.Lines[task.Line]
		i := slices.Index(q.tasks[line], task.WaitingTask)
		q.tasks[line] = slices.Delete(q.tasks[line], i, i+1)
	}
	return choice
}

// take makes that many claims, of that many slots each.
func (q *queue) take(claims, slots int) string {
	q.Helper()
	var names []string
	for range claims {
		for _, task := range q.choose(slots).Tasks {
			names = append(names, task.WorkflowID)
		}
	}
	return strings.Join(names, " ")
}

func (q *queue) equal(got, want any) {
	q.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		q.Errorf("(-want +got):\n%s", diff)
	}
}

func TestTheOrderIsTheSameForAnySizeOfClaim(t *testing.T) {
	var crowd []tasks
	var rounds [2][]string
	for i := range 2*window + 3 {
		key := string(rune('a' + i))
		crowd = append(crowd, tasks{key: key, count: 2, line: i % 2})
		rounds[0], rounds[1] = append(rounds[0], key+"1"), append(rounds[1], key+"2")
	}
	for name, test := range map[string]struct {
		tasks []tasks
		want  string
	}{
		"priority across lines":     {[]tasks{{key: "a", priority: 9}, {key: "b", priority: 5, line: 1}, {key: "c", count: 2, line: 1}, {key: "d", priority: 1}}, "c1 c2 d1 b1 a1"},
		"oldest first across lines": {[]tasks{{line: 1}, {count: 2}, {line: 1}, {}}, "1 2 3 4 5"},
		"keys in turn":              {[]tasks{{key: "a", count: 4}, {key: "b", count: 2, line: 1}, {count: 2}}, "1 a1 b1 2 a2 b2 a3 a4"},
		"more keys than the window": {crowd, strings.Join(slices.Concat(rounds[:]...), " ")},
	} {
		for _, slots := range []int{1, 2, 3, 100} {
			t.Run(fmt.Sprint(name, " by ", slots), func(t *testing.T) {
				q := newQueue(t)
				q.add(test.tasks...)
				q.equal(q.take(50, slots), test.want)
			})
		}
	}
}

func TestKeysShareByWeight(t *testing.T) {
	for _, slots := range []int{1, 4, 120} {
		q := newQueue(t)
		q.add(tasks{key: "a", count: 200, weight: 3}, tasks{key: "b", count: 200}, tasks{key: "c", count: 200, weight: 2, line: 1})
		got := q.take(120/slots, slots)
		q.equal([]int{strings.Count(got, "a"), strings.Count(got, "b"), strings.Count(got, "c")}, []int{60, 20, 40})
	}
}

func TestALongBacklogDelaysNoOtherKey(t *testing.T) {
	for _, weight := range []int{1, 1000} {
		q := newQueue(t)
		q.add(tasks{key: "m", count: 100_000, weight: weight})
		for _, key := range []string{"a", "z"} {
			q.take(3, 1)
			q.add(tasks{key: key})
			q.reads, q.rows = 0, 0
			if got := q.take(3, 1); !strings.Contains(got, key) {
				t.Errorf("beside a weight of %d, %q is not among %s", weight, key, got)
			}
			if q.reads > 3*6 || q.rows > 3*4*window {
				t.Errorf("three claims read %d rows in %d queries", q.rows, q.reads)
			}
		}
	}
}

func TestAShortLineIsReadOnce(t *testing.T) {
	q := newQueue(t)
	q.add(tasks{key: "a", count: 3}, tasks{key: "b", priority: 1}, tasks{key: "c", line: 1})
	q.equal(q.take(1, 10), "a1 c1 a2 a3 b1")
	q.equal(q.reads, len(q.Lines))
}

func TestCappedKeysArePassedOver(t *testing.T) {
	q := newQueue(t)
	for i := range maxPassedOver + 10 {
		q.add(tasks{key: fmt.Sprint("capped", i), count: 2})
	}
	q.add(tasks{key: "free"}, tasks{key: "later", priority: 1})
	q.Admit = func(key string) (bool, error) { return !strings.HasPrefix(key, "capped"), nil }
	first := q.choose(5)
	q.equal([]any{len(first.Tasks), first.Unfinished}, []any{1, true})
	q.equal(first.Tasks[0].WorkflowID, "later1")
	q.equal(q.take(1, 5), "free1")
}

func TestAKeyKeepsItsTurnWhileNothingHasRoom(t *testing.T) {
	q := newQueue(t)
	q.add(tasks{key: "a", count: 2}, tasks{key: "b", count: 2}, tasks{key: "c"})
	room := 0
	q.Admit = func(string) (bool, error) {
		if room == 0 {
			return false, ErrFull
		}
		room--
		return true, nil
	}
	for _, want := range []string{"a1", "b1", "c1", "a2", "b2"} {
		room = 1
		q.equal(q.take(2, 10), want)
	}
}

func TestSkippedTasksHideNoOthers(t *testing.T) {
	q := newQueue(t)
	q.add(tasks{key: "a", count: 31}, tasks{key: "b", count: 30}, tasks{key: "c"})
	q.Skip = func(task store.WaitingTask) bool { return task.WorkflowID != "a31" && task.Key != "c" }
	q.equal(q.take(3, 1), "a31 c1")
}

func TestMoreNamesTheLinesThatHaveTasksLeft(t *testing.T) {
	q := newQueue(t)
	q.add(tasks{line: 1}, tasks{count: 4})
	q.equal(q.choose(2).More, []bool{true, false})
	q.equal(q.choose(3).More, []bool{false, false})

	failure := errors.New("no database")
	q.Read = func(store.Line, store.Position, int) ([]store.WaitingTask, error) { return nil, failure }
	choice, err := q.rotas.Choose(q.Request)
	q.equal([]any{choice.More, errors.Is(err, failure)}, []any{[]bool{true, true}, true})
}
