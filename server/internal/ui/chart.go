package ui

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/store"
)

// A span is how far back the chart looks.
type span struct {
	name         string
	length, each time.Duration
	layout       string // of its times
}

var spans = []span{
	{"5m", 5 * time.Minute, 5 * time.Second, "15:04:05"},
	{"1h", time.Hour, time.Minute, "15:04"},
	{"24h", day, 30 * time.Minute, "15:04"},
	{"7d", 7 * day, 3 * time.Hour, "Jan 2 15:04"},
}

// countFor is how long the database gets to count runs. The rest of the page matters more.
const countFor = 2 * time.Second

// A chart is drawn in a box whose columns are each one wide, and which is 100 high.
type chart struct {
	Total   store.Tally
	Each    time.Duration
	Top     int64
	Columns []column
	Starts  string // the points of a line
	Ticks   []string
}

type column struct {
	store.Tally
	At                            string
	CompletedHeight, FailedHeight float64
}

// chart picks a span if none was asked for: an hour, or less if that is all there is to see.
func (v *visit) chart() (chosen span, _ *chart, _ error) {
	asked := slices.IndexFunc(spans, func(s span) bool { return s.name == v.param("span") })
	if asked >= 0 {
		return v.draw(spans[asked])
	}
	chosen, hour, err := v.draw(spans[1])
	if hour != nil && slices.IndexFunc(hour.Columns, func(c column) bool { return c.Tally != store.Tally{} }) > len(hour.Columns)-5 {
		return v.draw(spans[0])
	}
	return chosen, hour, err
}

func (v *visit) draw(s span) (span, *chart, error) {
	ctx, cancel := context.WithTimeout(v.ctx, countFor)
	defer cancel()
	since := v.now.Std().Truncate(s.each).Add(s.each - s.length)
	tallies, err := v.namespace.Tallies(ctx, history.TimeOf(since), s.each, int(s.length/s.each))
	if err != nil && ctx.Err() != nil {
		return s, nil, v.ctx.Err()
	} else if err != nil {
		return s, nil, err
	}
	c := &chart{Each: s.each}
	for _, t := range tallies {
		c.Total = store.Tally{Started: c.Total.Started + t.Started, Completed: c.Total.Completed + t.Completed, Failed: c.Total.Failed + t.Failed}
		c.Top = max(c.Top, t.Started, t.Completed+t.Failed)
	}
	c.Top = roundUp(c.Top)
	height := func(runs int64) float64 {
		if runs == 0 {
			return 0
		}
		return max(math.Round(1000*float64(runs)/float64(c.Top))/10, 1) // one failure in thousands must still show
	}
	for i, t := range tallies {
		at := since.Add(time.Duration(i) * s.each).Format(s.layout)
		c.Columns = append(c.Columns, column{t, at, height(t.Completed), height(t.Failed)})
		if c.Starts += fmt.Sprintf("%[1]d,%[2]g %[3]d,%[2]g ", i, height(t.Started), i+1); i%(len(tallies)/4) == 0 {
			c.Ticks = append(c.Ticks, at)
		}
	}
	return s, c, nil
}

// roundUp returns a number for the top of an axis, whose half is also whole.
func roundUp(n int64) int64 {
	for scale := int64(1); ; scale *= 10 {
		for _, top := range []int64{2, 4, 6, 8, 10} {
			if top*scale >= n {
				return top * scale
			}
		}
	}
}

// Half returns the middle of the axis.
func (c *chart) Half() int64 { return c.Top / 2 }
