package visibility

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/perdure-dev/perdure/internal/avro"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A Field is something that every run has.
type Field string

// The fields.
const (
	WorkflowID  Field = "WorkflowId"
	RunID       Field = "RunId"
	Workflow    Field = "WorkflowType"
	Queue       Field = "TaskQueue"
	Build       Field = "BuildId"
	BusinessKey Field = "BusinessKey"
	Status      Field = "Status"
	Reason      Field = "OpenReason"
	StartTime   Field = "StartTime"
	CloseTime   Field = "CloseTime"
)

// Fields holds them by each of their names.
var Fields = map[string]Field{
	"WorkflowId": WorkflowID, "RunId": RunID, "WorkflowType": Workflow, "TaskQueue": Queue, "BuildId": Build, "BuildIds": Build,
	"BusinessKey": BusinessKey, "Status": Status, "ExecutionStatus": Status, "OpenReason": Reason,
	"StartTime": StartTime, "ExecutionTime": StartTime, "CloseTime": CloseTime,
}

// Type returns that of its values.
func (f Field) Type() history.AttributeType {
	if f == StartTime || f == CloseTime {
		return history.AttributeDatetime
	}
	return history.AttributeKeyword
}

// Reserved reports whether an attribute of that name could be mistaken for a field or a keyword.
func Reserved(name string) bool {
	return slices.ContainsFunc(append(slices.Collect(maps.Keys(Fields)), "not", "and", "or", "in"), func(taken string) bool { return alike(name, taken) })
}

func alike(a, b string) bool {
	return strings.EqualFold(strings.ReplaceAll(a, "_", ""), strings.ReplaceAll(b, "_", ""))
}

// Buckets says which statuses each of the contract's words matches.
var Buckets = map[string][]protocol.Status{
	"running":    {protocol.Running},
	"completed":  {protocol.Completed, protocol.Continued},
	"failed":     {protocol.Failed, protocol.Cancelled, protocol.Terminated, protocol.TimedOut},
	"cancelled":  {protocol.Cancelled},
	"terminated": {protocol.Terminated},
	"timed_out":  {protocol.TimedOut},
	"continued":  {protocol.Continued},
}

// A Filter matches the runs that meet all of it.
type Filter struct {
	Statuses   []protocol.Status
	Reasons    []protocol.Reason // one of which an open run must have
	Conditions []Condition
	Text       string // in the workflow id or business key
}

// Allows reports whether a field that holds text may have that one.
func (f *Filter) Allows(field Field, text string) bool {
	return !slices.ContainsFunc(f.Conditions, func(c Condition) bool {
		return c.Field == field && c.Not == (slices.Contains(c.Texts, text) || c.Op == Prefix && strings.HasPrefix(text, c.Texts[0]))
	})
}

// A Condition is about a field or an attribute. A run that lacks it meets none, even with Not.
type Condition struct {
	Field     Field
	Attribute string
	Op        Op // never NotEqual
	Not       bool

	// One of these holds its values.
	Texts []string
	Times []history.Time
	Runs  []history.RunID
	Keys  []Key
}

// Types are those of a namespace's registered attributes.
type Types = map[string]history.AttributeType

// Compile returns the alternatives of a request, one of which a run must match.
func Compile(r protocol.ListRequest, types Types) (filters []Filter, _ error) {
	manyWords := len(strings.Fields(r.Query)) > 1
	q, err := Parse(r.Query, func(name string) bool {
		return types[name] == history.AttributeBool || manyWords && (types[name] != "" || Fields[name] != "")
	})
	if err != nil {
		return nil, err
	} else if q.Groups == nil {
		q.Groups = [][]Predicate{nil}
	}
	for _, group := range q.Groups {
		f := filterOf(r)
		f.Text = q.Text
		for _, p := range group {
			if err := f.add(p, types); err != nil {
				return nil, err
			}
		}
		filters = append(filters, f)
	}
	return filters, nil
}

func filterOf(r protocol.ListRequest) Filter {
	f := Filter{Statuses: slices.Clone(protocol.Statuses), Reasons: slices.Clone(protocol.Reasons)}
	if len(r.Statuses) > 0 {
		keep(&f.Statuses, r.Statuses, false)
	}
	if len(r.Reasons) > 0 {
		f.keepReasons(r.Reasons, false)
	}
	for i, text := range []string{r.WorkflowID, r.Workflow, r.Queue, r.Build} {
		if text != "" {
			f.Conditions = append(f.Conditions, Condition{Field: []Field{WorkflowID, Workflow, Queue, Build}[i], Op: Equal, Texts: []string{text}})
		}
	}
	return f
}

func keep[T comparable](all *[]T, named []T, not bool) {
	*all = slices.DeleteFunc(*all, func(one T) bool { return slices.Contains(named, one) == not })
}

