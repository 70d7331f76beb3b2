// Flowvet checks that Perdure workflows can be replayed.
//
//	go vet -vettool="$(which flowvet)" ./...
package main

import (
	"golang.org/x/tools/go/analysis/singlechecker"

	"github.com/perdure-dev/perdure/flowvet"
)

func main() { singlechecker.Main(flowvet.Analyzer) }
