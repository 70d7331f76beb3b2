package payload

import "github.com/perdure-dev/perdure/internal/store"

const (
	PartSize   = partSize
	SpillAbove = spillAbove
	PinFor     = pinFor
)

func (s *Service) Objects(place store.Place) Objects { return s.places[place] }
