package history

import "slices"

// A Lineage is the runs that a fork's first steps were copied from, oldest first.
type Lineage []Ancestor

// An Ancestor is one of them.
type Ancestor struct {
	WorkflowID string `cbor:"1,keyasint"`
	RunID      RunID  `cbor:"2,keyasint"`
	Through    int    `cbor:"3,keyasint"` // the last step that is its, or an older one's
}

// Owner returns the run that first took a step, whose ids the step must keep.
func (l Lineage) Owner(step int, own Run) Run {
	for _, a := range l {
		if step <= a.Through {
			return Run{a.WorkflowID, a.RunID}
		}
	}
	return own
}

// With returns the lineage of a fork of the run that has this one.
func (l Lineage) With(original Run, through int) Lineage {
	grown := append(slices.Clone(l), Ancestor{original.WorkflowID, original.RunID, through})
	for i := range grown {
		grown[i].Through = min(grown[i].Through, through)
	}
	return grown
}

// Has reports whether the run is one of them.
func (l Lineage) Has(id RunID) bool {
	return slices.ContainsFunc(l, func(a Ancestor) bool { return a.RunID == id })
}
