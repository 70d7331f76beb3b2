package dispatch

import (
	"slices"
	"time"

	"github.com/perdure-dev/perdure/internal/kernel"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/store"
)

const (
	// linger is how long a worker's free slots still count after its poll has
	// returned. Without it, each task made between two polls would wait in line,
	// and a busy worker would never get off the slow path.
	linger = 250 * time.Millisecond
	// collectWithin is how long a task waits for that next poll, which may have
	// gone to another engine.
	collectWithin = time.Second
)

type workerKey struct{ namespace, worker string }

// A Poller is one worker's appetite for one kind of task. A regular's lasts
// across polls, and a visitor's for one.
type Poller struct {
	Namespace string
	Terms     kernel.Terms
	// Woken fires when there may be something to take or to claim.
	Woken <-chan struct{}

	build, registration string

	dispatcher  *Dispatcher // whose lock guards what follows
	lines       []*line
	watched     []*line
	wake        chan struct{}
	slots       int             // free, and not promised to any task
	reserved    int             // promised to tasks whose lease is being committed
	mailbox     []protocol.Task // leased, and not yet taken by a poll
	polls       int             // under way
	lastPoll    time.Time       // when one last returned
	uncollected *time.Timer
	gone        bool
	settled     chan struct{} // closed once it is gone and nothing is reserved
}

// Begin starts a regular's poll, which [Poller.End] must end. It reports whether
// the worker is new to the dispatcher, and whether it was among the [Dispatcher.Present].
func (d *Dispatcher) Begin(namespace string, terms kernel.Terms, request protocol.PollRequest) (p *Poller, isNew, wasPresent bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	key := workerKey{namespace, request.Worker}
	if p = d.regulars[key]; p == nil {
		p, isNew = d.add(namespace, terms, request), true
		d.regulars[key] = p
	}
	wasPresent = p.present(time.Now())
	p.polls++
	p.slots = request.Slots - p.reserved - len(p.mailbox)
	return p, isNew, wasPresent
}

func (p *Poller) present(now time.Time) bool {
	return p.polls > 0 || now.Sub(p.lastPoll) <= store.ReportEvery
}

// Visit starts the poll of a worker that may never be back, which [Poller.Leave]
// must end. It also watches for tasks of the other kind that have these names.
func (d *Dispatcher) Visit(namespace string, terms kernel.Terms, request protocol.PollRequest, watch []string) *Poller {
	d.mu.Lock()
	defer d.mu.Unlock()
	p := d.add(namespace, terms, request)
	p.polls, p.slots = 1, request.Slots
	request.Kind, request.Names = request.Kind.Other(), watch
	p.watched = d.linesFor(namespace, request)
	for _, l := range p.watched {
		l.onlookers = append(l.onlookers, p)
	}
	return p
}

func (d *Dispatcher) add(namespace string, terms kernel.Terms, request protocol.PollRequest) *Poller {
	d.sweep()
	wake := make(chan struct{}, 1)
	p := &Poller{Namespace: namespace, Terms: terms, Woken: wake, dispatcher: d, wake: wake, settled: make(chan struct{})}
	p.build, p.registration, p.lines = request.Build, request.Registration, d.linesFor(namespace, request)
	for _, l := range p.lines {
		l.pollers = append(l.pollers, p)
	}
	return p
}

// serves is for one of the poller's lines.
func (p *Poller) serves(l *line) bool {
	return l.Build != "" || !p.dispatcher.draining(l.Namespace, l.Queue, p.build)
}

// End ends a poll. A worker that is not answered cannot be counted on to be back.
func (p *Poller) End(answered bool) {
	p.dispatcher.mu.Lock()
	defer p.dispatcher.mu.Unlock()
	p.polls--
	p.lastPoll = time.Now()
	if !answered && p.polls == 0 {
		p.slots = -p.reserved
	}
	p.awaitCollection()
}

// Leave stops offering tasks to the worker. It waits for the leases that are
// being committed, and returns those that no poll has taken.
func (p *Poller) Leave() []protocol.Task {
	p.dispatcher.mu.Lock()
	p.remove()
	p.dispatcher.mu.Unlock()
	<-p.settled
	p.dispatcher.mu.Lock()
	defer p.dispatcher.mu.Unlock()
	return p.emptyMailbox()
}

func (p *Poller) remove() {
	if p.gone {
		return
	}
	p.gone = true
	if key := (workerKey{p.Namespace, p.Terms.Holder.Worker}); p.dispatcher.regulars[key] == p {
		delete(p.dispatcher.regulars, key)
	}
	now, isP := time.Now(), func(other *Poller) bool { return other == p }
	for _, l := range p.lines {
		l.pollers, l.leftAt = slices.DeleteFunc(l.pollers, isP), now
	}
	for _, l := range p.watched {
		l.onlookers, l.leftAt = slices.DeleteFunc(l.onlookers, isP), now
	}
	p.changed()
}

// Take empties the mailbox. done says that the poll should end even if that was
// empty: the worker has left, or a line that it watches may hold a task.
func (p *Poller) Take() (tasks []protocol.Task, done bool) {
	p.dispatcher.mu.Lock()
	defer p.dispatcher.mu.Unlock()
	if p.gone {
		return nil, true
	}
	return p.emptyMailbox(), slices.ContainsFunc(p.watched, func(l *line) bool { return l.unread && p.serves(l) })
}

func (p *Poller) emptyMailbox() (tasks []protocol.Task) {
	if p.uncollected != nil {
		p.uncollected.Stop()
	}
	tasks, p.mailbox, p.uncollected = p.mailbox, nil, nil
	return tasks
}

func (p *Poller) awaitCollection() {
	if p.polls > 0 || len(p.mailbox) == 0 || p.uncollected != nil {
		return
	}
	p.uncollected = time.AfterFunc(collectWithin, func() {
		p.dispatcher.mu.Lock()
		tasks := p.emptyMailbox()
		p.slots += len(tasks)
		p.dispatcher.mu.Unlock()
		p.dispatcher.handBack(p.Namespace, tasks)
	})
}

// Reserve sets aside a slot for a task from the database, if there is one.
func (p *Poller) Reserve() bool {
	p.dispatcher.mu.Lock()
	defer p.dispatcher.mu.Unlock()
	return p.reserve(time.Now())
}

func (p *Poller) reserve(now time.Time) bool {
	if p.gone || p.slots <= 0 || p.polls == 0 && now.Sub(p.lastPoll) > linger {
		return false
	}
	p.slots--
	p.reserved++
	return true
}

// Deliver fills a reserved slot with a task whose lease is committed.
func (p *Poller) Deliver(task protocol.Task) {
	p.dispatcher.mu.Lock()
	defer p.dispatcher.mu.Unlock()
	p.reserved--
	p.mailbox = append(p.mailbox, task)
	p.awaitCollection()
	p.changed()
}

// Refund frees a reserved slot whose lease was not committed.
func (p *Poller) Refund() {
	p.dispatcher.mu.Lock()
	defer p.dispatcher.mu.Unlock()
	p.reserved--
	p.slots++
	p.changed()
}

func (p *Poller) changed() {
	if p.gone && p.reserved == 0 {
		close(p.settled)
	}
	p.signal()
}

func (p *Poller) signal() {
	select {
	case p.wake <- struct{}{}:
	default:
	}
}
