// Package dispatch matches tasks with the workers that poll one engine. It only
// keeps accounts: the engine leases the tasks, and the database holds the
// backlog.
package dispatch

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/perdure-dev/perdure/internal/kernel"

	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/store"
)

// forgetAfter is how long a worker that vanished, or a line that nobody polls,
// is remembered.
const forgetAfter = time.Minute

// A Dispatcher knows which workers have room for which tasks.
type Dispatcher struct {
	handBack func(namespace string, tasks []protocol.Task)
	draining func(namespace, queue, build string) bool

	mu       sync.Mutex
	regulars map[workerKey]*Poller
	lines    map[store.Line]*line // only those that were polled lately
	blocked  map[*line]struct{}   // those with tasks that a cap holds back, or may be about to
	sweptAt  time.Time
}

// New returns a Dispatcher with no workers. It gives handBack the tasks that a
// worker never came for, and asks draining which workers take only their own build's.
func New(handBack func(namespace string, tasks []protocol.Task), draining func(namespace, queue, build string) bool) *Dispatcher {
	return &Dispatcher{handBack: handBack, draining: draining, regulars: map[workerKey]*Poller{}, lines: map[store.Line]*line{}, blocked: map[*line]struct{}{}}
}

// A line is what is known of the tasks that wait for one kind of handler. It
// outlasts a poll, so that the next needs no query to learn that it is empty.
type line struct {
	store.Line
	pollers   []*Poller
	onlookers []*Poller // are woken for its tasks, but do not take them
	turn      int       // index of the poller to try first
	leftAt    time.Time // by the last of either to go

	unread  bool // the database may hold waiting tasks
	backlog bool // it held more than there was room for, so no new task may jump ahead
	reading bool // a poller is taking tasks from the database
}

func (d *Dispatcher) linesFor(namespace string, r protocol.PollRequest) (lines []*line) {
	builds := slices.Compact([]string{"", r.Build})
	if r.Sessions && r.Kind == protocol.ActivityTask {
		builds = append(builds, kernel.PinTo(r.Registration))
	}
	for _, name := range r.Names {
		for _, build := range builds {
			id := store.Line{Namespace: namespace, Queue: r.Queue, Kind: r.Kind, Name: name, Build: build}
			if d.lines[id] == nil {
				d.lines[id] = &line{Line: id, unread: true, backlog: true}
			}
			lines = append(lines, d.lines[id])
		}
	}
	return lines
}

// Reserve sets aside a slot for a task that is about to be committed, so that
// it can be leased in the same commit. It prefers the named worker, and returns
// nil if the task must wait in line. [Poller.Deliver] or [Poller.Refund] must
// follow.
func (d *Dispatcher) Reserve(key store.Line, preferred string) *Poller {
	d.mu.Lock()
	defer d.mu.Unlock()
	l := d.lines[key]
	if l == nil || l.backlog {
		return nil
	}
	now := time.Now()
	if p := d.regulars[workerKey{key.Namespace, preferred}]; p != nil && slices.Contains(p.lines, l) && p.serves(l) && p.reserve(now) {
		return p
	}
	if preferred != "" {
		visiting := func(p *Poller) bool { return p.Terms.Holder.Worker == preferred && p.Terms.Profile != kernel.Native }
		if i := slices.IndexFunc(l.pollers, visiting); i >= 0 && l.pollers[i].serves(l) && l.pollers[i].reserve(now) { // it may have the history cached
			return l.pollers[i]
		}
	}
	for range l.pollers {
		l.turn = (l.turn + 1) % len(l.pollers)
		if p := l.pollers[l.turn]; p.serves(l) && p.reserve(now) {
			return p
		}
	}
	l.backlog = true
	return nil
}

// Queued says that a task has been committed to wait in a line.
func (d *Dispatcher) Queued(key store.Line) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if l := d.lines[key]; l != nil {
		l.markUnread()
	}
}

// Recheck says that another engine may have queued tasks in any line.
func (d *Dispatcher) Recheck() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, l := range d.lines {
		l.markUnread()
	}
}

// Unblock says that a cap may have room again.
func (d *Dispatcher) Unblock() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for l := range d.blocked {
		l.markUnread()
	}
}

// Reconsider says that builds have begun or ceased to drain, or that caps have changed.
func (d *Dispatcher) Reconsider() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, l := range d.lines {
		l.unread = true
		l.wake()
	}
}

// Polled reports whether a worker is asking this engine for the line's tasks now.
func (d *Dispatcher) Polled(key store.Line) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	l := d.lines[key]
	return l != nil && slices.ContainsFunc(l.pollers, func(p *Poller) bool { return p.polls > 0 && p.serves(l) })
}

// Present returns the registrations of the regulars that are polling, or between two polls.
func (d *Dispatcher) Present() map[store.WorkerKey]bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	present, now := map[store.WorkerKey]bool{}, time.Now()
	for _, p := range d.regulars {
		if p.present(now) {
			present[store.WorkerKey{Namespace: p.Namespace, ID: p.registration}] = true
		}
	}
	return present
}

func (l *line) markUnread() {
	if !l.unread {
		l.unread = true
		l.wake()
	}
}

func (l *line) wake() {
	for _, p := range l.pollers {
		p.signal()
	}
	for _, p := range l.onlookers {
		p.signal()
	}
}

// Regular returns the poller of a worker that uses [Dispatcher.Begin], or nil.
func (d *Dispatcher) Regular(namespace, worker string) *Poller {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.regulars[workerKey{namespace, worker}]
}

// Regulars returns them all.
func (d *Dispatcher) Regulars() []*Poller {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Collect(maps.Values(d.regulars))
}

// sweep is called whenever something is added, so an idle engine needs no timer.
func (d *Dispatcher) sweep() {
	now := time.Now()
	if now.Sub(d.sweptAt) < forgetAfter {
		return
	}
	d.sweptAt = now
	for _, p := range d.regulars {
		if p.polls == 0 && now.Sub(p.lastPoll) > forgetAfter {
			p.remove()
		}
	}
	maps.DeleteFunc(d.lines, func(_ store.Line, l *line) bool {
		return len(l.pollers)+len(l.onlookers) == 0 && now.Sub(l.leftAt) > forgetAfter
	})
	maps.DeleteFunc(d.blocked, func(l *line, _ struct{}) bool { return d.lines[l.Line] != l })
}
