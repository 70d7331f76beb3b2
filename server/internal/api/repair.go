package api

import (
	"math"
	"net/http"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A note is in every request of an operator's.
type note struct {
	By        string `json:"requested_by"`
	Reason    string `json:"reason"`
	RequestID string `json:"request_id"`
}

func (n note) read(p *problems) history.Intervention {
	return history.Intervention{By: p.optionalName("requested_by", n.By), Reason: p.prose("reason", n.Reason), RequestID: p.optionalName("request_id", n.RequestID)}
}

type interveneRequest struct {
	note
	Step  *int64 `json:"step"`
	Build string `json:"build_id"`
}

// interventionOutcomes are for one that changes the run, and for one that does not.
var interventionOutcomes = map[protocol.Action][2]string{
	protocol.Pause: {"paused", "already_paused"}, protocol.Resume: {"resumed", "not_paused"}, protocol.Retry: {"retrying", "retrying"},
	protocol.Move: {"moved", "not_moved"}, protocol.Repair: {"repair_dispatched", "repair_not_needed"},
	protocol.Archive: {"archived", "archive_not_needed"},
}

func intervene(action protocol.Action) handler {
	return post(func(c *call, in *interveneRequest) (out commandReply, err error) {
		request := protocol.InterveneRequest{
			Action: action, Intervention: in.read(&c.problems), Step: int(c.between("step", in.Step, 1, math.MaxInt32, 0)), Build: c.optionalName("build_id", in.Build),
		}
		if request.RunRef, err = c.run(); err != nil {
			return out, err
		}
		reply, err := c.namespace.Intervene(c.ctx, request)
		if err != nil {
			return out, err
		} else if !reply.Changed {
			return c.accepted(reply.RunID, interventionOutcomes[action][1]), nil
		}
		return c.accepted(reply.RunID, interventionOutcomes[action][0]), nil
	})
}

type redriveRequest struct {
	note
	As     string `json:"fork_workflow_id"`
	Force  bool   `json:"force"`
	DryRun bool   `json:"dry_run"`
}

type forkRequest struct {
	redriveRequest
	Step  *int64 `json:"step"`
	RunID string `json:"run_id"`
}

type forkReply struct {
	commandReply
	Original string     `json:"continued_from_run_id"`
	Step     int        `json:"step"`
	Again    []pastStep `json:"steps_run_again"`
	Messages int        `json:"messages_delivered_again"`
	Caution  optional   `json:"caution"`
}

type pastStep struct {
	Step    int               `json:"step"`
	Kind    protocol.StepKind `json:"kind"`
	Name    string            `json:"name"`
	Outcome string            `json:"outcome"`
}

func redrive(c *call, in *redriveRequest) (forkReply, error) { return c.fork(in, 0, "redriven") }

func fork(c *call, in *forkRequest) (forkReply, error) {
	c.r.SetPathValue("run", in.RunID)
	return c.fork(&in.redriveRequest, c.required("step", in.Step, 1, math.MaxInt32), "forked")
}

func (c *call) fork(in *redriveRequest, step int, outcome string) (out forkReply, err error) {
	request := protocol.ForkRequest{Intervention: in.read(&c.problems), Step: step, Force: in.Force, DryRun: in.DryRun}
	if in.As != "" {
		request.As = c.id("fork_workflow_id", in.As, workflowID)
	}
	if request.RunRef, err = c.run(); err != nil {
		return out, err
	}
	reply, err := c.namespace.Fork(c.ctx, request)
	switch {
	case err != nil:
		return out, err
	case in.DryRun && !reply.Repeated:
		outcome = "dry_run"
	case !reply.Repeated:
		c.status = http.StatusCreated
	}
	c.block.WorkflowID, c.block.RunID, c.block.Outcome = reply.WorkflowID, reply.RunID.Text(), outcome
	again := each(reply.Again, func(s protocol.PastStep) pastStep { return pastStep(s) })
	return forkReply{c.commandReply("accepted", ""), reply.Original.String(), reply.Step, again, reply.Messages, optional(reply.Caution)}, nil
}
