package ui

import (
	"cmp"
	"iter"
	"path"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// maxRelatives bounds each list beside a run's timeline.
const maxRelatives = 20

// A runHeader is what both of a run's pages begin with.
type runHeader struct {
	Run     protocol.Description
	Listed  listedRun
	Verdict verdict
	Actions []button
	Tabs    []anchor
}

// A button leads to the form of an action.
type button struct{ Text, Href, Style string }

func (v *visit) runHeader(d protocol.Description) runHeader {
	h := runHeader{Run: d, Listed: v.listed(d.Summary)[0]}
	h.Verdict = v.verdictOn(d)
	for _, a := range runActions {
		if v.caller.Has(a.roles) && a.applies(d) {
			b := button{Text: a.label, Href: linkAbout(a.name, d.RunRef)}
			switch a.name {
			case h.Verdict.remedy:
				b.Style = "primary"
			case "cancel", "terminate":
				b.Style = "grave"
			}
			h.Actions = append(h.Actions, b)
		}
	}
	for _, tab := range []choice{{"run", "Timeline"}, {"history", "History"}} {
		h.Tabs = append(h.Tabs, anchor{tab.Text, linkAbout(tab.Value, d.RunRef), tab.Value == path.Base(v.r.URL.Path)})
	}
	return h
}

type runPage struct {
	frame
	runHeader
	Failure       *failure // that closed the run, or that it is retrying
	FailedStep    *row     // if only that has a stack, as with the official SDKs
	Input, Result *value
	Tags          []labelled
	Timeline      timelineView

	Runs         []listedRun // of its workflow id
	AllRuns      string      // if there are more
	Children     []protocol.Child
	MoreChildren int
	Forks        []anchor
}

type labelled struct {
	Label string
	Value *value
}

func showRun(v *visit) (page, error) {
	d, err := v.describe()
	if err != nil {
		return nil, err
	}
	p := &runPage{frame: frame{template: "run", Title: d.WorkflowID, Section: "runs", Live: isOpen(d)}, runHeader: v.runHeader(d)}
	p.Input, p.Result, p.Failure = v.arguments("input", d.Input, onPage), v.value("result", d.Outcome.Result, onPage), v.failure("error", d.Outcome.Failure, 8*onPage)
	var attributes history.Payload
	if len(d.Attributes) > 0 {
		attributes = d.Attributes.Map()
	}
	for _, tag := range []labelled{
		{"Memo", v.value("memo", d.Memo, inRow)}, {"Search attributes", v.value("attributes", attributes, inRow)},
		{"Labels", v.value("labels", d.Labels, inRow)}, {"Context", v.value("context", d.Terms.Context, inRow)},
	} {
		if tag.Value != nil {
			p.Tags = append(p.Tags, tag)
		}
	}

	t, err := v.readTimeline(d)
	if err != nil {
		return nil, err
	}
	if step := d.Awaited(); step != nil && d.Reason == protocol.Retrying && t.steps[step.Step] != nil {
		p.Failure = t.steps[step.Step].Failure
	}
	for _, r := range t.rows {
		if d.Status == protocol.Failed && r.Failure != nil && r.Failure.top.Stack != "" {
			p.FailedStep = r
		}
	}
	if p.Timeline, err = t.view(d); err != nil {
		return nil, err
	}
	p.Forks = t.forks[max(len(t.forks)-maxRelatives, 0):]
	p.Children = d.Children[max(len(d.Children)-maxRelatives, 0):]
	if p.MoreChildren = len(d.Children) - len(p.Children); d.Number == 1 && d.Current {
		return p, nil
	}
	chain, err := v.namespace.List(v.ctx, protocol.ListRequest{WorkflowID: d.WorkflowID, Limit: maxRelatives})
	if p.Runs = v.listed(chain.Runs...); !chain.Next.IsZero() {
		p.AllRuns = link("runs", "id", d.WorkflowID)
	}
	return p, err
}

// events yields a run's after a position, through the last that its description knows. It ends after an error.
func (v *visit) events(d protocol.Description, after int64, atOnce int) iter.Seq2[history.Event, error] {
	return func(yield func(history.Event, error) bool) {
		for after < d.Events {
			page, err := v.namespace.History(v.ctx, protocol.HistoryRequest{RunRef: d.RunRef, After: after, Limit: atOnce})
			if len(page.Events) == 0 {
				yield(history.Event{}, cmp.Or(err, protocol.NotFound.Errorf("the run's history has been deleted")))
				return
			}
			for _, e := range page.Events {
				if after = e.Seq; after > d.Events || !yield(e, nil) {
					return
				}
			}
		}
	}
}
