package visibility

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

var types = Types{
	"Tier": history.AttributeKeyword, "Tags": history.AttributeKeywordList, "Note": history.AttributeString,
	"Total": history.AttributeInt, "Rush": history.AttributeBool, "Due": history.AttributeDatetime,
}

func compile(query string) ([]Filter, error) {
	return Compile(protocol.ListRequest{Query: query}, types)
}

var grammar = map[string]string{
	"":                             "text ",
	"  order 42 ":                  "text order 42",
	"knot and in-tray":             "text knot and in-tray",
	"Rush":                         "[Rush = true]",
	"not Rush":                     "[!Rush = true]",
	"Rush and Total>=-1.5e+3":      "[Rush = true; Total >= -1.5e+3]",
	"a=1 OR b==2 aNd c<>3 or d!=4": "[a = 1] [b = 2; c != 3] [d != 4]",
	"a<1 AND\n\tb <= 2 AND c>3":    "[a < 1; b <= 2; c > 3]",
	`a in(x,'y' , "z")`:            "[a = x|y|z]",
	"NOT a IN (x)":                 "[!a = x]",
	"a NOT IN (x)":                 "[!a = x]",
	"NOT a NOT IN (x)":             "[a = x]",
	"a starts_with x-":             "[a STARTS_WITH x-]",
	`a = 'it\'s' AND b = "\\ OR"`:  `[a = it's; b = \ OR]`,
	"a = “x y” AND b = ‘ü’":        "[a = x y; b = ü]",
	`a = "" AND b = ")"`:           "[a = ; b = )]",
	"a = 2026-01-31T09:00:00Z":     "[a = 2026-01-31T09:00:00Z]",
}

func TestGrammar(t *testing.T) {
	for text, want := range grammar {
		q, err := Parse(text, func(name string) bool { return name == "Rush" })
		var groups []string
		for _, group := range q.Groups {
			var predicates []string
			for _, p := range group {
				var values []string
				for _, v := range p.Values {
					values = append(values, v.Text)
				}
				predicates = append(predicates, fmt.Sprint(map[bool]string{true: "!"}[p.Not], p.Field.Text, " ", p.Op, " ", strings.Join(values, "|")))
			}
			groups = append(groups, "["+strings.Join(predicates, "; ")+"]")
		}
		if groups == nil {
			groups = []string{"text", q.Text}
		}
		if got := strings.Join(groups, " "); got != want || err != nil {
			t.Errorf("%s\nwant %s\ngot  %s (%v)", text, want, got, err)
		}
	}
}

// Each has a ^ where the error must point.
var mistakes = map[string]string{
	"Tier = ^":                      "expected a value, and found the end",
	"Tier = ^'gold":                 "never closed",
	"Tier = 'ü' ^Total = 1":         "expected AND, OR or the end",
	"Tier = gold AND ^":             "expected the name of a field",
	"^'Tier' = gold":                "expected the name of a field",
	"Tier = a^@b":                   "needs quotes",
	"^(Tier = gold)":                "no parentheses",
	"Rush AND Total ^BETWEEN 1":     "expected = != <",
	"Rush AND Tier ^NOT gold":       "expected = != <",
	"Rush AND Tier IN ^gold":        "expected (",
	"Tier IN (^)":                   "expected a value",
	"Tier IN (a ^b)":                "expected a comma",
	"Rush OR ^Colour = red":         "neither a field nor a registered",
	"^workflow_id = a":              "did you mean WorkflowId?",
	"^tier = a":                     "did you mean Tier?",
	"^Tier > a":                     "cannot be compared with >",
	"^Status STARTS_WITH r":         "cannot be compared",
	"^Total STARTS_WITH 1":          "cannot be compared",
	"^Note STARTS_WITH a":           "cannot be compared",
	"Total IN (1, ^'2')":            "expected a number",
	"Total = ^NaN":                  "expected a number",
	"Rush AND ^Total":               "expected a number",
	"Rush = ^1":                     "expected true or false",
	"Due > ^yesterday":              "expected a time",
	"StartTime > ^2026-02-30":       "expected a time",
	"Status = ^open":                "not one of the statuses",
	"OpenReason IN (timer, ^bored)": "not one of the reasons",
}

