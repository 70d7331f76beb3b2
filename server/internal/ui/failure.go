package ui

import (
	"cmp"
	"maps"
	"strconv"

	"github.com/perdure-dev/perdure/internal/avro"
	"github.com/perdure-dev/perdure/internal/history"
)

// maxCauses bounds how much of one error's tree is shown.
const maxCauses = 20

// A failure is an error, and whatever else was recorded with it.
type failure struct {
	top     cause
	Details *value
}

// A cause is one error of a chain.
type cause struct {
	Name, Message, Code, Stack string
	Fields                     *value
}

// failure returns nil for none. It keeps no more than about limit bytes of any part.
func (v *visit) failure(key string, f *history.Failure, limit int) *failure {
	if f == nil {
		return nil
	}
	shown := &failure{cause{Name: cmp.Or(f.Class, f.Type), Message: clip(limit, f.Message), Stack: clip(limit, f.Stack)}, v.value(key, f.Details, limit)}
	if f.Code != 0 {
		shown.top.Code = strconv.FormatInt(f.Code, 10)
	}
	return shown
}

// Message returns the outermost error's.
func (f *failure) Message() string { return f.top.Message }

// IsChain reports whether the details are a Go error, which Causes then shows.
func (f *failure) IsChain() bool { return f.Details != nil && isError(avro.Entries(f.Details.frame)) }

// Causes returns the error and then each that it wraps, depth first.
func (f *failure) Causes() []cause {
	if !f.IsChain() {
		return []cause{f.top}
	}
	return appendCauses(nil, f.Details.frame)
}

func isError(entries map[string][]byte) bool { return textIn(entries["$type"]) == "error" }

// appendCauses reads the tagged form that docs/values.md gives.
func appendCauses(causes []cause, tagged []byte) []cause {
	entries := avro.Entries(tagged)
	if len(causes) == maxCauses || !isError(entries) {
		return causes
	}
	c := cause{Name: textIn(entries["name"]), Message: textIn(entries["message"]), Code: textIn(entries["code"]), Stack: textIn(entries["stack"])}
	fields := avro.Entries(entries["fields"])
	maps.DeleteFunc(fields, func(_ string, field []byte) bool { return c.Stack != "" && textIn(field) == c.Stack })
	if len(fields) > 0 {
		c.Fields = &value{frame: avro.MapOf(fields)}
	}
	causes = appendCauses(append(causes, c), entries["cause"])
	if joined, err := avro.Open(entries["errors"]); err == nil && joined.Peek() == avro.Array {
		for range joined.Members() {
			causes = appendCauses(causes, joined.Frame())
		}
	}
	return causes
}

// textIn returns nothing unless the frame holds text.
func textIn(frame []byte) string {
	if r, err := avro.Open(frame); err == nil && r.Peek() == avro.String {
		return string(r.Bytes())
	}
	return ""
}
