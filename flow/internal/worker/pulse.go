package worker

import (
	"sync"
	"time"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A pulse sends an attempt's heartbeats: the first at once, and then the latest at
// intervals, so that code may beat as often as it likes.
type pulse struct {
	w       *worker
	lease   *lease
	timeout time.Duration

	mu              sync.Mutex
	progress        history.Payload
	unsent, sending bool
}

// Beat does nothing for a Step.
func (a *Attempt) Beat(progress history.Payload) {
	p := a.pulse
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.progress, p.unsent = progress, true; !p.sending {
		p.sending = true
		go p.send()
	}
}

// standIn beats for an activity while its input or result is on the way, so that slow
// storage does not time it out.
func (a *Attempt) standIn() (stop func()) {
	if a.pulse.timeout == 0 {
		return func() {}
	}
	stopped := make(chan struct{})
	go func() {
		for {
			select {
			case <-time.After(a.pulse.timeout / 4):
				a.Beat(a.pulse.last())
			case <-stopped:
				return
			}
		}
	}()
	return func() { close(stopped) }
}

func (p *pulse) last() history.Payload {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.progress
}

func (p *pulse) take() (_ history.Payload, unsent bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sending, p.unsent = p.unsent, false
	return p.progress, p.sending
}

func (p *pulse) send() {
	interval := renewEvery
	if p.timeout != 0 {
		interval = min(interval, p.timeout/4)
	}
	for progress, unsent := p.take(); unsent; progress, unsent = p.take() {
		// A renewal finds out about a lease that is lost.
		_, _ = persist(p.w.calling, p.w, p.lease.lost, p.w.Engine.Heartbeat, protocol.HeartbeatRequest{Lease: p.lease.Lease, Progress: progress})
		select {
		case <-time.After(interval):
		case <-p.lease.lost:
			return
		}
	}
}
