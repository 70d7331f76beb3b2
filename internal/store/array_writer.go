package store

import (
	"slices"
)

// An ArrayCall applies a batch of writes in one statement, with an array for
// each kind of row. That suits a database across a network. The function that it
// calls is in PostgreSQL's migrations, with the type of each kind.
type ArrayCall struct {
	newRuns, companions, changedRuns, checkedRuns, events, clearedInbox, held Rows
	removedTasks, tasks, consumed, sent                                       Rows
	requests, attributes, searchKeys, claims                                  Rows

	writes map[int64]*Write // by key
}

// Rows hold only values of the types int64, string and []byte.
type Rows [][]any

func (r *Rows) add(values ...any) { *r = append(*r, values) }

// ArrayStatement is a query of the keys of the runs whose guard matched. It takes [ArrayCall.Arguments].
const ArrayStatement = `SELECT perdure_commit($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15)`

// Arguments returns those of the [ArrayStatement].
func (c *ArrayCall) Arguments() []Rows {
	return []Rows{
		c.newRuns, c.companions, c.changedRuns, c.checkedRuns, c.events, c.clearedInbox, c.held,
		c.removedTasks, c.tasks, c.consumed, c.sent, c.requests, c.attributes, c.searchKeys, c.claims,
	}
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
		c.checkedRuns.add(w.key(), w.Before.Version)
	case w.creates():
		c.newRuns.add(w.newRun()...)
	default:
		c.changedRuns.add(w.changedRun()...)
	}
	for _, companion := range w.Companions {
		c.companions.add(companion.key(), w.key())
		c.add(companion)
	}
	for _, id := range w.Consumed {
		c.consumed.add(w.key(), id)
	}
	for _, m := range w.Sent {
		c.sent.add(append([]any{w.key()}, w.message(m)...)...)
	}
	if w.After.Last > w.Before.Last {
		c.events.add(w.newEvents()...)
	}
	if w.clearsInbox() {
		c.clearedInbox.add(w.key(), w.Before.Version)
	}
	if len(w.Held) > 0 {
		c.held.add(w.newlyHeld()...)
	}
	for request := range w.Requests {
		c.requests.add(w.request(request)...)
	}
	if w.Attributes != nil {
		c.attributes.add(w.attributes()...)
	}
	for _, key := range w.searchKeys() {
		c.searchKeys.add(key...)
	}
	for _, id := range w.Claims() {
		c.claims.add(append([]any{w.key()}, w.owner(id)...)...)
	}
	for _, t := range w.Tasks {
		if t.Removed {
			c.removedTasks.add(w.key(), int64(t.Step))
		} else {
			c.tasks.add(w.task(t)...)
		}
	}
}

// Matched takes what the statement returned.
func (c *ArrayCall) Matched(keys []int64) {
	for _, key := range keys {
		if w := c.writes[key]; w != nil { // or else a companion
			w.Lost = false
		}
	}
}
