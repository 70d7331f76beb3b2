// Package table is compiled for package durable's verdicts, and read for durability's.
package table

import (
	"encoding/json"
	"io"
	"math/big"
	"net/netip"
	"net/url"
	"time"
	"unsafe"

	"github.com/perdure-dev/perdure/durable"
)

func Verdicts() []error {
	durable.RegisterConversion[converted, string](nil, nil)
	return []error{
		durable.Check[bool](),
		durable.Check[int8](),
		durable.Check[uint64](),
		durable.Check[float32](),
		durable.Check[string](),
		durable.Check[[]byte](),
		durable.Check[[4]byte](),
		durable.Check[any](),
		durable.Check[error](),
		durable.Check[*int](),
		durable.Check[**int](),
		durable.Check[[]map[string][2]*int](),
		durable.Check[map[uint8]int](),
		durable.Check[map[uintptr]int](),
		durable.Check[map[time.Time]int](),
		durable.Check[map[instant]int](),
		durable.Check[map[netip.Addr]int](),
		durable.Check[map[text]int](),
		durable.Check[time.Time](),
		durable.Check[time.Duration](),
		durable.Check[instant](),
		durable.Check[struct{ time.Time }](),
		durable.Check[*big.Int](),
		durable.Check[json.RawMessage](),
		durable.Check[url.URL](),
		durable.Check[text](),
		durable.Check[*text](),
		durable.Check[binary](),
		durable.Check[converted](),
		durable.Check[[]converted](),
		durable.Check[tree](),
		durable.Check[box[int]](),
		durable.Check[struct{ text }](),
		durable.Check[struct{ hidden func() }](),
		durable.Check[struct{ _ chan int }](),
		durable.Check[skipped](),
		durable.Check[struct{ *callback }](),
		durable.Check[struct {
			durable.Tuple
			A, B int
		}](),
		durable.Check[Chain](),
		durable.Check[renamed](),
		durable.Check[struct {
			*Wrapper
			Name string
		}](),

		durable.Check[func()](),
		durable.Check[chan int](),
		durable.Check[complex128](),
		durable.Check[uintptr](),
		durable.Check[unsafe.Pointer](),
		durable.Check[io.Reader](),
		durable.Check[failure](),
		durable.Check[interface{ Error() string }](),
		durable.Check[loop](),
		durable.Check[[]func()](),
		durable.Check[[1]chan int](),
		durable.Check[*callback](),
		durable.Check[map[string]callback](),
		durable.Check[map[float64]int](),
		durable.Check[map[bool]int](),
		durable.Check[map[any]int](),
		durable.Check[map[*text]int](),
		durable.Check[map[binary]int](),
		durable.Check[map[converted]int](),
		durable.Check[oneWay](),
		durable.Check[*oneWay](),
		durable.Check[struct{ callback }](),
		durable.Check[struct{ Field box[func()] }](),
		durable.Check[struct {
			text
			Other int
		}](),
		durable.Check[struct{ *text }](),
		durable.Check[struct{ io.Reader }](),
		durable.Check[struct {
			Named
			Name string
		}](),
		durable.Check[struct {
			*Named
			Name string
		}](),
		durable.Check[struct {
			Wrapper
			Name string
		}](),
		durable.Check[struct {
			durable.Tuple
			Do func()
		}](),
		durable.Check[sameKey](),
		durable.Check[badKey](),
		durable.Check[dashKey](),
	}
}

type (
	instant   time.Time
	failure   error
	loop      *loop
	callback  struct{ Do func() }
	converted struct{ Done chan int }
	text      struct{ Done chan int }
	binary    struct{ Done chan int }
	oneWay    struct{ Do func() }
	tree      struct{ Children []*tree }
	Chain     struct{ *Chain }
	Named     struct{ Name string }
	Wrapper   struct{ Named }

	box[T any] struct{ Value T }
)

type skipped struct {
	Do func() `json:"-"`
}

type renamed struct {
	Named `json:"inner"`
	Name  string
}

type sameKey struct {
	A int
	B int `json:"A,omitempty"`
}

type badKey struct {
	A int `json:"\xff"`
}

type dashKey struct {
	Do func() `json:"-,"`
}

func (text) MarshalText() ([]byte, error)     { return nil, nil }
func (*text) UnmarshalText([]byte) error      { return nil }
func (binary) MarshalBinary() ([]byte, error) { return nil, nil }
func (*binary) UnmarshalBinary([]byte) error  { return nil }
func (oneWay) MarshalJSON() ([]byte, error)   { return nil, nil }
