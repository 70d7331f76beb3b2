package history

import "cmp"

// A Placement says where a task stands in its queue. What is zero is inherited from the run.
type Placement struct {
	Priority Priority `cbor:"1,keyasint,omitempty"`
	Key      string   `cbor:"2,keyasint,omitempty"` // tasks with different keys take turns
	Weight   int      `cbor:"3,keyasint,omitempty"` // how many tasks the key's turn is worth
}

// Or fills in what p leaves to be inherited. A weight belongs to its key.
func (p Placement) Or(inherited Placement) Placement {
	if p.Key == "" {
		p.Key, p.Weight = inherited.Key, cmp.Or(p.Weight, inherited.Weight)
	}
	p.Priority = cmp.Or(p.Priority, inherited.Priority)
	return p
}

// A Priority is one more than its rank, so that zero can stand for none.
type Priority int

// The ranks. A lower one goes first.
const (
	DefaultRank = 5
	LastRank    = 9
)

// PriorityOf keeps a rank that is out of range from passing for none.
func PriorityOf(rank int) Priority {
	if rank < 0 {
		return Priority(rank)
	}
	return Priority(rank + 1)
}

// Rank returns the number that users know it by.
func (p Priority) Rank() int { return int(cmp.Or(p, DefaultRank+1)) - 1 }
