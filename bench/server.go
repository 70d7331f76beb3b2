package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"time"
)

// A server is a process that listens on loopback. What it prints is dropped
// unless it fails to start.
type server struct {
	address  string
	process  *exec.Cmd
	launched time.Time
}

// startServer returns once the command, given a free port, accepts connections.
func startServer(ctx context.Context, dir string, command func(host, port string) *exec.Cmd) (*server, error) {
	address, err := freeAddress(ctx)
	if err != nil {
		return nil, err
	}
	host, port, _ := net.SplitHostPort(address)
	log, err := os.CreateTemp(dir, "server-*.log")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	s := &server{address, command(host, port), time.Now()}
	s.process.Stdout, s.process.Stderr = log, log
	if err := s.process.Start(); err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline) && ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
		if conn, err := new(net.Dialer).DialContext(ctx, "tcp", address); err == nil {
			return s, conn.Close()
		}
	}
	s.kill()
	printed, _ := os.ReadFile(log.Name())
	return nil, fmt.Errorf("%s did not start:\n%s", s.process.Path, printed)
}

func freeAddress(ctx context.Context) (string, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

// kill needs no grace, as the server's data is thrown away.
func (s *server) kill() {
	_ = s.process.Process.Kill()
	_ = s.process.Wait()
}
