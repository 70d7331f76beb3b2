package declarations

import (
	"context"
	"database/sql"
	"io"

	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/flowvet/testdata/declarations/catalog"
)

type Order struct{ Lines []struct{ Done chan bool } }

var (
	_ = flow.Workflow[Order, int]{}     // want `^flow.Workflow records Order.Lines\[\].Done, which is not durable: chan bool cannot be stored; remove it, or tag the field json:"-"$`
	_ = flow.Activity[int, io.Reader]{} // want `io.Reader does not say what to rebuild; use a concrete type`
	_ = flow.Signal[map[float64]int]{}  // want `float64 cannot be a map key; use a string`
	_ = flow.Query[Order, func()]{}     // want `records Order` `records value`
	_ = flow.Update[int, Order]{}       // want `not durable`
	_ = flow.Effect[Order, int]{}       // want `not durable`
	_ = flow.Stream[Order]{}            // want `not durable`
	_ = flow.Store[Order]{}             // want `not durable`
	_ = flow.Key[Order]{}               // want `not durable`
	_ = flow.Memo[Order]{}              // want `not durable`

	_ = flow.Workflow[catalog.Item, flow.None]{} // its price has a conversion, two imports away
)

func order(context.Context) (Order, error) { return Order{}, nil }
func text(context.Context) (string, error) { return "", nil }

func results(ctx *flow.Context, db *flow.DB[*sql.Tx], store flow.Store[int]) {
	flow.Step(ctx, "a", order)                                   // want `flow.Step records Order`
	flow.TxStep[*sql.Tx, Order](ctx, "b", db, nil)               // want `flow.TxStep records Order`
	flow.Extract(ctx, store, func(int) Order { return Order{} }) // want `flow.Extract records Order`

	flow.SchemaStep(ctx, "c", text, func(string) (Order, error) { return Order{}, nil })
	flow.Go(ctx, func(*flow.Context) (Order, error) { return Order{}, nil })
}

func generic[T any]() flow.Signal[[]T] { return flow.Signal[[]T]{} }
