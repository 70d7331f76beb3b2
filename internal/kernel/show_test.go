package kernel

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/perdure-dev/perdure/internal/avro"
	"github.com/perdure-dev/perdure/internal/history"
)

// show writes any value on one line, without its zero fields, and with times
// counted from the epoch. It reflects, so a new event or input needs no code here.
func show(value any) string {
	switch v := value.(type) {
	case nil:
		return "nil"
	case history.Time:
		if v >= history.MaxTime {
			return v.String()
		}
		return v.Sub(epoch).String()
	case history.Payload:
		if r, err := avro.Open(v); err == nil && r.Peek() == avro.String {
			return fmt.Sprintf("%.40q", r.Bytes())
		}
		if r, err := avro.Open(v); err == nil && r.Peek() == avro.Map {
			var entries []string
			for name, value := range avro.Entries(v) {
				entries = append(entries, name+"="+show(history.Payload(value)))
			}
			return fmt.Sprint(slices.Sorted(slices.Values(entries)))
		}
		if string(v) == avro.NullFrame {
			return "null"
		}
		return fmt.Sprintf("0x%.20x", []byte(v))
	case string:
		return fmt.Sprintf("%.60q", v)
	case fmt.Stringer:
		return v.String()
	}
	switch v := reflect.Indirect(reflect.ValueOf(value)); v.Kind() {
	case reflect.Struct:
		return v.Type().Name() + "{" + strings.Join(showFields(v), " ") + "}"
	case reflect.Slice:
		items := make([]string, v.Len())
		for i := range items {
			items[i] = show(v.Index(i).Interface())
		}
		return "[" + strings.Join(items, " ") + "]"
	}
	return fmt.Sprint(value)
}

func showFields(v reflect.Value) []string {
	var fields []string
	for field, value := range v.Fields() {
		if field.Anonymous {
			fields = append(fields, showFields(value)...)
		} else if !value.IsZero() && field.Name != "Digest" { // which says nothing to a reader
			fields = append(fields, field.Name+"="+show(value.Interface()))
		}
	}
	return fields
}
