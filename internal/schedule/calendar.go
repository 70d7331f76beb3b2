// Package schedule holds the rules of a schedule. Like the kernel, it has no clock and no SQL.
package schedule

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // a container often has none

	"github.com/netresearch/go-cron"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

const (
	maxEntries    = 20
	maxCronLength = 256
	// searchYears spans the longest gap between two 29ths of February on the same weekday.
	searchYears = 40
)

// A Calendar gives the occurrences of a spec.
type Calendar struct {
	crons     []cronEntry
	intervals []protocol.Interval
	zone      *time.Location
}

// ErrCron marks the refusal of a cron expression.
var ErrCron = errors.New("cron expression")

// NewCalendar refuses a spec that is malformed, or would never fire.
func NewCalendar(spec protocol.Spec) (c Calendar, err error) {
	if entries := len(spec.Cron) + len(spec.Intervals); entries < 1 || entries > maxEntries {
		return c, protocol.Invalid.Errorf("a schedule needs 1 to %d cron expressions or intervals", maxEntries)
	}
	if c.zone, err = time.LoadLocation(spec.Zone); err != nil || spec.Zone == "Local" {
		return c, protocol.Invalid.Errorf("%.60q is not a time zone, such as Europe/Paris", spec.Zone)
	}
	for _, i := range spec.Intervals {
		if i.Every < time.Second || i.Offset < 0 || (i.Every%time.Second|i.Offset%time.Second) != 0 {
			return c, protocol.Invalid.Errorf("an interval is a positive number of whole seconds, and its offset none or more, not %v and %v", i.Every, i.Offset)
		}
	}
	for _, text := range spec.Cron {
		entry, err := parseCron(text)
		if err != nil {
			return c, cronError{protocol.Invalid.Errorf("cron expression %.60q %v", text, err)}
		}
		c.crons = append(c.crons, entry)
	}
	c.intervals = spec.Intervals
	return c, nil
}

type cronError struct{ error }

func (e cronError) Unwrap() []error { return []error{e.error, ErrCron} }

// Next returns the first occurrence after a time, or zero.
func (c Calendar) Next(after history.Time) (next history.Time) {
	for _, entry := range c.crons {
		next = history.Earliest(next, history.TimeOf(entry.next(time.UnixMicro(int64(after)), c.zone)))
	}
	for _, i := range c.intervals {
		every := history.Time(i.Every.Microseconds())
		phase := (after + every - history.Time(i.Offset.Microseconds())%every) % every
		next = history.Earliest(next, after-phase+every)
	}
	if next >= history.MaxTime {
		return 0
	}
	return next
}

// Upcoming returns up to count occurrences, from the first on.
func (c Calendar) Upcoming(first history.Time, count int) (times []history.Time) {
	for at := first; at != 0 && len(times) < count; at = c.Next(at) {
		times = append(times, at)
	}
	return times
}

// last returns the latest occurrence up to a time. first is one of them, and may be long before.
func (c Calendar) last(first, until history.Time) history.Time {
	for low, high := first, until; low < high; {
		middle := low + (high-low)/2
		if next := c.Next(middle); next != 0 && next <= until {
			first, low = next, next
		} else {
			high = middle
		}
	}
	return first
}

// A cronEntry matches times on a wall clock, which it is given as if they were in UTC.
type cronEntry struct {
	wall cron.Schedule
	// fixed means that it names its hours. It then fires once when the clocks skip or repeat its time.
	fixed bool
}

var (
	parser     = cron.MustNewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.DowOrDom | cron.StepWildcard | cron.Extended).WithMaxSearchYears(searchYears)
	cronFields = []string{"minute (0-59)", "hour (0-23)", "day of the month (1-31)", "month (1-12 or JAN-DEC)", "day of the week (0-7 or SUN-SAT)"}
	shorthands = map[string]string{
		"@YEARLY": "0 0 1 1 *", "@ANNUALLY": "0 0 1 1 *", "@MONTHLY": "0 0 1 * *", "@WEEKLY": "0 0 * * 0",
		"@DAILY": "0 0 * * *", "@MIDNIGHT": "0 0 * * *", "@HOURLY": "0 * * * *",
	}
	lastWeekday = regexp.MustCompile(`\b([0-7]|[A-Z]{3})L\b`)
	spacedComma = regexp.MustCompile(`\s*,\s*`)
	fullName    = regexp.MustCompile(`\b(?:(JAN)UARY|(FEB)RUARY|(MAR)CH|(APR)IL|(JUN)E|(JUL)Y|(AUG)UST|(SEP)TEMBER|(OCT)OBER|(NOV)EMBER|(DEC)EMBER|` +
		`(SUN)DAY|(MON)DAY|(TUE)SDAY|(WED)NESDAY|(THU)RSDAY|(FRI)DAY|(SAT)URDAY)\b`)
)

func parseCron(text string) (entry cronEntry, err error) {
	if len(text) > maxCronLength {
		return entry, fmt.Errorf("is over %d bytes long", maxCronLength)
	}
	text = spacedComma.ReplaceAllString(strings.ToUpper(strings.TrimSpace(text)), ",")
	text = fullName.ReplaceAllStringFunc(text, func(name string) string { return name[:3] })
	fields := strings.Fields(cmp.Or(shorthands[text], text))
	if len(fields) != len(cronFields) {
		return entry, errors.New("needs five fields (minute, hour, day of the month, month, day of the week), or to be one of @hourly, @daily, @weekly, @monthly and @yearly")
	}
	fields[4] = lastWeekday.ReplaceAllString(fields[4], "$1#L")
	for i, field := range fields {
		if i < 2 && field == []string{"*/60", "*/24"}[i] { // a longer step would mislead
			field, fields[i] = "0", "0"
		}
		alone := slices.Repeat([]string{"*"}, len(fields))
		alone[i] = field
		if _, err := parser.Parse("TZ=UTC " + strings.Join(alone, " ")); err != nil {
			return entry, fmt.Errorf("has %q as its %s", field, cronFields[i])
		}
	}
	if entry.wall, err = parser.Parse("TZ=UTC " + strings.Join(fields, " ")); err != nil {
		return entry, err
	} else if entry.wall.Next(time.Unix(0, 0).UTC()).IsZero() {
		return entry, fmt.Errorf("never fires, as its months have no day %s", fields[2])
	}
	entry.fixed = !strings.HasPrefix(fields[1], "*") && fields[1] != "0-23"
	return entry, nil
}

// next looks in one stretch of the zone at a time, within which its offset is constant.
func (e cronEntry) next(after time.Time, zone *time.Location) time.Time {
	offsetAt := func(t time.Time) time.Duration {
		_, seconds := t.In(zone).Zone()
		return time.Duration(seconds) * time.Second
	}
	for within := after; ; {
		start, end := within.In(zone).ZoneBounds()
		if !end.IsZero() && !end.After(within) { // past a zone's table, package time ends a leap year a day early
			end = end.Add(24 * time.Hour)
		}
		offset := offsetAt(within)
		wall := e.wall.Next(after.Add(offset).UTC())
		switch at := wall.Add(-offset); {
		case wall.IsZero():
			return wall
		case !end.IsZero() && !at.Before(end):
			if e.fixed && at.Sub(end) < offsetAt(end)-offset {
				return end // the clocks skip it
			}
			within, after = end, end.Add(-time.Second)
		case e.fixed && !start.IsZero() && at.Sub(start) < offsetAt(start.Add(-time.Second))-offset:
			after = at // the clocks have shown it already
		default:
			return at
		}
	}
}
