package catalog

import "github.com/perdure-dev/perdure/flowvet/testdata/declarations/money"

type Item struct{ Price *money.Amount }
