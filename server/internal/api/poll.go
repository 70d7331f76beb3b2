package api

import (
	"errors"
	"net/http"
	"time"

	"github.com/perdure-dev/perdure/internal/engine"
	"github.com/perdure-dev/perdure/internal/kernel"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/store"
)

type pollRequest struct {
	WorkerID  string `json:"worker_id"`
	TaskQueue string `json:"task_queue"`
	BuildID   string `json:"build_id"`
	RequestID string `json:"poll_request_id"`
	Timeout   *int64 `json:"timeout_seconds"`
}

// noTask is the reply to a poll that ends empty.
type noTask struct {
	Task       *struct{} `json:"task"`
	PollStatus string    `json:"poll_status"`
}

func leased(task reply) reply {
	return replyFunc(func(o *objectWriter) {
		o.field("poll_status", "leased")
		o.key("task").enclose('{', '}', func() { task.writeTo(o) })
	})
}

// poller returns the worker that is polling, and how long it will wait.
func (a *API) poller(c *call, in *pollRequest) (*store.Worker, time.Duration, error) {
	c.name("worker_id", in.WorkerID)
	c.name("task_queue", in.TaskQueue)
	c.pollID = c.optionalName("poll_request_id", in.RequestID)
	wait := time.Duration(c.between("timeout_seconds", in.Timeout, 0, seconds(maxPollTimeout), seconds(a.config.PollTimeout))) * time.Second
	if err := c.err(); err != nil {
		return nil, 0, err
	}
	w, err := c.namespace.Worker(c.ctx, in.WorkerID)
	switch c.poller = w; {
	case err != nil:
	case a.draining.Err() != nil:
		err = unavailable("the server is shutting down")
	case w == nil:
		err = notRegistered(http.StatusPreconditionFailed, "worker_not_registered", in.WorkerID)
	case w.Queue != in.TaskQueue:
		err = refuse(http.StatusConflict, "task_queue_mismatch", "the worker registered for queue %q", w.Queue)
	case in.BuildID != "" && w.BuildID != in.BuildID:
		err = refuse(http.StatusConflict, "build_id_mismatch", "the worker registered with build %q", w.BuildID)
	}
	return w, wait, err
}

// poll waits even for a worker that can take no task of the kind, as an empty
// answer makes Python ask again at once.
func (a *API) poll(c *call, in *pollRequest, kind protocol.TaskKind, show func(*protocol.Task) (reply, error)) (reply, error) {
	w, wait, err := a.poller(c, in)
	if err != nil {
		return nil, err
	}
	until, cancel := a.longPoll(c.ctx, wait)
	defer cancel()
	visit := engine.Visit{
		Terms: kernel.Terms{Holder: kernel.Holder{Worker: w.ID, Poll: in.RequestID}, Term: a.config.WorkflowTaskTimeout, Profile: profileOf(w), Contracts: w.Contracts},
		Kind:  kind, Queue: w.Queue, Build: w.BuildID, Names: w.Workflows, Others: w.Activities, Until: until.Done(), Sessions: w.Sessions > 0,
	}
	unable := "no_workflow_capability"
	if kind == protocol.ActivityTask {
		visit.Term, visit.Names, visit.Others, unable = a.config.ActivityTaskTimeout, w.Activities, w.Workflows, "no_activity_capability"
	}
	if !pollsInTurn(w) {
		visit.Others = nil
	} else {
		go func() {
			defer cancel()
			_ = c.namespace.AwaitQuestion(until, w) // either way the poll is over
		}()
	}
	switch task, err := c.namespace.Take(c.ctx, visit); {
	case err != nil:
		return nil, err
	case task != nil:
		c.onUnfetched = func(err error) { a.withhold(c, engine.Hold{Lease: task.Lease, Worker: w.ID}, err) }
		shown, err := show(task)
		return leased(shown), err
	case len(visit.Names) == 0:
		return replyOf(noTask{PollStatus: unable}), nil
	}
	return replyOf(noTask{PollStatus: "empty"}), nil
}

// withhold deals with a task that needs a value which cannot be had. If this fails, its lease lapses.
func (a *API) withhold(c *call, hold engine.Hold, why error) {
	switch {
	case !errors.Is(why, protocol.Damaged):
		_, _ = c.namespace.Abandon(c.ctx, hold.Lease)
	case hold.Step == 0:
		_, _ = c.namespace.Decide(c.ctx, hold, []protocol.Command{&protocol.Park{Fault: protocol.Fault{Reason: why.Error()}}})
	default:
		a.config.Logger.Error("an activity's input cannot be read", "workflow_id", hold.WorkflowID, "run_id", hold.RunID.String(), "error", why)
	}
}
