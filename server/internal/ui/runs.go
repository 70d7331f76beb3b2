package ui

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

var failures = []protocol.Status{protocol.Failed, protocol.TimedOut}

// A quickFilter is one of the tabs above the list.
type quickFilter struct {
	choice
	statuses []protocol.Status
	reasons  []protocol.Reason
}

var quickFilters = []quickFilter{
	{choice: choice{"", "All"}},
	{choice: choice{"open", "Open"}, statuses: []protocol.Status{protocol.Running}},
	{choice: choice{"stuck", "Stuck"}, reasons: troubles},
	{choice: choice{"failed", "Failed"}, statuses: failures},
	{choice: choice{"stopped", "Stopped"}, statuses: []protocol.Status{protocol.Cancelled, protocol.Terminated}},
	{choice: choice{"completed", "Completed"}, statuses: []protocol.Status{protocol.Completed, protocol.Continued}},
}

// narrowings are the parameters that links set, beside the query and the tabs.
var narrowings = []string{"reason", "workflow", "queue", "build", "id"}

// filter reads the URL, which holds all of a list's state.
func (v *visit) filter() (protocol.ListRequest, error) {
	r := protocol.ListRequest{
		Query: v.param("q"), Workflow: v.query.Get("workflow"), Queue: v.query.Get("queue"), Build: v.query.Get("build"), WorkflowID: v.query.Get("id"),
	}
	if _, err := history.ParseRunID(r.Query); err == nil {
		r.Query = fmt.Sprintf("RunId = %[1]s OR WorkflowId = %[1]s OR BusinessKey = %[1]s", r.Query)
	}
	i := slices.IndexFunc(quickFilters, func(f quickFilter) bool { return f.Value == v.param("show") })
	if i < 0 {
		return r, protocol.Invalid.Errorf("there is no filter %.40q", v.param("show"))
	}
	if r.Statuses, r.Reasons = quickFilters[i].statuses, quickFilters[i].reasons; v.param("reason") != "" {
		r.Reasons = []protocol.Reason{protocol.Reason(v.param("reason"))}
	}
	return r, nil
}

// filterParameters returns those that are set, in order.
func (v *visit) filterParameters() (set []choice) {
	for _, name := range append([]string{"q", "show"}, narrowings...) {
		if value := v.query.Get(name); value != "" {
			set = append(set, choice{Value: value, Text: name})
		}
	}
	return set
}

type runsPage struct {
	frame
	Query, Problem string
	Filter         []choice
	Tabs, Narrowed []anchor // each of the latter lifts its narrowing
	Batches        []anchor
	Attributes     []string
	Runs           []listedRun
	Pager          pager
}

func listRuns(v *visit) (page, error) {
	request, wrongFilter := v.filter()
	after, wrongCursor := runID(v.param("after"))
	settings, noSettings := v.namespace.Settings(v.ctx, protocol.None{})
	if err := cmp.Or(wrongFilter, wrongCursor, noSettings); err != nil {
		return nil, err
	}
	p := &runsPage{
		frame: frame{template: "runs", Title: "Runs", Section: "runs"},
		Query: v.param("q"), Filter: v.filterParameters(), Attributes: slices.Sorted(maps.Keys(settings.Attributes)),
	}
	for _, f := range quickFilters {
		p.Tabs = append(p.Tabs, anchor{f.Text, v.here("show", f.Value, "reason", "", "after", ""), f.Value == v.param("show")})
	}
	for _, name := range narrowings {
		if value := v.query.Get(name); value != "" {
			p.Narrowed = append(p.Narrowed, anchor{Text: name + ": " + value, Href: v.here(name, "", "after", "")})
		}
	}
	request.Before, request.Limit = after, pageSize
	found, err := v.namespace.List(v.ctx, request)
	if errors.Is(err, protocol.Invalid) {
		p.Problem, p.status = sentence(protocol.DetailOf(err)), http.StatusBadRequest
		return p, nil
	}
	p.Runs, p.Pager = v.explained(found.Runs), v.pager(found.Next.Text())
	for _, action := range protocol.BatchActions {
		if len(p.Filter) > 0 && slices.ContainsFunc(found.Runs, func(run protocol.Summary) bool { return slices.Contains(action.Statuses(), run.Status) }) {
			p.Batches = append(p.Batches, anchor{Text: capital(string(action)), Href: amend("batch", v.query, "action", string(action), "after", "")})
		}
	}
	return p, err
}

// explained is listed with the error of each run that failed. One whose error cannot be read is listed all the same.
func (v *visit) explained(runs []protocol.Summary) []listedRun {
	rows := v.listed(runs...)
	for i, run := range rows {
		if !slices.Contains(failures, run.Status) {
			continue
		}
		message, known := v.errors.Get(run.RunID)
		if !known {
			if outcome, _ := v.namespace.Await(v.ctx, run.RunRef); outcome.Failure != nil {
				message = clip(240, outcome.Failure.Message)
				v.errors.Add(run.RunID, message)
			}
		}
		rows[i].Detail = message
	}
	return rows
}
