package visibility

import (
	"crypto/sha256"
	"encoding/binary"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/perdure-dev/perdure/internal/avro"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A Key is a value as the index holds it. Those of one kind start with the same byte, and
// are in the order of their values, unless they are text. This form is stored.
type Key []byte

const (
	boolKey   = 'b'
	timeKey   = 'd'
	numberKey = 'n'
	textKey   = 't'
	digestKey = 'u' // of text that is too long for an index
	emptyKey  = 'v' // of a list that has nothing
)

// Bounds returns a key below all of its kind, and one above.
func (k Key) Bounds() (low, high Key) { return Key{k[0]}, Key{k[0] + 1} }

func ordered(out Key, n int64) Key { return binary.BigEndian.AppendUint64(out, uint64(n)^1<<63) }

// numberOf orders integers and floats together, and exactly: rest is what the float lost.
func numberOf(f float64, rest int64) Key {
	bits := int64(math.Float64bits(f))
	if bits < 0 {
		bits = math.MinInt64 - bits
	}
	return ordered(ordered(Key{numberKey}, bits), rest)
}

func integerOf(n int64) Key {
	f := float64(n)
	if f >= 1<<63 {
		return numberOf(f, n-math.MaxInt64-1)
	}
	return numberOf(f, n-int64(f))
}

func textOf(text string) Key {
	if len(text) > protocol.MaxNameSize {
		sum := sha256.Sum256([]byte(text))
		return append(Key{digestKey}, sum[:]...)
	}
	return append(Key{textKey}, text...)
}

func boolOf(b bool) Key { return strconv.AppendBool(Key{boolKey}, b) }

func timeOf(t time.Time) Key { return ordered(Key{timeKey}, t.UnixMicro()) }

// KeysOf returns all that an attribute is found by, whatever type it may later be registered with.
func KeysOf(a history.Attribute) []Key {
	r, err := avro.Open(a.Value)
	if err != nil {
		return nil
	}
	switch r.Peek() {
	case avro.Bool:
		return []Key{boolOf(r.Bool())}
	case avro.Long:
		return []Key{integerOf(r.Long())}
	case avro.Double:
		return []Key{numberOf(r.Double(), 0)}
	case avro.String:
		text := string(r.Bytes())
		if t, err := time.Parse(time.RFC3339, text); err == nil {
			return []Key{timeOf(t), textOf(text)}
		}
		return []Key{textOf(text)}
	case avro.Array:
		return keysOfList(&r)
	}
	return nil
}

func keysOfList(r *avro.Reader) (keys []Key) {
	for range r.Members() {
		if r.Peek() != avro.String {
			return nil
		}
		keys = append(keys, textOf(string(r.Bytes())))
	}
	if keys == nil {
		return []Key{{emptyKey}}
	}
	slices.SortFunc(keys, slices.Compare)
	return slices.CompactFunc(keys, slices.Equal)
}
