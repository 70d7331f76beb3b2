package store

import (
	"slices"
	"sync"

	"github.com/perdure-dev/perdure/internal/protocol"
)

// News is a hint of what has changed in the database. It may be late, lost or
// untrue, so it only tells an engine where to look.
type News struct {
	Anything  bool     `json:",omitempty"` // in place of Lines, Runs and Questions
	Lines     []Line   `json:",omitempty"` // in which a task was left waiting
	Runs      []int64  `json:",omitempty"` // the keys of those whose history grew
	Recalled  []Recall `json:",omitempty"`
	Workers   bool     `json:",omitempty"` // whether a registration, a build or a namespace changed
	Questions bool     `json:",omitempty"` // whether one was asked or answered
	Freed     bool     `json:",omitempty"` // whether a lease ended under a cap
}

// A Recall names an activity whose worker should stop.
type Recall struct {
	Namespace string
	protocol.Lease
}

// maxRecalls is about how many fit in a notification. The rest wait for a renewal.
const maxRecalls = 24

// maxDetails bounds how many lines and runs are worth naming.
const maxDetails = 256

// A Listener is told what other engines have done. Its methods do not block.
type Listener interface {
	Hear(News)
	// Deaf says why news now comes only by polling, or nil once that has ended.
	Deaf(cause error)
}

// Add merges other news into n.
func (n *News) Add(other News) {
	for _, line := range other.Lines {
		n.addLine(line)
	}
	n.Runs, n.Workers = append(n.Runs, other.Runs...), n.Workers || other.Workers
	n.Questions, n.Freed = n.Questions || other.Questions, n.Freed || other.Freed
	n.Recalled = append(n.Recalled, other.Recalled[:min(len(other.Recalled), max(maxRecalls-len(n.Recalled), 0))]...)
	if n.Anything || other.Anything || len(n.Lines)+len(n.Runs) > maxDetails {
		*n = News{Anything: true, Workers: n.Workers, Recalled: n.Recalled}
	}
}

func (n *News) addLine(line Line) {
	if len(n.Lines) <= maxDetails && !slices.Contains(n.Lines, line) {
		n.Lines = append(n.Lines, line)
	}
}

// IsZero reports whether there is nothing to tell.
func (n *News) IsZero() bool {
	return !n.Anything && !n.Workers && !n.Questions && !n.Freed && len(n.Lines)+len(n.Runs)+len(n.Recalled) == 0
}

// NewsOf returns what other engines should know of a commit.
func NewsOf(writes []*Write) (n News) {
	for _, w := range writes {
		if w.Lost {
			continue
		}
		if w.After.Last > w.Before.Last && !w.creates() {
			n.Runs = append(n.Runs, w.After.ID.Key())
		}
		for _, lease := range w.Recalled {
			n.Recalled = append(n.Recalled, Recall{w.After.Namespace, lease})
		}
		n.Add(NewsOf(w.Companions))
		for _, task := range w.Tasks {
			if task.Waits() {
				n.addLine(LineOf(&w.After, task.Task))
			}
		}
	}
	return n
}

// A Newsbox gathers news for one reader.
type Newsbox struct {
	// Filled fires when there may be something to take.
	Filled chan struct{}

	mu   sync.Mutex
	news News
}

// NewNewsbox returns an empty one.
func NewNewsbox() *Newsbox { return &Newsbox{Filled: make(chan struct{}, 1)} }

// Put never blocks.
func (b *Newsbox) Put(news News) {
	if news.IsZero() {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.news.Add(news)
	select {
	case b.Filled <- struct{}{}:
	default:
	}
}

// Take empties the box.
func (b *Newsbox) Take() (news News) {
	b.mu.Lock()
	defer b.mu.Unlock()
	news, b.news = b.news, News{}
	return news
}
