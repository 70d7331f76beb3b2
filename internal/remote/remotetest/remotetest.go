// Package remotetest serves HTTP over pipes in memory, which keeps a test of a
// client and a server inside a synctest bubble.
package remotetest

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// URL is an address to give a client. Whatever it is given, a [Network.Client]
// reaches only its network's server.
const URL = "http://localhost"

// A Network has at most one server at a time. The zero value has none.
type Network struct {
	listener atomic.Pointer[listener]
}

// Client returns a client of whichever server the network has.
func (n *Network) Client() *http.Client {
	return &http.Client{Transport: &http.Transport{DialContext: n.dial, MaxIdleConnsPerHost: 1024, ExpectContinueTimeout: time.Second}}
}

// Serve starts a server. stop cuts its connections, as a crash would.
func (n *Network) Serve(handler http.Handler) (stop func()) {
	l := &listener{accepted: make(chan net.Conn), closed: make(chan struct{})}
	n.listener.Store(l)
	server := &http.Server{Handler: handler}
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(l) }) // fails only when it is stopped
	return func() {
		_ = server.Close()
		serving.Wait()
	}
}

var errRefused = errors.New("connection refused")

func (n *Network) dial(context.Context, string, string) (net.Conn, error) {
	l := n.listener.Load()
	if l == nil {
		return nil, errRefused
	}
	near, far := net.Pipe()
	select {
	case l.accepted <- far:
		return near, nil
	case <-l.closed:
		return nil, errRefused
	}
}

type listener struct {
	accepted chan net.Conn
	closed   chan struct{}
}

func (l *listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.accepted:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *listener) Close() error {
	close(l.closed)
	return nil
}

func (*listener) Addr() net.Addr { return &net.UnixAddr{Net: "pipe"} }
