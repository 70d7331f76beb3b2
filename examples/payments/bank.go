package main

import (
	"context"
	"errors"
	"fmt"
	"sync"
)

// The bank's errors.
var (
	ErrDeclined = errors.New("the card is declined")
	ErrNoCharge = errors.New("no charge has that key")
	ErrNetwork  = errors.New("the connection was reset")
)

// A Receipt is the bank's word that it has charged a card.
type Receipt struct {
	Reference string `json:"reference"`
}

// A Mishap befalls one new charge. The caller cannot tell them apart.
type Mishap int

// The mishaps.
const (
	NoMishap Mishap = iota
	LoseRequest
	LoseAnswer
)

// A Bank stands in for a payment provider.
type Bank struct {
	mu      sync.Mutex
	mishaps []Mishap
	charges map[string]Receipt // by key
	taken   int64
}

// NewBank returns one whose first charges meet these mishaps, in turn.
func NewBank(mishaps ...Mishap) *Bank { return &Bank{mishaps: mishaps, charges: map[string]Receipt{}} }

// Charge takes the money again if it is called again. A real provider should also
// recognise the key, for the request that was only slow.
func (b *Bank) Charge(_ context.Context, key, card string, cents int64) (Receipt, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	mishap := NoMishap
	if len(b.mishaps) > 0 {
		mishap, b.mishaps = b.mishaps[0], b.mishaps[1:]
	}
	switch {
	case mishap == LoseRequest:
		return Receipt{}, ErrNetwork
	case card == "expired":
		return Receipt{}, ErrDeclined
	}
	b.charges[key] = Receipt{fmt.Sprint("ch_", len(b.charges)+1)}
	if b.taken += cents; mishap == LoseAnswer {
		return Receipt{}, ErrNetwork
	}
	return b.charges[key], nil
}

// Find returns the charge that was made with a key.
func (b *Bank) Find(_ context.Context, key string) (Receipt, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if receipt, found := b.charges[key]; found {
		return receipt, nil
	}
	return Receipt{}, ErrNoCharge
}

// Taken returns the sum of all charges, in cents.
func (b *Bank) Taken() int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.taken
}
