package main

import (
	"context"
	"errors"
	"time"

	"github.com/perdure-dev/perdure/durable"
	"github.com/perdure-dev/perdure/flow"
)

// Checkout takes the money for an order.
var Checkout = flow.Workflow[Order, Receipt]{Name: "checkout"}

// An Order is what a customer pays for.
type Order struct {
	ID    string `json:"id"`
	Card  string `json:"card"`
	Cents int64  `json:"cents"`
}

func init() { durable.RegisterSentinel("ErrDeclined", ErrDeclined) }

// A Shop holds what its workflows need.
type Shop struct {
	charge flow.Effect[Order, Receipt]
}

// NewShop says how the bank's answers bear on whether a charge happened.
func NewShop(bank *Bank) *Shop {
	return &Shop{flow.Effect[Order, Receipt]{
		Name:     "charge",
		Interval: 100 * time.Millisecond,
		Perform: func(ctx context.Context, key string, o Order) (Receipt, error) {
			return verdict(bank.Charge(ctx, key, o.Card, o.Cents))
		},
		Lookup: func(ctx context.Context, key string, _ Order) (Receipt, error) {
			return verdict(bank.Find(ctx, key))
		},
	}}
}

func verdict(receipt Receipt, err error) (Receipt, error) {
	switch {
	case errors.Is(err, ErrDeclined):
		return receipt, flow.Definite(err)
	case errors.Is(err, ErrNoCharge):
		return receipt, flow.ErrNotPerformed
	}
	return receipt, err // after any other error, the charge may or may not have been made
}

func (s *Shop) checkout(ctx *flow.Context, o Order) (Receipt, error) {
	return s.charge.Call(ctx, "charge-"+o.ID, o)
}
