package store

import (
	"fmt"
	"slices"
	"strings"
)

// An ArrayCall applies a batch of writes in one statement, with an array for
// each column. That suits a database across a network. The functions that it
// calls are in PostgreSQL's migrations, and take these fields in this order.
type ArrayCall struct {
	newRuns      [22][]any
	companions   [2][]any
	changedRuns  [15][]any
	checkedRuns  [2][]any
	events       [3][]any
	clearedInbox [1][]any
	held         [3][]any
	removedTasks [2][]any
	tasks        [19][]any
	consumed     [2][]any
	sent         [6][]any

	requests   [6][]any
	attributes [2][]any
	searchKeys [4][]any
	claims     [3][]any

	writes map[int64]*Write // by key
}

var (
	commitArgs     = len(new(ArrayCall).commitColumns())
	commitCall     = "perdure_commit(" + placeholders(1, commitArgs) + ")"
	plainStatement = "SELECT " + commitCall
	annexStatement = "SELECT perdure_annex(" + commitCall + ", " + placeholders(commitArgs+1, len(new(ArrayCall).annexColumns())) + ")"
)

func placeholders(first, count int) string {
	list := make([]string, count)
	for i := range list {
		list[i] = fmt.Sprint("$", first+i)
	}
	return strings.Join(list, ", ")
}

// NewArrayCall marks every write as lost, until [ArrayCall.Matched] says otherwise.
func NewArrayCall(writes []*Write) *ArrayCall {
	c := &ArrayCall{writes: make(map[int64]*Write, len(writes))}
	consumed := map[int64]bool{}
	for _, w := range writes {
		// Two copies of one instance cannot both win, and could not be told apart.
		if w.Lost = true; c.writes[w.key()] == nil && !slices.ContainsFunc(w.Consumed, func(id int64) bool { return consumed[id] }) {
			c.writes[w.key()] = w
			for _, id := range w.Consumed {
				consumed[id] = true
			}
			c.add(w)
		}
	}
	return c
}

func (c *ArrayCall) add(w *Write) {
	switch {
	case w.onlyChecks():
		appendRow(c.checkedRuns[:], w.key(), w.Before.Version)
	case w.creates():
		appendRow(c.newRuns[:], w.newRun()...)
	default:
		appendRow(c.changedRuns[:], w.changedRun()...)
	}
	for _, companion := range w.Companions {
		appendRow(c.companions[:], companion.key(), w.key())
		c.add(companion)
	}
	for _, id := range w.Consumed {
		appendRow(c.consumed[:], w.key(), id)
	}
	for _, m := range w.Sent {
		appendRow(c.sent[:], append([]any{w.key()}, w.message(m)...)...)
	}
	if w.After.Last > w.Before.Last {
		appendRow(c.events[:], w.newEvents()...)
	}
	if w.clearsInbox() {
		appendRow(c.clearedInbox[:], w.key())
	}
	if len(w.Held) > 0 {
		appendRow(c.held[:], w.newlyHeld()...)
	}
	for request := range w.Requests {
		appendRow(c.requests[:], w.request(request)...)
	}
	if w.Attributes != nil {
		appendRow(c.attributes[:], w.attributes()...)
	}
	for _, key := range w.searchKeys() {
		appendRow(c.searchKeys[:], key...)
	}
	for _, id := range w.Claims() {
		appendRow(c.claims[:], append([]any{w.key()}, w.owner(id)...)...)
	}
	for _, t := range w.Tasks {
		if t.Removed {
			appendRow(c.removedTasks[:], w.key(), int64(t.Step))
		} else {
			appendRow(c.tasks[:], w.task(t)...)
		}
	}
}

func appendRow(columns [][]any, values ...any) {
	for i, value := range values {
		columns[i] = append(columns[i], value)
	}
}

func (c *ArrayCall) commitColumns() [][]any {
	return slices.Concat(c.newRuns[:], c.companions[:], c.changedRuns[:], c.checkedRuns[:], c.events[:], c.clearedInbox[:], c.held[:],
		c.removedTasks[:], c.tasks[:], c.consumed[:], c.sent[:])
}

func (c *ArrayCall) annexColumns() [][]any {
	return slices.Concat(c.requests[:], c.attributes[:], c.searchKeys[:], c.claims[:])
}

// Statement returns a query of the keys of the runs whose guard matched.
func (c *ArrayCall) Statement() (query string, args []any) {
	query, columns := plainStatement, c.commitColumns()
	if annex := c.annexColumns(); slices.ContainsFunc(annex, func(column []any) bool { return column != nil }) {
		query, columns = annexStatement, append(columns, annex...)
	}
	for _, column := range columns {
		args = append(args, column)
	}
	return query, args
}

// Matched takes what the statement returned.
func (c *ArrayCall) Matched(keys []int64) {
	for _, key := range keys {
		if w := c.writes[key]; w != nil { // or else a companion
			w.Lost = false
		}
	}
}
