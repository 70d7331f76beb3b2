package flow

import (
	"github.com/perdure-dev/perdure/flow/internal/replay"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// Code lets a test feed a history to a workflow with no worker.
func (w *Worker) Code(name string) replay.Workflow { return w.config.Workflows[name] }

// Engine lets a test act as an operator, or come between a worker and its engine.
func (c *Client) Engine() protocol.Engine { return c.engine }
