package store_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/internal/avro"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/kernel"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/store"
	"github.com/perdure-dev/perdure/internal/visibility"
)

const epoch history.Time = 1_767_225_600_000_000 // 2026-01-01

var (
	attributeTypes = visibility.Types{
		"Tier": history.AttributeKeyword, "Tags": history.AttributeKeywordList, "Note": history.AttributeString,
		"Total": history.AttributeInt, "Score": history.AttributeFloat, "Rush": history.AttributeBool, "Due": history.AttributeDatetime,
	}
	unservedLine = store.Line{Queue: "default", Kind: protocol.ActivityTask, Name: "charge"}
)

func (f fixture) search(query string, limit int, unserved ...store.Line) store.Search {
	f.Helper()
	filters, err := visibility.Compile(protocol.ListRequest{Query: query}, attributeTypes)
	f.must(err)
	return store.Search{Namespace: protocol.DefaultNamespace, Filters: filters, Limit: limit, Unserved: unserved}
}

// A modelRun has the values of each field and attribute that it has, by name. Each is a
// string, a float64, a bool or a history.Time.
type modelRun map[string][]any

// A model is the runs of the default namespace, newest first.
type model struct {
	*rand.Rand
	runs []modelRun
}

func pick[T any](m *model, choices ...T) T { return choices[m.IntN(len(choices))] }

// newModel makes the first of each choice the most common, if skewed.
func newModel(f fixture, count int, skewed bool) *model {
	m := &model{Rand: rand.New(rand.NewPCG(1, uint64(count)))}
	word := func(choices ...string) string {
		if skewed && m.IntN(10) > 0 {
			return choices[0]
		}
		return pick(m, choices...)
	}
	var batch []*store.Write
	for i := range count {
		at := epoch.Add(time.Duration(i) * 700 * time.Millisecond)
		w := start(history.FirstKey(at), fmt.Sprint(word("order-", "Order_", "100%-", "ü!"), i))
		r := &w.After
		r.StartedAt, r.Namespace, r.Status = at, word("default", "default", "other"), protocol.Status(word("completed", "running", "running", "failed", "timed_out", "continued"))
		r.Workflow, r.Queue, r.Build, r.BusinessKey = word("order", "order2", "ship"), word("default", "bulk"), word("v1", "", "", "v2"), word("", "cart", "Cart_7", "o'k")
		run := modelRun{"WorkflowId": {r.WorkflowID}, "RunId": {r.ID.String()}, "WorkflowType": {r.Workflow}, "TaskQueue": {r.Queue}, "StartTime": {at}}
		for name, text := range map[string]string{"BuildId": r.Build, "BusinessKey": r.BusinessKey} {
			if text != "" {
				run[name] = []any{text}
			}
		}
		for name, statuses := range visibility.Buckets {
			if slices.Contains(statuses, r.Status) {
				run["Status"] = append(run["Status"], name)
			}
		}
		slices.SortFunc(run["Status"], compare)
		if r.Status == protocol.Running {
			m.leaveOpen(w, run)
		} else {
			r.ClosedAt = at.Add(pick(m, 0, time.Second, time.Minute))
			run["CloseTime"] = []any{r.ClosedAt}
		}
		w.Attributes = m.attribute(run, i, word, skewed)
		if batch = append(batch, w); r.Namespace == protocol.DefaultNamespace {
			m.runs = append(m.runs, run)
		}
	}
	f.commit(batch)
	slices.Reverse(m.runs)
	return m
}

func (m *model) leaveOpen(w *store.Write, run modelRun) {
	w.After.Reason = pick(m, protocol.Working, protocol.Working, protocol.OnSignal, protocol.Parked)
	run["OpenReason"] = []any{string(w.After.Reason)}
	for step := range pick(m, 0, 0, 1, 12) {
		put(kernel.Task{Step: step + 1, Name: unservedLine.Name, Queue: unservedLine.Queue, ReadyAt: 1})(w)
		if w.After.BuildOn(unservedLine.Queue) == "" && w.After.Reason.YieldsToUnserved() {
			run["OpenReason"] = []any{string(protocol.Unserved)}
		}
	}
}

func (m *model) attribute(run modelRun, i int, word func(...string) string, skewed bool) *history.Attributes {
	var all history.Attributes
	set := func(name, json string, values ...any) {
		if skewed && (name == "Tier" || name == "Total") || !skewed && m.IntN(4) > 0 {
			frame, _ := avro.FromJSON([]byte(json))
			all, run[name] = append(all, history.Attribute{Name: name, Value: frame}), values
		}
	}
	tier, note, score := word("gold", "golden", "", "2026-01-01T00:00:00Z"), word("short", strings.Repeat("long", 100)), pick(m, -1.5, 0, 2, 2.5)
	due, rush, tags := epoch.Add(time.Duration(m.IntN(5))*time.Hour), pick(m, true, false), pick(m, nil, []any{"a"}, []any{"ab", "a", "b", "a"})
	set("Tier", literal(tier), tier)
	set("Note", literal(note), note)
	set("Total", fmt.Sprint(i-20), float64(i-20))
	set("Score", literal(score), score)
	set("Rush", literal(rush), rush)
	set("Due", `"`+due.Std().In(time.FixedZone("", 3600*m.IntN(3))).Format(time.RFC3339)+`"`, due)
	set("Tags", "["+literals(tags)+"]", tags...)
	return &all
}

func literal(value any) string {
	switch value.(type) {
	case string, history.Time:
		return fmt.Sprintf("%q", value)
	}
	return fmt.Sprint(value)
}

