package session

import (
	"maps"
	"slices"
)

// A Lobby holds the sessions that wait for a worker, in a line for each thing that they want of one.
// So a place that comes free costs a look at the first of each line, however long that is.
type Lobby[K comparable] struct {
	wants map[K]string
	lines map[string][]K // may still hold some that have left
}

// Len returns how many wait.
func (l *Lobby[K]) Len() int { return len(l.wants) }

// Has reports whether one does.
func (l *Lobby[K]) Has(key K) bool { return l.wants[key] != "" }

// Put keeps the place of one that wants what it did. One that wants nothing leaves.
func (l *Lobby[K]) Put(key K, want string) {
	switch {
	case want == "":
		delete(l.wants, key)
	case l.wants == nil:
		l.wants, l.lines = map[K]string{}, map[string][]K{}
		fallthrough
	case l.wants[key] != want:
		l.wants[key], l.lines[want] = want, append(l.lines[want], key)
	}
}

// Serve gives try the first of each line, until that still wants the same.
func (l *Lobby[K]) Serve(try func(K) (want string)) {
	for _, want := range slices.Sorted(maps.Keys(l.lines)) {
		for len(l.lines[want]) > 0 {
			first := l.lines[want][0]
			if l.wants[first] == want {
				if l.Put(first, try(first)); l.wants[first] == want {
					break
				}
			}
			l.lines[want] = l.lines[want][1:]
		}
		if len(l.lines[want]) == 0 {
			delete(l.lines, want)
		}
	}
}
