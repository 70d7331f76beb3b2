package history

import "time"

// A Session pins the activities that name it to one worker. The first of them to be placed sets its terms.
type Session struct {
	ID           string   `cbor:"1,keyasint"`
	Requirements []string `cbor:"2,keyasint,omitempty"` // among the worker's capabilities
	Concurrency  int      `cbor:"3,keyasint"`           // how many of its activities may run at once

	TTL   time.Duration `cbor:"4,keyasint"`
	Lease time.Duration `cbor:"5,keyasint,omitempty"` // how long it may be idle, if that is bounded

	MustExist bool `cbor:"6,keyasint,omitempty"` // whether this activity may not create it
	Final     bool `cbor:"7,keyasint,omitempty"` // whether it ends with its worker, and passes to no other
	OfRun     bool `cbor:"8,keyasint,omitempty"` // whether it ends with the run that creates it
}
