package flow_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A snare springs at one point of a worker's progress. There is a point before and after
// each call that an effect or a store makes of the engine.
type snare struct {
	protocol.Engine
	at     int32
	spring func(context.Context) error
	passed atomic.Int32
	cutOff atomic.Bool // whether leases cannot be renewed
}

func (s *snare) point(ctx context.Context) error {
	if s.passed.Add(1) != s.at {
		return nil
	}
	return s.spring(ctx)
}

func (s *snare) sprung() bool { return s.passed.Load() >= s.at }

func snared[Request, Reply any](ctx context.Context, s *snare, call func(context.Context, Request) (Reply, error), r Request) (none Reply, _ error) {
	if err := s.point(ctx); err != nil {
		return none, err
	}
	reply, err := call(ctx, r)
	if err := s.point(ctx); err != nil {
		return none, err
	}
	return reply, err
}

func (s *snare) Advance(ctx context.Context, r protocol.AdvanceRequest) (protocol.AdvanceReply, error) {
	return snared(ctx, s, s.Engine.Advance, r)
}

func (s *snare) ClaimEffect(ctx context.Context, r protocol.ClaimEffectRequest) (protocol.EffectClaim, error) {
	return snared(ctx, s, s.Engine.ClaimEffect, r)
}

func (s *snare) SettleEffect(ctx context.Context, r protocol.SettleEffectRequest) (protocol.SettleEffectReply, error) {
	return snared(ctx, s, s.Engine.SettleEffect, r)
}

func (s *snare) ReadStore(ctx context.Context, r protocol.ReadStoreRequest) (protocol.StoreState, error) {
	return snared(ctx, s, s.Engine.ReadStore, r)
}

func (s *snare) Renew(ctx context.Context, r protocol.RenewRequest) (protocol.RenewReply, error) {
	if s.cutOff.Load() {
		return protocol.RenewReply{}, protocol.Unavailable
	}
	return s.Engine.Renew(ctx, r)
}

// serveThrough runs a worker that stops without waiting for its steps.
func (w *world) serveThrough(s *snare, handle func(*flow.Worker)) (stop func()) {
	client := w.client
	defer func() { w.client = client }()
	s.Engine = client.Engine()
	w.client = flow.NewClient(s)
	return w.serveWith(flow.WorkerConfig{StopTimeout: -1}, handle)
}

const stall = 20 * time.Second // longer than a lease

// throughACrashAtEachPoint runs a workflow, under an id of its own, for each kind of crash at each of its points.
func throughACrashAtEachPoint(t *testing.T, crashes []string, setUp func(w *world, s *snare, id string) (_ func(*flow.Worker), check func())) {
	t.Parallel()
	for _, crash := range crashes {
		t.Run(crash, func(t *testing.T) {
			inEachMode(t, func(w *world) {
				at := int32(1)
				for w.crashAt(at, crash, setUp) {
					at++
				}
				w.equal(at > 12, true)
			})
		})
	}
}

func (w *world) crashAt(at int32, crash string, setUp func(*world, *snare, string) (func(*flow.Worker), func())) (crashed bool) {
	s, id := &snare{at: at}, fmt.Sprint("point-", at)
	s.spring = func(ctx context.Context) error {
		switch crash {
		case "lost lease": // it goes on afterwards, as if nothing had happened
			s.cutOff.Store(true)
			defer s.cutOff.Store(false)
			time.Sleep(stall)
			return nil
		case "stopped worker", "restart":
			_ = lasts(stall)(ctx)
		}
		return protocol.Unavailable
	}
	handle, check := setUp(w, s, id)
	stop := w.serveThrough(s, handle)
	w.startAs(id)
	switch crash {
	case "lost lease":
		w.pass(stall)
	case "restart":
		w.restart()
		fallthrough
	case "stopped worker":
		stop()
		stop = w.serve(handle)
	}
	check()
	stop()
	return s.sprung()
}