func literals(values []any) string {
	var texts []string
	for _, value := range values {
		texts = append(texts, literal(value))
	}
	return strings.Join(texts, ", ")
}

func compare(a, b any) int {
	switch a := a.(type) {
	case float64:
		return cmp.Compare(a, b.(float64))
	case history.Time:
		return cmp.Compare(a, b.(history.Time))
	}
	return strings.Compare(fmt.Sprint(a), fmt.Sprint(b))
}

// A question is a query, and what it means.
type question struct {
	query   string
	matches func(modelRun) bool
}

func ask(name string, not bool, op string, values ...any) question {
	holds := func(have any) bool {
		order := compare(have, values[0])
		switch op {
		case "IN":
			return slices.Contains(values, have)
		case "STARTS_WITH":
			return strings.HasPrefix(have.(string), values[0].(string))
		}
		return strings.Contains(op, [...]string{"<", "=", ">"}[order+1])
	}
	query := name + " " + op + " " + literals(values)
	if op == "IN" {
		query = name + " IN (" + literals(values) + ")"
	}
	if not {
		query = "NOT " + query
	}
	return question{query, func(r modelRun) bool {
		have, present := r[name]
		return present && slices.ContainsFunc(have, holds) != (not != (op == "!="))
	}}
}

func join(word string, a, b question) question {
	return question{a.query + " " + word + " " + b.query, func(r modelRun) bool {
		return word == "OR" && a.matches(r) || (word == "OR" || a.matches(r)) && b.matches(r)
	}}
}

// predicate takes its values from the runs, so that many match and some lie on a bound.
func (m *model) predicate() question {
	name := pick(m, slices.Sorted(maps.Keys(pick(m, m.runs...)))...)
	value := func() any {
		for {
			if values := pick(m, m.runs...)[name]; len(values) > 0 {
				return pick(m, values...)
			}
		}
	}
	ops, values := []string{"=", "=", "!=", "IN"}, []any{value()}
	switch values[0].(type) {
	case float64, history.Time:
		ops = append(ops, "<", "<=", ">", ">=")
	case string:
		if !slices.Contains([]string{"Status", "OpenReason", "RunId", "Note"}, name) {
			ops = append(ops, "STARTS_WITH")
		}
	}
	op := pick(m, ops...)
	switch op {
	case "IN":
		values = append(values, value(), value())
	case "STARTS_WITH":
		whole := []rune(values[0].(string))
		values[0] = string(whole[:m.IntN(len(whole)+1)])
	}
	return ask(name, m.IntN(4) == 0, op, values...)
}

func (m *model) question() question {
	if m.IntN(12) == 0 {
		text := pick(m, "ORDER_1", "%", "cart_", "ü!", "'", "")
		return question{text, func(r modelRun) bool {
			return slices.ContainsFunc(slices.Concat(r["WorkflowId"], r["BusinessKey"]), func(have any) bool {
				return strings.Contains(strings.ToLower(have.(string)), strings.ToLower(text))
			})
		}}
	}
	group := func() question {
		q := m.predicate()
		for m.IntN(5) < 2 {
			q = join("AND", q, m.predicate())
		}
		return q
	}
	if m.IntN(4) == 0 {
		return join("OR", group(), group())
	}
	return group()
}

// check compares the first three pages.
func (m *model) check(f fixture, q question, limit int) {
	f.Helper()
	var want, got []any
	for _, r := range m.runs {
		if len(want) < 3*limit && q.matches(r) {
			want = append(want, r["WorkflowId"]...)
		}
	}
	for search := f.search(q.query, limit, unservedLine); len(got) < 3*limit; {
		page, err := f.List(f.Context(), search)
		if err != nil {
			f.Fatalf("%s: %v", q.query, err)
		}
		for _, run := range page {
			got, search.Before = append(got, run.WorkflowID), run.ID
		}
		if len(page) < limit {
			break
		}
	}
	if !slices.Equal(want, got) {
		f.Errorf("%.300s, in pages of %d:\nwant %v\ngot  %v", q.query, limit, want, got)
	}
}

func TestListMatchesAPlainFilter(t *testing.T) {
	onEach(t, func(f fixture) {
		m := newModel(f, 150, false)
		m.check(f, ask("OpenReason", false, "=", string(protocol.Unserved)), 5)
		for range 200 {
			m.check(f, m.question(), pick(m, 1, 7, 200))
		}
	})
}

// A list samples 2,000 entries of each index, and chooses among those that have more.
func TestListMatchesAPlainFilterOverManyRuns(t *testing.T) {
	onEach(t, func(f fixture) {
		m := newModel(f, 3000, true)
		gold, many := ask("Tier", false, "=", "gold"), []any(nil)
		for i := range 30 { // so many stretches that each has a smaller sample
			many = append(many, float64(i*90))
		}
		for _, q := range []question{
			join("AND", gold, ask("Total", false, ">", 100.0)),                                      // the newest fill the page
			join("AND", gold, ask("Total", false, "<", 2400.0)),                                     // and just do
			join("AND", ask("Total", true, ">", 30.0), gold),                                        // only the oldest match
			join("AND", gold, ask("WorkflowType", false, "=", "order")),                             // no range
			join("AND", gold, ask("BuildId", false, "=", "v2")),                                     // one is short
			join("AND", ask("Total", false, "<", 2900.0), ask("Tier", false, "STARTS_WITH", "gol")), // only ranges
			join("AND", gold, ask("Total", false, "IN", many...)),
		} {
			m.check(f, q, 10)
		}
		for range 20 {
			m.check(f, m.question(), 10)
		}
	})
}
