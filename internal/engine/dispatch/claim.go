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

// End asks, for each index of Lines, whether tasks may have been left there.
func (c *Claim) End(left func(line int) bool) {
	c.poller.dispatcher.mu.Lock()
	defer c.poller.dispatcher.mu.Unlock()
	for i, l := range c.lines {
		l.reading, l.backlog = false, left(i)
		if l.unread = l.unread || l.backlog; l.unread {
			l.wake()
		}
	}
}
