package schedule

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/visibility"
)

// These mark why a list's query is refused, if it is well formed.
var (
	ErrPredicate = errors.New("unsupported predicate")
	ErrField     = errors.New("unsupported field")
)

type queryError struct {
	error
	kind error
}

func (e queryError) Unwrap() []error { return []error{e.error, e.kind} }

var fields = map[string]func(*protocol.Schedule) string{
	"ScheduleId":   func(s *protocol.Schedule) string { return s.ID },
	"Status":       (*protocol.Schedule).Status,
	"WorkflowType": func(s *protocol.Schedule) string { return s.Plan.Workflow },
	"TaskQueue":    func(s *protocol.Schedule) string { return s.Plan.Queue },
	"Note":         func(s *protocol.Schedule) string { return s.Note },
}

// A Matcher holds for the schedules that meet all of its tests.
type Matcher []func(*protocol.Schedule) bool

// Matches tries them.
func (m Matcher) Matches(s *protocol.Schedule) bool {
	return !slices.ContainsFunc(m, func(test func(*protocol.Schedule) bool) bool { return !test(s) })
}

// NewMatcher reads a list's filters. Its query is equalities that are joined by AND.
func NewMatcher(r protocol.ListSchedulesRequest, types visibility.Types) (Matcher, error) {
	m := Matcher{func(s *protocol.Schedule) bool {
		return cmp.Or(r.Status, s.Status()) == s.Status() && cmp.Or(r.Workflow, s.Plan.Workflow) == s.Plan.Workflow
	}}
	q, err := visibility.Parse(r.Query, func(string) bool { return true })
	if err != nil || q.Groups == nil {
		return m, err
	} else if len(q.Groups) > 1 {
		return nil, queryError{q.Groups[1][0].Field.Errorf("a query of schedules has no OR"), ErrPredicate}
	}
	for _, p := range q.Groups[0] {
		if p.Op != visibility.Equal || p.Not || len(p.Values) > 1 {
			return nil, queryError{p.Field.Errorf("a query of schedules compares only with ="), ErrPredicate}
		}
		if field := fields[p.Field.Text]; field != nil {
			m = append(m, func(s *protocol.Schedule) bool { return field(s) == p.Values[0].Text })
			continue
		}
		c, err := visibility.AttributeCondition(p, types)
		if types[p.Field.Text] == "" {
			return nil, queryError{p.Field.Errorf("%v is neither one of %v nor a registered search attribute", p.Field, slices.Sorted(maps.Keys(fields))), ErrField}
		} else if err != nil {
			return nil, err
		}
		m = append(m, func(s *protocol.Schedule) bool {
			return slices.ContainsFunc(s.Plan.Tags.Attributes, func(a history.Attribute) bool {
				return a.Name == c.Attribute && slices.ContainsFunc(visibility.KeysOf(a), func(k visibility.Key) bool { return bytes.Equal(k, c.Keys[0]) })
			})
		})
	}
	return m, nil
}
