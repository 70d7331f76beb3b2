package api

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/server/internal/auth"
)

// maxPollTimeout is the longest that the protocol lets a poll ask for.
const maxPollTimeout = time.Minute

// Config is server.Config, which explains it.
type Config struct {
	Keys auth.Keys

	DefaultNamespace string

	SigningKey, SigningKeyID string

	MaxRequestSize, MaxCommands     int
	RequestTimeout, TransferTimeout time.Duration

	PollTimeout, WorkflowTaskTimeout, ActivityTaskTimeout, HeartbeatInterval time.Duration

	DisableCompression bool
	Logger             *slog.Logger
}

func (c Config) withDefaults() Config {
	c.DefaultNamespace = strings.ToLower(cmp.Or(c.DefaultNamespace, protocol.DefaultNamespace))
	c.MaxRequestSize = cmp.Or(c.MaxRequestSize, 2<<20)
	c.MaxCommands = cmp.Or(c.MaxCommands, 1000)
	c.RequestTimeout = cmp.Or(c.RequestTimeout, 30*time.Second)
	c.TransferTimeout = cmp.Or(c.TransferTimeout, c.RequestTimeout)
	c.PollTimeout = cmp.Or(c.PollTimeout, 30*time.Second)
	c.WorkflowTaskTimeout = cmp.Or(c.WorkflowTaskTimeout, time.Minute)
	c.ActivityTaskTimeout = cmp.Or(c.ActivityTaskTimeout, 5*time.Minute)
	c.HeartbeatInterval = cmp.Or(c.HeartbeatInterval, 10*time.Second)
	c.Logger = cmp.Or(c.Logger, slog.Default())
	return c
}

// Config returns the one in force, with its defaults filled in.
func (a *API) Config() Config { return a.config }

func (c Config) check() error {
	switch {
	case !namespaceName.matches(c.DefaultNamespace):
		return fmt.Errorf("the default namespace %q %s", c.DefaultNamespace, namespaceName.demand)
	case min(c.MaxRequestSize, c.MaxCommands) < 0,
		min(c.RequestTimeout, c.TransferTimeout, c.PollTimeout, c.WorkflowTaskTimeout, c.ActivityTaskTimeout, c.HeartbeatInterval) < 0:
		return errors.New("a server's limits and timeouts cannot be negative")
	case c.MaxCommands > maxListLength:
		return fmt.Errorf("the limit on commands is %d, and cannot be over %d", c.MaxCommands, maxListLength)
	case c.PollTimeout > maxPollTimeout:
		return fmt.Errorf("the poll timeout is %v, and cannot be over %v", c.PollTimeout, maxPollTimeout)
	}
	return nil
}
