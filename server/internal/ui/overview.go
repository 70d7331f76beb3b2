package ui

import (
	"cmp"

	"github.com/perdure-dev/perdure/internal/protocol"
)

type overviewPage struct {
	frame
	Spans     []anchor
	Chart     *chart // nil if there were too many runs to count
	Open      int64
	Attention []*concern
	Effects   int // that are pending after an attempt
	Queues    []queueRow
}

func showOverview(v *visit) (page, error) {
	p := &overviewPage{frame: frame{template: "overview", Title: "Overview", Section: "overview", Live: true}}
	chosen, drawn, err := v.chart()
	if err != nil {
		return nil, err
	}
	p.Chart = drawn
	for _, s := range spans {
		p.Spans = append(p.Spans, anchor{s.name, v.here("span", s.name), s == chosen})
	}
	if p.Attention, err = v.concerns(v.now.Add(-max(chosen.length, day))); err != nil {
		return nil, err
	}
	open, noCounts := v.namespace.OpenRuns(v.ctx)
	for _, runs := range open {
		p.Open += runs
	}
	pending, noEffects := v.namespace.ListEffects(v.ctx, protocol.ListEffectsRequest{Status: protocol.EffectPending, Limit: sampleSize})
	for _, e := range pending.Effects {
		if e.LastError != "" {
			p.Effects++
		}
	}
	fleet, noFleet := v.namespace.Fleet(v.ctx, protocol.FleetRequest{})
	p.Queues = queueRows(fleet.Queues)
	return p, cmp.Or(noCounts, noEffects, noFleet)
}
