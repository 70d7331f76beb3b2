package protocol

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/perdure-dev/perdure/internal/avro"
	"github.com/perdure-dev/perdure/internal/history"
)

const (
	// MaxAttributes bounds a run's search attributes, and its labels.
	MaxAttributes = 100
	// MaxAttributesSize bounds them all together, in bytes.
	MaxAttributesSize = 40 << 10
	// MaxAttributeText bounds one's text, in bytes. A keyword has the limit of a name.
	MaxAttributeText = 2048
)

// UpsertMemo is a step that changes the memo.
type UpsertMemo struct {
	Step    int
	Entries history.Payload
	Site    string
}

// UpsertAttributes is a step that changes the search attributes.
type UpsertAttributes struct {
	Step       int
	Attributes history.Attributes
	Site       string
}

func (c *UpsertMemo) Check() error {
	return cmp.Or(CheckPayload("memo", c.Entries), checkMap("memo", c.Entries, MaxMemoSize), checkText("a site", c.Site))
}

func (c *UpsertAttributes) Check() error {
	return cmp.Or(checkAttributes(c.Attributes), checkText("a site", c.Site))
}

// MergeMemo returns the memo with valid entries put in, or taken out if they are null.
func MergeMemo(memo, entries history.Payload) (history.Payload, error) {
	merged := avro.Entries(memo)
	for name, value := range avro.Entries(entries) {
		if merged[name] = value; string(value) == avro.NullFrame {
			delete(merged, name)
		}
	}
	frame := avro.MapOf(merged)
	if len(frame) > MaxMemoSize {
		return nil, OverLimit.Errorf("the memo would be %d bytes, over the limit of %d", len(frame), MaxMemoSize)
	}
	return frame, nil
}

// MergeAttributes is [MergeMemo] for search attributes. They come out in order of name.
func MergeAttributes(attributes, changes history.Attributes) (history.Attributes, error) {
	byName := map[string]history.Attribute{}
	for _, a := range slices.Concat(attributes, changes) {
		if byName[a.Name] = a; string(a.Value) == avro.NullFrame {
			delete(byName, a.Name)
		}
	}
	merged := history.Attributes(slices.SortedFunc(maps.Values(byName), func(a, b history.Attribute) int { return strings.Compare(a.Name, b.Name) }))
	if len(merged) > MaxAttributes || merged.Size() > MaxAttributesSize {
		return nil, OverLimit.Errorf("a run may have at most %d search attributes, of %d bytes in all", MaxAttributes, MaxAttributesSize)
	}
	return merged, nil
}

// CheckTags refuses those that a run cannot start with.
func CheckTags(t history.Tags) error {
	err := cmp.Or(checkMap("memo", t.Memo, MaxMemoSize), checkOptionalName("business key", t.BusinessKey),
		checkAttributes(t.Attributes), checkMap("set of labels", t.Labels, MaxAttributesSize))
	if err != nil || t.Labels == nil {
		return err
	}
	labels := avro.Entries(t.Labels)
	if len(labels) > MaxAttributes {
		return Invalid.Errorf("a run may have at most %d labels", MaxAttributes)
	}
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		if r, _ := avro.Open(labels[name]); !isText(&r, MaxNameSize) {
			return Invalid.Errorf("label %.40q must be text of at most %d bytes", name, MaxNameSize)
		}
		err = cmp.Or(err, CheckName("a label's name", name))
	}
	return err
}

var attributeName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_]{0,127}$`)

func checkAttributes(attributes history.Attributes) error {
	if len(attributes) > MaxAttributes || attributes.Size() > MaxAttributesSize {
		return Invalid.Errorf("there may be at most %d search attributes, of %d bytes in all", MaxAttributes, MaxAttributesSize)
	}
	for _, a := range attributes {
		if !attributeName.MatchString(a.Name) {
			return Invalid.Errorf("the name of search attribute %.40q must be a letter, then up to 127 letters, digits or underscores", a.Name)
		}
		r, err := avro.Open(a.Value)
		if err != nil || r.Peek() != avro.Null && !fitsType(&r, a.Type) {
			return Invalid.Errorf("search attribute %q is not a valid %s; text has at most %d bytes, and a keyword %d",
				a.Name, cmp.Or(a.Type, "boolean, number, text or list of keywords"), MaxAttributeText, MaxNameSize)
		}
	}
	return nil
}

func fitsType(r *avro.Reader, t history.AttributeType) bool {
	switch kind := r.Peek(); {
	case t == history.AttributeKeyword:
		return isText(r, MaxNameSize)
	case t == history.AttributeDatetime && kind == avro.String:
		_, err := time.Parse(time.RFC3339, string(r.Bytes()))
		return err == nil
	case kind == avro.String:
		return (t == "" || t == history.AttributeString) && isText(r, MaxAttributeText)
	case kind == avro.Bool:
		return t == "" || t == history.AttributeBool
	case kind == avro.Long, kind == avro.Double:
		return t == "" || t == history.AttributeFloat || t == history.AttributeInt && kind == avro.Long
	case kind == avro.Array && (t == "" || t == history.AttributeKeywordList):
		for range r.Members() {
			if !isText(r, MaxNameSize) {
				return false
			}
		}
		return true
	}
	return false
}

func isText(r *avro.Reader, limit int) bool {
	return r.Peek() == avro.String && len(r.Bytes()) <= limit
}
