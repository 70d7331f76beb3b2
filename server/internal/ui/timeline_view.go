package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/server/internal/auth"
)

// rowsAtOnce is how many rows of a timeline, or events of a history, a page has.
const rowsAtOnce = 100

// A timelineView is the rows that one page shows, on a common scale.
type timelineView struct {
	Rows    []rowView
	Tabs    []anchor
	Window  window
	Ticks   []string
	Problem bool // whether only the rows that are open or failed are shown
}

type rowView struct {
	*row
	State       badge
	Took        time.Duration
	Drawn       []barView
	Fork, InRaw string
}

type barView struct {
	bar
	Class  string
	Took   time.Duration
	X1, X2 string
}

// A window is some consecutive items of many, and the links to the others.
type window struct {
	From, Through, Of             int64
	First, Earlier, Later, Latest string
}

// window shows the last items unless the URL says where to start, since that is where a run is stuck.
func (v *visit) window(items int) (window, error) {
	from, err := v.number("from")
	last := max(items-rowsAtOnce, 0) + 1
	if from == 0 || from > items {
		from = last
	}
	w := window{From: int64(from), Through: int64(min(from+rowsAtOnce-1, items)), Of: int64(items)}
	if from > 1 {
		w.First, w.Earlier = v.here("from", "1"), v.here("from", strconv.Itoa(max(from-rowsAtOnce, 1)))
	}
	if from < last {
		w.Later, w.Latest = v.here("from", strconv.Itoa(from+rowsAtOnce)), v.here("from", "")
	}
	return w, err
}

func (t *timeline) view(d protocol.Description) (view timelineView, err error) {
	rows := t.rows
	if view.Problem = t.param("rows") == "problems"; len(rows) > rowsAtOnce/5 {
		view.Tabs = t.tabs("rows", t.param("rows"), choice{"", "All"}, choice{"problems", "Open or failed"})
	}
	if view.Problem {
		rows = slices.DeleteFunc(slices.Clone(rows), func(r *row) bool { return r.Outcome != "open" && r.Failure == nil })
	}
	if view.Window, err = t.window(len(rows)); len(rows) == 0 {
		return view, err
	}
	rows = rows[view.Window.From-1 : view.Window.Through]

	now, from, to := max(t.visit.now, t.now), history.MaxTime, history.Time(0)
	for _, r := range rows {
		from, to = min(from, r.Bars[0].From), max(to, cmp.Or(r.last().To, now))
	}
	if view.Window.From == 1 && !view.Problem {
		from = min(from, t.began)
	}
	x := func(at history.Time) string {
		return fmt.Sprintf("%.2f%%", 100*float64(at-from)/float64(max(to-from, 1)))
	}
	for _, at := range []history.Time{from, from + (to-from)/2, to} {
		view.Ticks = append(view.Ticks, strings.Replace(duration(at.Sub(t.began)), duration(0), "0", 1))
	}
	for _, r := range rows {
		shown := rowView{row: r, State: badgeOf(r.Outcome)}
		if r.Outcome == "open" && r.Failure != nil {
			shown.State = badgeOf(string(protocol.Retrying))
		}
		if shown.InRaw = linkAbout("history", d.RunRef, "from", strconv.FormatInt(r.Event, 10)); r.Step != 0 && hasCode(d) && t.caller.Has(auth.Acting) {
			shown.Fork = linkAbout("fork", d.RunRef, "step", strconv.Itoa(r.Step))
		}
		for _, b := range r.Bars {
			end := cmp.Or(b.To, now)
			shown.Took += end.Sub(b.From)
			shown.Drawn = append(shown.Drawn, barView{b, classOf(b), end.Sub(b.From), x(b.From), x(end)})
		}
		view.Rows = append(view.Rows, shown)
	}
	return view, err
}

func classOf(b bar) string {
	switch {
	case b.Phase == queued, b.Phase == backoff:
		return b.Phase
	case b.Phase == waiting && b.To != 0:
		return "waited"
	}
	return badgeOf(b.Phase).Tone
}
