package worker

import (
	"errors"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// maxReadAhead is how many bytes of history are kept between looking ahead and
// feeding. The rest is read twice.
const maxReadAhead = 32 << 20

// catchUp feeds the execution up to the end of a page, reading whatever it
// lacks before that.
func (c *conversation) catchUp(news protocol.Page) error {
	var ahead [][]history.Event
	room := maxReadAhead
	err := c.read(news, func(events []history.Event) {
		c.execution.Foresee(events)
		if c.w.CacheSize == 0 {
			c.events = append(c.events, events...)
		}
		if room > 0 {
			ahead = append(ahead, events)
		}
		for _, e := range events {
			room -= e.Size()
		}
	})
	if err != nil {
		return err
	}
	for _, events := range ahead {
		c.feed(events)
	}
	if c.execution.Fault() != nil {
		return nil
	}
	return c.read(news, c.feed)
}

func (c *conversation) read(news protocol.Page, use func([]history.Event)) error {
	return readHistory(c.execution.Fed(), news, use, func(after int64) (protocol.Page, error) {
		return persist(c.w.calling, c.w, c.lease.lost, c.w.Engine.History, protocol.HistoryRequest{RunRef: c.lease.Run(), After: after})
	})
}

// readHistory passes on, in order, the events after a position, up to the end of a page.
func readHistory(at int64, news protocol.Page, use func([]history.Event), fetch func(after int64) (protocol.Page, error)) error {
	for at < news.Last {
		events := news.Events
		if len(events) == 0 || events[0].Seq > at+1 || events[len(events)-1].Seq <= at {
			older, err := fetch(at)
			if err != nil {
				return err
			}
			if events = older.Events; len(events) == 0 {
				return errors.New("the history ends too soon")
			}
		}
		first := events[0].Seq
		events = events[at+1-first : min(int64(len(events)), news.Last+1-first)]
		at += int64(len(events))
		use(events)
	}
	return nil
}

func (c *conversation) feed(events []history.Event) {
	for _, e := range events {
		if c.execution.Fault() != nil {
			return
		}
		replaying := e.Seq <= c.task.Seen
		if c.w.CacheSize == 0 && !replaying {
			c.restart()
		}
		c.show(e, replaying)
	}
}

// restart evicts the execution and replays a new one to the same point. Steps
// under way belong to the conversation, and carry on.
func (c *conversation) restart() {
	fed := c.execution.Fed()
	c.w.runs.discard(c.execution)
	c.execution = c.newExecution()
	c.execution.Load = c.load
	c.execution.Foresee(c.events)
	for _, e := range c.events[:fed] {
		c.show(e, true)
	}
}

func (c *conversation) show(e history.Event, replaying bool) {
	c.watchdog.enter(c.execution)
	c.execution.Feed(e, replaying)
	c.watchdog.exit()
}
