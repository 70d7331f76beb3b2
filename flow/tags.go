package flow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/perdure-dev/perdure/durable"
	"github.com/perdure-dev/perdure/flow/internal/replay"
	"github.com/perdure-dev/perdure/internal/avro"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// Memo declares one entry of a run's memo: any durable value, for people to read in its
// description. All of them together may take 256 KiB.
type Memo[T any] struct {
	Name string
}

// A MemoEntry is a [Memo] and its value, for [Options] or [UpsertMemo].
type MemoEntry struct{ entry KeyValue }

// With returns the entry that gives it this value. One that is stored as null removes it.
func (m Memo[T]) With(value T) MemoEntry { return MemoEntry{Key[T](m).With(value)} }

// Without returns the entry that removes it.
func (m Memo[T]) Without() MemoEntry {
	return MemoEntry{KeyValue{name: m.Name, value: []byte(avro.NullFrame)}}
}

// Get returns the value in a workflow, or [ErrUnset].
func (m Memo[T]) Get(ctx *Context) (T, error) {
	return entryIn[T]("memo", m.Name, ctx.execution.Tags.Memo)
}

// Of returns the value in a description, or [ErrUnset].
func (m Memo[T]) Of(d Description) (T, error) { return entryIn[T]("memo", m.Name, d.memo) }

// UpsertMemo changes the run's memo, as a step that does not wait. After an error, such as
// [ErrOverLimit], nothing has changed.
func UpsertMemo(ctx *Context, entries ...MemoEntry) error {
	changes, err := encodeMemo(entries)
	if err != nil || changes == nil {
		return err
	}
	return ctx.execution.UpsertMemo(changes, replay.CallerSite())
}

func encodeMemo(memo []MemoEntry) (history.Payload, error) {
	var entries []KeyValue
	for _, m := range memo {
		entries = append(entries, m.entry)
	}
	return encodeEntries("memo", nil, entries)
}

// AttributeType is what a search attribute can be. A string is a keyword, of at most 255 bytes,
// and a [Text] is longer.
type AttributeType interface {
	string | Text | []string | int | int64 | float64 | bool | time.Time
}

// Text is a search attribute of up to 2 KiB.
type Text string

// Attribute declares a search attribute: a small typed value that lists show beside the run.
// A run may have 100, of 40 KiB in all.
type Attribute[T AttributeType] struct {
	// Name is a letter, and then letters, digits or underscores.
	Name string
}

// An AttributeValue is an [Attribute] and its value, for [Options] or [UpsertAttributes].
type AttributeValue struct {
	attribute history.Attribute
	err       error
}

// With returns the attribute with this value. A time is kept to the microsecond.
func (a Attribute[T]) With(value T) AttributeValue {
	v := AttributeValue{attribute: history.Attribute{Name: a.Name}}
	v.attribute.Value, v.err = durable.Encode(value)
	switch value := any(value).(type) {
	case string:
		v.attribute.Type = history.AttributeKeyword
	case Text:
		v.attribute.Type = history.AttributeString
	case []string:
		if v.attribute.Type = history.AttributeKeywordList; value == nil {
			v.attribute.Value = avro.List() // null would remove it
		}
	case int, int64:
		v.attribute.Type = history.AttributeInt
	case float64:
		v.attribute.Type = history.AttributeFloat
	case bool:
		v.attribute.Type = history.AttributeBool
	case time.Time:
		v.attribute.Type, v.attribute.Value = history.AttributeDatetime, avro.Text(history.Time(value.UnixMicro()).String())
	}
	return v
}

// Without returns the value that removes it.
func (a Attribute[T]) Without() AttributeValue {
	return AttributeValue{attribute: history.Attribute{Name: a.Name, Value: []byte(avro.NullFrame)}}
}

// Get returns the value in a workflow, or [ErrUnset].
func (a Attribute[T]) Get(ctx *Context) (T, error) { return a.in(ctx.execution.Tags.Attributes) }

// Of returns the value in a run of a list or a [Description], or [ErrUnset].
func (a Attribute[T]) Of(run Summary) (T, error) { return a.in(run.attributes) }

// Register lets a [Filter] query the attribute, in earlier runs too. It is safe to repeat. Once
// a namespace has any registered, it refuses a start with one that is not.
func (a Attribute[T]) Register(ctx context.Context, client *Client) error {
	_, err := client.engine.SetAttribute(ctx, protocol.AttributeDefinition{Name: a.Name, Type: a.With(*new(T)).attribute.Type})
	return err
}

// Unregister leaves its values in the runs that have them.
func (a Attribute[T]) Unregister(ctx context.Context, client *Client) error {
	if _, err := client.engine.SetAttribute(ctx, protocol.AttributeDefinition{Name: a.Name}); !errors.Is(err, protocol.NoSuchAttribute) {
		return err
	}
	return nil
}

func (a Attribute[T]) in(attributes history.Attributes) (value T, err error) {
	at, isTime := any(&value).(*time.Time)
	if !isTime {
		return entryIn[T]("search attribute", a.Name, attributes.Map())
	}
	text, err := entryIn[string]("search attribute", a.Name, attributes.Map())
	if err == nil {
		*at, err = time.Parse(time.RFC3339, text)
		*at = at.UTC()
	}
	return value, err
}

// UpsertAttributes changes the run's search attributes, as a step that does not wait. After
// an error, such as [ErrOverLimit], nothing has changed.
func UpsertAttributes(ctx *Context, values ...AttributeValue) error {
	changes, err := encodeAttributes(values)
	if err != nil || changes == nil {
		return err
	}
	return ctx.execution.UpsertAttributes(changes, replay.CallerSite())
}

func encodeAttributes(values []AttributeValue) (attributes history.Attributes, _ error) {
	for _, v := range values {
		if v.err != nil {
			return nil, fmt.Errorf("search attribute %q: %w", v.attribute.Name, v.err)
		}
		attributes = append(attributes, v.attribute)
	}
	return attributes, nil
}

func (o Options) tags() (tags history.Tags, err error) {
	var badMemo, badAttribute error
	tags.BusinessKey = o.BusinessKey
	tags.Memo, badMemo = encodeMemo(o.Memo)
	tags.Attributes, badAttribute = encodeAttributes(o.Attributes)
	if len(o.Labels) > 0 {
		tags.Labels, err = durable.Encode(o.Labels)
	}
	return tags, cmp.Or(badMemo, badAttribute, err, protocol.CheckTags(tags))
}
