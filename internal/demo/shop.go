package demo

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/perdure-dev/perdure/flow"
)

type order struct {
	ID       string   `json:"id"`
	Customer string   `json:"customer"`
	Items    []string `json:"items"`
	Cents    int64    `json:"cents"`
	// Mishap is what the outside world does to it, if anything.
	Mishap mishap `json:"mishap,omitempty"`
}

type mishap string

const (
	slowBank     mishap = "slow bank"     // the charge is retried, and succeeds
	courierFails mishap = "courier fails" // once, so that a redrive succeeds
)

type receipt struct {
	Payment  string `json:"payment"`
	Tracking string `json:"tracking"`
}

type stock struct {
	Sold map[string]int `json:"sold"`
}

var (
	placeOrder = flow.Workflow[order, receipt]{Name: "place-order"}
	ship       = flow.Workflow[order, string]{Name: "ship"}
	charge     = flow.Activity[order, string]{Name: "charge-card", Retry: flow.Retry{Attempts: 5, Delay: 300 * time.Millisecond}}
	bookPickup = flow.Activity[order, string]{Name: "book-pickup"}
	sales      = flow.Store[stock]{Name: "sales"}
	region     = flow.Attribute[string]{Name: "Region"}
)

// A statusError is a refusal by an outside service.
type statusError struct {
	Service string `json:"service"`
	Status  int    `json:"status"`
}

func (e *statusError) Error() string { return fmt.Sprintf("%s answered %d", e.Service, e.Status) }

// A shop remembers which orders the courier has already failed.
type shop struct{ failed sync.Map }

func (s *shop) handle(w *flow.Worker) {
	placeOrder.Handle(w, s.placeOrder)
	ship.Handle(w, s.ship)
	charge.Handle(w, s.charge)
	bookPickup.Handle(w, s.bookPickup)
}

func (s *shop) placeOrder(ctx *flow.Context, o order) (r receipt, err error) {
	if _, err := flow.Step(ctx, "reserve-stock", work("hold-"+o.ID)); err != nil {
		return r, err
	}
	if r.Payment, err = charge.Call(ctx, o); err != nil {
		return r, err
	}
	if _, err := bookPickup.Call(ctx, o); err != nil {
		return r, fmt.Errorf("booking the pickup: %w", err)
	}
	if r.Tracking, err = ship.With(flow.Options{ChildID: "ship-" + o.ID}).Call(ctx, o); err != nil {
		return r, err
	}
	return r, sales.At("today").Update(ctx, func(s *stock) error {
		if s.Sold == nil {
			s.Sold = map[string]int{}
		}
		for _, item := range o.Items {
			s.Sold[item]++
		}
		return nil
	})
}

func (*shop) ship(ctx *flow.Context, o order) (string, error) {
	if _, err := flow.Step(ctx, "pack", work(len(o.Items))); err != nil {
		return "", err
	}
	if err := flow.Sleep(ctx, time.Second); err != nil {
		return "", err
	}
	return flow.Step(ctx, "print-label", work("track-"+o.ID))
}

func (*shop) charge(ctx context.Context, o order) (string, error) {
	payment, err := work("pay-" + o.ID)(ctx)
	if o.Mishap == slowBank && flow.AttemptOf(ctx).Number < 3 {
		return "", errors.New("the bank did not answer in time")
	}
	return payment, err
}

func (s *shop) bookPickup(ctx context.Context, o order) (string, error) {
	if o.Mishap != courierFails {
		return work("pickup-" + o.ID)(ctx)
	} else if _, again := s.failed.LoadOrStore(o.ID, true); again {
		return work("pickup-" + o.ID)(ctx)
	}
	return "", &statusError{"the courier", 503}
}

// work stands in for a call that takes a moment.
func work[T any](result T) func(context.Context) (T, error) {
	return func(ctx context.Context) (T, error) {
		return result, pause(ctx, 60*time.Millisecond+rand.N(200*time.Millisecond))
	}
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
