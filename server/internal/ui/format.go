package ui

import (
	"cmp"
	"fmt"
	"html/template"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

var functions = template.FuncMap{
	"link": link, "runLink": runLink, "capital": capital, "clip": clip, "join": strings.Join,
	"count": count, "size": size, "duration": duration, "relative": relative, "clock": clock, "badge": badgeOf,
}

func capital(text string) string {
	first, width := utf8.DecodeRuneInString(text)
	if width == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + text[width:]
}

func sentence(text string) string { return capital(strings.TrimSuffix(text, ".")) + "." }

// clip keeps that many characters.
func clip(limit int, text string) string {
	for i := range text {
		if limit--; limit < 0 {
			return text[:i] + "…"
		}
	}
	return text
}

// count groups the digits by thousands.
func count(n int64) string {
	if n < 1000 {
		return strconv.FormatInt(n, 10)
	}
	return fmt.Sprintf("%s,%03d", count(n/1000), n%1000)
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return count(int64(n)) + " " + noun
}

func size(bytes int64) string {
	switch n := float64(bytes); {
	case n < 1<<10:
		return plural(int(bytes), "byte")
	case n < 1<<20:
		return fmt.Sprintf("%.1f KiB", n/(1<<10))
	case n < 1<<30:
		return fmt.Sprintf("%.1f MiB", n/(1<<20))
	}
	return fmt.Sprintf("%.1f GiB", float64(bytes)/(1<<30))
}

const day = 24 * time.Hour

// duration keeps the two largest units.
func duration(d time.Duration) string {
	two := func(large time.Duration, largeUnit string, small time.Duration, smallUnit string) string {
		return strings.TrimSuffix(fmt.Sprintf("%d%s %d%s", d/large, largeUnit, d%large/small, smallUnit), " 0"+smallUnit)
	}
	switch {
	case d < time.Millisecond:
		return "<1ms"
	case d < time.Second:
		return fmt.Sprintf("%dms", d.Milliseconds())
	case d < 10*time.Second:
		return d.Truncate(time.Second / 10).String()
	case d < time.Minute:
		return d.Truncate(time.Second).String()
	case d < time.Hour:
		return two(time.Minute, "m", time.Second, "s")
	case d < day:
		return two(time.Hour, "h", time.Minute, "m")
	}
	return two(day, "d", time.Hour, "h")
}

func relative(t history.Time) string {
	switch ago := time.Since(t.Std()); {
	case ago.Abs() < time.Second:
		return "now"
	case ago.Abs() > 365*day:
		return t.Std().Format(time.DateOnly)
	case ago < 0:
		return "in " + duration(ago.Abs().Round(time.Second))
	default:
		return duration(ago.Round(time.Second)) + " ago"
	}
}

func clock(t history.Time) string { return t.Std().Format("2006-01-02 15:04:05.000") }

// A badge is a state in a word, and the colour that goes with it.
type badge struct{ Text, Tone string }

var tones = map[string]string{
	"completed": "good", "continued": "good", "active": "good", "promoted": "good", "settled": "good", "live": "good", "triggered": "good",
	"failed": "bad", "timed out": "bad", "parked": "bad", "limit": "bad", "no worker": "bad", "rejected": "bad",
	"retrying": "warn", "paused": "warn", "pending": "warn", "draining": "warn", "silent": "warn",
	"working": "busy", "running": "busy", "open": "busy", "waiting": "busy",
}

// badgeOf takes any of the engine's words for a state.
func badgeOf(state string) badge {
	text := strings.ReplaceAll(state, "_", " ")
	return badge{capital(text), cmp.Or(tones[text], "quiet")}
}

func reasonBadge(reason protocol.Reason) badge {
	switch reason {
	case protocol.OnEffect, protocol.OnStore, protocol.OnChild, protocol.OnCall, protocol.OnSignal:
		return badge{"Awaiting " + string(reason), "busy"}
	case protocol.OnTimer:
		return badge{"Sleeping", "busy"}
	case protocol.AtLimit:
		return badge{"At a limit", "bad"}
	}
	return badgeOf(string(reason))
}

// A listedRun is a run as a row shows it.
type listedRun struct {
	protocol.Summary
	State badge
	Took  time.Duration // so far, if it is open
}

func (v *visit) listed(runs ...protocol.Summary) (rows []listedRun) {
	for _, run := range runs {
		state := badgeOf(string(run.Status))
		if run.Reason != "" {
			state = reasonBadge(run.Reason)
		}
		rows = append(rows, listedRun{run, state, cmp.Or(run.ClosedAt, v.now).Sub(run.StartedAt)})
	}
	return rows
}
