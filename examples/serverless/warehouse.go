package main

import (
	"context"
	"fmt"

	"github.com/perdure-dev/perdure/flow"
)

type (
	// A Line is the data of one iteration, which an action with no arguments passes on.
	Line struct {
		Item string `json:"item"`
	}
	Shipment struct {
		Courier string   `json:"courier"`
		Parcels []string `json:"parcels"`
	}
)

// These are the documents' functions.
var (
	Pack = flow.Activity[Line, string]{Name: "pack"}
	Ship = flow.Activity[Shipment, string]{Name: "ship"}
)

// CourierError is known to a document by its Code.
type CourierError struct{ Code string }

func (e *CourierError) Error() string { return "the courier cannot deliver: " + e.Code }

// A Warehouse stands in for the outside world, and tells what is asked of it.
type Warehouse struct {
	tell func(string)
}

func (w *Warehouse) handle(worker *flow.Worker) {
	Pack.Handle(worker, w.pack)
	Ship.Handle(worker, w.ship)
}

func (w *Warehouse) pack(_ context.Context, line Line) (string, error) {
	w.tell("warehouse: packing the " + line.Item)
	return "boxed " + line.Item, nil
}

func (w *Warehouse) ship(ctx context.Context, shipment Shipment) (string, error) {
	if shipment.Courier == "Swift" {
		w.tell("courier Swift: no van today")
		return "", &CourierError{Code: "NO_VAN"}
	}
	w.tell(fmt.Sprintf("courier %s: collecting %q", shipment.Courier, shipment.Parcels))
	return shipment.Courier + "/" + flow.AttemptOf(ctx).WorkflowID, nil
}
