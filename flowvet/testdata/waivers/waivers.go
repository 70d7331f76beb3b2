package waivers

import (
	"time"

	"github.com/perdure-dev/perdure/flow"
)

func lines(*flow.Context) {
	time.Now() //flowvet:ignore for a metric
	time.Now() // want `time.Now`

	//flowvet:ignore for a metric,
	// which nothing reads back
	time.Now()
	time.Now() // want `time.Now`

	/* want `^the waiver gives no reason` */ //flowvet:ignore
	time.Now()                               // want `time.Now`

	// Only a comment that starts with flowvet:ignore is a waiver.
	time.Now() // want `time.Now`

	measure()
}

// measure reports to a dashboard.
//
//flowvet:ignore the workflow never sees the time
func measure() {
	time.Now()
	go time.Now()
}

//flowvet:ignore main registers a conversion
var _ = flow.Signal[complex128]{}
