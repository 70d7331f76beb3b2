package ui

import (
	"path"
	"strconv"
	"strings"

	"github.com/perdure-dev/perdure/internal/avro"
	"github.com/perdure-dev/perdure/internal/history"
)

type historyPage struct {
	frame
	runHeader
	Window window
	Events []eventRow
}

type eventRow struct {
	Seq            int64
	Time           history.Time
	Type, Gist, By string
	Values         []*value // the public payload, and then each value in it
}

func showHistory(v *visit) (page, error) {
	d, err := v.describe()
	if err != nil {
		return nil, err
	}
	p := &historyPage{frame: frame{template: "history", Title: d.WorkflowID, Section: "runs", Live: isOpen(d)}, runHeader: v.runHeader(d)}
	if p.Window, err = v.window(int(d.Events)); err != nil {
		return nil, err
	}
	if seq, err := strconv.ParseInt(strings.TrimPrefix(path.Dir(v.param(wantedValue)), "e"), 10, 64); err == nil {
		p.Window = window{From: seq, Through: seq} // which the last page may have left behind
	}
	for e, err := range v.events(d, max(p.Window.From-1, 0), rowsAtOnce) {
		if err != nil {
			return nil, err
		}
		if p.Events = append(p.Events, v.eventRow(e, history.Run(d.RunRef))); e.Seq >= p.Window.Through {
			break
		}
	}
	return p, nil
}

func (v *visit) eventRow(e history.Event, run history.Run) eventRow {
	r := eventRow{Seq: e.Seq, Time: e.Time, Type: e.Body.Type().String(), Gist: clip(200, e.Gist(run)), By: e.Sender()}
	if public, err := avro.FromJSON(e.PublicPayload(run)); err == nil {
		r.Values = append(r.Values, v.value(key(e)+"/payload", public, 2*inRow))
	}
	if carrier, ok := e.Body.(history.Carrier); ok {
		for i, carried := range carrier.Values().All() {
			if shown := v.value(key(e)+"/"+strconv.Itoa(i), *carried, inRow); shown != nil {
				r.Values = append(r.Values, shown)
			}
		}
	}
	return r
}
