package metrics

import "sync"

// Users choose the names, so only the first few become labels.
const (
	maxNamespaces = 100
	maxNames      = 1000
	// maxNamesOfOne keeps one namespace from using up the others' share.
	maxNamesOfOne = 200
	other         = "_other"
)

type labels struct {
	mu    sync.Mutex
	names map[string]map[string]bool // by namespace
	count int
}

// bound returns the labels for a name in a namespace. An empty name is always its own.
func (l *labels) bound(namespace, name string) (_, _ string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.names == nil {
		l.names = map[string]map[string]bool{}
	}
	if l.names[namespace] == nil {
		if len(l.names) == maxNamespaces {
			return other, other
		}
		l.names[namespace] = map[string]bool{"": true}
	}
	if names := l.names[namespace]; !names[name] {
		if l.count == maxNames || len(names) > maxNamesOfOne {
			return namespace, other
		}
		names[name] = true
		l.count++
	}
	return namespace, name
}
