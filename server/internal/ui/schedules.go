package ui

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

type schedulesPage struct {
	frame
	Schedules []scheduleView
	Pager     pager
}

type scheduleView struct {
	*protocol.Schedule
	When string
}

func viewOf(s *protocol.Schedule) scheduleView {
	spec := s.Plan.Spec
	var when []string
	for _, cron := range spec.Cron {
		when = append(when, cron+" in "+cmp.Or(spec.Zone, "UTC"))
	}
	for _, i := range spec.Intervals {
		if when = append(when, "every "+exactly(i.Every)); i.Offset != 0 {
			when[len(when)-1] += ", offset " + exactly(i.Offset)
		}
	}
	return scheduleView{s, strings.Join(when, "; ")}
}

// exactly is short where that loses nothing.
func exactly(d time.Duration) string {
	if d < time.Hour || d < day && d%time.Minute == 0 || d%time.Hour == 0 {
		return duration(d)
	}
	return d.String()
}

func listSchedules(v *visit) (page, error) {
	request := protocol.ListSchedulesRequest{Limit: pageSize}
	if created, id, paged := strings.Cut(v.query.Get("after"), " "); paged {
		at, _ := strconv.ParseInt(created, 10, 64) // any other text is the start of the list
		request.After = protocol.ScheduleCursor{CreatedAt: history.Time(at), ID: id}
	}
	found, err := v.namespace.ListSchedules(v.ctx, request)
	p := &schedulesPage{frame: frame{template: "schedules", Title: "Schedules", Section: "schedules", Live: true}, Pager: v.pager("")}
	if found.Next.ID != "" {
		p.Pager = v.pager(fmt.Sprintf("%d %s", found.Next.CreatedAt, found.Next.ID))
	}
	for i := range found.Schedules {
		p.Schedules = append(p.Schedules, viewOf(&found.Schedules[i]))
	}
	return p, err
}

type schedulePage struct {
	frame
	Schedule scheduleView
	Input    *value
}

func (v *visit) schedule() (protocol.Schedule, error) {
	return v.namespace.DescribeSchedule(v.ctx, protocol.ScheduleRef{ID: v.query.Get("id")})
}

func showSchedule(v *visit) (page, error) {
	s, err := v.schedule()
	slices.Reverse(s.Recent)
	return &schedulePage{frame{template: "schedule", Title: s.ID, Section: "schedules", Live: true}, viewOf(&s), v.arguments("input", s.Plan.Input, onPage)}, err
}

func scheduleForm(s protocol.Schedule, verb, about string) *form {
	return &form{frame: frame{Title: verb, Section: "schedules"}, Subject: anchor{Text: s.ID, Href: link("schedule", "id", s.ID)}, About: about, Submit: verb}
}

func controlForm(control protocol.ScheduleControl) func(*visit) (*form, error) {
	return func(v *visit) (*form, error) {
		s, err := v.schedule()
		f := scheduleForm(s, capital(string(control)), "A paused schedule starts nothing, and does not catch up once it is resumed.")
		f.Fields = []field{{Name: "reason", Label: "Note", Kind: lineField, Hint: "Optional. It replaces the schedule's note."}}
		f.submit = func(v *visit) (page, error) {
			request := protocol.ControlScheduleRequest{ID: s.ID, Control: control}
			if note := v.field("reason"); note != "" {
				request.Note = &note
			}
			if _, err := v.namespace.ControlSchedule(v.ctx, request); err != nil {
				return nil, err
			}
			return v.redirect(link("schedule", "id", s.ID, "done", string(control)))
		}
		return f, err
	}
}

func triggerForm(v *visit) (*form, error) {
	s, err := v.schedule()
	f := scheduleForm(s, "Trigger", fmt.Sprintf("It fires once now, under its overlap policy: %s.", s.Plan.Overlap))
	f.submit = func(v *visit) (page, error) {
		fired, err := v.namespace.FireSchedule(v.ctx, protocol.FireRequest{ID: s.ID, RequestID: v.requestID()})
		if err != nil {
			return nil, err
		}
		for _, fire := range fired.Fires {
			if fire.Outcome == protocol.Skipped || fire.Outcome == protocol.BufferFull {
				f.Key = rand.Text()
				return nil, protocol.Inapplicable.Errorf("it started nothing: %s", strings.ReplaceAll(cmp.Or(fire.Reason, string(fire.Outcome)), "_", " "))
			}
		}
		return v.redirect(link("schedule", "id", s.ID, "done", "trigger"))
	}
	return f, err
}
