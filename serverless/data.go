package serverless

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/perdure-dev/perdure/durable"
)

// Data is what jq takes: nil, bool, int, *big.Int, float64, string, []any and map[string]any.
// A whole number has one form, and no value is changed once it is made.

const (
	maxDataDepth = 200
	maxDigits    = 1000
)

func kindOf(value any) string {
	switch value.(type) {
	case nil:
		return "null"
	case bool:
		return "a boolean"
	case string:
		return "text"
	case []any:
		return "a list"
	case map[string]any:
		return "an object"
	}
	return "a number"
}

func numberOf(text json.Number) (any, error) {
	if len(text) > maxDigits {
		return nil, fmt.Errorf("a number has more than %d digits", maxDigits)
	}
	if !strings.ContainsAny(string(text), ".eE") {
		if whole, ok := new(big.Int).SetString(string(text), 10); ok {
			return narrow(whole), nil
		}
	}
	number, _ := text.Float64() // one that is out of range is infinite
	return finite(number)
}

func narrow(whole *big.Int) any {
	if n := whole.Int64(); whole.IsInt64() && int64(int(n)) == n {
		return int(n)
	}
	return whole
}

func finite(number float64) (any, error) {
	switch {
	case math.IsNaN(number) || math.IsInf(number, 0):
		return nil, fmt.Errorf("%v is not a number that JSON has", number)
	case number == math.Trunc(number) && math.Abs(number) < 1<<53:
		return narrow(big.NewInt(int64(number))), nil
	}
	return number, nil
}

// admit returns a copy, as data, of a value from jq, history or a definition.
func (m *meter) admit(value any) (any, error) {
	return m.copy(value, 0, func(scalar any) (any, error) {
		switch scalar := scalar.(type) {
		case nil, bool, int, string:
			return scalar, nil
		case int64:
			return narrow(big.NewInt(scalar)), nil
		case *big.Int:
			return narrow(scalar), nil
		case float64:
			return finite(scalar)
		case json.Number:
			return numberOf(scalar)
		case []byte:
			return nil, fmt.Errorf("%d bytes are not a JSON value; send them as base64 text", len(scalar))
		}
		if scalar == durable.Undefined {
			return nil, nil
		}
		return nil, fmt.Errorf("a %T is not a JSON value", scalar)
	})
}

// export returns a copy of data that history can record.
func (m *meter) export(data any) (any, error) {
	return m.copy(data, 0, func(scalar any) (any, error) {
		whole, large := scalar.(*big.Int)
		if !large {
			return scalar, nil
		} else if whole.IsInt64() {
			return whole.Int64(), nil
		}
		return nil, fmt.Errorf("%.40s does not fit in 64 bits, so it cannot be recorded; pass it through tostring", whole.String())
	})
}

// copy takes keys in order, so that of two faults it always finds the same one.
func (m *meter) copy(value any, depth int, convert func(scalar any) (any, error)) (_ any, err error) {
	if err := m.spend(weight(value)); err != nil {
		return nil, err
	}
	if depth > maxDataDepth {
		return nil, badData("a value is nested more than %d deep", maxDataDepth)
	}
	switch value := value.(type) {
	case []any:
		list := make([]any, len(value))
		for i, item := range value {
			if list[i], err = m.copy(item, depth+1, convert); err != nil {
				return nil, err
			}
		}
		return list, nil
	case map[string]any:
		object := make(map[string]any, len(value))
		for _, key := range slices.Sorted(maps.Keys(value)) {
			m.work += weight(key)
			if object[key], err = m.copy(value[key], depth+1, convert); err != nil {
				return nil, err
			}
		}
		return object, nil
	}
	if value, err = convert(value); err != nil {
		return nil, badData("%v", err)
	}
	return value, nil
}
