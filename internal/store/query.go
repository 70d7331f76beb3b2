package store

import "strconv"

// params gathers the arguments of a query that is put together from parts. Only our own
// constants enter its text.
type params []any

// add returns the value's placeholder.
func (p *params) add(value any) string {
	*p = append(*p, value)
	return "$" + strconv.Itoa(len(*p))
}

// OneOff starts a query whose text has too many forms for a driver to keep each prepared.
const OneOff = "/* one-off */ "
