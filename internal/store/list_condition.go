package store

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/visibility"
)

// This file writes a filter as SQL about a run r. Every value of the user's is a parameter.

var fieldColumns = map[visibility.Field]struct{ name, present string }{
	visibility.WorkflowID:  {name: "r.workflow_id"},
	visibility.RunID:       {name: "r.run_id"},
	visibility.Workflow:    {name: "r.workflow"},
	visibility.Queue:       {name: "r.queue"},
	visibility.StartTime:   {name: "r.started_at"},
	visibility.Build:       {"r.build", " AND r.build <> ''"},
	visibility.BusinessKey: {"r.business_key", " AND r.business_key <> ''"},
	visibility.CloseTime:   {"r.closed_at", " AND r.closed_at > 0"},
}

// residue returns the whole filter. unserved is from [listing.unservedLine].
func (l *listing) residue(args *params, unserved string) string {
	all := []string{"r.status IN " + constants(l.Statuses)}
	if len(l.Reasons) < len(protocol.Reasons) {
		all = append(all, fmt.Sprintf("CASE WHEN %s > 0 THEN '%s' ELSE r.reason END IN %s", unserved, protocol.Unserved, constants(l.Reasons)))
	}
	if l.Text != "" {
		pattern := args.add("%" + strings.Map(lowerASCII, likeEscapes.Replace(l.Text)) + "%")
		all = append(all, fmt.Sprintf(`(lower(r.workflow_id) LIKE %s ESCAPE '!' OR lower(r.business_key) LIKE %[1]s ESCAPE '!')`, pattern))
	}
	for _, c := range l.Conditions {
		if c.Attribute == "" {
			all = append(all, fieldMeets(c, args))
		} else {
			all = append(all, attributeMeets(c, args))
		}
	}
	return strings.Join(all, " AND ")
}

var likeEscapes = strings.NewReplacer("!", "!!", "%", "!%", "_", "!_")

// lowerASCII does as both databases' lower does.
func lowerASCII(r rune) rune {
	if r > unicode.MaxASCII {
		return r
	}
	return unicode.ToLower(r)
}

func constants[T protocol.Status | protocol.Reason](words []T) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = "'" + string(word) + "'"
	}
	return "(" + strings.Join(quoted, ", ") + ")"
}

// fieldMeets puts the comparison first, as SQLite seeks to the first of two lower bounds.
func fieldMeets(c visibility.Condition, args *params) string {
	column := fieldColumns[c.Field]
	if c.Not {
		return "NOT (" + compare(column.name, c, args) + ")" + column.present
	}
	return compare(column.name, c, args) + column.present
}

// attributeMeets has no EXISTS, which PostgreSQL might answer for every run at once.
func attributeMeets(c visibility.Condition, args *params) string {
	row := "(SELECT 1 FROM perdure_search a WHERE a.run = r.id AND a.name = " + args.add(c.Attribute)
	meeting := row + " AND " + compare("a.value", c, args) + " LIMIT 1)"
	if c.Not {
		return row + " LIMIT 1) IS NOT NULL AND " + meeting + " IS NULL"
	}
	return meeting + " IS NOT NULL"
}

// compare leaves out the condition's Not.
func compare(column string, c visibility.Condition, args *params) string {
	var values []string
	for _, text := range c.Texts {
		values = append(values, args.add(text))
	}
	for _, t := range c.Times {
		values = append(values, args.add(int64(t)))
	}
	for _, id := range c.Runs {
		values = append(values, args.add(id[:]))
	}
	for _, key := range c.Keys {
		values = append(values, args.add([]byte(key)))
	}
	between := func(low, high string) string { return column + " >= " + low + " AND " + column + " < " + high }
	plain := column + " " + string(c.Op) + " " + values[0]
	switch {
	case len(values) > 1:
		return column + " IN (" + strings.Join(values, ", ") + ")"
	case c.Op == visibility.Prefix && c.Keys != nil:
		return between(values[0], args.add(append([]byte(slices.Clip(c.Keys[0])), 0xff)))
	case c.Op == visibility.Prefix:
		return between(values[0], args.add(c.Texts[0]+string(unicode.MaxRune)))
	case c.Op == visibility.Equal || c.Keys == nil:
		return plain
	}
	low, high := c.Keys[0].Bounds() // an attribute of another kind is neither more nor less
	if c.Op == visibility.Less || c.Op == visibility.AtMost {
		return plain + " AND " + column + " > " + args.add([]byte(low))
	}
	return plain + " AND " + column + " < " + args.add([]byte(high))
}

// positive returns the comparison that holds where the condition does, or none.
func positive(c visibility.Condition) visibility.Op {
	if !c.Not {
		return c.Op
	}
	return map[visibility.Op]visibility.Op{
		visibility.Less: visibility.AtLeast, visibility.AtMost: visibility.Greater, visibility.Greater: visibility.AtMost, visibility.AtLeast: visibility.Less,
	}[c.Op]
}

func inLine(task string, line Line, args *params) string {
	return fmt.Sprintf("%s.queue = %s AND %[1]s.kind = %[3]s AND %[1]s.name = %[4]s AND %[1]s.build = %[5]s",
		task, args.add(line.Queue), args.add(int64(line.Kind)), args.add(line.Name), args.add(line.Build))
}

// unservedLine returns an expression for [ListedRun.Unserved].
func (l *listing) unservedLine(args *params) string {
	if len(l.Unserved) == 0 {
		return "0"
	}
	var cases strings.Builder
	for i, line := range l.Unserved {
		fmt.Fprintf(&cases, " WHEN %s THEN %d", inLine("t", line, args), i+1)
	}
	return "coalesce((SELECT min(CASE" + cases.String() + ` END) FROM perdure_tasks t
		WHERE t.run = r.id AND t.fence + 0 = 0 AND r.reason NOT IN ('', 'paused', 'limit', 'parked')), 0)`
}
