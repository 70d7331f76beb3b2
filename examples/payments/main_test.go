package main

import (
	"testing"

	"github.com/perdure-dev/perdure/flowtest"
)

func Example() {
	main()
	// Output:
	// order-1 is paid by ch_1
	// order-2 is paid by ch_2
	// order-1 is paid by ch_1
	// order-3 is declined
	// the bank took 6500 cents
}

func TestOrderIsChargedOnce(t *testing.T) {
	for name, mishaps := range map[string][]Mishap{"no mishap": nil, "lost answer": {LoseAnswer}, "lost request, then answer": {LoseRequest, LoseAnswer}} {
		t.Run(name, func(t *testing.T) {
			flowtest.Config{CrashAtEachStep: true}.Run(t, func(env *flowtest.Env) {
				bank := NewBank(mishaps...)
				Checkout.Handle(env.Worker(), NewShop(bank).checkout)
				receipt, err := flowtest.Execute(env, Checkout, Order{"order-1", "visa", 900})
				if err != nil || receipt.Reference != "ch_1" || bank.Taken() != 900 {
					env.Errorf("got %+v and %v, and the bank took %d cents", receipt, err, bank.Taken())
				}
			})
		})
	}
}
