package schedule

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/sosodev/duration"

	"github.com/perdure-dev/perdure/internal/protocol"
)

// A Spec is one as the contract writes it.
type Spec struct {
	Cron      []string   `json:"cron_expressions"`
	Intervals []Interval `json:"intervals"`
	Zone      string     `json:"timezone"`
}

// An Interval has its durations in ISO 8601.
type Interval struct {
	Every  string `json:"every"`
	Offset string `json:"offset,omitempty"`
}

// PublicSpec returns the contract's form.
func PublicSpec(spec protocol.Spec) Spec {
	public := Spec{append([]string{}, spec.Cron...), []Interval{}, cmp.Or(spec.Zone, "UTC")}
	for _, i := range spec.Intervals {
		public.Intervals = append(public.Intervals, Interval{iso(i.Every), iso(i.Offset)})
	}
	return public
}

// iso uses no unit above an hour, whose length a reader might dispute.
func iso(d time.Duration) string {
	if d == 0 {
		return ""
	}
	return (&duration.Duration{Hours: float64(d / time.Hour), Minutes: float64(d % time.Hour / time.Minute), Seconds: (d % time.Minute).Seconds()}).String()
}

// Read counts a month as 30 days and a year as 365, as the contract does.
func (s Spec) Read() (protocol.Spec, error) {
	spec, failed := protocol.Spec{Cron: s.Cron, Zone: strings.TrimSpace(s.Zone)}, error(nil)
	read := func(text string) time.Duration {
		d, err := duration.Parse(strings.ToUpper(strings.TrimSpace(text)))
		if err == nil && !d.Negative {
			if seconds := ((d.Years*365+d.Months*30+d.Weeks*7+d.Days)*24+d.Hours)*3600 + d.Minutes*60 + d.Seconds; seconds < math.MaxInt64/1e9 {
				return time.Duration(seconds)*time.Second + time.Duration(math.Mod(seconds, 1)*1e9)
			}
		}
		failed = cmp.Or(failed, protocol.Invalid.Errorf("%.40q is not a duration such as PT30M or P1D", text))
		return 0
	}
	for _, i := range s.Intervals {
		spec.Intervals = append(spec.Intervals, protocol.Interval{Every: read(i.Every), Offset: read(cmp.Or(i.Offset, "PT0S"))})
	}
	return spec, failed
}

// Describe says when it fires, for a person.
func Describe(spec protocol.Spec) string {
	parts := slices.Clone(spec.Cron)
	if len(parts) > 0 {
		parts[len(parts)-1] += " (" + cmp.Or(spec.Zone, "UTC") + ")"
	}
	for _, i := range spec.Intervals {
		if parts = append(parts, "every "+i.Every.String()); i.Offset != 0 {
			parts[len(parts)-1] += " offset by " + i.Offset.String()
		}
	}
	return strings.Join(parts, "; ")
}