func (f *Filter) keepReasons(named []protocol.Reason, not bool) {
	keep(&f.Statuses, []protocol.Status{protocol.Running}, false)
	keep(&f.Reasons, named, not)
}

func (f *Filter) add(p Predicate, types Types) error {
	if p.Op == NotEqual {
		p.Op, p.Not = Equal, !p.Not
	}
	field, isField := Fields[p.Field.Text]
	if !isField {
		c, err := AttributeCondition(p, types)
		f.Conditions = append(f.Conditions, c)
		return err
	}
	c := Condition{Field: field, Op: p.Op, Not: p.Not}
	if err := checkOp(p, field.Type(), field != Status && field != Reason && field != RunID); err != nil {
		return err
	}
	var statuses []protocol.Status
	var reasons []protocol.Reason
	for _, v := range p.Values {
		word := strings.ToLower(v.Text)
		switch field {
		case Status:
			if statuses = append(statuses, Buckets[word]...); Buckets[word] == nil {
				return v.Errorf("%v is not one of the statuses %v", v, protocol.Statuses)
			}
		case Reason:
			if reasons = append(reasons, protocol.Reason(word)); !slices.Contains(protocol.Reasons, protocol.Reason(word)) {
				return v.Errorf("%v is not one of the reasons %v", v, protocol.Reasons)
			}
		default:
			if err := c.addValue(v); err != nil {
				return err
			}
		}
	}
	switch field {
	case Status:
		keep(&f.Statuses, statuses, p.Not)
	case Reason:
		f.keepReasons(reasons, p.Not)
	default:
		f.Conditions = append(f.Conditions, c)
	}
	return nil
}

func (c *Condition) addValue(v Token) error {
	switch c.Field {
	case RunID:
		id, _ := history.ParseRunID(v.Text) // any other text is the id of no run
		c.Runs = append(c.Runs, id)
	case StartTime, CloseTime:
		t, err := v.time()
		c.Times = append(c.Times, history.TimeOf(t))
		return err
	default:
		c.Texts = append(c.Texts, v.Text)
	}
	return nil
}

func checkOp(p Predicate, t history.AttributeType, hasPrefixes bool) error {
	ordered := t == history.AttributeInt || t == history.AttributeFloat || t == history.AttributeDatetime
	if p.Op == Equal || p.Op == Prefix && hasPrefixes && !ordered || p.Op != Prefix && ordered {
		return nil
	}
	return p.Field.Errorf("%s is a %s, and cannot be compared with %s", p.Field.Text, t, p.Op)
}

// AttributeCondition reads a predicate that is about a registered attribute.
func AttributeCondition(p Predicate, types Types) (Condition, error) {
	c := Condition{Attribute: p.Field.Text, Op: p.Op, Not: p.Not}
	t, registered := types[c.Attribute]
	if !registered {
		return c, p.Field.Errorf("%v is neither a field nor a registered search attribute%s", p.Field, suggest(c.Attribute, types))
	}
	if err := checkOp(p, t, t == history.AttributeKeyword || t == history.AttributeKeywordList); err != nil {
		return c, err
	}
	for _, v := range p.Values {
		key, err := v.key(t)
		if err != nil {
			return c, err
		}
		c.Keys = append(c.Keys, key)
	}
	return c, nil
}

func suggest(given string, types Types) string {
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(Fields)), slices.Sorted(maps.Keys(types))) {
		if alike(given, name) {
			return "; did you mean " + name + "?"
		}
	}
	return ""
}

func (t Token) key(of history.AttributeType) (Key, error) {
	switch of {
	case history.AttributeBool:
		if t.is("true") || t.is("false") {
			return boolOf(t.is("true")), nil
		}
		return nil, t.Errorf("expected true or false, and found %v", t)
	case history.AttributeInt, history.AttributeFloat:
		if n, err := strconv.ParseInt(t.Text, 10, 64); err == nil && !t.Quoted {
			return integerOf(n), nil
		} else if f, err := strconv.ParseFloat(t.Text, 64); err == nil && !t.Quoted && avro.Finite(f) {
			return numberOf(f, 0), nil
		}
		return nil, t.Errorf("expected a number with no quotes, and found %v", t)
	case history.AttributeDatetime:
		at, err := t.time()
		return timeOf(at), err
	}
	return textOf(t.Text), nil
}

// time takes one with no zone to be in UTC.
func (t Token) time() (time.Time, error) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if at, err := time.Parse(layout, strings.Replace(t.Text, " ", "T", 1)); err == nil {
			return at, nil
		}
	}
	return time.Time{}, t.Errorf("expected a time such as 2026-01-31 or 2026-01-31T09:00:00Z, and found %v", t)
}
