package simtest

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/perdure-dev/perdure"
	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/internal/engine"
	"github.com/perdure-dev/perdure/internal/payload"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/remote/remotetest"
	"github.com/perdure-dev/perdure/internal/store"
	"github.com/perdure-dev/perdure/server"
)

const (
	home   = protocol.DefaultNamespace
	abroad = "abroad"
	// threshold makes a large value of a small one.
	threshold = 2 << 10
)

// A node is a process with an engine, a server and workers of its own.
type node struct {
	name      string
	cable     *cable
	skew      atomic.Int64
	ended     atomic.Bool
	engine    *engine.Engine
	transport http.RoundTripper
	end       func(crash bool)
}

func (n *node) client(namespace string) *flow.Client {
	return flow.NewClient(n.engine.InProcess(namespace))
}

func (s *sim) anyNode() *node { return s.nodes[s.below(len(s.nodes))].Load() }

func (s *sim) openNode(driver store.Driver) *node {
	n := &node{name: fmt.Sprint("node-", s.lives.Add(1))}
	n.cable = &cable{Driver: driver, sim: s, name: n.name}
	for n.engine == nil { // as a supervisor would
		n.engine, _ = engine.Open(s.ctx, engine.Config{
			Driver: n.cable, Logger: s.logger(n.name), Payloads: payload.Config{Threshold: threshold},
			Now: func() time.Time { return time.Now().Add(time.Duration(n.skew.Load())) },
		})
	}
	return n
}

func (s *sim) boot(slot int) {
	n := s.openNode(s.drivers[slot])
	handler, err := server.New((*perdure.Engine)(n.engine), server.Config{
		Logger: s.logger(n.name), DisableUI: true, DisableCompression: true, WorkflowTaskTimeout: 10 * time.Second, ActivityTaskTimeout: 10 * time.Second,
	})
	if err != nil {
		panic(err)
	}
	var network remotetest.Network
	hangUp := network.Serve(handler)
	n.transport = network.Client().Transport

	ctx, stop := context.WithCancel(s.ctx)
	var working sync.WaitGroup
	employ := func(namespace string, config flow.WorkerConfig, handle func(*staff)) {
		st := s.newStaff(n.name, n.client(namespace), config)
		handle(st)
		working.Go(func() { st.Run(ctx) })
	}
	employ(home, flow.WorkerConfig{MaxSessions: 2}, (*staff).handleAll)
	employ(home, flow.WorkerConfig{Queue: embeddedQueue, BuildID: builds[slot%len(builds)]}, (*staff).handleEmbedded)
	employ(abroad, flow.WorkerConfig{}, (*staff).handleAbroad)

	n.end = func(crash bool) {
		n.ended.Store(true)
		calm := !s.raging.Load() && !n.cable.isCut()
		finish := func() {
			stop()
			working.Wait()
			hangUp()
			if err := n.engine.Close(); err != nil && calm {
				s.Errorf("closing %s: %v", n.name, err)
			}
		}
		if crash {
			n.cable.cutFor(forGood)
			hangUp()
			s.spawn.Go(finish)
		} else {
			finish()
		}
	}
	s.nodes[slot].Store(n)
}

func (s *sim) shutDown() {
	for slot := range s.nodes {
		if n := s.nodes[slot].Load(); !n.ended.Load() {
			n.end(false)
		}
	}
}

// The staff is a worker, with what its code needs to know.
type staff struct {
	*flow.Worker
	sim         *sim
	name, build string
	client      *flow.Client
}

func (s *sim) newStaff(name string, client *flow.Client, config flow.WorkerConfig) *staff {
	config.Logger, config.StopTimeout = s.logger(name), time.Second
	config.CacheSize = []int{0, 0, 2, -1}[s.below(4)]
	return &staff{flow.NewWorker(client, config), s, name, config.BuildID, client}
}

// A remoteWorker is a process with no engine.
type remoteWorker struct {
	name        string
	link        *link
	stop, crash func()
}

func (s *sim) dial(l *link, namespace string) *flow.Client {
	client, err := flow.Dial(flow.Remote{URL: remotetest.URL, Namespace: namespace, HTTPClient: l.client()})
	if err != nil {
		panic(err)
	}
	return client
}

func (s *sim) hire() *remoteWorker {
	r := &remoteWorker{name: fmt.Sprint("worker-", s.lives.Add(1)), link: &link{sim: s}}
	st := s.newStaff(r.name, s.dial(r.link, home), flow.WorkerConfig{MaxSessions: 2})
	st.handleAll()
	ctx, stop := context.WithCancel(s.ctx)
	stopped := make(chan struct{})
	s.spawn.Go(func() {
		defer close(stopped)
		if err := st.Run(ctx); err != nil {
			s.Errorf("%s gave up: %v", r.name, err)
		}
	})
	r.stop = func() { stop(); <-stopped }
	r.crash = func() { r.link.cutFor(forGood); stop() }
	return r
}
