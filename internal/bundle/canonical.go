package bundle

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// parse reads one JSON object, with its numbers as they are written.
func parse(text []byte) (object map[string]any, _ error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&object); err != nil {
		return nil, err
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, errors.New("there is more after its end")
	}
	return object, nil
}

// appendCanonical writes what parse returned as the contract's json-recursive-ksort-v1. Upstream's
// own two writers differ on text outside ASCII, and this agrees with Python's.
func appendCanonical(out []byte, value any) []byte {
	switch v := value.(type) {
	case map[string]any:
		out = append(out, '{')
		for _, key := range slices.Sorted(maps.Keys(v)) {
			out = append(appendCanonical(append(appendText(out, key), ':'), v[key]), ',')
		}
		return append(bytes.TrimSuffix(out, []byte(",")), '}')
	case []any:
		out = append(out, '[')
		for _, item := range v {
			out = append(appendCanonical(out, item), ',')
		}
		return append(bytes.TrimSuffix(out, []byte(",")), ']')
	case string:
		return appendText(out, v)
	case json.Number:
		return appendNumber(out, v)
	case bool:
		return strconv.AppendBool(out, v)
	}
	return append(out, "null"...)
}

func appendText(out []byte, text string) []byte {
	const short, letters = "\"\\\b\f\n\r\t", `"\bfnrt`
	out = append(slices.Grow(out, len(text)+2), '"')
	for i := range len(text) {
		if c := text[i]; c >= ' ' && c != '"' && c != '\\' {
			out = append(out, c)
		} else if j := strings.IndexByte(short, c); j >= 0 {
			out = append(out, '\\', letters[j])
		} else {
			out = fmt.Appendf(out, `\u%04x`, c)
		}
	}
	return append(out, '"')
}

// appendNumber writes a float in its fewest digits, and never so that it would read as an integer.
func appendNumber(out []byte, n json.Number) []byte {
	f, err := n.Float64()
	switch size := math.Abs(f); {
	case n == "-0":
		return append(out, '0')
	case err != nil || !strings.ContainsAny(string(n), ".eE"):
		return append(out, n...)
	case size != 0 && (size < 1e-4 || size >= 1e16):
		return strconv.AppendFloat(out, f, 'e', -1, 64)
	case f == math.Trunc(f):
		return strconv.AppendFloat(out, f, 'f', 1, 64)
	}
	return strconv.AppendFloat(out, f, 'f', -1, 64)
}
