package dispatch

import "github.com/perdure-dev/perdure/internal/store"

// A Claim is a poller's turn to take tasks from lines in the database.
type Claim struct {
	Lines []store.Line
	Slots int

	poller *Poller
	lines  []*line
}

// Claim returns nil unless the poller has room and a line may hold tasks for
// it. [Claim.End] must follow.
func (p *Poller) Claim() *Claim {
	p.dispatcher.mu.Lock()
	defer p.dispatcher.mu.Unlock()
	var c *Claim
	for _, l := range p.lines {
		if p.slots > 0 && !p.gone && l.unread && !l.reading && p.serves(l) {
			if c == nil {
				c = &Claim{Slots: p.slots, poller: p}
			}
			l.unread, l.reading = false, true
			c.Lines, c.lines = append(c.Lines, l.Line), append(c.lines, l)
		}
	}
	return c
}

// MayBlock comes before any cap is read, so that no room which appears after that is missed.
func (c *Claim) MayBlock() {
	d := c.poller.dispatcher
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, l := range c.lines {
		d.blocked[l] = struct{}{}
	}
}

// End asks, for each index of Lines, whether tasks that could start may have been left there.
// blocked says that a cap held any back.
func (c *Claim) End(left func(line int) bool, blocked bool) {
	d := c.poller.dispatcher
	d.mu.Lock()
	defer d.mu.Unlock()
	for i, l := range c.lines {
		if l.reading, l.backlog = false, left(i); !blocked {
			delete(d.blocked, l)
		}
		if l.unread = l.unread || l.backlog; l.unread {
			l.wake()
		}
	}
}
