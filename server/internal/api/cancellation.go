package api

import (
	"cmp"
	"errors"
	"math"
	"net/http"

	"github.com/perdure-dev/perdure/internal/engine"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/kernel"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// wholeHistory is the page token of the first event.
const wholeHistory = "MA=="

// An observation is a run's request to cancel, as a client or a worker is told of it.
type observation struct {
	ID          string   `json:"request_id"`
	RequestedAt optional `json:"requested_at"`
	Deadline    optional `json:"cleanup_deadline_at"`
	Token       string   `json:"history_refresh_page_token"`
}

func observe(n *protocol.CancelNotice) *observation {
	if n == nil {
		return nil
	}
	return &observation{n.ID, timeOf(n.Request.Time), timeOf(n.Deadline), wholeHistory}
}

// interruptedCall is in a delivery and in its reply.
type interruptedCall struct {
	Request     optional `json:"request_id"`
	Step        *int64   `json:"sequence"`
	Kind        optional `json:"call_kind"`
	Span        *int64   `json:"sequence_span"`
	Awaited     *int64   `json:"operation_sequence"`
	AwaitedSpan *int64   `json:"operation_sequence_span"`
}

type deliveryRequest struct {
	workflowFence
	interruptedCall
}

type deliveryReply struct {
	namedTask
	interruptedCall
	RunID     string   `json:"workflow_run_id"`
	Delivered bool     `json:"delivered"`
	Released  bool     `json:"claim_released"`
	Reason    optional `json:"reason"`
}

func deliverCancellation(c *call, in *deliveryRequest) (out deliveryReply, _ error) {
	call := in.interruptedCall
	call.Span, call.AwaitedSpan = cmp.Or(call.Span, new(int64(1))), cmp.Or(call.AwaitedSpan, new(int64(1)))
	event := history.CooperativeCancellationDelivered{
		Call: history.Steps{First: c.required("sequence", call.Step, 1, math.MaxInt32), Count: c.required("sequence_span", call.Span, 1, kernel.MaxGroupSize)},
		Kind: c.oneOf("call_kind", string(call.Kind), "activity", "local_activity", "timer", "condition", "signal", "child", "service_operation", "parallel", "selection_handle"),
	}
	if call.Awaited != nil {
		event.Awaited = history.Steps{
			First: c.required("operation_sequence", call.Awaited, 1, event.Call.First), Count: c.required("operation_sequence_span", call.AwaitedSpan, 1, kernel.MaxGroupSize),
		}
	}
	hold, err := in.hold(c)
	if err != nil {
		return out, err
	}
	standing, err := c.namespace.Act(c.ctx, hold, kernel.Deliver{Lease: hold.Lease, Request: string(call.Request), CooperativeCancellationDelivered: event})
	if err != nil {
		return out, c.workflowTaskRefusal(hold, standing, reword(err, kernel.ErrBadDelivery, http.StatusConflict, "invalid_cancellation_delivery"))
	}
	out = deliveryReply{namedTask: c.namedTask(), RunID: standing.KnownAs.String()}
	switch {
	case standing.Cancellation.Delivered != 0:
		out.interruptedCall, out.Delivered = call, true
	case event.Kind == "child":
		out.Released, out.Reason = true, "cancellation_waiting_for_child"
	default:
		out.Released, out.Reason = true, "cancellation_waiting_for_activity"
	}
	return out, nil
}

// An acknowledgementDue tells a worker to say when it has stopped an activity.
type acknowledgementDue struct {
	State    string   `json:"callback_state"`
	Request  string   `json:"request_id"`
	Root     string   `json:"root_request_id"`
	Deadline optional `json:"cleanup_deadline_at"`
	EventID  string   `json:"cancellation_history_event_id"`
}

type activityStatus struct {
	activityRenewal
	Due *acknowledgementDue `json:"cancellation_acknowledgement,omitempty"`
}

// activityStatus is asked each second. That shows the worker to be alive, so it renews a lease that is half spent.
func (a *API) activityStatus(c *call, in *activityFence) (out activityStatus, _ error) {
	task, standing, err := in.act(c, func(hold engine.Hold) (engine.Standing, error) {
		standing, err := c.namespace.Extend(c.ctx, hold, 0)
		if term := a.config.ActivityTaskTimeout; err == nil && !standing.Cancelling && standing.ExpiresAt.Sub(standing.Now) < term/2 {
			return c.namespace.Extend(c.ctx, hold, term)
		}
		return standing, err
	})
	stops := task.Reason != "" || standing.Cancelling
	out.activityRenewal = activityRenewal{activityTaskReply: task, CanContinue: !stops, CancelRequested: stops, LeaseExpiresAt: timeOf(standing.ExpiresAt)}
	if n := standing.Cancellation; n != nil && standing.Cancelling {
		out.Due = &acknowledgementDue{"unknown", n.ID, n.ID, timeOf(n.Deadline), n.ID}
	}
	return out, err
}

type acknowledgement struct {
	Request string `json:"request_id"`
	activityFence
}

type acknowledged struct {
	Acknowledged bool     `json:"acknowledged"`
	Duplicate    bool     `json:"duplicate"`
	Request      string   `json:"request_id"`
	EventID      string   `json:"history_event_id"`
	Reason       optional `json:"reason"`
	Recorded     bool     `json:"heartbeat_recorded"`
}

type activityAcknowledged struct {
	namedTask
	activityFence
	acknowledged
}

var errNotCancelling = errors.New("the activity has not been asked to stop")

// acknowledgeCancellation ends an activity that its workflow's code is waiting to see stopped.
func acknowledgeCancellation(c *call, in *acknowledgement) (out activityAcknowledged, _ error) {
	c.name("request_id", in.Request)
	eventID := in.Request
	task, _, err := in.act(c, func(hold engine.Hold) (engine.Standing, error) {
		standing, err := c.namespace.Extend(c.ctx, hold, 0)
		if err != nil || !standing.Cancelling {
			return standing, cmp.Or(err, errNotCancelling)
		}
		standing, err = c.namespace.Finish(c.ctx, hold, protocol.Result{Failure: &history.Failure{Message: "stopped"}})
		if last := len(standing.Recorded) - 1; last >= 0 {
			eventID = hold.RunID.EventID(standing.Recorded[last].Seq)
		}
		return standing, err
	})
	out = activityAcknowledged{c.namedTask(), in.activityFence, acknowledged{Acknowledged: true, Duplicate: task.Reason != "", Request: in.Request, EventID: eventID}}
	return out, reword(err, errNotCancelling, http.StatusConflict, "cancellation_not_requested")
}