func TestErrorsPointAtTheColumn(t *testing.T) {
	for marked, want := range mistakes {
		before, after, _ := strings.Cut(marked, "^")
		_, err := compile(before + after)
		place := fmt.Sprintf("at column %d: ", len([]rune(before))+1)
		if !errors.Is(err, protocol.Invalid) || !strings.Contains(err.Error(), place) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: want %s%s, got %v", marked, place, want, err)
		}
	}
}

func TestLimits(t *testing.T) {
	for limit, query := range map[int]func(more int) string{
		maxLength:     func(more int) string { return "x" + strings.Repeat("x", more) },
		maxGroups:     func(more int) string { return "Rush" + strings.Repeat(" OR Rush", more) },
		maxPredicates: func(more int) string { return "Rush" + strings.Repeat(" AND Rush", more) },
		maxListed:     func(more int) string { return "Total IN (1" + strings.Repeat(",1", more) + ")" },
	} {
		if _, err := compile(query(limit - 1)); err != nil {
			t.Errorf("at the limit of %d: %v", limit, err)
		}
		if _, err := compile(query(limit)); !errors.Is(err, protocol.Invalid) || !strings.Contains(err.Error(), fmt.Sprint(" ", limit)) {
			t.Errorf("over the limit of %d: %v", limit, err)
		}
	}
	for _, query := range []string{"a\x00", "Tier = '\xff'"} { // PostgreSQL takes neither as text
		if _, err := compile(query); !errors.Is(err, protocol.Invalid) {
			t.Errorf("%q: %v", query, err)
		}
	}
}

func TestStatusesNarrowEachOther(t *testing.T) {
	for query, want := range map[string]string{
		"ExecutionStatus = Failed":                "[failed cancelled terminated timed_out]",
		"Status = failed AND Status != cancelled": "[failed terminated timed_out]",
		"NOT Status IN (failed, running)":         "[completed continued]",
		"OpenReason != parked":                    "[running]",
		"OpenReason = parked AND Status = failed": "[]",
	} {
		if filters, err := compile(query); err != nil || fmt.Sprint(filters[0].Statuses) != want {
			t.Errorf("%s: want %s, got %v (%v)", query, want, filters, err)
		}
	}
}

func TestTimesAsPeopleTypeThem(t *testing.T) {
	for _, text := range []string{"2026-01-31", "2026-01-31T00:00", "'2026-01-31 00:00:00'", "2026-01-31T01:00:00.000+01:00"} {
		if filters, err := compile("StartTime = " + text); err != nil || filters[0].Conditions[0].Times[0].String() != "2026-01-31T00:00:00.000000Z" {
			t.Errorf("%s: got %v (%v)", text, filters, err)
		}
	}
}

func TestReserved(t *testing.T) {
	for name, want := range map[string]bool{"WorkflowId": true, "workflow_id": true, "NOT": true, "Note": false} {
		if Reserved(name) != want {
			t.Errorf("%s: want %t", name, want)
		}
	}
}

// FuzzCompile wants a refusal, or conditions that the store can write as SQL.
func FuzzCompile(f *testing.F) {
	for query := range grammar {
		f.Add(query)
	}
	for marked := range mistakes {
		f.Add(strings.Replace(marked, "^", "", 1))
	}
	f.Fuzz(func(t *testing.T, query string) {
		filters, err := compile(query)
		if (err == nil) != (len(filters) > 0) || err != nil && !errors.Is(err, protocol.Invalid) {
			t.Fatalf("got %v, %v", filters, err)
		}
		for _, filter := range filters {
			for _, c := range filter.Conditions {
				values := len(c.Texts) + len(c.Times) + len(c.Runs) + len(c.Keys)
				if values == 0 || values > 1 && c.Op != Equal || c.Op == NotEqual || operators[string(c.Op)] != c.Op || (c.Field == "") != (c.Keys != nil) {
					t.Fatalf("got %+v", c)
				}
			}
		}
	})
}
