package avro

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"unicode/utf8"
)

// The protocol's names for what can be wrong with a frame.
const (
	InvalidFraming    = "invalid_payload_framing"
	UnsupportedSchema = "unsupported_payload_schema"
)

// Error says why bytes are not a frame.
type Error struct {
	Code   string // InvalidFraming or UnsupportedSchema
	Detail string
}

func (e *Error) Error() string { return e.Code + ": " + e.Detail }

func malformed(detail string) error { return &Error{InvalidFraming, detail} }

var errTruncated = malformed("the frame ends inside a value")

// Validate returns an *Error unless frame holds exactly one well-formed value.
// It allocates nothing for a valid frame, whatever lengths the frame declares.
func Validate(frame []byte) error {
	v := validator{rest: frame}
	return v.frame()
}

// ValidateStream is [Validate] in a fixed amount of memory. It returns any error of source as it is.
func ValidateStream(source io.Reader) error {
	v := validator{source: source, window: make([]byte, windowSize)}
	err := v.frame()
	if v.ended != nil && !errors.Is(v.ended, io.EOF) {
		return v.ended
	}
	return err
}

const windowSize = 64 << 10

type validator struct {
	rest []byte

	source io.Reader // of what follows rest, if anything may
	window []byte
	read   int64
	ended  error
}

// has reports whether the next n bytes, which must fit the window, are at hand.
func (v *validator) has(n int) bool {
	for len(v.rest) < n && v.source != nil && v.ended == nil {
		kept := copy(v.window, v.rest)
		added, err := v.source.Read(v.window[kept:])
		v.rest, v.read, v.ended = v.window[:kept+added], v.read+int64(added), err
	}
	return len(v.rest) >= n
}

// position is good only for differences.
func (v *validator) position() int64 { return v.read - int64(len(v.rest)) }

func (v *validator) frame() error {
	const marker = 2
	switch header, err := v.take(len(Header)); {
	case err != nil || string(header[:marker]) != Header[:marker]:
		return malformed("the Avro single-object header is missing")
	case string(header) != Header:
		return &Error{UnsupportedSchema, fmt.Sprintf("unknown schema fingerprint %x", header[marker:])}
	}
	if err := v.value(0); err != nil {
		return err
	}
	if v.has(1) {
		return malformed("bytes follow the value")
	}
	return nil
}

func (v *validator) value(depth int) error {
	tag, err := v.take(1)
	if err != nil {
		return err
	}
	switch kind := Kind(tag[0]); kind {
	case Null:
		return nil
	case Bool:
		b, err := v.take(1)
		if err == nil && b[0] > 1 {
			return malformed("a boolean is neither 0 nor 1")
		}
		return err
	case Long:
		_, err := v.long()
		return err
	case Double:
		b, err := v.take(8)
		if err == nil && !Finite(math.Float64frombits(binary.LittleEndian.Uint64(b))) {
			return malformed("a float is NaN or infinite")
		}
		return err
	case Bytes:
		return v.sized(Bytes)
	case String:
		return v.sized(String)
	case Array, Map:
		if depth == MaxDepth {
			return malformed(fmt.Sprintf("values nest deeper than %d levels", MaxDepth))
		}
		return v.blocks(kind, depth+1)
	default:
		return malformed(fmt.Sprintf("unknown union branch 0x%02x", tag[0]))
	}
}

// blocks checks the items of an array or map. A negative count announces the
// block's size in bytes, which must be true or readers would disagree.
func (v *validator) blocks(kind Kind, depth int) error {
	for {
		count, err := v.long()
		if count == 0 || err != nil {
			return err
		}
		sized, size := count < 0, int64(0)
		if sized {
			count = -count
			if size, err = v.long(); err != nil {
				return err
			}
		}
		before := v.position()
		if count < 0 {
			return errTruncated
		}
		for range count {
			if kind == Map {
				if err := v.sized(String); err != nil {
					return err
				}
			}
			if err := v.value(depth); err != nil {
				return err
			}
		}
		if sized && size != v.position()-before {
			return malformed("a block is not the size it declares")
		}
	}
}

// sized passes over bytes or text, a window at a time.
func (v *validator) sized(kind Kind) error {
	left, err := v.long()
	for err == nil && left != 0 {
		if left < 0 || !v.has(int(min(left, 2*utf8.UTFMax))) {
			return errTruncated
		}
		n := int(min(left, int64(len(v.rest))))
		if int64(n) < left { // the last character may be cut, so it is left for the next round
			n--
			for least := n - utf8.UTFMax; n > least && !utf8.RuneStart(v.rest[n]); {
				n--
			}
		}
		if kind == String && !utf8.Valid(v.rest[:n]) {
			return malformed("text is not valid UTF-8")
		}
		v.rest, left = v.rest[n:], left-int64(n)
	}
	return err
}

func (v *validator) long() (int64, error) {
	v.has(binary.MaxVarintLen64 + 1)
	value, n := binary.Varint(v.rest)
	switch {
	case n == 0:
		return 0, errTruncated
	case n < 0:
		return 0, malformed("an integer overflows 64 bits")
	}
	v.rest = v.rest[n:]
	return value, nil
}

func (v *validator) take(n int) ([]byte, error) {
	if !v.has(n) {
		return nil, errTruncated
	}
	b := v.rest[:n]
	v.rest = v.rest[n:]
	return b, nil
}

// Finite reports whether f is a float that a frame can hold.
func Finite(f float64) bool { return !math.IsNaN(f) && !math.IsInf(f, 0) }
