package money

import "github.com/perdure-dev/perdure/durable"

type Amount struct{ Format func() string }

func init() {
	durable.RegisterConversion(func(*Amount) (string, error) { return "", nil }, func(string) (*Amount, error) { return nil, nil })
	durable.RegisterConversion[complex64, chan int](nil, nil) // want `durable.RegisterConversion records value, which is not durable`
}
