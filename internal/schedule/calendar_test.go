package schedule

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

const epoch history.Time = 1_767_225_600_000_000 // Thursday 2026-01-01

func equal[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// wantTimes compares the occurrences that follow a time, as the spec's zone shows them.
func wantTimes(t *testing.T, spec protocol.Spec, after history.Time, layout, want string) {
	t.Helper()
	c, err := NewCalendar(spec)
	if err != nil {
		t.Error(err)
		return
	}
	var got []string
	for _, at := range c.Upcoming(c.Next(after), strings.Count(want, ",")+1) {
		got = append(got, at.Std().In(c.zone).Format(layout))
	}
	equal(t, Describe(spec), want, strings.Join(got, ", "))
}

func TestCronAsPeopleTypeIt(t *testing.T) {
	const weekend = "Jan 3 09:00, Jan 4 09:00, Jan 10 09:00"
	for text, want := range map[string]string{
		"  */20 \t9  * * * ":        "Jan 1 09:00, Jan 1 09:20, Jan 1 09:40, Jan 2 09:00",
		"5/30 9 * * *":              "Jan 1 09:05, Jan 1 09:35, Jan 2 09:05",
		"05 09 ? * *":               "Jan 1 09:05, Jan 2 09:05",
		"@hourly":                   "Jan 1 01:00, Jan 1 02:00",
		" @Daily":                   "Jan 2 00:00, Jan 3 00:00",
		"@weekly":                   "Jan 4 00:00, Jan 11 00:00",
		"@monthly":                  "Feb 1 00:00, Mar 1 00:00",
		"0 9 * * 7":                 "Jan 4 09:00, Jan 11 09:00",
		"0 9 * * 5-7":               "Jan 2 09:00, Jan 3 09:00, Jan 4 09:00, Jan 9 09:00",
		"0 9 * * 0-7":               "Jan 1 09:00, Jan 2 09:00, Jan 3 09:00, Jan 4 09:00, Jan 5 09:00",
		"0 9 * * 1-7/2":             "Jan 2 09:00, Jan 4 09:00, Jan 5 09:00, Jan 7 09:00",
		"0 9 * * SAT-SUN":           weekend,
		"0 9 * * saturday , Sun":    weekend,
		"0 9 * * 6,0":               weekend,
		"0 9 * * Fri-monday":        "Jan 2 09:00, Jan 3 09:00, Jan 4 09:00, Jan 5 09:00, Jan 9 09:00",
		"0 9 1 may,September *":     "May 1 09:00, Sep 1 09:00",
		"0 9 1,6 * mon":             "Jan 1 09:00, Jan 5 09:00, Jan 6 09:00, Jan 12 09:00", // either day
		"0 9 */10 * *":              "Jan 1 09:00, Jan 11 09:00",
		"0 9 31 * *":                "Jan 31 09:00, Mar 31 09:00",
		"0 9 L * *":                 "Jan 31 09:00, Feb 28 09:00",
		"0 9 * * 5L":                "Jan 30 09:00, Feb 27 09:00",
		"*/60 */24 * * *":           "Jan 2 00:00, Jan 3 00:00",
		"0 9 29 2 *":                "Feb 29 09:00, Feb 29 09:00",
		"0 22-1 * * *":              "Jan 1 01:00, Jan 1 22:00, Jan 1 23:00, Jan 2 00:00",
		"0 9 * * *;30 8,9 1 * *":    "Jan 1 08:30, Jan 1 09:00, Jan 1 09:30, Jan 2 09:00",
		"0 9 * * *;0 9 * * MON-FRI": "Jan 1 09:00, Jan 2 09:00",
	} {
		wantTimes(t, protocol.Spec{Cron: strings.Split(text, ";")}, epoch, "Jan 2 15:04", want)
	}
}

func TestWrongCronNamesItsField(t *testing.T) {
	for text, want := range map[string]string{
		"60 * * * *":     `"60" as its minute`,
		"*/0 * * * *":    `"*/0" as its minute`,
		"*/90 * * * *":   `"*/90" as its minute`,
		"0 24 * * *":     `"24" as its hour`,
		"0 9- * * *":     `"9-" as its hour`,
		"0 0 0 * *":      `"0" as its day of the month`,
		"0 0 * 13 *":     `"13" as its month`,
		"0 0 * mon *":    `"MON" as its month`,
		"0 0 * * 8":      `"8" as its day of the week`,
		"0 0 * * funday": `"FUNDAY" as its day of the week`,
		"0 0 30 2 *":     "never fires",
		"0 0 0 * * *":    "five fields",
		"@every 5m":      "five fields",
		"":               "five fields",
		"TZ=UTC 0 0 * *": "as its minute",
		"@daily * * * *": "as its minute",
	} {
		_, err := NewCalendar(protocol.Spec{Cron: []string{text}})
		if !errors.Is(err, ErrCron) || !errors.Is(err, protocol.Invalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: want %s, got %v", text, want, err)
		}
	}
}

func TestClockChanges(t *testing.T) {
	const york, howe = "America/New_York", "Australia/Lord_Howe"
	for _, test := range []struct{ zone, cron, after, want string }{
		{york, "30 2 * * *", "2026-03-07T00:00:00-05:00", "7 02:30-0500, 8 03:00-0400, 9 02:30-0400"},
		{york, "0,30 2,3 * * *", "2026-03-08T00:00:00-05:00", "8 03:00-0400, 8 03:30-0400, 9 02:00-0400"},
		{york, "30 * * * *", "2026-03-08T01:00:00-05:00", "8 01:30-0500, 8 03:30-0400"},
		{york, "30 1 * * *", "2026-11-01T00:00:00-04:00", "1 01:30-0400, 2 01:30-0500"},
		{york, "30 1 * * *", "2026-11-01T01:10:00-05:00", "2 01:30-0500"},
		{york, "0 1,2 * * *", "2026-11-01T00:00:00-04:00", "1 01:00-0400, 1 02:00-0500, 2 01:00-0500"},
		{york, "30 * * * *", "2026-11-01T01:00:00-04:00", "1 01:30-0400, 1 01:30-0500, 1 02:30-0500"},
		{york, "0 9 1 1,7 *", "2026-02-01T00:00:00Z", "1 09:00-0400, 1 09:00-0500"},
		{york, "0 9 1 1 *", "2039-06-01T00:00:00Z", "1 09:00-0500, 1 09:00-0500, 1 09:00-0500"}, // by the zone's rule, past its table
		{howe, "15 2 * * *", "2026-10-04T00:00:00+10:30", "4 02:30+1100, 5 02:15+1100"},
		{howe, "45 1 * * *", "2026-04-05T00:00:00+11:00", "5 01:45+1100, 6 01:45+1030"},
		{howe, "45 * * * *", "2026-04-05T01:00:00+11:00", "5 01:45+1100, 5 01:45+1030, 5 02:45+1030"},
		{"America/Santiago", "@daily", "2026-09-05T12:00:00-04:00", "6 01:00-0300, 7 00:00-0300"},
	} {
		after, err := time.Parse(time.RFC3339, test.after)
		if err != nil {
			t.Fatal(err)
		}
		wantTimes(t, protocol.Spec{Cron: []string{test.cron}, Zone: test.zone}, history.TimeOf(after), "2 15:04-0700", test.want)
	}
}

func TestIntervalsCountFrom1970(t *testing.T) {
	for want, interval := range map[string]Interval{
		"Jan 1 00:30:00, Jan 1 01:00:00": {Every: "PT30M"},
		"Jan 1 00:05:00, Jan 1 01:05:00": {Every: " pt1h", Offset: "PT2H5M"},
		"Jan 1 00:00:07, Jan 1 00:00:14": {Every: "PT7S"},
		"Jan 7 00:00:00, Feb 6 00:00:00": {Every: "P1M"},
	} {
		spec, err := Spec{Intervals: []Interval{interval}}.Read()
		again, _ := PublicSpec(spec).Read()
		equal(t, "the error", nil, err)
		equal(t, "the public form", spec.Intervals, again.Intervals)
		wantTimes(t, spec, epoch, "Jan 2 15:04:05", want)
	}
}

func TestMalformedSpecIsRefused(t *testing.T) {
	specs := []Spec{{}, {Cron: make([]string, maxEntries+1)}, {Cron: []string{"@daily"}, Zone: "Mars/Olympus"}, {Cron: []string{"@daily"}, Zone: "Local"}}
	for _, every := range []string{"", "30m", "PT0S", "PT1.5S", "-PT1H", "P999Y"} {
		specs = append(specs, Spec{Intervals: []Interval{{Every: every}}})
	}
	for _, public := range specs {
		spec, err := public.Read()
		if err == nil {
			_, err = NewCalendar(spec)
		}
		if !errors.Is(err, protocol.Invalid) || errors.Is(err, ErrCron) {
			t.Errorf("%v: got %v", public, err)
		}
	}
}
