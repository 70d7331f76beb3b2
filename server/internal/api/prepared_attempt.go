package api

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/perdure-dev/perdure/internal/engine"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/kernel"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// attemptOf returns the step and attempt that the path names, with the lease that they run under.
func (c *call) attemptOf(fence workflowFence) (hold engine.Hold, step, number int, err error) {
	if hold, err = fence.hold(c); err != nil {
		return hold, 0, 0, err
	}
	id := c.r.PathValue("attempt")
	if _, _ = fmt.Sscanf(strings.TrimPrefix(id, hold.RunID.String()), "-%d-%d", &step, &number); hold.RunID.AttemptID(step, number) != id {
		err = refuse(http.StatusNotFound, "local_activity_attempt_not_found", "the run has no such attempt")
	}
	return hold, step, number, err
}

type attendRequest struct {
	workflowFence
	Progress object[progress] `json:"progress"`
	Details  json.RawMessage  `json:"details"` // where some versions put the progress
}

type attendReply struct {
	preparedReply
	localAttempt
	Active      bool     `json:"active"`
	Stops       bool     `json:"stop_required"`
	Renewed     bool     `json:"renewed"`
	Recorded    bool     `json:"heartbeat_recorded"`
	HeartbeatID optional `json:"heartbeat_history_event_id"`
	TaskEnds    optional `json:"workflow_lease_expires_at"`

	Fenced         bool            `json:"fenced"`
	CancellationID optional        `json:"cancellation_history_event_id"`
	Cancellation   json.RawMessage `json:"cancellation_request,omitempty"`
}

// attend serves both the worker's own check on an attempt, and the activity's heartbeat.
func (a *API) attend(beats bool) handler {
	return post(func(c *call, in *attendRequest) (out attendReply, _ error) {
		given := in.Progress.orZero()
		if given.Details == nil {
			given.Details = in.Details
		}
		progress := given.read(&c.problems)
		hold, step, number, err := c.attemptOf(in.workflowFence)
		if err != nil {
			return out, err
		}
		reply, standing, err := c.prepared(hold, kernel.Attend{Renew: a.renewal(hold), Step: step, Attempt: number, Beats: beats, Progress: progress})
		if err != nil {
			return out, err
		}
		out = attendReply{preparedReply: reply, localAttempt: showAttempt(hold.RunID, step, number, standing), TaskEnds: timeOf(standing.ExpiresAt)}
		switch l, n := standing.Attempt, standing.Cancellation; {
		case l == nil || l.Step != step || l.Number != number:
			out.Stops, out.Reason = true, "local_activity_deadline_expired"
		case n != nil && n.Delivered == 0:
			out.Stops, out.Reason, out.Fenced, out.CancellationID = true, "cancellation_requested", true, optional(n.ID)
			out.Cancellation = contextOf(hold, n)
		default:
			if out.Active, out.Renewed, out.Recorded = true, !beats, beats; beats {
				out.HeartbeatID = optional(out.AttemptID) // only an attempt's first is an event
			}
		}
		return out, nil
	})
}

// contextOf returns the one in the request's event, which the worker compares it with.
func contextOf(hold engine.Hold, n *protocol.CancelNotice) json.RawMessage {
	var payload struct {
		Context json.RawMessage `json:"cancellation"`
	}
	_ = json.Unmarshal(n.Request.PublicPayload(history.Run(hold.Run())), &payload) // it is our own JSON
	return payload.Context
}

type localAcknowledgement struct {
	workflowFence
	Request string `json:"request_id"`
}

// acknowledgeLocally cancels an attempt that its worker has stopped.
func (a *API) acknowledgeLocally(c *call, in *localAcknowledgement) (out acknowledged, _ error) {
	hold, step, number, err := c.attemptOf(in.workflowFence)
	if err != nil {
		return out, err
	}
	reply, standing, err := c.prepared(hold, kernel.Conclude{Renew: a.renewal(hold), Step: step, Attempt: number})
	if err != nil {
		return out, err
	}
	ending, err := c.endingOf(hold, step, standing)
	if err == nil && ending.Body.Type() != history.TypeActivityCancelled {
		err = refuse(http.StatusConflict, "cancellation_not_requested", "%v", errNotCancelling)
	}
	return acknowledged{Acknowledged: true, Duplicate: reply.Duplicate, Request: in.Request, EventID: hold.RunID.EventID(ending.Seq)}, err
}

// endingOf returns the event that ended an attempt, which is among the last that the task has been shown.
func (c *call) endingOf(hold engine.Hold, step int, s engine.Standing) (e history.Event, err error) {
	const lookBack = 100
	events := s.Recorded
	if len(events) == 0 {
		var page protocol.Page
		page, err = c.namespace.History(c.ctx, protocol.HistoryRequest{RunRef: hold.Run(), After: max(s.Seen-lookBack, 0)})
		events = page.Events
	}
	for _, e := range slices.Backward(events) {
		if retry, ok := e.Body.(*history.ActivityRetryScheduled); ok && retry.Step == step || history.Ends(e.Body).Step == step {
			return e, nil
		}
	}
	return e, cmp.Or(err, error(refuse(http.StatusConflict, "local_activity_attempt_mismatch", "the attempt has not ended")))
}

type outcomeRequest struct {
	workflowFence
	Report object[struct {
		Outcome      string          `json:"outcome"`
		Result       json.RawMessage `json:"result"`
		Message      string          `json:"message"`
		Type         string          `json:"exception_type"`
		NonRetryable bool            `json:"non_retryable"`
	}] `json:"report"`
}

type outcomeReply struct {
	preparedReply
	localAttempt
	Recorded  bool     `json:"recorded"`
	EventID   string   `json:"event_id"`
	EventType string   `json:"event_type"`
	At        optional `json:"recorded_at"`
	Released  bool     `json:"claim_released"`
	Created   []string `json:"created_task_ids"`
}

func (a *API) concludeAttempt(c *call, in *outcomeRequest) (out outcomeReply, _ error) {
	report, input := in.Report.orZero(), kernel.Conclude{Result: new(protocol.Result)}
	if c.oneOf("report.outcome", report.Outcome, "completed", "failed") == "completed" {
		input.Result.Value = c.payload("report.result", report.Result, nullValue)
	} else {
		input.Result.Failure = &history.Failure{Type: report.Type, Message: report.Message, NonRetryable: report.NonRetryable}
	}
	hold, step, number, err := c.attemptOf(in.workflowFence)
	if err != nil {
		return out, err
	}
	input.Renew, input.Step, input.Attempt = a.renewal(hold), step, number
	reply, standing, err := c.prepared(hold, input, input.Result.Values().All()...)
	if err != nil {
		return out, err
	}
	ending, err := c.endingOf(hold, step, standing)
	if err != nil {
		return out, err
	} else if ending.Body.Type() == history.TypeActivityCancelled {
		return out, refuse(http.StatusConflict, "cancellation_requested", "the attempt was cancelled")
	}
	out = outcomeReply{reply, showAttempt(hold.RunID, step, number, standing), true, hold.RunID.EventID(ending.Seq), ending.Body.Type().String(), timeOf(ending.Time), false, []string{}}
	if ending.Body.Type() == history.TypeActivityRetryScheduled {
		out.Released, out.Created = true, []string{hold.RunID.AttemptID(step, number+1)}
	}
	return out, nil
}
