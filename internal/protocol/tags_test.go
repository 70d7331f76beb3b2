package protocol

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/perdure-dev/perdure/internal/avro"
	"github.com/perdure-dev/perdure/internal/history"
)

func quoted(length int) string { return `"` + strings.Repeat("x", length) + `"` }

func attributes(prefix string, count int, json string) (all history.Attributes) {
	for i := range count {
		all = append(all, history.Attribute{Name: fmt.Sprint(prefix, i), Value: value(json)})
	}
	return all
}

func TestAttributeMustFitItsType(t *testing.T) {
	for kind, values := range map[history.AttributeType]struct{ sound, unsound []string }{
		"":                           {[]string{`true`, `1`, `1.5`, quoted(MaxAttributeText), `["a"]`}, []string{`{}`, `[1]`, quoted(MaxAttributeText + 1)}},
		history.AttributeString:      {[]string{quoted(MaxAttributeText), `null`}, []string{`1`, `true`, `["a"]`}},
		history.AttributeKeyword:     {[]string{quoted(MaxNameSize)}, []string{`1`, quoted(MaxNameSize + 1)}},
		history.AttributeKeywordList: {[]string{`[]`, `["a","b"]`}, []string{`"a"`, `["a",1]`, "[" + quoted(MaxNameSize+1) + "]"}},
		history.AttributeInt:         {[]string{`1`}, []string{`1.0`, `"1"`}},
		history.AttributeFloat:       {[]string{`1`, `1.5`}, []string{`"1"`}},
		history.AttributeBool:        {[]string{`false`}, []string{`0`}},
		history.AttributeDatetime:    {[]string{`"2026-01-01T00:00:00.5+01:00"`}, []string{`"2026-01-01"`, `1`}},
		"colour":                     {nil, []string{`"red"`}},
	} {
		for i, json := range append(values.sound, values.unsound...) {
			c := UpsertAttributes{Attributes: history.Attributes{{Name: "Total", Type: kind, Value: value(json)}}}
			if err := c.Check(); (err == nil) != (i < len(values.sound)) {
				t.Errorf("%.20s as %q: got %v", json, kind, err)
			}
		}
	}
}

func TestTagsAreChecked(t *testing.T) {
	named := func(name string) history.Attributes { return history.Attributes{{Name: name, Value: value(`1`)}} }
	for name, test := range map[string]struct {
		tags  history.Tags
		sound bool
	}{
		"none":                     {history.Tags{}, true},
		"the most attributes":      {history.Tags{Attributes: attributes("a", MaxAttributes, `1`)}, true},
		"too many attributes":      {history.Tags{Attributes: attributes("a", MaxAttributes+1, `1`)}, false},
		"attributes too large":     {history.Tags{Attributes: attributes("a", 21, quoted(MaxAttributeText))}, false},
		"the longest name":         {history.Tags{Attributes: named(strings.Repeat("a", 128))}, true},
		"a name too long":          {history.Tags{Attributes: named(strings.Repeat("a", 129))}, false},
		"a name with a hyphen":     {history.Tags{Attributes: named("a-b")}, false},
		"an attribute of no value": {history.Tags{Attributes: history.Attributes{{Name: "a"}}}, false},
		"the most labels":          {history.Tags{Labels: attributes("a", MaxAttributes, `"x"`).Map()}, true},
		"too many labels":          {history.Tags{Labels: attributes("a", MaxAttributes+1, `"x"`).Map()}, false},
		"a label that is a number": {history.Tags{Labels: value(`{"team":1}`)}, false},
		"a label with no name":     {history.Tags{Labels: value(`{"":"x"}`)}, false},
		"a list of labels":         {history.Tags{Labels: value(`["x"]`)}, false},
		"a memo too large":         {history.Tags{Memo: value(`{"a":` + quoted(MaxMemoSize) + `}`)}, false},
		"an unprintable key":       {history.Tags{BusinessKey: "a\n"}, false},
	} {
		if err := CheckTags(test.tags); (err == nil) != test.sound || err != nil && !errors.Is(err, Invalid) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestMergeMemo(t *testing.T) {
	got, err := MergeMemo(value(`{"kept":1,"changed":{"a":1},"removed":3}`), value(`{"changed":{"b":null},"removed":null,"absent":null,"added":4}`))
	if err != nil || !avro.Equal(got, value(`{"kept":1,"changed":{"b":null},"added":4}`)) {
		t.Errorf("got %q, %v", got, err)
	}
	half := quoted(MaxMemoSize / 2)
	if _, err := MergeMemo(value(`{"a":`+half+`}`), value(`{"b":`+half+`}`)); !errors.Is(err, OverLimit) {
		t.Errorf("two halves and their names: got %v", err)
	}
}

func TestMergeAttributes(t *testing.T) {
	changes := history.Attributes{{Name: "b1", Value: value(`null`)}, {Name: "b0", Type: history.AttributeInt, Value: value(`2`)}, {Name: "a", Value: value(`3`)}}
	got, err := MergeAttributes(attributes("b", 3, `1`), changes)
	if diff := cmp.Diff(history.Attributes{changes[2], changes[1], {Name: "b2", Value: value(`1`)}}, got); err != nil || diff != "" {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
	full := attributes("b", MaxAttributes, `1`)
	if _, err := MergeAttributes(full, changes); err != nil {
		t.Errorf("a removal did not make room: %v", err)
	}
	if _, err := MergeAttributes(full, changes[2:]); !errors.Is(err, OverLimit) {
		t.Errorf("one too many: got %v", err)
	}
	if _, err := MergeAttributes(attributes("a", 11, quoted(MaxAttributeText)), attributes("b", 11, quoted(MaxAttributeText))); !errors.Is(err, OverLimit) {
		t.Errorf("too large together: got %v", err)
	}
}
