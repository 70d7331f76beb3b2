// Package avro reads and writes the one Avro schema that every payload uses:
// durable_workflow.protocol.Value, a union of eight branches, in Avro's
// single-object encoding.
package avro

import (
	"encoding/binary"
	"maps"
	"math"
	"slices"
)

// Header opens every frame: Avro's single-object marker, then the schema's
// fingerprint.
const Header = "\xc3\x01\xe2\xa3\x3d\xff\x55\x80\x22\x37"

// MaxDepth is how deeply arrays and maps may nest in a frame.
const MaxDepth = 1024

// Kind is a branch of the union. Its value is the byte that selects it.
type Kind byte

// The branches, in schema order.
const (
	Null Kind = 2 * iota
	Bool
	Long
	Double
	Bytes
	String
	Array
	Map
)

func (k Kind) String() string {
	return [...]string{"null", "a boolean", "an integer", "a float", "bytes", "a string", "a list", "a map"}[k/2]
}

// A Writer builds a frame. Its caller keeps text valid and floats finite.
type Writer struct {
	Frame []byte
}

// NewWriter returns a Writer that holds the header.
func NewWriter() Writer {
	return Writer{Frame: append(make([]byte, 0, 128), Header...)}
}

// Null writes null.
func (w *Writer) Null() { w.kind(Null) }

// Bool writes a boolean.
func (w *Writer) Bool(v bool) {
	w.kind(Bool)
	if v {
		w.Frame = append(w.Frame, 1)
	} else {
		w.Frame = append(w.Frame, 0)
	}
}

// Long writes an integer.
func (w *Writer) Long(v int64) {
	w.kind(Long)
	w.Frame = binary.AppendVarint(w.Frame, v)
}

// Double writes a float.
func (w *Writer) Double(v float64) {
	w.kind(Double)
	w.Frame = binary.LittleEndian.AppendUint64(w.Frame, math.Float64bits(v))
}

// Bytes writes binary data.
func (w *Writer) Bytes(v []byte) {
	w.kind(Bytes)
	w.Frame = append(binary.AppendVarint(w.Frame, int64(len(v))), v...)
}

// String writes text.
func (w *Writer) String(v string) {
	w.kind(String)
	w.Key(v)
}

// Begin opens an Array of n values or a Map of n entries. End closes it.
func (w *Writer) Begin(k Kind, n int) {
	w.kind(k)
	if n > 0 {
		w.Frame = binary.AppendVarint(w.Frame, int64(n))
	}
}

// Key writes the key of a map entry, whose value comes next.
func (w *Writer) Key(k string) {
	w.Frame = append(binary.AppendVarint(w.Frame, int64(len(k))), k...)
}

// End closes the innermost array or map.
func (w *Writer) End() { w.Frame = append(w.Frame, 0) }

// Raw writes a value that is already encoded, without its header.
func (w *Writer) Raw(value []byte) { w.Frame = append(w.Frame, value...) }

func (w *Writer) kind(k Kind) { w.Frame = append(w.Frame, byte(k)) }

// List returns the frame of an array whose items are the given frames.
func List(frames ...[]byte) []byte {
	w := NewWriter()
	w.Begin(Array, len(frames))
	for _, frame := range frames {
		w.Raw(frame[len(Header):])
	}
	w.End()
	return w.Frame
}

// MapOf returns the frame of a map whose values are the given frames.
func MapOf(entries map[string][]byte) []byte {
	w := NewWriter()
	w.Begin(Map, len(entries))
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		w.Key(key)
		w.Raw(entries[key][len(Header):])
	}
	w.End()
	return w.Frame
}

// Text returns the frame of a string.
func Text(v string) []byte {
	w := NewWriter()
	w.String(v)
	return w.Frame
}

// Integer returns the frame of an integer.
func Integer(v int64) []byte {
	w := NewWriter()
	w.Long(v)
	return w.Frame
}

// Entries returns the frame of each value of a map, or none if frame is not one.
func Entries(frame []byte) map[string][]byte {
	entries := map[string][]byte{}
	if r, err := Open(frame); err == nil && r.Peek() == Map {
		for key := range r.Members() {
			entries[string(key)] = r.Frame()
		}
	}
	return entries
}

// NullFrame is the frame of null.
const NullFrame = Header + "\x00"
